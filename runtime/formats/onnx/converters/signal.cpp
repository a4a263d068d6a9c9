#include "runtime/ops/signal.hpp"

#include <numbers>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/spectra.hpp"

namespace ocellus::onnx_format {
namespace {

Port scalar_input(const OnnxNode& node, std::size_t index, ElementType type = ElementType::i64) {
  return as_scalar(convert(node.input(index), type));
}

Ports dft(const OnnxNode& node) {
  std::int64_t axis = integer(node, "axis", node.opset() < 20 ? 1 : -2);
  if (node.has_input(2)) {
    if (!constant_value(node.input(2))) unsupported("the axis must be a constant");
    axis = constant_value(node.input(2)).item<std::int64_t>();
  }
  const bool inverse = node.attribute("inverse", false);
  const bool one_sided = node.attribute("onesided", false);
  Port x = as_complex(node.input(0));
  if (inverse && one_sided) {
    return {from_lower_half(x, axis, node.has_input(1) ? scalar_input(node, 1) : (size_at(x, axis) - 1) * 2)};
  }
  if (node.has_input(1)) x = with_length(x, axis, scalar_input(node, 1));
  const Port spectrum = make_node(op::Fourier{axis, inverse}, {x});
  return {one_sided ? lower_half(spectrum, axis) : spectrum};
}

Ports stft(const OnnxNode& node) {
  // PyTorch leaves out the last axis of a real signal.
  const Port signal = rank_of(node.input(0)) == 2 ? unsqueeze(node.input(0), {2}) : node.input(0);
  const Port step = scalar_input(node, 1);
  Port length = node.has_input(2) ? size_at(node.input(2), 0) : size_at(signal, 1);
  if (node.has_input(3)) length = scalar_input(node, 3);
  Port frames = framed(signal, 1, length, step);
  if (node.has_input(2)) frames = frames * unsqueeze(node.input(2), {1});
  const Port spectrum = make_node(op::Fourier{2}, {as_complex(frames)});
  return {node.attribute("onesided", true) ? lower_half(spectrum, 2) : spectrum};
}

Ports in_output_type(const OnnxNode& node, const Port& x) {
  return {convert(x, node.attribute("output_datatype", ElementType::f32))};
}

/// The window a - b cos(t) + c cos(2 t), with t going from 0 to 2 pi.
Ports cosine_window(const OnnxNode& node, double a, double b, double c) {
  const Port size = scalar_input(node, 0);
  const Port period = convert(node.attribute("periodic", true) ? size : size - 1, ElementType::f64);
  const Port angle = convert(count_up(size), ElementType::f64) * (2 * std::numbers::pi) / period;
  return in_output_type(node, a - unary(UnaryKind::cos, angle) * b + unary(UnaryKind::cos, angle * 2) * c);
}

Ports hann(const OnnxNode& node) { return cosine_window(node, 0.5, 0.5, 0); }

Ports hamming(const OnnxNode& node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(node, node.attribute("alpha", 0.54), node.attribute("beta", 0.46), 0);
}

Ports blackman(const OnnxNode& node) { return cosine_window(node, 0.42, 0.5, 0.08); }

// A mel filter bank: triangles whose corners are evenly spaced in log(700 + hertz), rounded down to bins.
Ports mel_weights(const OnnxNode& node) {
  const auto real = [&](std::size_t index) { return scalar_input(node, index, ElementType::f64); };
  const auto counted = [](const Port& count) { return convert(count_up(count), ElementType::f64); };
  const Port low = real(3) + 700;
  const Port hertz =
      low * power((real(4) + 700) / low, counted(scalar_input(node, 0) + 2) / (real(0) + 2)) - 700;
  const Port corners = floor((real(1) + 1) * hertz / real(2));
  const Port left = slice(corners, 0, 0, -2);
  const Port peak = slice(corners, 0, 1, -1);
  const Port right = slice(corners, 0, 2, to_the_end);
  const Port bins = unsqueeze(counted(scalar_input(node, 1) / 2 + 1), {1});
  const Port foot = select(less(bins, peak), left, right);
  return in_output_type(node,
                        select(equal(bins, peak), 1, maximum(1 - abs(bins - peak) / abs(foot - peak), 0)));
}

constexpr auto signal_table = std::to_array<Builtin>({
    {"BlackmanWindow", blackman},
    {"DFT", dft},
    {"HammingWindow", hamming},
    {"HannWindow", hann},
    {"MelWeightMatrix", mel_weights},
    {"STFT", stft},
});

}  // namespace

Builtins signal_converters() { return signal_table; }

}  // namespace ocellus::onnx_format
