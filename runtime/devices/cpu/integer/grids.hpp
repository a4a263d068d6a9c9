// Converts blocks of a tensor between f32 and bytes.
#pragma once

#include "runtime/devices/cpu/integer/kernels/rows.hpp"
#include "runtime/devices/cpu/integer/ops.hpp"

namespace ocellus::cpu {

/// A table with a column for each channel. Narrow ones are repeated side by side, so that several adjacent
/// rows of a tensor can fill whole vectors as if they were one.
class ChannelTable {
 public:
  ChannelTable() = default;
  ChannelTable(const std::vector<float>& values, std::int64_t channels);

  const float* row(std::int64_t index) const { return values_.data() + index * repeats_ * channels_; }

  /// Calls `convert(table, in, out, extent)` for a block whose first channel is `column`.
  template <class In, class Out, class Convert>
  void apply(const Convert& convert, In in, Out out, std::int64_t column, Extent extent) const {
    const ConstRows table{values_.data() + column, repeats_ * channels_};
    const bool is_dense = extent.width == channels_ && in.pitch == channels_ && out.pitch == channels_;
    const std::int64_t joined = is_dense && repeats_ > 1 ? extent.rows / repeats_ : 0;
    if (joined > 0)
      convert(table, In{in.data, table.pitch}, Out{out.data, table.pitch}, {joined, table.pitch});
    const std::int64_t done = joined * repeats_;
    if (done < extent.rows) convert(table, in.from(done), out.from(done), {extent.rows - done, extent.width});
  }

 private:
  std::int64_t channels_ = 0;
  std::int64_t repeats_ = 1;
  std::vector<float> values_;
};

/// The table of dequantize_rows().
ChannelTable dequantizing_table(const ByteGrid& grid);
/// The table of quantize_rows(), from Requantize's. A clamp before it only narrows the range of levels.
ChannelTable quantizing_table(const Tensor& requantize, const std::optional<Activation>& clamp = {});

}  // namespace ocellus::cpu
