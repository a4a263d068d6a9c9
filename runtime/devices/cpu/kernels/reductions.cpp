#include "runtime/devices/cpu/kernels/reductions.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/reductions.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

/// Folds `count` sources into `to`. Four vectors at a time hide the latency of the fold.
template <class Source, class Fold>
HWY_INLINE void fold_sources(std::int64_t count, const Source& source, Vector start, const Fold& fold,
                             float* to, std::int64_t width) {
  constexpr int group = 4;
  std::int64_t done = 0;
  for (; done + group * lanes <= width; done += group * lanes) {
    Vector sums[group] = {start, start, start, start};
    for (std::int64_t k = 0; k < count; ++k) {
      const float* from = source(k) + done;
      OCELLUS_UNROLL for (int v = 0; v < group; ++v) sums[v] =
          fold(sums[v], Whole().load(from + v * lanes), k);
    }
    OCELLUS_UNROLL for (int v = 0; v < group; ++v) Whole().store(sums[v], to + done + v * lanes);
  }
  for_vectors(width - done, [&](std::int64_t i, auto access) OCELLUS_INLINE {
    Vector sum = start;
    for (std::int64_t k = 0; k < count; ++k) sum = fold(sum, access.load(source(k) + done + i), k);
    access.store(sum, to + done + i);
  });
}

/// Windows of two to four taps are the most common, and too short for a loop over the sources.
template <int Count, class Fold>
HWY_INLINE void fold_few(Sources sources, Vector start, const Fold& fold, Rows out, Extent extent) {
  const float* from[Count];
  std::copy_n(sources.blocks.begin(), Count, from);
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for_vectors(extent.width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
      Vector sum = start;
      OCELLUS_UNROLL for (int k = 0; k < Count; ++k) sum =
          fold(sum, access.load(from[k] + row * sources.pitch + i), k);
      access.store(sum, out.row(row) + i);
    });
  }
}

template <class Fold>
HWY_INLINE void fold_blocks(Sources sources, Vector start, const Fold& fold, Rows out, Extent extent) {
  if (sources.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  if (sources.blocks.size() == 2) return fold_few<2>(sources, start, fold, out, extent);
  if (sources.blocks.size() == 3) return fold_few<3>(sources, start, fold, out, extent);
  if (sources.blocks.size() == 4) return fold_few<4>(sources, start, fold, out, extent);
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const auto source = [&](std::int64_t k)
                            OCELLUS_INLINE { return sources.blocks[k] + row * sources.pitch; };
    fold_sources(std::ssize(sources.blocks), source, start, fold, out.row(row), extent.width);
  }
}

void take_maximum(Sources sources, Rows out, Extent extent) {
  const auto fold = [](Vector most, Vector x, std::int64_t) OCELLUS_INLINE { return hn::Max(x, most); };
  fold_blocks(sources, splat(-INFINITY), fold, out, extent);
}

void take_weighted_sum(Sources sources, const float* weights, Rows out, Extent extent) {
  const auto fold = [&](Vector sum, Vector x, std::int64_t k)
                        OCELLUS_INLINE { return hn::MulAdd(x, splat(weights[k]), sum); };
  fold_blocks(sources, splat(0), fold, out, extent);
}

void add_up_columns(ConstRows in, float scale, float* out, Extent extent) {
  const auto source = [&](std::int64_t k) OCELLUS_INLINE { return in.row(k); };
  const auto fold = [&](Vector sum, Vector x, std::int64_t)
                        OCELLUS_INLINE { return hn::MulAdd(x, splat(scale), sum); };
  fold_sources(extent.rows, source, splat(0), fold, out, extent.width);
}

void add_up_rows(ConstRows in, float scale, Rows out, Extent extent) {
  // Sums of bounded runs are added in double, so that a long row loses no precision.
  constexpr std::int64_t run = 1024;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    double total = 0;
    for (std::int64_t start = 0; start < extent.width; start += run) {
      Vector sum = splat(0);
      for_vectors(std::min(run, extent.width - start), [&](std::int64_t i, auto access) OCELLUS_INLINE {
        sum = hn::Add(sum, access.load(in.row(row) + start + i));
      });
      total += hn::GetLane(hn::SumOfLanes(Floats(), sum));
    }
    *out.row(row) = static_cast<float>(total * scale);
  }
}

HWY_INLINE Vector fill_unused_lanes(Whole /*access*/, std::int64_t /*left*/, Vector values,
                                    float /*instead*/) {
  return values;
}

HWY_INLINE Vector fill_unused_lanes(Partial /*access*/, std::int64_t left, Vector values, float instead) {
  return hn::IfThenElse(hn::FirstN(Floats(), static_cast<std::size_t>(left)), values, splat(instead));
}

void take_softmax(ConstRows in, Rows out, Extent extent) {
  // Each pass covers all the rows of a group, so that the processor can pipeline the work on short rows.
  constexpr std::int64_t group = 8;
  const std::int64_t width = extent.width;
  for (std::int64_t first = 0; first < extent.rows; first += group) {
    const std::int64_t rows = std::min(group, extent.rows - first);
    Vector totals[group];
    for (std::int64_t row = 0; row < rows; ++row) {
      Vector most = splat(-INFINITY);
      for_vectors(width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
        most = hn::Max(most,
                       fill_unused_lanes(access, width - i, access.load(in.row(first + row) + i), -INFINITY));
      });
      totals[row] = hn::MaxOfLanes(Floats(), most);
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      Vector sum = splat(0);
      for_vectors(width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
        const Vector x = hn::Sub(access.load(in.row(first + row) + i), totals[row]);
        const Vector e = hn::IfThenZeroElse(hn::Lt(x, splat(-80)), Exponential(x, 1).value());
        access.store(e, out.row(first + row) + i);
        sum = hn::Add(sum, fill_unused_lanes(access, width - i, e, 0));
      });
      totals[row] = hn::Div(splat(1), hn::SumOfLanes(Floats(), sum));
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      float* to = out.row(first + row);
      for_vectors(width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
        access.store(hn::Mul(access.load(to + i), totals[row]), to + i);
      });
    }
  }
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(take_maximum);
HWY_EXPORT(take_weighted_sum);
HWY_EXPORT(add_up_rows);
HWY_EXPORT(add_up_columns);
HWY_EXPORT(take_softmax);

void maximum_of(Sources sources, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(take_maximum)(sources, out, extent);
}

void weighted_sum_of(Sources sources, const float* weights, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(take_weighted_sum)(sources, weights, out, extent);
}

void sum_rows(ConstRows in, float scale, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(add_up_rows)(in, scale, out, extent);
}

void sum_columns(ConstRows in, float scale, float* out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(add_up_columns)(in, scale, out, extent);
}

void softmax_rows(ConstRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(take_softmax)(in, out, extent);
}

}  // namespace ocellus::cpu
#endif
