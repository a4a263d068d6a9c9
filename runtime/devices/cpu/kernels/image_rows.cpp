#include "runtime/devices/cpu/kernels/image_rows.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/image_rows.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

void pick(std::span<const BytePicker::Group> groups, [[maybe_unused]] int window, const std::uint8_t* row,
          std::uint8_t* picked) {
#if HWY_TARGET != HWY_SCALAR
  if (window == 16) {
    const hn::Full128<std::uint8_t> bytes;
    for (const BytePicker::Group& group : groups) {
      const auto chosen =
          hn::TableLookupBytes(hn::LoadU(bytes, row + group.source), hn::LoadU(bytes, group.indices.data()));
      hn::StoreU(chosen, bytes, picked + group.target);
    }
    return;
  }
#endif
  for (const BytePicker::Group& group : groups) {
    for (int i = 0; i < 16; ++i) picked[group.target + i] = row[group.source + group.indices[i]];
  }
}

HWY_INLINE Vector load_bytes(const std::uint8_t* from) {
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), from);
  return hn::ConvertTo(Floats(), hn::PromoteTo(hn::RebindToSigned<Floats>(), bytes));
}

template <bool Yuv>
HWY_INLINE void load_pixels(const std::array<const std::uint8_t*, 3>& samples, int x,
                            const YuvCoefficients& k, Vector (&rgb)[3]) {
  OCELLUS_UNROLL for (int c = 0; c < 3; ++c) rgb[c] = load_bytes(samples[c] + x);
  if constexpr (Yuv) {
    const Vector luma = (rgb[0] - splat(k.y_offset)) * splat(k.y_gain);
    const Vector u = rgb[1] - splat(128);
    const Vector v = rgb[2] - splat(128);
    rgb[0] = hn::MulAdd(v, splat(k.r_v), luma);
    rgb[1] = hn::MulAdd(v, splat(k.g_v), hn::MulAdd(u, splat(k.g_u), luma));
    rgb[2] = hn::MulAdd(u, splat(k.b_u), luma);
    OCELLUS_UNROLL for (Vector& value : rgb) value = hn::Min(hn::Max(value, splat(0)), splat(255));
  }
}

template <bool Yuv>
void resample_as(const SampledRow row, const YuvCoefficients k, const std::array<float*, 3> out) {
  for (int x = 0; x < row.width; x += lanes) {
    Vector left[3];
    load_pixels<Yuv>(row.left, x, k, left);
    if (row.right_weights != nullptr) {
      Vector right[3];
      load_pixels<Yuv>(row.right, x, k, right);
      const Vector share = Whole().load(row.right_weights + x);
      OCELLUS_UNROLL for (int c = 0; c < 3; ++c) left[c] = hn::MulAdd(right[c] - left[c], share, left[c]);
    } else if (Yuv && row.rounds) {
      OCELLUS_UNROLL for (Vector& value : left) value = hn::Floor(value + splat(0.5F));
    }
    OCELLUS_UNROLL for (int c = 0; c < 3; ++c) Whole().store(left[c], out[c] + x);
  }
}

void resample(const SampledRow& row, const std::array<float*, 3>& rgb) {
  row.yuv != nullptr ? resample_as<true>(row, *row.yuv, rgb) : resample_as<false>(row, {}, rgb);
}

void round_all(float* values, std::int64_t count) {
  for_vectors(count, [&](std::int64_t i, auto access) OCELLUS_INLINE {
    const Vector level = hn::Floor(access.load(values + i) + splat(0.5F));
    access.store(hn::Min(hn::Max(level, splat(0)), splat(255)), values + i);
  });
}

void blend(const float* upper, const float* lower, float share, float gain, float offset, float* out,
           int width) {
  for_vectors(width, [&](std::int64_t x, auto access) OCELLUS_INLINE {
    const Vector top = Whole().load(upper + x);
    const Vector mixed = hn::MulAdd(Whole().load(lower + x) - top, splat(share), top);
    const Vector clamped = hn::Min(hn::Max(mixed, splat(0)), splat(255));
    access.store(hn::MulAdd(clamped, splat(gain), splat(offset)), out + x);
  });
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(pick);
HWY_EXPORT(resample);
HWY_EXPORT(round_all);
HWY_EXPORT(blend);

void BytePicker::plan(const std::vector<int>& offsets, int row_bytes) {
  window = std::min(16, row_bytes);
  groups.clear();
  for (std::size_t next = 0; next < offsets.size();) {
    Group group{.source = std::min(offsets[next], row_bytes - window), .target = static_cast<int>(next)};
    for (std::uint8_t& index : group.indices) {
      if (next == offsets.size() || offsets[next] < group.source || offsets[next] >= group.source + window)
        break;
      index = static_cast<std::uint8_t>(offsets[next++] - group.source);
    }
    groups.push_back(group);
  }
}

std::span<const BytePicker::Group> BytePicker::groups_for(int first, int end) const {
  return {std::ranges::upper_bound(groups, first, {}, &Group::target) - 1,
          std::ranges::lower_bound(groups, end, {}, &Group::target)};
}

void pick_bytes(std::span<const BytePicker::Group> groups, int window, const std::uint8_t* row,
                std::uint8_t* picked) {
  HWY_DYNAMIC_DISPATCH(pick)(groups, window, row, picked);
}

void resample_row(const SampledRow& row, const std::array<float*, 3>& rgb) {
  HWY_DYNAMIC_DISPATCH(resample)(row, rgb);
}

void round_to_levels(float* values, std::int64_t count) { HWY_DYNAMIC_DISPATCH(round_all)(values, count); }

void blend_rows(const float* upper, const float* lower, float share, float gain, float offset, float* out,
                int width) {
  HWY_DYNAMIC_DISPATCH(blend)(upper, lower, share, gain, offset, out, width);
}

}  // namespace ocellus::cpu
#endif
