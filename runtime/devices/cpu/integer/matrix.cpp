#include "runtime/devices/cpu/integer/matrix.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/kernels/gemm.hpp"

namespace ocellus::cpu {
namespace {

std::int64_t depth_of(const Tensor& levels) { return std::ssize(levels) / levels.shape()[0]; }

}  // namespace

std::optional<Packing> packing_for(const Tensor& levels) {
  int least = 0;
  int most = 0;
  for (const int level : levels.values<std::int16_t>()) {
    least = std::min(least, level);
    most = std::max(most, level);
  }
  if (depth_of(levels) * UINT8_MAX * std::max(-least, most) > INT32_MAX) return std::nullopt;
  const DotProducts products = dot_products();
  if (products.quads && least >= INT8_MIN && most <= INT8_MAX) return Packing::quads;
  return products.pairs ? std::optional(Packing::pairs) : std::nullopt;
}

Tensor with_channels_last(const Tensor& levels) {
  const std::int64_t channels = levels.shape()[1];
  const std::int64_t taps = depth_of(levels) / channels;
  if (taps == 1) return levels;
  Tensor moved(ElementType::i16, {levels.shape()[0], taps, channels});
  const std::int16_t* from = levels.data<std::int16_t>();
  std::int16_t* to = moved.data<std::int16_t>();
  for (std::int64_t filter = 0; filter < levels.shape()[0]; ++filter, from += taps * channels) {
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      for (std::int64_t channel = 0; channel < channels; ++channel) *to++ = from[channel * taps + tap];
    }
  }
  return moved;
}

Tensor filter_sums(const Tensor& levels, WeightCache& cache) {
  return cache.get(levels, "sums", [&] {
    Tensor sums(ElementType::i32, {levels.shape()[0]});
    const std::int16_t* from = levels.data<std::int16_t>();
    for (std::int32_t& sum : sums.values<std::int32_t>()) {
      sum = std::accumulate(from, from + depth_of(levels), 0);
      from += depth_of(levels);
    }
    return sums;
  });
}

IntegerMatrix::IntegerMatrix(const Tensor& levels, Packing packing, Layout layout, WeightCache& cache)
    : packing_(packing),
      input_offset_(packing == Packing::quads ? dot_products().quad_offset : 0),
      group_filters_(levels.shape()[0] / layout.groups),
      sums_(filter_sums(levels, cache)) {
  LevelMatrix group{nullptr, group_filters_, layout.runs, depth_of(levels) / layout.runs};
  run_words_ = words_for(packing, group.run_length);
  const std::string form =
      message("{} in a word, {} runs, {} groups, panels of {}", static_cast<int>(packing), layout.runs,
              layout.groups, vector_shape().panel_width);
  packed_ = cache.get(levels, form, [&] {
    const Tensor moved = with_channels_last(levels);
    const std::int64_t bytes = packed_bytes(packing, group);
    Tensor packed(ElementType::u8, {layout.groups, bytes});
    for (std::int64_t i = 0; i < layout.groups; ++i) {
      group.data = moved.data<std::int16_t>() + i * group_filters_ * depth_of(levels);
      pack_levels(packing, group, packed.bytes() + i * bytes);
    }
    return packed;
  });
}

void IntegerMatrix::offsets(int input_zero, std::int32_t* out) const {
  for (const std::int32_t sum : sums_.values<std::int32_t>()) *out++ = (input_offset_ - input_zero) * sum;
}

void IntegerMatrix::multiply(const LevelRows& left, std::int64_t first_filter, std::int64_t filters,
                             const SumStore& store) const {
  const std::byte* group = packed_.bytes() + first_filter / group_filters_ * packed_.shape()[1];
  integer_gemm(packing_, left, group + first_filter % group_filters_ * left.words() * word_bytes, filters,
               store);
}

}  // namespace ocellus::cpu
