#include "runtime/devices/cpu/kernels/integer_gemm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/integer_gemm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

using Levels = RowsOf<const std::int16_t>;
using Sums = hn::RebindToSigned<Floats>;

void convert_to_levels(ConstRows in, float scale, float shift, RowsOf<std::int16_t> out, Extent extent) {
  const hn::Rebind<std::int16_t, Floats> shorts;
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for_vectors(extent.width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
      // Adding 1.5 * 2^23 leaves the rounded value in the low bits.
      const Vector magic = splat(0x1.8p23F);
      const Vector shifted = hn::MulAdd(access.load(in.row(row) + i), splat(scale), splat(shift)) + magic;
      hn::StoreU(hn::DemoteTo(shorts, hn::BitCast(Sums(), shifted) - hn::BitCast(Sums(), magic)), shorts,
                 out.row(row) + i);
    });
  }
}

#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

bool available() { return true; }

template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(Levels levels, const IntegerWeights weights, const Store store,
                                 std::int64_t first, std::int64_t last, std::int64_t width) {
  const hn::Repartition<std::int16_t, Floats> shorts;
  const Partial rest(width - (Vectors - 1) * lanes);
  for (std::int64_t row = first; row < last; row += Rows) {
    hn::Vec<Sums> sums[Rows][Vectors];
    const std::int16_t* rows[Rows];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      rows[r] = levels.row(row + r);
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(Sums());
    }
    const std::int16_t* column = weights.packed;
    for (std::int64_t k = 0; k < weights.pairs; ++k, column += 2 * Vectors * lanes) {
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
        std::int32_t pair = 0;
        std::memcpy(&pair, rows[r] + 2 * k, sizeof(pair));
        const auto x = hn::BitCast(shorts, hn::Set(Sums(), pair));
        OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
          auto unused = hn::Zero(Sums());
          sums[r][v] = hn::ReorderWidenMulAccumulate(Sums(), x, hn::LoadU(shorts, column + 2 * v * lanes),
                                                     sums[r][v], unused);
          // Keeps GCC from forming all the products first, which would spill the sums.
          asm("" : "+v"(sums[r][v].raw));
        }
      }
    }
    Vector values[Rows][Vectors];
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
      Vector offset = Whole().load(weights.offsets + v * lanes);
      if (store.bias != nullptr)
        offset += v + 1 < Vectors ? Whole().load(store.bias + v * lanes) : rest.load(store.bias + v * lanes);
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
        values[r][v] =
            hn::MulAdd(hn::ConvertTo(Floats(), sums[r][v]), Whole().load(weights.scales + v * lanes), offset);
      }
    }
    width == Vectors* lanes ? store_tile(values, store, row, Whole()) : store_tile(values, store, row, rest);
  }
}

template <int Vectors = panel_vectors>
void multiply_panel(Levels levels, const IntegerWeights& weights, const Store& store, Extent extent) {
  if constexpr (Vectors > 1) {
    if (extent.width <= (Vectors - 1) * lanes)
      return multiply_panel<Vectors - 1>(levels, weights, store, extent);
  }
  const std::int64_t tiled = extent.rows / integer_tile_rows * integer_tile_rows;
  multiply_tiles<integer_tile_rows, Vectors>(levels, weights, store, 0, tiled, extent.width);
  multiply_tiles<1, Vectors>(levels, weights, store, tiled, extent.rows, extent.width);
}

void multiply(Levels levels, const IntegerWeights& weights, const Store& store, Extent extent) {
  for (std::int64_t column = 0; column < extent.width; column += panel_vectors * lanes) {
    multiply_panel(levels,
                   {weights.packed + 2 * column * weights.pairs, weights.pairs, weights.scales + column,
                    weights.offsets + column},
                   store.from(0, column),
                   {extent.rows, std::min(panel_vectors * lanes, extent.width - column)});
  }
}

#else

bool available() { return false; }

void multiply(Levels /*levels*/, const IntegerWeights& /*weights*/, const Store& /*store*/,
              Extent /*extent*/) {
  HWY_ABORT("integer_gemm() was called although has_integer_gemm() is false");
}

#endif

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(available);
HWY_EXPORT(convert_to_levels);
HWY_EXPORT(multiply);

bool has_integer_gemm() { return HWY_DYNAMIC_DISPATCH(available)(); }

void to_levels(ConstRows in, float scale, float shift, RowsOf<std::int16_t> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(convert_to_levels)(in, scale, shift, out, extent);
}

void integer_gemm(RowsOf<const std::int16_t> levels, const IntegerWeights& weights, const Store& store,
                  Extent extent) {
  HWY_DYNAMIC_DISPATCH(multiply)(levels, weights, store, extent);
}

}  // namespace ocellus::cpu
#endif
