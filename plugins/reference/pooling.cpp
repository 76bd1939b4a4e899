// Pooling. All channels of an output position are done together, since they share their taps.
#include <algorithm>

#include "arithmetic.hpp"
#include "kernel.hpp"
#include "window.hpp"

namespace tenon::reference {
namespace {

struct Pool {
  explicit Pool(const Node& node)
      : input(node.input(0), node.flag("channels_last")),
        output(node.output(), node.flag("channels_last")),
        window(node, node.integers("kernel")) {}

  /// Calls body(image, position, worker) for each output position.
  template <typename Body>
  void for_each_window(const Call& call, const Body& body) const {
    call.parallel_for(output.count * output.positions, window.taps() * output.channels,
                      [&](int64_t index, uint32_t worker) {
                        body(index / output.positions, index % output.positions, worker);
                      });
  }

  template <typename W>
  void store(const Call& call, int64_t image, int64_t position, const W* channels) const {
    call.output<W>().write(output.offset(image, 0, position), output.channel_stride,
                           output.channels, channels);
  }

  Images input;
  Images output;
  Window window;
};

template <typename W>
Kernel max_pool(StepBuilder& steps, const Node& node) {
  const Pool pool(node);
  const int64_t channels = pool.input.channels;
  const W lowest = lowest_value<W>(node.input(0).dtype());
  const bool wants_places = node.op() == Op::ArgMaxPool;
  const WorkerScratch<W> maxima_room(steps, channels);
  const WorkerScratch<int64_t> places_room(steps, channels);
  return [=](const Call& call) {
    const Reader<W> x = call.input<W>(0);
    pool.for_each_window(call, [&](int64_t image, int64_t position, uint32_t worker) {
      W* maxima = call.scratch(maxima_room, worker);
      int64_t* places = call.scratch(places_room, worker);
      std::fill_n(maxima, channels, lowest);
      std::fill_n(places, channels, -1);
      for (int64_t tap = 0; tap < pool.window.taps() && !call.is_cancelled(); ++tap) {
        const int64_t source = pool.window.source(position, tap);
        for (int64_t c = 0; source >= 0 && c < channels; ++c) {
          const W value = x[pool.input.offset(image, c, source)];
          if (places[c] < 0 || sorts_before(maxima[c], value)) {
            maxima[c] = value;
            places[c] = source;
          }
        }
      }
      if (wants_places) {
        pool.store(call, image, position, places);
      } else {
        pool.store(call, image, position, maxima);
      }
    });
  };
}

Kernel average_pool(StepBuilder& steps, const Node& node) {
  const Pool pool(node);
  const int64_t channels = pool.input.channels;
  const WorkerScratch<double> sums_room(steps, channels);
  return [=, count_pads = node.flag("count_pads")](const Call& call) {
    const Reader<double> x = call.input<double>(0);
    pool.for_each_window(call, [&](int64_t image, int64_t position, uint32_t worker) {
      double* sums = call.scratch(sums_room, worker);
      std::fill_n(sums, channels, 0);
      double divisor = 0;
      for (int64_t tap = 0; tap < pool.window.taps() && !call.is_cancelled(); ++tap) {
        const int64_t source = pool.window.source(position, tap);
        divisor += source >= 0 || (count_pads && source == Window::kInPads) ? 1 : 0;
        for (int64_t c = 0; source >= 0 && c < channels; ++c) {
          sums[c] += x[pool.input.offset(image, c, source)];
        }
      }
      for (int64_t c = 0; c < channels; ++c) {
        sums[c] /= std::max(divisor, 1.0);
      }
      pool.store(call, image, position, sums);
    });
  };
}

}  // namespace

Kernel pool_kernel(StepBuilder& steps, const Node& node) {
  if (node.op() == Op::AveragePool) {
    return average_pool(steps, node);
  }
  return with_wide_type(node.input(0).dtype(),
                        [&]<typename W>(W) { return max_pool<W>(steps, node); });
}

}  // namespace tenon::reference
