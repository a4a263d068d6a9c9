// The steps around op::Fourier that several model formats need. A complex tensor has a last axis of size 2.
#pragma once

#include "runtime/ops/builder.hpp"

namespace ocellus {

/// Truncates an axis to `length`, which is a scalar, or pads it with zeros.
Port with_length(const Port& x, std::int64_t axis, const Operand& length);
/// Adds imaginary parts of 0 if the last axis has size 1.
Port as_complex(const Port& x);
/// The bins that determine the spectrum of a real signal.
Port lower_half(const Port& spectrum, std::int64_t axis);
/// The real signal of `length` samples whose one-sided spectrum is `half`. Its last axis has size 1.
Port from_lower_half(const Port& half, std::int64_t axis, const Port& length);
/// Replaces an axis by two: frames that start `step` apart, and the `length` samples of each.
Port framed(const Port& signal, std::int64_t axis, const Port& length, const Port& step);

}  // namespace ocellus
