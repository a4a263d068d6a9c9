// Which of x86's two forms of the four-way dot product the processor has.
#pragma once

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

namespace ocellus::cpu {

inline bool has_avx512_vnni() { return __builtin_cpu_supports("avx512vnni") != 0; }

/// The form on AVX2's registers, as in the N100. Clang 14's __builtin_cpu_supports() does not know it.
inline bool has_avx_vnni() {
  static const bool found = [] {
    unsigned features = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) != 0 &&
           (features & bit_AVXVNNI) != 0;
  }();
  return found;
}

}  // namespace ocellus::cpu
#endif
