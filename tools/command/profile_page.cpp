#include "tools/command/profile_page.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include <fmt/core.h>

#include "tools/command/fusion_report.hpp"
#include "tools/command/markup.hpp"
#include "tools/command/placement_listing.hpp"
#include "tools/command/timeline.hpp"

namespace tenon::tools {
namespace {

constexpr const char* kChartStyle = R"(svg { width: 100%; font-size: 12px; fill: #1c2430; }
line { stroke: #d5dae1; }
line.noise { stroke: #1c2430; }
rect:hover { opacity: 0.6; }
.key { margin-right: 1.4em; white-space: nowrap; }
.key::before { content: ""; display: inline-block; width: 0.8em; height: 0.8em;
               margin-right: 0.4em; background: var(--colour); }
rect { fill: var(--colour); }
.c0 { --colour: #0072b2; } .c1 { --colour: #e69f00; } .c2 { --colour: #009e73; }
.c3 { --colour: #cc79a7; } .c4 { --colour: #56b4e9; } .c5 { --colour: #d55e00; }
.c6 { --colour: #9aa3af; }
)";

/// The classes c0 to c5 are colours, and this one is grey.
constexpr size_t kGrey = 6;
constexpr double kChartWidth = 1100;

std::string key(size_t colour, std::string_view text) {
  return fmt::format("<span class='key c{}'>{}</span>\n", colour, escaped(text));
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     escaped(text));
}

/// Rows with a label on the left, over a horizontal axis of milliseconds.
class Chart {
 public:
  static constexpr double kRowHeight = 36;

  Chart(const std::vector<std::string>& rows, double most_ms)
      : height_(kRowHeight * static_cast<double>(rows.size())), most_ms_(std::max(most_ms, 1e-6)) {
    constexpr size_t kLongestLabel = 40;
    for (const std::string& row : rows) {
      left_ = std::max(left_, 20 + 7.5 * static_cast<double>(std::min(row.size(), kLongestLabel)));
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      const bool is_long = rows[row].size() > kLongestLabel;
      body_ += label(left_ - 10, top(row) + 22, "end",
                     rows[row].substr(0, kLongestLabel) + (is_long ? "…" : ""));
    }
    add_axis();
  }

  /// `from` and `to` are fractions of the row's height.
  struct Band {
    size_t row;
    double from;
    double to;
  };

  void add_bar(Band band, double start_ms, double ms, size_t colour, std::string_view tip) {
    body_ += fmt::format(
        "<rect class='c{}' x='{:.2f}' y='{:.1f}' width='{:.2f}' height='{:.1f}'>"
        "<title>{}</title></rect>\n",
        colour, x(start_ms), top(band.row) + band.from * kRowHeight, x(ms) - x(0),
        (band.to - band.from) * kRowHeight, escaped(tip));
  }

  /// A bar from zero, with a line that spans its noise.
  void add_timing(Band band, const Timing& time, size_t colour) {
    add_bar(band, 0, time.ms, colour, decimal_text(time.ms) + " ms");
    if (const double noise = time.noise_ms(); noise > 0) {
      body_ += fmt::format("<line class='noise' x1='{0:.1f}' x2='{1:.1f}' y1='{2}' y2='{2}'/>\n",
                           x(std::max(time.ms - noise, 0.0)), x(time.ms + noise),
                           top(band.row) + (band.from + band.to) / 2 * kRowHeight);
    }
  }

  void add_note(size_t row, double ms, std::string_view text) {
    body_ += label(x(ms) + 8, top(row) + 22, "start", text);
  }

  std::string html() const {
    return fmt::format("<svg viewBox='0 0 {} {}'>\n{}</svg>\n", kChartWidth, height_ + 22, body_);
  }

 private:
  static double top(size_t row) { return kRowHeight * static_cast<double>(row); }
  double x(double ms) const { return left_ + ms / most_ms_ * (kChartWidth - left_ - 70); }

  void add_axis() {
    double interval = std::pow(10, std::floor(std::log10(most_ms_)));
    if (most_ms_ < 5 * interval) {
      interval /= most_ms_ < 2 * interval ? 5 : 2;
    }
    for (int tick = 0; tick * interval <= most_ms_; ++tick) {
      const double ms = tick * interval;
      body_ += fmt::format("<line x1='{0:.1f}' x2='{0:.1f}' y2='{1}'/>\n", x(ms), height_);
      body_ += label(x(ms), height_ + 16, "middle", fmt::format("{:g} ms", ms));
    }
  }

  double height_;
  double most_ms_;
  double left_ = 0;
  std::string body_;
};

/// The chains of operators that get a colour of their own.
std::vector<std::string> costliest_chains(const std::vector<Span>& spans) {
  std::map<std::string, double> sums;
  std::vector<std::string> names;
  for (const Span& span : spans) {
    if (span.step == nullptr) {
      continue;
    }
    const auto [entry, is_new] = sums.try_emplace(span.step->ops_text(), 0);
    entry->second += span.duration_ns;
    if (is_new) {
      names.push_back(entry->first);
    }
  }
  std::ranges::sort(names, {}, [&](const std::string& name) { return -sums[name]; });
  names.resize(std::min(names.size(), kGrey));
  return names;
}

std::string timeline_section(const Trace& trace) {
  const auto [tracks, spans] = timeline_of(trace);
  double end_ms = trace.report["total_ms"].number();
  for (const Span& span : spans) {
    end_ms = std::max(end_ms, (span.start_ns + span.duration_ns) / 1e6);
  }

  const std::vector<std::string> coloured = costliest_chains(spans);
  Chart chart(tracks, end_ms);
  bool has_grey = false;
  for (const auto& [name, step, track, start_ns, duration_ns] : spans) {
    if (step == nullptr) {
      chart.add_bar({track, 0.3, 0.7}, start_ns / 1e6, duration_ns / 1e6, kGrey,
                    fmt::format("{}, {} ms", name, decimal_text(duration_ns / 1e6)));
      continue;
    }
    const auto colour =
        static_cast<size_t>(std::ranges::find(coloured, step->ops_text()) - coloured.begin());
    has_grey = has_grey || colour == kGrey;
    chart.add_bar(
        {track, 0.1, 0.9}, start_ns / 1e6, duration_ns / 1e6, colour,
        fmt::format("{}\n{}, {} ms", name, step->ops_text(), decimal_text(duration_ns / 1e6)));
  }
  std::string keys;
  for (size_t colour = 0; colour < coloured.size(); ++colour) {
    keys += key(colour, coloured[colour]);
  }
  return fmt::format(
      "<h2>Timeline</h2>\n<p>The last run. Point at a step for its name.</p>\n{}<p>{}{}</p>\n",
      chart.html(), keys, has_grey ? key(kGrey, "others") : "");
}

std::string placement_section(const PageContent& content, const Trace& trace) {
  const auto [steps, refusals] = list_placement(trace);
  std::string notes = trace.placement_text() + trace.devices_text();
  notes += refusals.empty() ? "No backend declined a step.\n" : refusals;
  return "<h2>Placement</h2>\n" + paragraph(notes + trace.warnings_text()) +
         table_html(content.backends) + folded_table("Where each step ran", steps);
}

std::string fusion_chart(const std::vector<Contrast>& kinds) {
  const auto reach = [](const Contrast& kind) {
    return std::max(kind.fused.ms + std::fmax(kind.fused.noise_ms(), 0),
                    kind.separate.ms + std::fmax(kind.separate.noise_ms(), 0));
  };
  std::vector<std::string> rows;
  double most_ms = 0;
  for (const Contrast& kind : kinds) {
    rows.push_back(fmt::format("{} × {}", kind.fused_steps, kind.name));
    most_ms = std::max(most_ms, reach(kind));
  }
  Chart chart(rows, most_ms);
  for (size_t row = 0; row < kinds.size(); ++row) {
    chart.add_timing({row, 0.12, 0.48}, kinds[row].fused, 0);
    chart.add_timing({row, 0.52, 0.88}, kinds[row].separate, kGrey);
    chart.add_note(row, reach(kinds[row]), speedup_text(kinds[row]));
  }
  return fmt::format("{}<p>{}{}</p>\n", chart.html(), key(0, "fused"), key(kGrey, "separate"));
}

std::string fusion_section(const FusionFindings& findings) {
  std::string html = "<h2>Fusion</h2>\n";
  if (findings.fusions.empty()) {
    html += paragraph("Nothing was fused.");
  } else {
    html += fusion_chart(findings.kinds) + table_html(contrast_table(findings.kinds, "kind"));
  }
  return html + table_html(contrast_table(findings.totals, "total of")) + paragraph(kFusionLegend) +
         folded_table("Each fusion and its parts", instance_table(findings.fusions)) +
         folded_table("Other operators", contrast_table(findings.others, "operator"));
}

}  // namespace

std::string profile_page(const PageContent& content, const Trace& trace,
                         const std::optional<FusionFindings>& findings) {
  std::string html = page_head(content.model, kChartStyle);
  html += fmt::format("<h1>Profile of {}</h1>\n", escaped(content.model));
  html += paragraph(content.summary) + timeline_section(trace) + placement_section(content, trace);
  html += findings ? fusion_section(*findings) : "";
  html += "<h2>Operators</h2>\n<p>Each with what is fused into it.</p>\n";
  html += table_html(content.operators) + folded_table("Each step's time", content.steps);
  return html + "</html>\n";
}

}  // namespace tenon::tools
