#include "epilogue.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include <tenon/sdk/epilogue.hpp>

namespace tenon::cpu {
namespace {

/// The strides with which `operand` broadcasts over the matrix of `result`, if there are any.
std::optional<vector::Operand> strides_over(const sdk::Value& operand, const sdk::Value& result) {
  const size_t last = result.rank() - 1;
  const int64_t rows = sdk::product(operand.shape().first(last));
  const auto columns = static_cast<size_t>(operand.extent(last));
  const size_t column_stride = columns == 1 ? 0 : 1;
  if (rows == 1) {
    return vector::Operand{nullptr, 0, column_stride};
  }
  if (rows == sdk::product(result.shape().first(last))) {
    return vector::Operand{nullptr, columns, column_stride};
  }
  return std::nullopt;
}

/// How `operand` broadcasts over the axes before the last two, if those it has are adjacent.
std::optional<OperandMatrices> matrices_over(const sdk::Value& operand, const sdk::Value& result) {
  const size_t leading = result.rank() - 2;
  OperandMatrices matrices{.size = static_cast<size_t>(sdk::product(operand.shape().last(2)))};
  size_t axis = leading;
  for (; axis > 0 && operand.extent(axis - 1) == 1; --axis) {
    matrices.repeat *= result.extent(axis - 1);
  }
  for (; axis > 0 && operand.extent(axis - 1) == result.extent(axis - 1); --axis) {
    matrices.count *= result.extent(axis - 1);
  }
  return sdk::product(operand.shape().first(axis)) == 1 ? std::optional(matrices) : std::nullopt;
}

vector::Operand strides_in_matrix(const sdk::Value& operand) {
  const auto extents = operand.shape().last(2);
  return {nullptr, extents[0] == 1 ? 0 : static_cast<size_t>(extents[1]),
          extents[1] == 1 ? 0U : 1U};
}

/// The other operand of chain[position], if that is an Add.
std::optional<sdk::Value> added_at(std::span<const sdk::Node> chain, size_t position) {
  if (position >= chain.size() || chain[position].op() != Op::Add) {
    return std::nullopt;
  }
  return sdk::side_operand(chain[position], chain[position - 1].output());
}

bool is_bias(const sdk::Value& operand, const sdk::Value& result) {
  return operand.count() == result.shape().back() && operand.count() == operand.shape().back();
}

/// Whether the step reads the bytes of `residual` in no other role.
bool is_read_once(sdk::StepBuilder& steps, std::span<const sdk::Node> chain,
                  const sdk::Value& residual) {
  size_t roles = 0;
  for (size_t i = 0; i < chain[0].input_count(); ++i) {
    roles += chain[0].has_input(i) && steps.share_bytes(chain[0].input(i), residual) ? 1 : 0;
  }
  for (size_t i = 1; i < chain.size(); ++i) {
    const auto operand = sdk::side_operand(chain[i], chain[i - 1].output());
    roles += operand && steps.share_bytes(*operand, residual) ? 1 : 0;
  }
  return roles == 1;
}

}  // namespace

bool extends_epilogue(std::span<const sdk::Node> chain, const sdk::Node& next) {
  const sdk::Value running = chain.back().output();
  if (chain.size() > vector::kMaxChainLength || !vector::is_chainable(next) ||
      !std::ranges::equal(next.output().shape(), running.shape())) {
    return false;
  }
  const auto operand = sdk::side_operand(next, running);
  return !operand || matrices_over(*operand, running);
}

template <typename T>
void Output<T>::apply_links(Range rows, Range columns) const {
  if (link_count == 0) {
    return;
  }
  if (matrix_rows == 0) {
    vector::apply_chain({links.data(), link_count},
                        {at(rows.begin, columns.begin), rows.size(), columns.size(), stride,
                         rows.begin, columns.begin, sizeof(T)});
    return;
  }
  auto placed = links;
  while (rows.begin < rows.end) {
    const size_t matrix = rows.begin / matrix_rows;
    const size_t end = std::min(rows.end, (matrix + 1) * matrix_rows);
    for (size_t i = 0; i < link_count; ++i) {
      const size_t offset = matrix / matrices[i].repeat % matrices[i].count * matrices[i].size;
      placed[i].operand.data = static_cast<const T*>(links[i].operand.data) + offset;
    }
    vector::apply_chain({placed.data(), link_count},
                        {at(rows.begin, columns.begin), end - rows.begin, columns.size(), stride,
                         rows.begin % matrix_rows, columns.begin, sizeof(T)});
    rows.begin = end;
  }
}

template <typename T>
Epilogue<T>::Epilogue(sdk::StepBuilder& steps, const Target& target,
                      std::span<const sdk::Node> chain, Placement placement)
    : bias_(steps.read_optional(chain[0], 2)) {
  const sdk::Value result = chain.back().output();
  unbound_.stride = result.shape().back();
  size_t position =
      placement == Placement::BiasOnly ? 1 : take_register_nodes(steps, chain, placement);
  for (size_t i = position; i < chain.size(); ++i) {
    const auto operand = sdk::side_operand(chain[i], chain[i - 1].output());
    if (operand && !strides_over(*operand, result)) {
      unbound_.matrix_rows = result.extent(result.rank() - 2);
    }
  }
  for (; position < chain.size(); ++position) {
    const sdk::Node& node = chain[position];
    const sdk::Value running = chain[position - 1].output();
    vector::Link link =
        vector::make_link(target.vectors_of<T>(), node, sdk::chained_input(node, running));
    if (const auto operand = sdk::side_operand(node, running)) {
      link.operand =
          unbound_.matrix_rows == 0 ? *strides_over(*operand, result) : strides_in_matrix(*operand);
      unbound_.matrices[unbound_.link_count] = *matrices_over(*operand, result);
      operands_[unbound_.link_count] = steps.read(*operand);
    }
    unbound_.links[unbound_.link_count++] = link;
  }
  if (placement != Placement::Inner && result_.index == 0) {
    result_ = steps.write(result);
  }
}

/// Returns the position of the first node that is left.
template <typename T>
size_t Epilogue<T>::take_register_nodes(sdk::StepBuilder& steps, std::span<const sdk::Node> chain,
                                        Placement placement) {
  const sdk::Value result = chain.back().output();
  size_t position = 1;
  auto added = added_at(chain, position);
  if (added && !chain[0].has_input(2) && is_bias(*added, result)) {
    bias_ = steps.read(*added);
    added = added_at(chain, ++position);
  }
  if (added && added->count() == result.count()) {
    residual_ = steps.read(*added);
    if (placement == Placement::InPlace && is_read_once(steps, chain, *added)) {
      result_ = steps.write_over(result, *added);
    }
    ++position;
  }
  if (position == chain.size()) {
    return position;
  }
  const sdk::Node& node = chain[position];
  if (node.op() == Op::Relu) {
    unbound_.finish = {.clamps = true, .min = 0, .max = std::numeric_limits<float>::infinity()};
  } else if (node.op() == Op::Clip) {
    unbound_.finish = {.clamps = true, .min = node.real("min"), .max = node.real("max")};
  }
  return unbound_.finish.clamps ? position + 1 : position;
}

template <typename T>
Output<T> Epilogue<T>::bind(const sdk::Frame& frame) const {
  Output<T> output = unbound_;
  output.data = frame.data<T>(result_);
  output.finish.bias = frame.data<const T>(bias_);
  output.finish.addend = frame.data<const T>(residual_);
  for (size_t i = 0; i < output.link_count; ++i) {
    output.links[i].operand.data = frame.data<const T>(operands_[i]);
  }
  return output;
}

TENON_INSTANTIATE_FOR_ELEMENTS(Output);

TENON_INSTANTIATE_FOR_ELEMENTS(Epilogue);

}  // namespace tenon::cpu
