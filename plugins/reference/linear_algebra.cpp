// Determinants and Fourier transforms.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "arithmetic.hpp"
#include "kernel.hpp"

namespace tenon::reference {
namespace {

/// Gaussian elimination with partial pivoting. It destroys the matrix.
double determinant(const Call& call, double* matrix, int64_t order) {
  const auto row = [&](int64_t index) { return matrix + index * order; };
  double result = 1;
  for (int64_t k = 0; k < order && !call.is_cancelled(); ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < order; ++i) {
      pivot = sorts_before(std::abs(row(pivot)[k]), std::abs(row(i)[k])) ? i : pivot;
    }
    if (pivot != k) {
      std::swap_ranges(row(k), row(k + 1), row(pivot));
      result = -result;
    }
    if (row(k)[k] == 0) {
      return 0;
    }
    result *= row(k)[k];
    for (int64_t i = k + 1; i < order; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k + 1; j < order; ++j) {
        row(i)[j] -= factor * row(k)[j];
      }
    }
  }
  return result;
}

struct Complex {
  double real;
  double imaginary;
};

int64_t least_prime_factor(int64_t number) {
  for (int64_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) {
      return factor;
    }
  }
  return number;
}

/// The mixed-radix Cooley-Tukey transform. Its work is the length times the sum of the length's
/// prime factors.
class Fourier {
 public:
  Fourier(int64_t length, bool inverse) : length_(length), roots_(length) {
    for (int64_t i = 0; i < length; ++i) {
      const double turns = static_cast<double>(i) / static_cast<double>(length);
      const double angle = (inverse ? 2 : -2) * std::numbers::pi * turns;
      roots_[i] = {std::cos(angle), std::sin(angle)};
    }
  }

  /// Transforms the `count` numbers that are evenly spread over the signal from number `first` of
  /// x. `result` and `spare` each have room for `count`.
  void transform(const Call& call, const Reader<double>& x, int64_t first, int64_t count,
                 Complex* result, Complex* spare) const {
    if (count == 1) {
      *result = {x[2 * first], x[2 * first + 1]};
      return;
    }
    const int64_t stride = length_ / count;
    const int64_t radix = least_prime_factor(count);
    const int64_t part = count / radix;
    for (int64_t r = 0; r < radix; ++r) {
      transform(call, x, first + r * stride, part, spare + r * part, result);
    }
    for (int64_t k = 0; k < count && !call.is_cancelled(); ++k) {
      Complex sum = spare[k % part];
      for (int64_t r = 1; r < radix; ++r) {
        const Complex term = spare[r * part + k % part];
        const Complex root = roots_[r * k % count * stride];
        sum.real += term.real * root.real - term.imaginary * root.imaginary;
        sum.imaginary += term.real * root.imaginary + term.imaginary * root.real;
      }
      result[k] = sum;
    }
  }

 private:
  int64_t length_;
  std::vector<Complex> roots_;
};

}  // namespace

Kernel det_kernel(StepBuilder& steps, const Node& node) {
  const int64_t order = node.input(0).shape().back();
  const int64_t size = order * order;
  const WorkerScratch<double> room(steps, size);
  return [=, count = node.output().count()](const Call& call) {
    const Reader<double> x = call.input<double>(0);
    const Writer<double> y = call.output<double>();
    call.parallel_for(count, size * order, [&](int64_t index, uint32_t worker) {
      double* matrix = call.scratch(room, worker);
      x.read(index * size, 1, size, matrix);
      y.set(index, determinant(call, matrix, order));
    });
  };
}

Kernel dft_kernel(StepBuilder& steps, const Node& node) {
  const int64_t length = node.input(0).extent(node.input(0).rank() - 2);
  const int64_t signals = node.input(0).count() / (2 * length);
  const double divisor = node.flag("inverse") ? static_cast<double>(length) : 1;
  const WorkerScratch<Complex> room(steps, 2 * length);
  return [=, fourier = Fourier(length, node.flag("inverse"))](const Call& call) {
    const Reader<double> x = call.input<double>(0);
    const Writer<double> y = call.output<double>();
    call.parallel_for(signals, 16 * length, [&](int64_t signal, uint32_t worker) {
      Complex* result = call.scratch(room, worker);
      fourier.transform(call, x, signal * length, length, result, result + length);
      for (int64_t k = 0; k < length; ++k) {
        y.set(2 * (signal * length + k), result[k].real / divisor);
        y.set(2 * (signal * length + k) + 1, result[k].imaginary / divisor);
      }
    });
  };
}

}  // namespace tenon::reference
