#include "runtime/devices/cpu/dynamic_quantization/kernels.hpp"

#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/dynamic_quantization/kernels.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/integer/kernels/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

ValueRange find_range(ConstRows in, Extent extent) {
  if (in.pitch == extent.width) extent = {1, extent.rows * extent.width};
  // Several of each hide the instructions' latency. A sum of x * 0 stays 0 unless an x is infinite or NaN.
  constexpr int group = 4;
  Vector lows[group];
  Vector highs[group];
  Vector zeros[group];
  OCELLUS_UNROLL for (int v = 0; v < group; ++v) lows[v] = highs[v] = zeros[v] = splat(0);
  const auto take = [&](int v, Vector x) OCELLUS_INLINE {
    lows[v] = hn::Min(lows[v], x);
    highs[v] = hn::Max(highs[v], x);
    zeros[v] = hn::MulAdd(x, splat(0), zeros[v]);
  };
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const float* from = in.row(row);
    std::int64_t done = 0;
    for (; done + group * lanes <= extent.width; done += group * lanes) {
      OCELLUS_UNROLL for (int v = 0; v < group; ++v) take(v, Whole().load(from + done + v * lanes));
    }
    for_vectors(extent.width - done,
                [&](std::int64_t i, auto access) OCELLUS_INLINE { take(0, access.load(from + done + i)); });
  }
  OCELLUS_UNROLL for (int v = 1; v < group; ++v) {
    lows[0] = hn::Min(lows[0], lows[v]);
    highs[0] = hn::Max(highs[0], highs[v]);
    zeros[0] = hn::Add(zeros[0], zeros[v]);
  }
  if (std::isnan(hn::GetLane(hn::SumOfLanes(Floats(), zeros[0])))) return {NAN, NAN};
  return {hn::GetLane(hn::MinOfLanes(Floats(), lows[0])), hn::GetLane(hn::MaxOfLanes(Floats(), highs[0]))};
}

// These loops divide, as ONNX does: multiplying by the reciprocal rounds some values to the other level.

void round_values(RangeGrid grid, ConstRows in, Rows out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  const Vector scale = splat(grid.scale);
  const Vector lowest = splat(-grid.zero);
  const Vector highest = splat(255 - grid.zero);
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for_vectors(extent.width,
                [&, from = in.row(row), to = out.row(row)](std::int64_t i, auto access) OCELLUS_INLINE {
                  const Vector steps = hn::Round(hn::Div(access.load(from + i), scale));
                  access.store(hn::Mul(hn::Min(hn::Max(steps, lowest), highest), scale), to + i);
                });
  }
}

void quantize_values(RangeGrid grid, ConstRows in, RowsOf<std::uint8_t> out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  const Vector scale = splat(grid.scale);
  const Sums zero = hn::Set(SumLanes(), static_cast<std::int32_t>(grid.zero));
  const auto levels = [&](Vector x) OCELLUS_INLINE { return hn::Add(nearest(hn::Div(x, scale)), zero); };
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const float* from = in.row(row);
    std::uint8_t* to = out.row(row);
    std::int64_t done = 0;
    for (; done + 4 * lanes <= extent.width; done += 4 * lanes) {
      Sums tile[2][2];
      OCELLUS_UNROLL for (int v = 0; v < 4; ++v) tile[v / 2][v % 2] =
          levels(Whole().load(from + done + v * lanes));
      store_bytes(tile, to + done, 2 * lanes);
    }
    for (; done + lanes <= extent.width; done += lanes)
      hn::StoreU(hn::DemoteTo(ByteLanes(), levels(Whole().load(from + done))), ByteLanes(), to + done);
    if (lanes == 1 || done == extent.width) continue;
    std::uint8_t rest[lanes];
    hn::StoreU(hn::DemoteTo(ByteLanes(), levels(Partial(extent.width - done).load(from + done))), ByteLanes(),
               rest);
    std::memcpy(to + done, rest, static_cast<std::size_t>(extent.width - done));
  }
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(find_range);
HWY_EXPORT(round_values);
HWY_EXPORT(quantize_values);

ValueRange range_of(ConstRows in, Extent extent) { return HWY_DYNAMIC_DISPATCH(find_range)(in, extent); }

void round_to_grid(RangeGrid grid, ConstRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(round_values)(grid, in, out, extent);
}

void quantize_to_grid(RangeGrid grid, ConstRows in, RowsOf<std::uint8_t> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(quantize_values)(grid, in, out, extent);
}

}  // namespace ocellus::cpu
#endif
