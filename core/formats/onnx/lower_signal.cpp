// Fourier transforms, their windows and mel filters.
#include <array>
#include <numbers>

#include "formats/axes.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

/// Cuts an axis to `extent`, or extends it with zeros.
Var fit(Var x, int64_t axis, const Dim& extent) {
  const Dim kept = min(x.extent(axis), extent);
  return x.slice(axis, 0, kept).pad(axis, 0, extent - kept).unmerge(axis, {extent});
}

/// Of [..., N, 1 or 2].
Var transform(Var x, bool inverse) {
  const Dim parts = x.extent(-1);
  if (less(2, parts) == 1) {
    throw invalid("the last axis has {} entries, but must have 1 or 2", parts.to_string());
  }
  return emit(Op::Dft, {fit(x, -1, 2)}, {attribute::flag("inverse", inverse)});
}

Var lower_half(Var spectrum) {
  return spectrum.slice(-2, 0, floor_div(spectrum.extent(-2), 2) + 1);
}

/// The real signal whose spectrum begins with `half`.
Var invert_half(Var half, const Dim& length) {
  const Dim bins = floor_div(length, 2) + 1;
  const Var given = fit(fit(half, -2, bins), -1, 2);
  const Var conjugate = concat({given.like(1).flat(), given.like(-1).flat()}, 0);
  const Var mirrored = given.slice(-2, length - bins, length - bins, -1) * conjugate;
  return transform(concat({given, mirrored}, -2), true).slice(-1, 0, 1);
}

Results dft(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 2, TENON_MAX_RANK);
  const Dim given =
      call.has(2) ? call.input(2).integer() : call.integer("axis", call.opset() < 20 ? 1 : -2);
  const Dims axis = normalize_axes({given}, x.rank());
  if (axis[0] == static_cast<int64_t>(x.rank()) - 1) {
    throw invalid("the last axis holds the real and imaginary parts, so cannot be transformed");
  }
  // The axis may be known only at run time, so those before and after it are merged.
  Shape shape = x.shape();
  Shape merged{1, entry_at(shape, axis[0]), 1, shape.back()};
  for (size_t i = 0; i + 1 < shape.size(); ++i) {
    merged[0] = merged[0] * select(less(static_cast<int64_t>(i), axis[0]), shape[i], 1);
    merged[2] = merged[2] * select(less(axis[0], static_cast<int64_t>(i)), shape[i], 1);
  }
  const Var signal = guard_axes(x, axis, x.rank() - 1).reshape(merged).move_axis(1, 2);
  const bool inverse = call.flag("inverse");
  const bool is_half = call.flag("onesided");
  const Dim natural = inverse && is_half ? (merged[1] - 1) * 2 : merged[1];
  const Dim length = call.has(1) ? call.input(1).integer() : natural;
  Var y = inverse && is_half ? invert_half(signal, length)
                             : transform(fit(signal, -2, length), inverse);
  y = is_half && !inverse ? lower_half(y) : y;
  shape = place_on_axes(shape, axis, {y.extent(-2)});
  shape.back() = y.extent(-1);
  return y.move_axis(2, 1).reshape(shape);
}

Results stft(Call& call) {
  const Var given = call.input(0).expect_rank("the signal", 2, 3);
  const Var signal = given.rank() == 2 ? given.unsqueeze(2) : given;
  const Dim step = call.input(1).integer();
  const Var window = call.optional(2);
  const Var stated = call.optional(3);
  const Dim length = window ? window.count() : (stated ? stated.integer() : signal.extent(1));
  if (window && stated && call.builder().constant_of(stated.id()) &&
      equal(stated.integer(), length) == 0) {
    throw invalid("the window has {} entries, which is not the frame length", length.to_string());
  }
  const Var starts = iota(call.builder(), floor_div(signal.extent(1) - length, step) + 1);
  const Var places = starts.unsqueeze(1) * starts.like_size(step) + iota(call.builder(), length);
  const Var frames = signal.gather(1, places);
  const Var spectrum = transform(window ? frames * window.along(2, 4) : frames, false);
  return call.flag("onesided", true) ? lower_half(spectrum) : spectrum;
}

/// a0 - a1 cos(t) + a2 cos(2 t), over one period of t.
Var cosine_window(Call& call, double a0, double a1, double a2) {
  const Dim size = call.input(0).integer();
  const Var places = iota(call.builder(), size, DType::Float64);
  const Var period = places.like_size(call.flag("periodic", true) ? size : size - 1);
  const Var angle = places * (2 * std::numbers::pi) / period;
  return (angle.apply(Op::Cos) * -a1 + (angle * 2).apply(Op::Cos) * a2 + a0)
      .cast(call.dtype("output_datatype", DType::Float32));
}

Results hann_window(Call& call) {
  return cosine_window(call, 0.5, 0.5, 0);
}

Results hamming_window(Call& call) {
  return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
}

Results blackman_window(Call& call) {
  return cosine_window(call, 0.42, 0.5, 0.08);
}

Results mel_weight_matrix(Call& call) {
  const auto number = [&](size_t index) { return call.input(index).scalar().cast(DType::Float64); };
  const Dim bands = call.input(0).integer();
  const Dim bins = floor_div(call.input(1).integer(), 2) + 1;

  // The corners of the triangles are evenly spaced in log(1 + hertz / 700), and fall on bins.
  const Var low = (number(3) / 700 + 1).apply(Op::Log);
  const Var high = (number(4) / 700 + 1).apply(Op::Log);
  const Var pitches =
      iota(call.builder(), bands + 2, DType::Float64) * ((high - low) / (number(0) + 2)) + low;
  const Var hertz = (pitches.apply(Op::Exp) - 1) * 700;
  const Var corners = (hertz * (number(1) + 1) / number(2)).apply(Op::Floor);
  const Var left = corners.slice(0, 0, bands);
  const Var peak = corners.slice(0, 1, bands);
  const Var right = corners.slice(0, 2, bands);

  const Var bin = iota(call.builder(), bins, DType::Float64).unsqueeze(1);
  const Var slope =
      where(is_less(bin, peak), (bin - left) / (peak - left), (right - bin) / (right - peak));
  const Var is_inside = both(is_less(left, bin), is_less(bin, right));
  return where(is_equal(bin, peak), bin.like(1), where(is_inside, slope, bin.like(0)))
      .cast(call.dtype("output_datatype", DType::Float32));
}

constexpr auto kSignalRules = std::to_array<Rule>({
    {"BlackmanWindow", blackman_window},
    {"DFT", dft},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix},
    {"STFT", stft},
});

}  // namespace

Rules signal_rules() {
  return kSignalRules;
}

}  // namespace tenon::core::onnx
