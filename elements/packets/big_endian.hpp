#pragma once

#include <cstdint>
#include <string>

namespace ocellus {

/// The last `size` bytes of the number, the most significant first. A negative one is in two's complement.
inline std::string big_endian(std::int64_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(static_cast<std::uint64_t>(number) >> (8 * size));
  return bytes;
}

}  // namespace ocellus
