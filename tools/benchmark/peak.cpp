// Measures one core's peak rate of fused multiply-adds. The benchmark reports each model as a share of it.
#include <algorithm>
#include <chrono>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/benchmark/peak.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

double measure() {
  // Use more independent accumulators than the FMA pipelines have stages, to keep the pipelines full.
  constexpr int chains = 12;
  constexpr int steps = 1'000'000;
  volatile float opaque = 0.5F;
  const Vector factor = splat(opaque);
  Vector sums[chains];
  OCELLUS_UNROLL for (Vector& sum : sums) sum = splat(opaque);
  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < steps; ++step) {
    OCELLUS_UNROLL for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  OCELLUS_UNROLL for (const Vector& sum : sums) opaque = hn::GetLane(sum);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return 2.0 * lanes * chains * steps / elapsed.count();
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(measure);

extern "C" double ocellus_peak_flops() {
  double best = 0;
  for (int trial = 0; trial < 30; ++trial) best = std::max(best, HWY_DYNAMIC_DISPATCH(measure)());
  return best;
}

}  // namespace ocellus::cpu
#endif
