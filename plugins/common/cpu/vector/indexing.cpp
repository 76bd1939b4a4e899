// The gathers and scatters. Each first turns its indices into byte offsets, checking them, and then
// moves runs of bytes.
#include <cstring>
#include <numeric>
#include <utility>

#include "arithmetic.hpp"
#include "axes.hpp"
#include "families.hpp"
#include "gather_runs.hpp"

namespace tenon::cpu::vector {
namespace {

/// Bounds the time that resolving constant indices adds to compiling, and a program's size.
constexpr size_t kMostKnownOffsets = size_t{1} << 16;

[[noreturn]] void reject_index(int64_t index, size_t extent) {
  const std::string range = extent == 0 ? "its axis is empty"
                                        : "it must be from -" + std::to_string(extent) + " to " +
                                              std::to_string(extent - 1);
  throw Error(TENON_INVALID, "the index " + std::to_string(index) + " is out of range: " + range);
}

/// Finds the runs of x that a node's indices name.
class Locator {
 public:
  Locator(sdk::StepBuilder& steps, const sdk::Node& node)
      : indices_(steps.read(node.input(1))), is_wide_(node.input(1).dtype() == DType::Int64) {
    const sdk::Value x = node.input(0);
    const Strides strides = dense_strides(x.shape(), size_of(x.dtype()));
    if (node.op() == Op::Gather) {
      plan_slices(node, strides);
    } else if (node.op() == Op::GatherND || node.op() == Op::ScatterND) {
      plan_tuples(node, strides);
    } else {
      plan_elements(node, strides);
    }
    count_ = count_positions(positions_);
    merge_axes(positions_);
    line_ = take_last(positions_);
    if (!locate_ahead(node.input(1))) {
      offsets_ = steps.scratch(count_ * sizeof(size_t));
    }
  }

  size_t count() const { return count_; }
  size_t run_bytes() const { return run_bytes_; }

  /// Throws if an index is out of range.
  std::span<const size_t> locate(const sdk::Frame& frame) const {
    if (!known_offsets_.empty()) {
      return known_offsets_;
    }
    auto* offsets = frame.data<size_t>(offsets_);
    locate(frame.data<const void>(indices_), offsets);
    return {offsets, count_};
  }

 private:
  static Axis<1> axis_of(const sdk::Value& value, size_t axis, ptrdiff_t stride) {
    return {static_cast<size_t>(value.extent(axis)), {stride}};
  }

  void plan_slices(const sdk::Node& node, const Strides& strides) {
    const auto axis = static_cast<size_t>(node.integer("axis"));
    indexed_.push_back(axis_of(node.input(0), axis, strides[axis]));
    positions_.push_back({static_cast<size_t>(node.input(1).count())});
    run_bytes_ = static_cast<size_t>(strides[axis]);
  }

  void plan_tuples(const sdk::Node& node, const Strides& strides) {
    const sdk::Value x = node.input(0);
    const sdk::Value indices = node.input(1);
    const auto batch_axes =
        static_cast<size_t>(node.op() == Op::GatherND ? node.integer("batch_axes") : 0);
    const size_t end = batch_axes + static_cast<size_t>(indices.shape().back());
    for (size_t axis = batch_axes; axis < end; ++axis) {
      indexed_.push_back(axis_of(x, axis, strides[axis]));
    }
    for (size_t axis = 0; axis + 1 < indices.rank(); ++axis) {
      positions_.push_back(axis_of(indices, axis, axis < batch_axes ? strides[axis] : 0));
    }
    run_bytes_ = static_cast<size_t>(sdk::product(x.shape().subspan(end))) * size_of(x.dtype());
  }

  void plan_elements(const sdk::Node& node, const Strides& strides) {
    const auto indexed = static_cast<size_t>(node.integer("axis"));
    indexed_.push_back(axis_of(node.input(0), indexed, strides[indexed]));
    for (size_t axis = 0; axis < node.input(1).rank(); ++axis) {
      positions_.push_back(axis_of(node.input(1), axis, axis == indexed ? 0 : strides[axis]));
    }
    run_bytes_ = size_of(node.input(0).dtype());
  }

  /// Constant indices are resolved once. Exporters spell the assignment to a slice as a scatter to
  /// each of its elements, which this turns back into long runs.
  bool locate_ahead(const sdk::Value& indices) {
    if (!indices.is_constant() || count_ == 0 || count_ > kMostKnownOffsets) {
      return false;
    }
    std::vector<size_t> offsets(count_);
    try {
      locate(indices.data(), offsets.data());
    } catch (const Error&) {
      return false;  // It is the run that must fail.
    }
    size_t group = count_;
    for (size_t i = 1; i < count_ && group > 1; ++i) {
      if (offsets[i] != offsets[i - 1] + run_bytes_) {
        group = std::gcd(group, i);
      }
    }
    count_ /= group;
    run_bytes_ *= group;
    known_offsets_.resize(count_);
    for (size_t i = 0; i < count_; ++i) {
      known_offsets_[i] = offsets[i * group];
    }
    return true;
  }

