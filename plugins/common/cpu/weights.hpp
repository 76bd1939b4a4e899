#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>

#include <tenon/sdk/step_builder.hpp>

namespace tenon::cpu {

/// Float32 weights in a kernel's type and layout. Constants are packed once, into the host's store;
/// weights that the graph computes are packed into scratch in each run.
template <typename T>
class Weights {
 public:
  /// Writes one of several independent parts over zeros. It must not throw.
  using Pack = std::function<void(const float* source, T* packed, size_t part)>;

  Weights() = default;

  /// `layout` spells out all that `pack` depends on but the shape of `source`.
  Weights(sdk::StepBuilder& steps, const sdk::Value& source, std::string layout, size_t size,
          size_t parts, Pack pack)
      : size_(size), parts_(parts), pack_(std::move(pack)) {
    if (size == 0) {
      return;
    }
    if (!source.is_constant()) {
      source_ = steps.read(source);
      scratch_ = steps.scratch(size * sizeof(T));
      return;
    }
    for (const int64_t extent : source.shape()) {
      layout += ' ';
      layout += std::to_string(extent);
    }
    constant_ = steps.host().pack<T>({&source, 1}, layout, size, [&](T* packed) {
      fill(steps.host(), steps.host().fetch<float>(source, TENON_FETCH_FOR_PACKING), packed);
    });
  }

  /// Call it once in a run, before the step's tasks.
  const T* get(const sdk::Frame& frame) const {
    auto* scratch = frame.data<T>(scratch_);
    if (scratch == nullptr) {
      return constant_;
    }
    std::fill_n(scratch, size_, 0.0F);
    fill(frame.host(), frame.data<const float>(source_), scratch);
    return scratch;
  }

 private:
  void fill(const sdk::Host& host, const float* source, T* packed) const {
    host.parallel_for(parts_, [&](size_t part, size_t) { pack_(source, packed, part); });
  }

  size_t size_ = 0;
  size_t parts_ = 0;
  Pack pack_;
  const T* constant_ = nullptr;
  sdk::Slot source_;
  sdk::Slot scratch_;
};

}  // namespace tenon::cpu
