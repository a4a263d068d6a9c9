#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// `extent` is the size of the input. Bits are copied unchanged, so this works for any 4-byte type.
void transpose(ConstRows in, Rows out, Extent extent);

}  // namespace ocellus::cpu
