// Attention in one launch, reading and writing through the strides of the nodes round it.
#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "family.hpp"
#include "strided_view.hpp"

namespace tenon::gpu {
namespace {

// The node's inputs. In the kernel's arguments, the result stands in the place of the fill.
constexpr size_t kKey = 1;
constexpr size_t kValue = 2;
constexpr size_t kKeep = 4;
constexpr size_t kFill = 5;
constexpr size_t kResult = 5;

constexpr size_t kMostHeadAxes = 4;
constexpr int64_t kQueryRoom = 2048;  ///< Floats of local memory for a group's queries.
constexpr int64_t kBatch = 8;         ///< Loads of four floats that a work-item starts together.

/// A group's queries, and its work-items, which is also how many keys it takes at a time.
struct Tile {
  int64_t rows;
  uint32_t group_size;

  bool fits(const Traits& traits, int64_t depth) const {
    const uint64_t floats = kQueryRoom + (rows + 2) * group_size + rows;
    return rows * round_up(depth, 4 * kBatch) <= kQueryRoom &&
           group_size <= traits.max_group_size && floats * sizeof(float) <= traits.local_bytes;
  }
};

constexpr Tile kPlainest{1, 32};

struct Operand {
  Slot slot;
  int64_t offset = 0;
  std::array<int64_t, kMostHeadAxes> head_strides{};
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t columns = 0;

  bool is_packed() const {
    int64_t bits = offset | row_stride | columns;
    for (const int64_t stride : head_strides) {
      bits |= stride;
    }
    return column_stride == 1 && bits % 4 == 0 && slot.dtype != DType::BFloat16;
  }

  std::vector<int64_t> view() const {
    std::vector<int64_t> words(head_strides.begin(), head_strides.end());
    words.insert(words.end(), {row_stride, column_stride, offset, 0});
    return words;
  }
};

/// The leading axes with more than one head, innermost first.
std::vector<size_t> head_axes(const sdk::Value& result) {
  std::vector<size_t> axes;
  for (size_t axis = result.rank() - 2; axis-- > 0;) {
    if (result.extent(axis) != 1) {
      axes.push_back(axis);
    }
  }
  return axes;
}

class Problem {
 public:
  Problem(Builder& builder, const strided::ViewedStep& step) {
    const sdk::Node& node = step.nodes.front();
    const size_t last = node.output().rank() - 1;
    const std::vector<size_t> axes = head_axes(node.output());
    const auto describe = [&](Slot slot, const strided::StridedView& view,
                              const sdk::Value& value) {
      Operand operand{
          slot, view.offset, {}, view.strides[last - 1], view.strides[last], value.extent(last)};
      for (size_t i = 0; i < axes.size(); ++i) {
        operand.head_strides[i] = view.strides[axes[i]];
      }
      return operand;
    };
    for (size_t i = 0; i <= kKeep; ++i) {
      if (node.has_input(i)) {
        const strided::StridedView view =
            i <= kValue ? step.inputs[i] : strided::dense_view(node.input(i));
        operands_[i] = describe(builder.read(view.base), view, node.input(i));
      }
    }
    // The result is a weighted mean of the values.
    const bool fits_half = operands_[kValue].slot.dtype == DType::Float16;
    operands_[kResult] =
        describe(builder.write(step.output.base, fits_half), step.output, node.output());
    fill_ = builder.read_optional(node, kFill);
    for (size_t i = 0; i < axes.size(); ++i) {
      heads_[i] = node.output().extent(axes[i]);
    }
    queries_ = node.output().extent(last - 1);
    keys_ = node.input(kKey).extent(last - 1);
    scale_ = node.real("scale");
    zero_nans_ = node.flag("zero_nans");
  }

