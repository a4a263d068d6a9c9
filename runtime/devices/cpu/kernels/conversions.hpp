// Vector loops between f32 and the narrower types of inputs and outputs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ocellus/runtime/element_type.hpp"

namespace ocellus::cpu {

/// `type` is u8, f16 or bf16. The results are those of convert_elements().
void widen(ElementType type, const std::byte* in, float* out, std::int64_t count);
void narrow(ElementType type, const float* in, std::byte* out, std::int64_t count);

}  // namespace ocellus::cpu
