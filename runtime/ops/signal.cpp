#include "runtime/ops/signal.hpp"

#include <unsupported/Eigen/FFT>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {

std::vector<TensorInfo> Fourier::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  expect_float(inputs[0], "the signal");
  const PartialShape& shape = inputs[0].shape;
  check(!shape.has_rank() ||
            (normalize_axis(axis, shape.rank()) + 1 < shape.rank() && shape[shape.rank() - 1].compatible(2)),
        "expected complex numbers in a last axis of size 2, after axis {}, found {}", axis, shape);
  return {{inputs[0].type, shape}};
}

void Fourier::evaluate(Tensors inputs, Tensors outputs) const {
  const Shape& shape = inputs[0].shape();
  const Lines lines(sizes_of(shape, 0, shape.size() - 1), normalize_axis(axis, shape.size()));
  if (lines.length <= 1) return outputs[0].copy_from(inputs[0]);
  const Elements<double> x(inputs[0]);
  const auto y = Elements<double>::for_output(outputs[0]);
  std::vector<std::complex<double>> signal(static_cast<std::size_t>(lines.length));
  std::vector<std::complex<double>> spectrum(signal.size());
  Eigen::FFT<double> transform;
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    // Conjugating before and after turns the forward transform into the inverse.
    const double sign = inverse ? -1 : 1;
    for (std::int64_t at = 2 * lines.start(line); std::complex<double> & value : signal) {
      value = {x[at], sign * x[at + 1]};
      at += 2 * lines.inner;
    }
    transform.fwd(spectrum.data(), signal.data(), lines.length);
    const double scale = inverse ? 1 / static_cast<double>(lines.length) : 1;
    for (std::int64_t at = 2 * lines.start(line); const std::complex<double>& value : spectrum) {
      y[at] = scale * value.real();
      y[at + 1] = sign * scale * value.imag();
      at += 2 * lines.inner;
    }
  }
  y.store();
}

}  // namespace ocellus::op