  void locate(const void* indices, size_t* offsets) const {
    if (is_wide_) {
      locate_typed(static_cast<const int64_t*>(indices), offsets);
    } else {
      locate_typed(static_cast<const int32_t*>(indices), offsets);
    }
  }

  template <typename Index>
  void locate_typed(const Index* indices, size_t* offsets) const {
    const Axis<1> line = line_;
    Odometer odometer(positions_, 0);
    for (size_t done = 0; done < count_; done += line.extent, odometer.advance()) {
      for (size_t i = 0; i < line.extent; ++i) {
        size_t offset = odometer.offset(0) + i * line.strides[0];
        for (const Axis<1>& axis : indexed_) {
          const int64_t index = *indices++;
          const size_t position = static_cast<size_t>(index) + (index < 0 ? axis.extent : 0);
          if (position >= axis.extent) {
            reject_index(index, axis.extent);
          }
          offset += position * axis.strides[0];
        }
        offsets[done + i] = offset;
      }
    }
  }

  sdk::Slot indices_;
  sdk::Slot offsets_;
  bool is_wide_;
  std::vector<Axis<1>> indexed_;    ///< The axes of x that one tuple of indices runs over.
  std::vector<Axis<1>> positions_;  ///< The axes of the tuples, with how each moves through x.
  Axis<1> line_;                    ///< The innermost of those.
  std::vector<size_t> known_offsets_;
  size_t count_ = 0;
  size_t run_bytes_ = 0;
};

using Scatter = void (*)(const std::byte* updates, std::span<const size_t> offsets, size_t run,
                         std::byte* y);

void replace_runs(const std::byte* updates, std::span<const size_t> offsets, size_t run,
                  std::byte* y) {
  for (const size_t offset : offsets) {
    if (run == 4) {
      std::memcpy(y + offset, updates, 4);
    } else {
      std::memcpy(y + offset, updates, run);
    }
    updates += run;
  }
}

template <typename T, T (*Combine)(T, T)>
void combine_runs(const std::byte* updates, std::span<const size_t> offsets, size_t run,
                  std::byte* y) {
  const T* update = reinterpret_cast<const T*>(updates);
  for (const size_t offset : offsets) {
    T* target = reinterpret_cast<T*>(y + offset);
    for (size_t i = 0; i < run / sizeof(T); ++i) {
      target[i] = Combine(target[i], *update++);
    }
  }
}

Scatter find_scatter(const sdk::Node& node) {
  const std::string_view reduction = node.text("reduction");
  if (reduction == "none") {
    return replace_runs;
  }
  return visit_common_number(node.output().dtype(), [reduction]<typename T>(T) -> Scatter {
    if (reduction == "add") {
      return combine_runs<T, sum_of<T>>;
    }
    if (reduction == "mul") {
      return combine_runs<T, product_of<T>>;
    }
    return reduction == "max" ? combine_runs<T, greater_of<T>> : combine_runs<T, lesser_of<T>>;
  });
}

}  // namespace

void lower_gather(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  Locator locator(steps, node);
  // Gather applies the same offsets to every slab before its axis.
  const size_t slabs =
      node.op() == Op::Gather ? around_axis(node.input(0).shape(), node.integer("axis")).outer : 1;
  const ParallelGather gather(steps.host(), slabs, node.input(0).bytes() / slabs, locator.count(),
                              locator.run_bytes());
  const sdk::Slot x = steps.read_unaligned(node.input(0));
  const sdk::Slot y = steps.write(node.output());
  add_step(steps, node, node.output().dtype(), kBaseline,
           [locator = std::move(locator), gather, x, y](const sdk::Frame& frame) {
             gather.run(frame.host(), frame.data<const std::byte>(x), locator.locate(frame).data(),
                        frame.data<std::byte>(y));
           });
}

sdk::Answer supports_scatter(const sdk::Node& node) {
  return node.text("reduction") == "none" ? sdk::accept() : supports_common_number(node);
}

void lower_scatter(sdk::StepBuilder& steps, const Kernels& /*kernels*/, const sdk::Node& node) {
  Locator locator(steps, node);
  const Scatter scatter = find_scatter(node);
  const size_t bytes = node.output().bytes();
  const sdk::Slot x = steps.read(node.input(0));
  const sdk::Slot updates = steps.read(node.input(2));
  // The indices are all read before the first write, so only the updates must stay apart from y.
  const sdk::Slot y = steps.share_bytes(node.input(0), node.input(2))
                          ? steps.write(node.output())
                          : steps.write_over(node.output(), node.input(0));
  add_step(steps, node, node.output().dtype(), kBaseline,
           [=, locator = std::move(locator)](const sdk::Frame& frame) {
             const std::span<const size_t> offsets = locator.locate(frame);
             auto* result = frame.data<std::byte>(y);
             if (result != frame.data<const std::byte>(x)) {
               std::memcpy(result, frame.data<const std::byte>(x), bytes);
             }
             scatter(frame.data<const std::byte>(updates), offsets, locator.run_bytes(), result);
           });
}

}  // namespace tenon::cpu::vector
