#include "runtime/devices/cpu/layers/integer_filters.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "runtime/devices/cpu/layers/convolution.hpp"

namespace ocellus::cpu {
namespace {

constexpr int max_levels = 255;

/// A quantisation grid: value = level * step + origin.
struct Grid {
  float step = 1;
  float origin = 0;
  /// The range of the levels.
  float lowest = 0;
  float highest = 0;

  float zero_level() const { return -origin / step; }
  /// The same grid, with the levels renumbered to start at 0.
  Grid from_lowest() const { return {step, origin + lowest * step, 0, highest - lowest}; }
};

bool ends_in_requantize(const Op& op) {
  if (const auto* chain = op.as<Chain>()) return ends_in_requantize(chain->links.back().op);
  const auto* fused = op.as<Fused>();
  return (fused != nullptr ? fused->epilogue.back() : op).as<Requantize>() != nullptr;
}

/// The grid that a tensor was quantised to, if all its channels share one.
std::optional<Grid> grid_of(const Port& port) {
  if (!ends_in_requantize(port.node()->op())) return std::nullopt;
  const Tensor& values = value_of(port.node()->inputs().back());
  const ConstRows table{values.data<float>(), values.shape().back()};
  const auto row = [&](int index) {
    return std::span(table.row(index), static_cast<std::size_t>(table.pitch));
  };
  const Grid grid{row(out_scale)[0], row(out_shift)[0], std::ranges::min(row(lowest_level)),
                  std::ranges::max(row(highest_level))};
  const bool is_shared = std::ranges::count(row(out_scale), grid.step) == table.pitch &&
                         std::ranges::count(row(out_shift), grid.origin) == table.pitch;
  const bool is_narrow = grid.lowest >= -max_levels && grid.highest <= max_levels;
  return is_shared && is_narrow && grid.step > 0 ? std::optional(grid) : std::nullopt;
}

/// Recovers a filter's quantisation step, because the graph holds only the dequantised weights. Returns the
/// largest step of which all the weights are small multiples, or 0 if there is none.
float step_of(std::span<const float> filter) {
  float largest = 0;
  for (const float weight : filter) largest = std::max(largest, std::abs(weight));
  if (largest == 0) return 1;
  for (int levels = 1; levels <= max_levels; ++levels) {
    const float step = largest / static_cast<float>(levels);
    const auto on_grid = [&](float weight) {
      return std::abs(weight / step - std::rint(weight / step)) < 1e-3F;
    };
    if (std::ranges::all_of(filter, on_grid)) return step;
  }
  return 0;
}

std::span<const float> filter_of(const Tensor& weights, std::int64_t index) {
  const std::size_t size = weights.size() / static_cast<std::size_t>(weights.shape()[0]);
  return weights.values<float>().subspan(static_cast<std::size_t>(index) * size, size);
}

/// Whether the input's levels, including that of zero, fit an unsigned byte, and the weights' levels fit a
/// signed one.
bool fits_bytes(const Grid& grid, const Tensor& weights, std::span<const float> steps) {
  const float zero = std::rint(grid.zero_level());
  if (grid.highest - grid.lowest > UINT8_MAX || zero < grid.lowest || zero > grid.highest) return false;
  for (std::int64_t m = 0; m < std::ssize(steps); ++m) {
    const auto [least, most] = std::ranges::minmax(filter_of(weights, m));
    if (std::rint(least / steps[m]) < INT8_MIN || std::rint(most / steps[m]) > INT8_MAX) return false;
  }
  return true;
}

/// Repacks [filters, channels, taps] into panels with one row per tap and word of channels.
template <class Level>
Tensor pack_levels(const Tensor& weights, const Geometry& geometry, const float* steps) {
  constexpr std::int64_t in_word = sizeof(float) / sizeof(Level);
  const VectorShape vectors = vector_shape();
  const std::int64_t words = divide_up(geometry.channels, in_word);
  const std::int64_t depth = geometry.taps() * words;
  Tensor packed(element_type_of<Level>(), {in_word * depth * vectors.padded(geometry.filters)});
  for (std::int64_t m = 0; m < geometry.filters; ++m) {
    const std::int64_t first = m / vectors.panel_width * vectors.panel_width;
    const std::int64_t width = vectors.padded(std::min(vectors.panel_width, geometry.filters - first));
    Level* column = packed.data<Level>() + in_word * (first * depth + m - first);
    const float* weight = filter_of(weights, m).data();
    for (std::int64_t c = 0; c < geometry.channels; ++c) {
      for (std::int64_t tap = 0; tap < geometry.taps(); ++tap) {
        column[in_word * width * (tap * words + c / in_word) + c % in_word] =
            static_cast<Level>(std::rint(*weight++ / steps[m]));
      }
    }
  }
  return packed;
}

}  // namespace

std::optional<IntegerFilters> IntegerFilters::of(const Node& node, const Geometry& geometry,
                                                 WeightCache& cache) {
  // A smaller GEMM does not repay the conversion to integers, and a deeper one could overflow 32 bits.
  constexpr std::int64_t min_size = 16;
  constexpr std::int64_t max_depth = 32768;
  if (!has_integer_gemm(LevelPacking::pairs) || geometry.groups != 1 ||
      std::min(geometry.channels, geometry.filters) < min_size ||
      geometry.channels * geometry.taps() > max_depth)
    return std::nullopt;
  std::optional<Grid> grid = grid_of(node.input(0));
  if (!grid) return std::nullopt;
  const float zero = grid->zero_level();
  // Padding is 0, so it needs a level that stands for exactly 0.
  const bool has_zero = std::abs(zero) <= max_levels && std::abs(zero - std::rint(zero)) < 1e-4F;
  if (!has_zero && (geometry.x.reads_padding() || geometry.y.reads_padding())) return std::nullopt;

  const Tensor& weights = value_of(node.input(1));
  const Tensor steps = cache.get(weights, "steps", [&] {
    Tensor found(ElementType::f32, {geometry.filters});
    for (std::int64_t m = 0; m < geometry.filters; ++m)
      found.data<float>()[m] = step_of(filter_of(weights, m));
    return found;
  });
  if (std::ranges::count(steps.values<float>(), 0.0F) > 0) return std::nullopt;

  IntegerFilters filters;
  if (has_integer_gemm(LevelPacking::quads) && fits_bytes(*grid, weights, steps.values<float>())) {
    filters.packing_ = LevelPacking::quads;
    grid = grid->from_lowest();
  }
  filters.channels_ = geometry.channels;
  filters.scale_ = 1 / grid->step;
  filters.shift_ = grid->zero_level();
  filters.steps_ = steps;
  filters.terms_ = Tensor(ElementType::f32, {2, vector_shape().padded(geometry.filters)});
  const Rows terms{filters.terms_.data<float>(), filters.terms_.shape()[1]};
  for (std::int64_t m = 0; m < geometry.filters; ++m) {
    const std::span<const float> filter = filter_of(weights, m);
    terms.row(0)[m] = steps.data<float>()[m] * grid->step;
    terms.row(1)[m] = static_cast<float>(std::accumulate(filter.begin(), filter.end(), 0.0) * grid->origin);
  }
  return filters;
}

void IntegerFilters::pack(const Node& node, const Geometry& geometry, WeightCache& cache) {
  const Tensor& weights = value_of(node.input(1));
  const bool in_quads = packing_ == LevelPacking::quads;
  packed_ = cache.get(weights, packed_key(in_quads ? "quads" : "pairs"), [&] {
    return (in_quads ? pack_levels<std::int8_t> : pack_levels<std::int16_t>)(weights, geometry,
                                                                             steps_.data<float>());
  });
}

float IntegerFilters::zero_word() const {
  const auto level = static_cast<std::int16_t>(std::lrint(shift_));
  const auto byte = static_cast<std::uint8_t>(level);
  return packing_ == LevelPacking::quads ? std::bit_cast<float>(std::array{byte, byte, byte, byte})
                                         : std::bit_cast<float>(std::array{level, level});
}

void IntegerFilters::convert_pixels(ConstRows pixels, std::int64_t count, float* words) const {
  to_levels(packing_, pixels, scale_, shift_, {words, pixel_words()}, {count, channels_});
}

void IntegerFilters::multiply(const GemmRows& words, std::int64_t first_filter, std::int64_t filters,
                              const Store& store) const {
  integer_gemm(packing_, words,
               reinterpret_cast<const float*>(packed_.bytes()) + first_filter * words.depth(),
               {terms_.data<float>() + first_filter, terms_.shape()[1]}, filters, store);
}

}  // namespace ocellus::cpu