  /// The most promising first, and kPlainest last.
  std::vector<Tile> tiles(const Traits& traits) const {
    std::vector<Tile> tiles{{8, 128}, {16, 128}};
    // Taller tiles read the keys and values less often, but leave fewer groups.
    if (sdk::product(heads_) * (queries_ / 16) >= int64_t{3} * traits.compute_units &&
        traits.prefers_local_memory) {
      std::swap(tiles[0], tiles[1]);
    }
    if (queries_ <= 2) {
      tiles.clear();
      if (keys_ > 256) {
        tiles.push_back({1, 512});
      }
    }
    std::erase_if(tiles, [&](const Tile& tile) { return !tile.fits(traits, depth()); });
    if (constexpr Tile kRow{1, 128};
        (queries_ <= 2 || tiles.empty()) && kRow.fits(traits, depth())) {
      tiles.push_back(kRow);
    }
    tiles.push_back(kPlainest);
    return tiles;
  }

  Dispatch dispatch(const Tile& tile) const {
    const int64_t fours = divide_up(width(), 4);
    const int64_t column_bits = std::bit_width(
        static_cast<uint64_t>(std::clamp<int64_t>(fours, kBatch, tile.group_size) - 1));
    Kernel kernel{"attention", "attention"};
    kernel.define("ROWS", tile.rows).define("GROUP", tile.group_size);
    const int64_t row_blocks = sdk::product(heads_) * divide_up(queries_, tile.rows);
    Dispatch result = Dispatch::fixed(
        kernel, {row_blocks, divide_up(fours, int64_t{1} << column_bits), 1}, tile.group_size);
    for (size_t i = 0; i < kResult; ++i) {
      result.read(operands_[i].slot).ints(operands_[i].view());
    }
    result.write(operands_[kResult].slot).ints(operands_[kResult].view());
    result.read(fill_).ints(heads_).ints({queries_, keys_, depth(), width()});
    result.integer(column_bits).real(scale_).integer(zero_nans_ ? 1 : 0);
    result.mode((operands_[kKey].is_packed() ? 1 : 0) + (operands_[kValue].is_packed() ? 2 : 0));
    return result;
  }

  std::string stored_type() const { return short_name(operands_[kKey].slot.dtype); }

  std::string description() const {
    using std::to_string;
    constexpr std::array kNames{" q=", " k=", " v=", " mask=", " keep=", " y="};
    std::string text = "attention heads=" + to_string(sdk::product(heads_)) +
                       " queries=" + to_string(queries_) + " keys=" + to_string(keys_) +
                       " depth=" + to_string(depth()) + " width=" + to_string(width());
    for (size_t i = 0; i < operands_.size(); ++i) {
      if (const Operand& operand = operands_[i]; operand.slot) {
        text.append(kNames[i]).append(short_name(operand.slot.dtype));
        text.append(operand.is_packed() ? "" : "/strided");
      }
    }
    return text;
  }

 private:
  int64_t depth() const { return operands_[kKey].columns; }
  int64_t width() const { return operands_[kResult].columns; }

  std::array<Operand, kResult + 1> operands_;
  Slot fill_;
  std::vector<int64_t> heads_ = std::vector<int64_t>(kMostHeadAxes, 1);
  int64_t queries_;
  int64_t keys_;
  float scale_;
  bool zero_nans_;
};

std::optional<sdk::Answer> supports_attention(const sdk::Node& node, const Traits& traits) {
  if (node.op() != Op::Attention) {
    return std::nullopt;
  }
  if (head_axes(node.output()).size() > kMostHeadAxes) {
    return sdk::decline("fused attention takes up to four leading axes longer than 1");
  }
  if (!kPlainest.fits(traits, node.input(kKey).shape().back())) {
    return sdk::decline("fused attention needs groups of 32, and a query of up to 2048 elements");
  }
  return sdk::accept();
}

void lower_attention(Builder& builder, const Work& work) {
  const Problem problem(builder, *work.viewed);
  std::vector<Candidate> candidates;
  for (const Tile& tile : problem.tiles(builder.traits())) {
    candidates.push_back({"attention_" + problem.stored_type() + "_" + std::to_string(tile.rows) +
                              "x" + std::to_string(tile.group_size),
                          DType::Float32, [=] { return Recipe{{problem.dispatch(tile)}}; }});
  }
  const size_t plainest = candidates.size() - 1;
  builder.add_tuned(work.viewed->nodes, problem.description(), std::move(candidates), plainest);
}

}  // namespace

extern const Family kAttention{supports_attention, lower_attention, nullptr, kValue + 1};

}  // namespace tenon::gpu
