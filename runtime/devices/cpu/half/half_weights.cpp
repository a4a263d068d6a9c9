#include "runtime/devices/cpu/half/half_weights.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "runtime/devices/lowering/nodes.hpp"

namespace ocellus::cpu {
namespace {

/// After scaling, the magnitudes of the weights in one f16 sum add up to less than 2 to this power.
constexpr int gain_exponent = 2;
/// With that gain, and every rounding upwards, a sum of these inputs stays below f16's limit of 65504.
constexpr float largest_input = 15000;
/// If no input of a block is larger, its sums would be subnormal in f16, and lose precision.
constexpr float smallest_input = 0x1p-6F;

bool is_faster_in_halves(const HalfWeights::Layout& layout) {
  // Narrower layers are mostly a detector's last, where f16 would move the boxes and save little.
  if (layout.columns < half_panel_width) return false;
  // These are a Cortex-A76's cycles for one row. It converts only two values per cycle.
  const auto saved = static_cast<double>(layout.depth * layout.columns) / 16;
  return saved >
         0.55 * static_cast<double>(layout.inputs_per_row) + 0.8 * static_cast<double>(layout.columns);
}

/// The power of two to divide a column by. Powers of two keep weights that were stored as f16 exact.
float column_scale(ConstRows column, std::int64_t depth) {
  double gain = 0;
  for (std::int64_t first = 0; first < depth; first += half_sum_length) {
    double sum = 0;
    for (std::int64_t k = first; k < std::min(first + half_sum_length, depth); ++k)
      sum += std::abs(*column.row(k));
    gain = std::max(gain, sum);
  }
  int exponent = 0;
  std::frexp(gain, &exponent);
  return std::ldexp(1.0F, std::max(exponent - gain_exponent, -126));
}

void narrow_panel(ConstRows weights, std::int64_t depth, Half* panel) {
  std::array<float, half_panel_width> scales{};
  std::vector<float> scaled(static_cast<std::size_t>(depth * half_panel_width));
  const Rows rows{scaled.data(), half_panel_width};
  for (std::int64_t column = 0; column < weights.pitch; ++column) {
    scales[column] = column_scale(weights.from(0, column), depth);
    const float inverse = 1 / scales[column];
    for (std::int64_t k = 0; k < depth; ++k) rows.row(k)[column] = weights.row(k)[column] * inverse;
  }
  std::memcpy(panel, scales.data(), sizeof(scales));
  to_halves(rows, {panel + half_panel_header, half_panel_width}, {depth, half_panel_width});
}

/// The number of the panel that starts this many floats into the f32 weights.
std::int64_t panel_at(std::int64_t offset, const HalfWeights::Layout& layout) {
  const std::int64_t padded = vector_shape().padded(layout.columns);
  const std::int64_t whole_panels = padded / half_panel_width * layout.interleaved;
  const std::int64_t panels = lowering::divide_up(padded, half_panel_width) * layout.interleaved;
  const std::int64_t column = offset / layout.depth % (padded * layout.interleaved);
  const std::int64_t before = offset / layout.depth / (padded * layout.interleaved) * panels;
  const std::int64_t beyond = column - whole_panels * half_panel_width;
  return before +
         (beyond < 0 ? column / half_panel_width : whole_panels + beyond / (padded % half_panel_width));
}

Tensor narrow_panels(const Tensor& packed, const HalfWeights::Layout& layout) {
  const std::int64_t padded = vector_shape().padded(layout.columns);
  const std::int64_t size = half_panel_size(layout.depth);
  const auto floats = static_cast<std::int64_t>(packed.size());
  Tensor panels(ElementType::u16, {panel_at(floats, layout), size});
  Half* to = panels.data<Half>();
  for (const float* from = packed.data<float>(); from < packed.data<float>() + floats;) {
    for (std::int64_t first = 0; first < padded; first += half_panel_width) {
      const std::int64_t width = std::min(half_panel_width, padded - first);
      for (std::int64_t i = 0; i < layout.interleaved; ++i, from += layout.depth * width, to += size)
        narrow_panel({from, width}, layout.depth, to);
    }
  }
  return panels;
}

}  // namespace

HalfWeights::HalfWeights(ComputePrecision precision, const Tensor& packed, const Layout& layout,
                         WeightCache& cache)
    : layout_(layout) {
  if (precision != ComputePrecision::f16 || !has_half_arithmetic() || !is_faster_in_halves(layout)) return;
  // The scales of larger weights would not fit a float. The comparison also turns NaN away.
  if (!std::ranges::all_of(packed.values<float>(), [](float weight) { return std::abs(weight) < 0x1p100F; }))
    return;
  packed_ = packed.data<float>();
  panels_ = cache.get(packed, "f16", [&] { return narrow_panels(packed, layout); });
}

HalfRows HalfWeights::narrow(ConstRows in, Extent extent, float* scratch, std::int64_t pitch) const {
  if (!panels_) return {};
  const RowsOf<Half> halves{reinterpret_cast<Half*>(scratch), pitch};
  const float largest = to_halves(in, halves, extent);
  return largest >= smallest_input && largest <= largest_input ? HalfRows(halves) : HalfRows();
}

void HalfWeights::multiply(const GemmRows& left, HalfRows halves, const float* packed, std::int64_t columns,
                           const Store& store) const {
  if (halves.data == nullptr) return gemm(left, packed, columns, store);
  const auto* panels = reinterpret_cast<const Half*>(panels_.bytes());
  half_gemm(left, halves, panels + panel_at(packed - packed_, layout_) * half_panel_size(layout_.depth),
            columns, store);
}

}  // namespace ocellus::cpu
