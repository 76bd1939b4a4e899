#include "catalogue.hpp"

#include <algorithm>
#include <initializer_list>

#include <fmt/core.h>

#include "aims.hpp"
#include "examiner.hpp"
#include "proposal.hpp"
#include "quantized.hpp"

namespace tenon::conform {
namespace {

using Source = Entry::Source;

template <typename T>
bool is_among(const T& item, std::initializer_list<T> items) {
  return std::ranges::count(items, item) != 0;
}

std::string_view rule_of(Op op) {
  static constexpr auto kRules = std::to_array<std::pair<Op, std::string_view>>({
#define TENON_OPERATOR(code, constant, name, rule, ...) {Op::name, #rule},
#include <tenon/operators.def>
#undef TENON_OPERATOR
  });
  return std::ranges::find(kRules, op, &std::pair<Op, std::string_view>::first)->second;
}

std::string_view family_of(Op op) {
  const std::string_view rule = rule_of(op);
  if (rule == "conv" || rule == "conv_transpose") {
    return "convolution";
  }
  if (rule == "mat_mul") {
    return "matmul";
  }
  if (rule == "pool") {
    return "pooling";
  }
  if (rule == "normalize" || op == Op::Softmax || op == Op::LogSoftmax) {
    return "normalisation";
  }
  return rule == "same" || rule == "broadcast" ? "elementwise" : "other";
}

std::string_view type_class_of(Op op, DType dtype) {
  if (is_among(op, {Op::Quantize, Op::Dequantize, Op::IntegerConv, Op::IntegerMatMul})) {
    return "quantized";
  }
  if (!is_float(dtype)) {
    return "integer";
  }
  return dtype == DType::Float32 ? "float32" : "other_floats";
}

/// How many cases of one kind each tier has. The quick tier's come first.
struct Counts {
  size_t quick;
  size_t full;
};

/// These have the most kernels to choose from.
bool is_heavy(Op op) {
  return is_among(op, {Op::Conv, Op::ConvTranspose, Op::MatMul, Op::Attention, Op::MaxPool,
                       Op::AveragePool, Op::Resize});
}

/// Nearly every plugin takes one of these, so they carry the quick tier's contract checks.
bool is_common(Op op) {
  return is_among(op, {Op::Conv, Op::MatMul, Op::Add, Op::Mul, Op::Relu, Op::Neg, Op::Softmax,
                       Op::MaxPool, Op::Transpose, Op::ReduceSum});
}

class Compiler {
 public:
  Compiler(const Check& check, std::vector<Entry>& entries)
      : check_(check), is_results_(check.name == kResultsCheck), entries_(entries) {}

  void add_operator(Op op) {
    const std::vector<DType> dtypes = main_dtypes(op);
    const DType usual = usual_dtype(op);
    // The operator's code picks another type for the quick tier, so that all types are met there.
    const DType sampled = dtypes[static_cast<size_t>(op) % dtypes.size()];
    for (const DType dtype : dtypes) {
      Counts counts{};
      if (is_results_ && dtype == usual) {
        const size_t aimed = aims_of(op).size();
        counts = {aimed + (is_heavy(op) ? 3 : 0), aimed + (is_heavy(op) ? 60 : 8)};
      } else if (is_results_) {
        counts = {dtype == sampled ? 1U : 0U, is_heavy(op) ? 6U : 3U};
      } else if (dtype == usual) {
        counts = contract_counts(op);
      }
      add({.source = Source::Node,
           .subject = name_of(op),
           .dtype = name_of(dtype),
           .family = family_of(op),
           .type_class = type_class_of(op, dtype)},
          fmt::format("{}/{}", name_of(op), name_of(dtype)), counts);
    }
  }

  void add_quantized(Op op) {
    const bool is_product = op == Op::Conv || op == Op::MatMul;
    const Counts results = is_product ? Counts{12, 100} : Counts{2, 12};
    add({.source = Source::QuantizedNode,
         .subject = name_of(op),
         .family = family_of(op),
         .type_class = "quantized"},
        fmt::format("{}/quantized", name_of(op)),
        is_results_ ? results : spread(is_product ? Counts{1, 2} : Counts{}));
  }

  void add_pattern(std::string_view name) {
    const bool is_sampled =
        is_among<std::string_view>(name, {"linear_layers", "elementwise_chain"});
    add({.source = Source::Pattern,
         .subject = name,
         .family = "graphs",
         .type_class = name.starts_with("quantized") ? "quantized" : "float32"},
        fmt::format("pattern/{}", name),
        is_results_ ? Counts{2, 16} : spread({is_sampled ? 1U : 0U, 1}));
  }

  void add_graphs() {
    add({.source = Source::Graph, .subject = "graph", .family = "graphs", .type_class = "float32"},
        "graph", is_results_ ? Counts{30, 400} : spread({2, 12}));
  }

 private:
  /// Every operator gets each check, so that a plugin with few operators is held to all of them.
  Counts contract_counts(Op op) const {
    const core::Signature& signature = core::signature_of(op);
    if (check_.name == kIndicesCheck) {
      const bool has_indices =
          std::ranges::count(signature.inputs, "indices", &core::Signature::Operand::name) != 0;
      return has_indices ? Counts{2, 8} : Counts{};
    }
    if (check_.is_about_library) {
      return is_common(op) ? Counts{op == Op::Relu || op == Op::MatMul ? 1U : 0U, 1} : Counts{};
    }
    if (check_.needs_several_sizes && signature.inputs.empty()) {
      return {};
    }
    return is_common(op) ? Counts{1, 3} : Counts{0, 1};
  }

  /// `counts` for a check that any case suits.
  Counts spread(Counts counts) const {
    return check_.is_about_library || check_.name == kIndicesCheck ? Counts{} : counts;
  }

  void add(Entry entry, const std::string& path, Counts counts) {
    entry.check = check_.name;
    for (entry.index = 0; entry.index < counts.full; ++entry.index) {
      entry.name = fmt::format("{}/{}/{}", check_.name, path, entry.index);
      entry.is_quick = entry.index < counts.quick;
      entries_.push_back(entry);
    }
  }

  const Check& check_;
  bool is_results_;
  std::vector<Entry>& entries_;
};

}  // namespace

std::vector<Entry> catalogue() {
  std::vector<Entry> entries;
  for (const Check& check : checks()) {
    Compiler compiler(check, entries);
    for (const OperatorDeclaration& declaration : kOperators) {
      if (!is_among(declaration.op, {Op::Sizes, Op::If, Op::Loop})) {
        compiler.add_operator(declaration.op);
      }
    }
    for (const Op op : quantized_operators()) {
      compiler.add_quantized(op);
    }
    for (const std::string_view name : pattern_names()) {
      compiler.add_pattern(name);
    }
    for (const std::string_view name : quantized_pattern_names()) {
      compiler.add_pattern(name);
    }
    compiler.add_graphs();
  }
  return entries;
}

std::string_view promise_of(std::string_view check) {
  const std::span<const Check> all = checks();
  const auto found = std::ranges::find(all, check, &Check::name);
  return found != all.end() ? found->promise : "";
}

}  // namespace tenon::conform
