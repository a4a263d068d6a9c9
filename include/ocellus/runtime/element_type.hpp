// The data types of tensor elements, and conversions between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ocellus/api.h"

namespace OCELLUS_API ocellus {

enum class ElementType : std::uint8_t { boolean, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64 };

std::size_t size_of(ElementType type);
bool is_float(ElementType type);
bool is_signed(ElementType type);
inline bool is_integer(ElementType type) { return !is_float(type) && type != ElementType::boolean; }

std::string_view to_string(ElementType type);
/// The inverse of to_string().
ElementType parse_element_type(std::string_view name);

template <class T>
consteval ElementType element_type_of() {
  using enum ElementType;
  static_assert(std::is_arithmetic_v<T>);
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
  switch (sizeof(T)) {
    case 1: return std::is_signed_v<T> ? i8 : u8;
    case 2: return std::is_signed_v<T> ? i16 : u16;
    case 4: return std::is_signed_v<T> ? i32 : u32;
    default: return std::is_signed_v<T> ? i64 : u64;
  }
}

/// Converts `count` elements. Conversion to a float type rounds to nearest. Float to integer truncates and
/// saturates, and NaN becomes 0. Integer to integer wraps around.
void convert_elements(const void* source, ElementType from, void* target, ElementType to, std::size_t count);

}  // namespace ocellus
