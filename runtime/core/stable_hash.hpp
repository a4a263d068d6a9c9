#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ocellus {

/// 64-bit FNV-1a. Unlike std::hash it is the same in every build, so files may keep it.
class StableHash {
 public:
  void add(const void* bytes, std::size_t size) {
    for (const std::uint8_t byte : std::span(static_cast<const std::uint8_t*>(bytes), size))
      value_ = (value_ ^ byte) * 0x100000001b3;
  }
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xcbf29ce484222325;
};

}  // namespace ocellus
