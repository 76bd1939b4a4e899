// Reductions, as one pass for each run of adjacent axes, and ArgMax and ArgMin.
#include "reduction.hpp"

#include <algorithm>
#include <limits>

#include "family.hpp"

namespace tenon::gpu {
namespace {

/// The kernels have the same numbers.
enum Operation : uint8_t { kSum, kProduct, kMaximum, kMinimum };

struct Reduction {
  const char* name;
  Operation operation;
  float identity;
};

std::optional<Reduction> find_reduction(Op op) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (op) {
    case Op::ReduceSum:
      return Reduction{"reduce_sum_", kSum, 0};
    case Op::ReduceMean:
      return Reduction{"reduce_mean_", kSum, 0};
    case Op::ReduceProd:
      return Reduction{"reduce_prod_", kProduct, 1};
    case Op::ReduceMax:
      return Reduction{"reduce_max_", kMaximum, -kInfinity};
    case Op::ReduceMin:
      return Reduction{"reduce_min_", kMinimum, kInfinity};
    default:
      return std::nullopt;
  }
}

bool is_signed_integer(DType dtype) {
  return dtype != DType::Bool && !is_unsigned(dtype);
}

uint64_t integer_identity(Operation operation, DType dtype) {
  if (operation <= kProduct) {
    return operation == kProduct ? 1 : 0;
  }
  const bool is_signed = is_signed_integer(dtype);
  const size_t bits = dtype == DType::Bool ? 1 : 8 * size_of(dtype) - (is_signed ? 1 : 0);
  const uint64_t highest = ~uint64_t{0} >> (64 - bits);
  if (operation == kMinimum) {
    return highest;
  }
  return is_signed ? ~highest : 0;
}

/// How one launch reduces [outer, length, inner] to [outer, parts, inner].
struct Pass {
  Pass(const Traits& traits, const AroundAxis& from, bool takes_fours)
      : shape(from),
        part_length(from.length),
        columns(takes_fours ? divide_up(from.inner, 4) : from.inner),
        per_load(takes_fours && from.inner == 1 ? 4 : 1) {
    // Another launch pays where few items would each load much. It also keeps float sums short.
    const int64_t team = teams(traits).size();
    const bool is_busy = from.outer * columns * team >= busy_items(traits);
    if (from.length > (is_busy ? 1024 : 32) * team * per_load) {
      part_length = (is_busy ? 64 : 8) * team * per_load;
      parts = divide_up(from.length, part_length);
    }
  }

  Teams teams(const Traits& traits) const {
    return {traits, shape.outer * parts * columns, divide_up(part_length, per_load), columns};
  }

  AroundAxis shape;
  int64_t parts = 1;
  int64_t part_length;
  int64_t columns;   ///< Teams across the inner axis.
  int64_t per_load;  ///< Elements along the reduced axis.
};

/// Innermost first.
std::vector<AroundAxis> find_runs(const sdk::Value& x, const sdk::Value& y) {
  if (x.count() == 0) {
    return {{y.count(), 0, 1}};
  }
  std::vector<AroundAxis> runs;
  int64_t inner = 1;
  for (size_t axis = x.rank(); axis-- > 0;) {
    if (x.extent(axis) == y.extent(axis)) {
      inner *= x.extent(axis);
      continue;
    }
    if (runs.empty() || runs.back().inner != inner) {
      runs.push_back({1, 1, inner});
    }
    runs.back().outer = sdk::product(x.shape().first(axis));
    runs.back().length *= x.extent(axis);
  }
  if (runs.empty()) {
    runs.push_back({1, 1, inner});
  }
  return runs;
}

void lower_reduction(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const Slot x = builder.read(node.input(0));
  const bool keeps_range = node.op() != Op::ReduceSum && node.op() != Op::ReduceProd;
  const Slot y = builder.write(node.output(), keeps_range && x.dtype == DType::Float16);
  builder.add(work.nodes, find_reduction(node.op())->name + short_name(x.dtype),
              is_float(x.dtype) ? DType::Float32 : x.dtype,
              reduce(builder, node.op(), find_runs(node.input(0), node.output()), x, y));
}

void lower_arg_reduction(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const AroundAxis shape = AroundAxis::of(node.input(0), node.integer("axis"));
  const bool wants_least = node.op() == Op::ArgMin;
  const Slot x = builder.read(node.input(0));
  const Teams teams(builder.traits(), shape.outer * shape.inner, shape.length, shape.inner);
  Dispatch dispatch = teams.dispatch({"arg_reduce", "arg_reduce"});
  dispatch.read(x)
      .write(builder.write(node.output()))
      .integer(shape.length)
      .integer(shape.inner)
      .integer(wants_least ? 1 : 0)
      .integer(node.text("ties") == "last" ? 1 : 0);
  builder.add(work.nodes, (wants_least ? "arg_min_" : "arg_max_") + short_name(x.dtype),
              is_float(x.dtype) ? DType::Float32 : x.dtype, {dispatch});
}

std::optional<sdk::Answer> supports_reduction(const sdk::Node& node, const Traits& /*traits*/) {
  return find_reduction(node.op()) ? std::optional(sdk::accept()) : std::nullopt;
}

std::optional<sdk::Answer> supports_arg_reduction(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() == Op::ArgMax || node.op() == Op::ArgMin) {
    return sdk::accept();
  }
  return std::nullopt;
}

}  // namespace

std::vector<Dispatch> reduce(Builder& builder, Op op, std::span<const AroundAxis> runs, Slot x,
                             Slot y) {
  const Reduction reduction = *find_reduction(op);
  const bool is_real = is_float(x.dtype);
  const int64_t divisor = op == Op::ReduceMean ? x.count / y.count : 1;
  const DType wide_integer = is_signed_integer(x.dtype) ? DType::Int64 : DType::UInt64;
  const char* kernel = is_real ? "reduce_reals" : "reduce_integers";

  std::vector<Pass> passes;
  for (AroundAxis run : runs) {
    do {
      run.length = passes.emplace_back(builder.traits(), run, is_real).parts;
    } while (run.length > 1);
  }

  std::vector<Dispatch> dispatches;
  for (const Pass& pass : passes) {
    const bool is_last = &pass == &passes.back();
    const Slot result = is_last ? y
                                : builder.scratch(is_real ? DType::Float32 : wide_integer,
                                                  pass.shape.outer * pass.parts * pass.shape.inner);
    Dispatch dispatch = pass.teams(builder.traits()).dispatch({kernel, kernel});
    dispatch.read(std::exchange(x, result))
        .write(result)
        .ints({pass.shape.length, pass.shape.inner, pass.parts, pass.part_length})
        .mode(reduction.operation)
        .integer(is_last ? divisor : 1);
    if (is_real) {
      dispatch.real(reduction.identity);
    } else {
      const uint64_t identity = integer_identity(reduction.operation, y.dtype);
      dispatch.ints({static_cast<int32_t>(identity), static_cast<int32_t>(identity >> 32)});
    }
    dispatches.push_back(std::move(dispatch));
  }
  return dispatches;
}

extern const Family kReductions{supports_reduction, lower_reduction};
extern const Family kArgReductions{supports_arg_reduction, lower_arg_reduction};

}  // namespace tenon::gpu
