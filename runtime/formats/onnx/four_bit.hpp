// 4-bit integers are held in bytes. While a model is read they are marked, since an op that knew nothing of
// them would saturate or wrap round at the limits of a byte.
#pragma once

#include "ocellus/runtime/node.hpp"

namespace ocellus::onnx_format {

/// i8 for ONNX's code of INT4, u8 for that of UINT4, and nothing for any other code.
std::optional<ElementType> four_bit_type(std::int64_t code);
/// Marks a tensor of i8 or u8 whose values fit in 4 bits.
Port as_four_bit(const Port& bytes);
bool is_four_bit(const Port& port);
/// The tensor behind the mark. Any other port is returned unchanged.
Port in_bytes(const Port& port);

}  // namespace ocellus::onnx_format
