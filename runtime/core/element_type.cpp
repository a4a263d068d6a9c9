#include "ocellus/runtime/element_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

struct Traits {
  std::string_view name;
  std::size_t size;
};

// In the order of ElementType.
constexpr std::array<Traits, 13> traits{{{"boolean", 1},
                                         {"u8", 1},
                                         {"i8", 1},
                                         {"u16", 2},
                                         {"i16", 2},
                                         {"u32", 4},
                                         {"i32", 4},
                                         {"u64", 8},
                                         {"i64", 8},
                                         {"f16", 2},
                                         {"bf16", 2},
                                         {"f32", 4},
                                         {"f64", 8}}};

/// A 16-bit IEEE-style float with the given number of fraction bits.
template <int FractionBits>
struct ShortFloat {
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;
  static constexpr unsigned unit = 1U << FractionBits;  // The lowest exponent bit.
  static constexpr unsigned infinity = 0x8000U - unit;

  static double decode(unsigned bits) {
    const unsigned magnitude = bits & 0x7fffU;
    const unsigned exponent = magnitude >> FractionBits;
    const unsigned significand = (magnitude & (unit - 1)) + (exponent != 0 ? unit : 0);
    const std::uint64_t scale = std::max(exponent, 1U) + 1023 - bias - FractionBits;
    double value = significand * std::bit_cast<double>(scale << 52U);
    if (magnitude >= infinity) value = magnitude == infinity ? HUGE_VAL : NAN;
    return bits == magnitude ? value : -value;
  }

  static std::uint16_t encode(double value) {
    const unsigned sign = std::signbit(value) ? 0x8000U : 0U;
    if (std::isnan(value)) return static_cast<std::uint16_t>(sign | infinity | unit / 2);
    const double magnitude = std::min(std::abs(value), 0x1p200);
    const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
    // Rounding up out of the fraction carries into the exponent, which is the right result.
    const auto significand =
        static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, FractionBits - exponent)));
    const unsigned bits = static_cast<unsigned>(exponent + bias - 1) * unit + significand;
    return static_cast<std::uint16_t>(sign | std::min(bits, infinity));
  }

  std::uint16_t bits;
};

// A boolean element. It is not a `bool`, since a model file may hold bytes other than 0 and 1.
struct Boolean {
  std::uint8_t byte;
};

template <class Visitor>
void visit(ElementType type, const Visitor& visitor) {
  using enum ElementType;
  switch (type) {
    case boolean: return visitor(Boolean{});
    case u8: return visitor(std::uint8_t{});
    case i8: return visitor(std::int8_t{});
    case u16: return visitor(std::uint16_t{});
    case i16: return visitor(std::int16_t{});
    case u32: return visitor(std::uint32_t{});
    case i32: return visitor(std::int32_t{});
    case u64: return visitor(std::uint64_t{});
    case i64: return visitor(std::int64_t{});
    case f16: return visitor(ShortFloat<10>{});
    case bf16: return visitor(ShortFloat<7>{});
    case f32: return visitor(float{});
    case f64: return visitor(double{});
  }
}

template <class T>
auto unpack(T value) {
  if constexpr (std::is_same_v<T, Boolean>) {
    return value.byte != 0;
  } else if constexpr (std::is_class_v<T>) {
    return T::decode(value.bits);
  } else {
    return value;
  }
}

template <class To, class From>
To pack(From value) {
  if constexpr (std::is_same_v<To, Boolean>) {
    return {static_cast<std::uint8_t>(value != From{})};
  } else if constexpr (std::is_class_v<To>) {
    return {To::encode(static_cast<double>(value))};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// The fast path for u8 to f32, which image inputs need. It works in blocks because, at -O2, GCC vectorises
/// only loops of a known length.
void widen_bytes(const std::uint8_t* __restrict in, float* __restrict out, std::size_t count) {
  constexpr std::size_t block = 16;
  for (; count >= block; count -= block, in += block, out += block) {
    for (std::size_t i = 0; i < block; ++i) out[i] = in[i];
  }
  std::copy_n(in, count, out);
}

}  // namespace

std::size_t size_of(ElementType type) { return traits[static_cast<std::size_t>(type)].size; }

bool is_float(ElementType type) { return type >= ElementType::f16; }

bool is_signed(ElementType type) { return is_float(type) || to_string(type).front() == 'i'; }

std::string_view to_string(ElementType type) { return traits[static_cast<std::size_t>(type)].name; }

ElementType parse_element_type(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    if (traits[i].name == name) return static_cast<ElementType>(i);
    known += message("{}{}", i == 0 ? "" : ", ", traits[i].name);
  }
  unsupported("element type '{}' is not one of {}", name, known);
}

void convert_elements(const void* source, ElementType from, void* target, ElementType to, std::size_t count) {
  if (count == 0) return;
  if (from == to && from != ElementType::boolean) {
    std::memmove(target, source, count * size_of(from));
    return;
  }
  if (from == ElementType::u8 && to == ElementType::f32) {
    return widen_bytes(static_cast<const std::uint8_t*>(source), static_cast<float*>(target), count);
  }
  visit(from, [&]<class From>(From) {
    visit(to, [&]<class To>(To) {
      const auto* in = static_cast<const From*>(source);
      auto* out = static_cast<To*>(target);
      for (std::size_t i = 0; i < count; ++i) out[i] = pack<To>(unpack(in[i]));
    });
  });
}

}  // namespace ocellus
