#include "tools/command/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "tools/command/text.hpp"
#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

constexpr size_t kTopCount = 5;
constexpr size_t kMostRowsShown = 8;

using Scores = std::vector<double>;

/// How an output's scores are shown.
struct Reading {
  const char* name;
  const char* explanation;
};

constexpr Reading kAsGiven{"as_given", "which holds probabilities already"};
constexpr Reading kSoftmax{"softmax", "with softmax applied to its scores"};
constexpr Reading kNone{"none", "by score alone, as integers and NaN give no probabilities"};

size_t class_count(const TensorView& output) {
  size_t count = 1;
  for (const int64_t extent : output.extents()) {
    count = extent == 1 ? count : static_cast<size_t>(extent);
  }
  return count;
}

/// Rounding leaves the sum of a half-precision softmax about this far from 1.
bool is_distribution(const Scores& scores) {
  return std::ranges::all_of(scores, [](double score) { return score >= 0; }) &&
         std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < 1e-2;
}

bool has_softmax(const Scores& scores) {
  return std::ranges::none_of(scores, [](double score) { return std::isnan(score); }) &&
         std::isfinite(std::ranges::max(scores));
}

const Reading& choose_reading(DType dtype, const std::vector<Scores>& rows) {
  if (!is_float(dtype) || !std::ranges::all_of(rows, has_softmax)) {
    return kNone;
  }
  return std::ranges::all_of(rows, is_distribution) ? kAsGiven : kSoftmax;
}

Scores softmax(Scores scores) {
  const double greatest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) {
    score = std::exp(score - greatest);
    total += score;
  }
  for (double& score : scores) {
    score /= total;
  }
  return scores;
}

/// Highest first, with NaN last and ties in the order of the classes.
std::vector<size_t> best_classes(const Scores& scores) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](size_t index) {
    const bool is_nan = std::isnan(scores[index]);
    return std::tuple(is_nan, is_nan ? 0 : -scores[index], index);
  };
  std::ranges::sort(order, {}, rank);
  order.resize(std::min(order.size(), kTopCount));
  return order;
}

Outcome rank_row(const Scores& scores, const Reading& reading,
                 const std::vector<std::string>& names) {
  const bool has_probabilities = &reading != &kNone;
  const Scores shown = &reading == &kSoftmax ? softmax(scores) : scores;
  Table table({has_probabilities ? ">probability" : ">score", ">class", "label"});
  std::vector<Json> items;
  for (const size_t index : best_classes(scores)) {
    table.add({has_probabilities ? fmt::format("{:.2f}%", 100 * shown[index])
                                 : element_text(shown[index], DType::Float64),
               std::to_string(index), names[index]});
    items.push_back(Json::object({{"class", index},
                                  {"label", names[index]},
                                  {"score", scores[index]},
                                  {"probability", has_probabilities ? shown[index] : Json()}}));
  }
  return {table.text(), items};
}

Outcome rank_output(const TensorView& output, const std::vector<std::string>& names) {
  std::vector<Scores> rows(output.count() / names.size());
  for (size_t i = 0; i < output.count(); ++i) {
    rows[i / names.size()].push_back(static_cast<double>(element(output, i)));
  }
  const Reading& reading = choose_reading(output.type(), rows);

  std::string text = fmt::format("Top {} of \"{}\", {}:\n", std::min(names.size(), kTopCount),
                                 output.name, reading.explanation);
  std::vector<Json> items;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Outcome row = rank_row(rows[i], reading, names);
    items.push_back(row.json);
    if (i < kMostRowsShown) {
      text += (rows.size() > 1 ? fmt::format("Row {}:\n", i) : "") + row.text;
    }
  }
  if (rows.size() > kMostRowsShown) {
    text += fmt::format("--json has all {} rows.\n", rows.size());
  }
  return {text, Json::object(
                    {{"output", output.name}, {"probabilities", reading.name}, {"rows", items}})};
}

}  // namespace

Outcome rank_classes(std::span<const TensorView> outputs, const Labels& labels) {
  std::vector<std::string> sizes;
  const char* remedy = "give the model's own labels, one a line";
  for (const TensorView& output : outputs) {
    const size_t classes = class_count(output);
    const std::optional<std::vector<std::string>> names = labels.for_classes(classes);
    if (names && output.count() > 0) {
      return rank_output(output, *names);
    }
    sizes.push_back(fmt::format("\"{}\" has {}", output.name, counted(classes, "score")));
    if (classes == labels.count() + 1) {
      remedy = "if the model's class 0 is the background, add a first line for it";
    } else if (classes + 1 == labels.count()) {
      remedy = "if its first line is a heading or a background class, remove that";
    }
  }
  fail("the labels file has {}, but the output {}; {}", counted(labels.count(), "label"),
       join(sizes), remedy);
}

}  // namespace tenon::tools
