// Moves bytes between memory and vectors of 32-bit lanes.
#if defined(OCELLUS_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OCELLUS_BYTES_INL
#undef OCELLUS_BYTES_INL
#else
#define OCELLUS_BYTES_INL
#endif

#include <algorithm>
#include <cstring>

#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/devices/cpu/kernels/neon.hpp"
#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {

static_assert(lanes <= max_lanes);

using SumLanes = hn::RebindToSigned<Floats>;
using Sums = hn::Vec<SumLanes>;
using ByteLanes = hn::Rebind<std::uint8_t, Floats>;

HWY_INLINE Sums load_sums(const std::int32_t* from) { return hn::LoadU(SumLanes(), from); }

HWY_INLINE Vector bytes_as_floats(const std::uint8_t* from) {
  return hn::ConvertTo(Floats(), hn::PromoteTo(SumLanes(), hn::LoadU(ByteLanes(), from)));
}

/// Rounds values that fit 32 bits. Halves go to the even neighbour.
HWY_INLINE Sums nearest(Vector x) {
#if HWY_TARGET == HWY_AVX2
  return {_mm256_cvtps_epi32(x.raw)};  // Highway adds three instructions for larger values.
#elif OCELLUS_NEON
  return Sums(vcvtnq_s32_f32(x.raw));  // Highway rounds and converts in two instructions.
#else
  return hn::NearestInt(x);
#endif
}

/// For a few bytes, which a call to memcpy() would take longer over. The last piece overlaps those before it.
template <std::size_t Piece = 32>
HWY_INLINE void copy_few(const void* from, void* to, std::int64_t count) {
  constexpr auto piece = static_cast<std::int64_t>(Piece);
  if constexpr (Piece > 1) {
    if (count < piece) return copy_few<Piece / 2>(from, to, count);
  }
  for (std::int64_t next = 0; next < count; next += piece) {
    std::int64_t start = std::min(next, count - piece);
    asm("" : "+r"(start));  // Keeps the compiler from turning the loop back into a call.
    std::memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start, Piece);
  }
}

/// Saturates a tile to bytes, and stores them.
template <int Rows, int Vectors>
HWY_INLINE void store_bytes(const Sums (&tile)[Rows][Vectors], std::uint8_t* out, std::int64_t pitch) {
#if HWY_TARGET == HWY_AVX2
  // Four vectors share the instructions that pack them.
  static_assert(Vectors <= 2);
  constexpr int count = Rows * Vectors;
  const auto at = [&](int index) OCELLUS_INLINE {
    const int last = std::min(index, count - 1);
    return tile[last / Vectors][last % Vectors].raw;
  };
  OCELLUS_UNROLL for (int first = 0; first < count; first += 4) {
    const __m256i packed = _mm256_packus_epi16(_mm256_packs_epi32(at(first), at(first + 1)),
                                               _mm256_packs_epi32(at(first + 2), at(first + 3)));
    const __m128i low = _mm256_castsi256_si128(packed);
    const __m128i high = _mm256_extracti128_si256(packed, 1);
    OCELLUS_UNROLL for (int i = first; i < first + 4; i += 2) {
      if (i >= count) break;
      const __m128i two = i == first ? _mm_unpacklo_epi32(low, high) : _mm_unpackhi_epi32(low, high);
      hide_from_optimizer(out);
      if constexpr (Vectors == 2) {
        _mm_storeu_si128(reinterpret_cast<__m128i*>(out), two);
      } else {
        _mm_storel_epi64(reinterpret_cast<__m128i*>(out), two);
        if (i + 1 < count) _mm_storeh_pi(reinterpret_cast<__m64*>(out += pitch), _mm_castsi128_ps(two));
      }
      out += pitch;
    }
  }
#elif OCELLUS_NEON
  // A row's vectors share the instructions that narrow and store them.
  static_assert(Vectors <= 4);
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, out += pitch) {
    const auto at = [&](int v) OCELLUS_INLINE { return tile[r][std::min(v, Vectors - 1)].raw; };
    const auto two = [&](int v) OCELLUS_INLINE { return vqmovn_high_s32(vqmovn_s32(at(v)), at(v + 1)); };
    const uint8x16_t bytes = vqmovun_high_s16(vqmovun_s16(two(0)), two(2));
    std::memcpy(out, &bytes, Vectors * lanes);
  }
#else
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, out += pitch) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
      // On x86, Highway 1.0 saturates only values below 2^15.
      const Sums limited = HWY_ARCH_X86 ? hn::Min(tile[r][v], hn::Set(SumLanes(), 255)) : tile[r][v];
      hn::StoreU(hn::DemoteTo(ByteLanes(), limited), ByteLanes(), out + v * lanes);
    }
  }
#endif
}

/// Stores a tile of scaled sums at `out`, as the store's type. Its limits start at `column`.
template <int Rows, int Vectors>
HWY_INLINE void store_scaled(Vector (&tile)[Rows][Vectors], const SumStore& store, std::int64_t column,
                             std::byte* out, std::int64_t pitch) {
  if (store.type == SumStore::Type::floats) {
    auto* to = reinterpret_cast<float*>(out);
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, to += pitch) {
      hide_from_optimizer(to);
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) Whole().store(tile[r][v], to + v * lanes);
    }
    return;
  }
  if (store.lowest != nullptr) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Vector lowest = Whole().load(store.lowest + column + v * lanes);
      const Vector highest = Whole().load(store.highest + column + v * lanes);
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) tile[r][v] =
          hn::Min(hn::Max(tile[r][v], lowest), highest);
    }
  }
  Sums rounded[Rows][Vectors];
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) rounded[r][v] = nearest(tile[r][v]);
  }
  store_bytes(rounded, reinterpret_cast<std::uint8_t*>(out), pitch);
}

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
