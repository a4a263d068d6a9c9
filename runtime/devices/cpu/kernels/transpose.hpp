#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// `extent` is the input's. Only bits are moved, so any 4-byte type may pass as float.
void transpose(ConstRows in, Rows out, Extent extent);

}  // namespace ocellus::cpu
