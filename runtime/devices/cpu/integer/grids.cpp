#include "runtime/devices/cpu/integer/grids.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ocellus::cpu {

ChannelTable::ChannelTable(const std::vector<float>& values, std::int64_t channels)
    : channels_(channels),
      repeats_(channels < 8 * max_lanes ? max_lanes / std::gcd(channels, max_lanes) : 1) {
  for (auto row = values.begin(); row != values.end(); row += channels) {
    for (std::int64_t i = 0; i < repeats_; ++i) values_.insert(values_.end(), row, row + channels);
  }
  values_.resize(values_.size() + max_lanes);
}

ChannelTable dequantizing_table(const ByteGrid& grid) {
  std::vector<float> values = grid.steps;
  values.insert(values.end(), grid.zeros.begin(), grid.zeros.end());
  return {values, std::ssize(grid.steps)};
}

ChannelTable quantizing_table(const Tensor& requantize, const std::optional<Activation>& clamp) {
  const ConstRows from{requantize.data<float>(), requantize.shape().back()};
  std::vector<float> values(static_cast<std::size_t>(byte_rows * from.pitch));
  const Rows to{values.data(), from.pitch};
  for (std::int64_t c = 0; c < from.pitch; ++c) {
    const float scale = to.row(byte_scale)[c] = from.row(in_scale)[c];
    const float shift = to.row(byte_shift)[c] = from.row(in_shift)[c];
    const auto level = [&](float x) {
      return std::clamp(std::fma(x, scale, shift), from.row(lowest_level)[c], from.row(highest_level)[c]);
    };
    to.row(byte_lowest)[c] = level(clamp ? clamp->alpha : -INFINITY);
    to.row(byte_highest)[c] = level(clamp ? clamp->beta : INFINITY);
    to.row(byte_zero)[c] = -from.row(lowest_level)[c];
  }
  return {values, from.pitch};
}

}  // namespace ocellus::cpu
