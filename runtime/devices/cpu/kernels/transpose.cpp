#include "runtime/devices/cpu/kernels/transpose.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

void transpose_singly(ConstRows in, Rows out, Extent extent) {
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for (std::int64_t column = 0; column < extent.width; ++column) {
      std::memcpy(out.row(column) + row, in.row(row) + column, sizeof(float));
    }
  }
}

#if HWY_TARGET == HWY_SCALAR

void transpose_block(ConstRows in, Rows out, Extent extent) { transpose_singly(in, out, extent); }

#else

HWY_INLINE void transpose_4x4(ConstRows in, Rows out) {
  const hn::Full128<float> four;
  const auto a = hn::LoadU(four, in.row(0));
  const auto b = hn::LoadU(four, in.row(1));
  const auto c = hn::LoadU(four, in.row(2));
  const auto d = hn::LoadU(four, in.row(3));
  const auto low_ac = hn::InterleaveLower(four, a, c);
  const auto low_bd = hn::InterleaveLower(four, b, d);
  const auto high_ac = hn::InterleaveUpper(four, a, c);
  const auto high_bd = hn::InterleaveUpper(four, b, d);
  hn::StoreU(hn::InterleaveLower(four, low_ac, low_bd), four, out.row(0));
  hn::StoreU(hn::InterleaveUpper(four, low_ac, low_bd), four, out.row(1));
  hn::StoreU(hn::InterleaveLower(four, high_ac, high_bd), four, out.row(2));
  hn::StoreU(hn::InterleaveUpper(four, high_ac, high_bd), four, out.row(3));
}

/// Interleaves three colour planes into pixels, which is the first step of most models.
void interleave_three(ConstRows in, float* out, std::int64_t width) {
  std::int64_t done = 0;
  for (; done + lanes <= width; done += lanes) {
    hn::StoreInterleaved3(Whole().load(in.row(0) + done), Whole().load(in.row(1) + done),
                          Whole().load(in.row(2) + done), Floats(), out + 3 * done);
  }
  transpose_singly(in.from(0, done), {out + 3 * done, 3}, {3, width - done});
}

void transpose_block(ConstRows in, Rows out, Extent extent) {
  if (extent.rows == 3 && out.pitch == 3) return interleave_three(in, out.data, extent.width);
  const std::int64_t rows = extent.rows / 4 * 4;
  const std::int64_t width = extent.width / 4 * 4;
  // A strip of 16 rows fills whole cache lines of the output.
  for (std::int64_t strip = 0; strip < rows; strip += 16) {
    for (std::int64_t column = 0; column < width; column += 4) {
      for (std::int64_t row = strip; row < std::min(strip + 16, rows); row += 4)
        transpose_4x4(in.from(row, column), out.from(column, row));
    }
  }
  transpose_singly(in.from(0, width), out.from(width), {rows, extent.width - width});
  transpose_singly(in.from(rows), out.from(0, rows), {extent.rows - rows, extent.width});
}

#endif

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(transpose_block);

void transpose(ConstRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(transpose_block)(in, out, extent);
}

}  // namespace ocellus::cpu
#endif
