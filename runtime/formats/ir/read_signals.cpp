// Readers of Fourier transforms.
#include "runtime/core/check.hpp"
#include "runtime/formats/ir/layer.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/signal.hpp"
#include "runtime/ops/spectra.hpp"

namespace ocellus::ir {
namespace {

struct FourierAxis {
  std::int64_t axis = 0;   ///< An axis of the complex tensor.
  std::int64_t size = -1;  ///< The signal's length, or -1 for the default.
};

std::vector<FourierAxis> fourier_axes(const Layer& layer) {
  const Shape axes = layer.constant_ints(1);
  const Shape sizes = layer.inputs.size() > 2 ? layer.constant_ints(2) : Shape(axes.size(), -1);
  check(!axes.empty() && sizes.size() == axes.size(),
        "expected some axes and a size for each, found {} and {}", axes, sizes);
  std::vector<FourierAxis> all;
  // IR's negative axes do not count the last axis, which holds the real and imaginary parts.
  for (const std::int64_t axis : axes)
    all.push_back({axis < 0 ? op::checked_sum(axis, -1) : axis, sizes[all.size()]});
  return all;
}

Port transform_along(Port x, std::span<const FourierAxis> axes, bool inverse) {
  for (const auto& [axis, size] : axes)
    x = make_node(op::Fourier{axis, inverse}, {size == -1 ? x : with_length(x, axis, size)});
  return x;
}

template <bool Inverse>
Port read_fourier(const Layer& layer) {
  return transform_along(layer.input(0), fourier_axes(layer), Inverse);
}

/// The axis that is listed last is the one-sided one.
Port read_real_fourier(const Layer& layer) {
  const std::vector<FourierAxis> axes = fourier_axes(layer);
  const std::span all(axes);
  const Port spectrum = transform_along(as_complex(unsqueeze(layer.input(0), {-1})), all.last(1), false);
  return transform_along(lower_half(spectrum, axes.back().axis), all.first(all.size() - 1), false);
}

Port read_inverse_real_fourier(const Layer& layer) {
  const std::vector<FourierAxis> axes = fourier_axes(layer);
  const Port half = transform_along(layer.input(0), std::span(axes).first(axes.size() - 1), true);
  const auto [axis, size] = axes.back();
  const Port length = size == -1 ? (size_at(half, axis) - 1) * 2 : Operand(size).port();
  return squeeze(from_lower_half(half, axis, length), {-1});
}

Port read_short_time_fourier(const Layer& layer) {
  const auto scalar = [&](std::size_t index) {
    return reshape(convert(layer.input(index), ElementType::i64), {});
  };
  const Port length = scalar(2);
  // A window that is shorter than a frame is centred in it.
  const Port spare = length - sizes_at(layer.input(1), {0});
  const Port window = make_node(op::Pad{}, {layer.input(1), spare / 2, spare - spare / 2});
  const Port frames = framed(layer.input(0), -1, length, scalar(3)) * window;
  Port spectra = lower_half(make_node(op::Fourier{-2}, {as_complex(unsqueeze(frames, {-1}))}), -2);
  if (!layer.data.get("transpose_frames", false)) return spectra;
  return transpose(spectra, layer.rank() == 1 ? Shape{1, 0, 2} : Shape{0, 2, 1, 3});
}

}  // namespace

void add_signal_readers(LayerReaders& readers) {
  add_readers(readers, {
                           {"DFT", read_fourier<false>},
                           {"IDFT", read_fourier<true>},
                           {"RDFT", read_real_fourier},
                           {"IRDFT", read_inverse_real_fourier},
                           {"STFT", read_short_time_fourier},
                       });
}

}  // namespace ocellus::ir
