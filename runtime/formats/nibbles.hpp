#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace ocellus {

/// Expands 4-bit integers to i8 or u8. The low half of each packed byte comes first, and `packed` must have
/// enough bytes for `shape`.
inline Tensor unpack_nibbles(const Tensor& packed, const Shape& shape, bool is_signed) {
  const Tensor unpacked(is_signed ? ElementType::i8 : ElementType::u8, shape);
  const std::span<std::uint8_t> bytes = packed.values<std::uint8_t>();
  std::byte* out = unpacked.bytes();
  for (std::size_t i = 0, count = unpacked.size(); i < count; ++i) {
    const unsigned nibble = (bytes[i / 2] >> (i % 2 * 4)) & 0xfU;
    out[i] = static_cast<std::byte>(is_signed && nibble >= 8 ? nibble | 0xf0U : nibble);
  }
  return unpacked;
}

}  // namespace ocellus
