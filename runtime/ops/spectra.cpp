#include "runtime/ops/spectra.hpp"

#include "runtime/ops/composite.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/signal.hpp"

namespace ocellus {

Port with_length(const Port& x, std::int64_t axis, const Operand& length) {
  const Port growth = unsqueeze(subtract(length, size_at(x, axis)), {0});
  const Port zeros = broadcast_to(std::int64_t{0}, shape_of(shape_of(x)));
  return make_node(op::Pad{},
                   {x, zeros, make_node(op::ScatterElements{}, {zeros, integers({axis}), growth})});
}

Port as_complex(const Port& x) { return with_length(x, -1, 2); }

Port lower_half(const Port& spectrum, std::int64_t axis) {
  return with_length(spectrum, axis, size_at(spectrum, axis) / 2 + 1);
}

Port from_lower_half(const Port& half, std::int64_t axis, const Port& length) {
  const Port bins = count_up(length);
  const Port mirrored = greater(bins * 2, length);
  const Port spectrum =
      gather(with_length(half, axis, length / 2 + 1), select(mirrored, length - bins, bins), axis);
  const Port conjugate = spectrum * std::vector{1, -1};
  const Port whole = select(along_axis(mirrored, spectrum, axis), conjugate, spectrum);
  return slice(make_node(op::Fourier{axis, true}, {whole}), -1, 0, 1);
}

Port framed(const Port& signal, std::int64_t axis, const Port& length, const Port& step) {
  const Port starts = count_up((size_at(signal, axis) - length) / step + 1) * step;
  return gather(signal, unsqueeze(starts, {1}) + count_up(length), axis);
}

}  // namespace ocellus
