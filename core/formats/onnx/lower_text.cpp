// Counting n-grams of integer tokens.
#include <algorithm>
#include <array>

#include "formats/onnx/rules.hpp"

namespace tenon::core::onnx {
namespace {

/// How often each of `grams` [count, n] occurs in each of `rows`, with tokens `gap` apart.
Var count_occurrences(Var rows, Var grams, int64_t n, int64_t gap) {
  const Dim places = max(rows.extent(1) - Dim(n - 1) * gap, 0);
  const Var offsets = iota(rows.builder(), n) * rows.like_size(gap);
  const Var windows = rows.gather(1, iota(rows.builder(), places).unsqueeze(1) + offsets);
  const Var matches = is_equal(windows.unsqueeze(2), grams).reduce(Op::ReduceMin, {3});
  return matches.cast(DType::Float32).reduce(Op::ReduceSum, {1}).merge(1, 3);
}

Results tf_idf_vectorizer(Call& call) {
  Builder& builder = call.builder();
  const Var rows = call.input(0).expect_rank("the input", 1, 2).with_rank(2).cast(DType::Int64);
  const Var pool = integer_list(builder, call.integers("pool_int64s"));
  const Extents columns = call.integers("ngram_indexes");
  Dims starts = to_shape(call.integers("ngram_counts"));
  starts.push_back(pool.count());
  const Dim gaps = Dim(call.integer("max_skip_count")) + 1;
  const int64_t shortest = call.positive("min_gram_length");
  const int64_t longest = call.positive("max_gram_length");

  Vars counts;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    const Dim& start = starts[static_cast<size_t>(n - 1)];
    const Dim size = starts[static_cast<size_t>(n)] - start;
    const Var grams = pool.slice(0, start, size).reshape({floor_div(size, n), n});
    Var total(builder, builder.scalar(0, DType::Float32));
    total = total.expand({rows.extent(0), grams.extent(0)});
    const int64_t widest = n < shortest || n > longest ? 0 : (n == 1 ? 1 : gaps.constant());
    for (int64_t gap = 1; gap <= widest; ++gap) {
      call.scope().frame().count_nodes(100);
      total = total + count_occurrences(rows, grams, n, gap);
    }
    counts.push_back(total);
  }
  const Var found = concat(counts, 1);
  const Dim width = columns.empty() ? 0 : Dim(std::ranges::max(columns)) + 1;
  Var y = emit(Op::ScatterElements,
               {found.like(0).expand({rows.extent(0), width}),
                integer_list(builder, columns).expand(found.shape()), found},
               {attribute::integer("axis", 1), attribute::text("reduction", "add")});
  const std::string_view mode = call.choice("mode", {"TF", "IDF", "TFIDF"});
  y = mode == "IDF" ? minimum(y, y.like(1)) : y;
  if (const std::vector<float> weights = call.reals("weights"); !weights.empty() && mode != "TF") {
    y = y * float_list(builder, weights);
  }
  return call.input(0).rank() == 1 ? y.squeeze(0) : y;
}

constexpr auto kTextRules = std::to_array<Rule>({
    {"TfIdfVectorizer", tf_idf_vectorizer},
});

}  // namespace

Rules text_rules() {
  return kTextRules;
}

}  // namespace tenon::core::onnx
