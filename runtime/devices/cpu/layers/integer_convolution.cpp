// A 1x1 convolution whose input and weights both lie on 8-bit grids, multiplied in integers. Tensors between
// layers stay f32, so the layers around it need not know.
#include <cmath>
#include <numeric>

#include "runtime/devices/cpu/kernels/integer_gemm.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

constexpr int most_levels = 255;

/// value = level * step + origin.
struct Grid {
  float step = 1;
  float origin = 0;
};

bool ends_in_requantize(const Op& op) {
  if (const auto* chain = op.as<Chain>()) return ends_in_requantize(chain->links.back().op);
  const auto* fused = op.as<Fused>();
  return (fused != nullptr ? fused->tail.back() : op).as<Requantize>() != nullptr;
}

/// The grid that a tensor was snapped to, if all its channels share one.
std::optional<Grid> grid_of(const Port& port) {
  if (!ends_in_requantize(port.node()->op())) return std::nullopt;
  const Tensor& values = value_of(port.node()->inputs().back());
  const ConstRows table{values.data<float>(), values.shape().back()};
  const Grid grid{*table.row(4), *table.row(5)};
  for (std::int64_t c = 0; c < table.pitch; ++c) {
    const bool narrow = table.row(2)[c] >= -most_levels && table.row(3)[c] <= most_levels;
    if (!narrow || table.row(4)[c] != grid.step || table.row(5)[c] != grid.origin) return std::nullopt;
  }
  return grid.step > 0 ? std::optional(grid) : std::nullopt;
}

/// The step of which all a filter's weights are small multiples, or 0. The graph only has their float values.
float step_of(std::span<const float> filter) {
  float largest = 0;
  for (const float weight : filter) largest = std::max(largest, std::abs(weight));
  if (largest == 0) return 1;
  for (int i = 0; i < most_levels; ++i) {
    // The largest weight is usually at level 127.
    const float step = largest / static_cast<float>((126 + i) % most_levels + 1);
    const auto on_grid = [&](float weight) {
      return std::abs(weight / step - std::rint(weight / step)) < 1e-3F;
    };
    if (std::ranges::all_of(filter, on_grid)) return step;
  }
  return 0;
}

class IntegerConvolution final : public LineLayer {
 public:
  IntegerConvolution(const Node& node, const Geometry& geometry, Grid grid, const Tensor& steps,
                     WeightCache& cache)
      : LineLayer(geometry), grid_(grid), pairs_(divide_up(g_.channels, 2)), epilogue_(node) {
    const Tensor& weights = value_of(node.input(1));
    packed_ = cache.get(weights, packed_form("integer"), [&] { return pack(weights, steps.data<float>()); });
    scales_.resize(static_cast<std::size_t>(vector_shape().padded(g_.filters)));
    offsets_.resize(scales_.size());
    for (std::int64_t m = 0; m < g_.filters; ++m) {
      const float* filter = weights.data<float>() + m * g_.channels;
      scales_[m] = steps.data<float>()[m] * grid.step;
      offsets_[m] = static_cast<float>(std::accumulate(filter, filter + g_.channels, 0.0) * grid.origin);
    }
    traits_ = {"int8 gemm", true, scratch_for(block_rows * pairs_ + level_padding), g_.convolution_flops(),
               {},          {1}};
  }

  void run(const KernelArgs& args) const override {
    const std::int64_t pixels = g_.output_pixels();
    share_out(*this, args, threads_for(args, cycles_for(traits_.flops) / 2),
              divide_up(pixels, integer_tile_rows), [&](Share share) {
                const std::int64_t first = share.begin * integer_tile_rows;
                multiply(args, rows_of(args.inputs[0]).from(first), rows_of(args.outputs[0]).from(first),
                         {first, std::min(share.end * integer_tile_rows, pixels), share.scratch});
              });
  }

  void make_line(const LineJob& job) const override {
    multiply(job.args, job.input[job.line], job.out,
             {job.line * g_.x.output, (job.line + 1) * g_.x.output, job.scratch});
  }

 private:
  static constexpr std::int64_t block_rows = 64;

  Tensor pack(const Tensor& weights, const float* steps) const {
    const VectorShape vectors = vector_shape();
    Tensor packed(ElementType::i16, {2 * pairs_ * vectors.padded(g_.filters)});
    for (std::int64_t m = 0; m < g_.filters; ++m) {
      const std::int64_t first = m / vectors.panel_width * vectors.panel_width;
      const std::int64_t width = vectors.padded(std::min(vectors.panel_width, g_.filters - first));
      std::int16_t* column = packed.data<std::int16_t>() + 2 * (first * pairs_ + m - first);
      const float* filter = weights.data<float>() + m * g_.channels;
      for (std::int64_t c = 0; c < g_.channels; ++c)
        column[c / 2 * 2 * width + c % 2] = static_cast<std::int16_t>(std::rint(filter[c] / steps[m]));
    }
    return packed;
  }

  /// `in` and `out` start at the first of the pixels.
  void multiply(const KernelArgs& args, ConstRows in, Rows out, Share pixels) const {
    const RowsOf<std::int16_t> levels{reinterpret_cast<std::int16_t*>(pixels.scratch), 2 * pairs_};
    const IntegerWeights weights{packed_.data<std::int16_t>(), pairs_, scales_.data(), offsets_.data()};
    for (std::int64_t pixel = pixels.begin; pixel < pixels.end; pixel += block_rows) {
      const Extent block{std::min(block_rows, pixels.end - pixel), g_.filters};
      const Store store = epilogue_.store(args, pixel, out.from(pixel - pixels.begin));
      to_levels(in.from(pixel - pixels.begin), 1 / grid_.step, -grid_.origin / grid_.step, levels,
                {block.rows, g_.channels});
      integer_gemm(levels, weights, store, block);
      epilogue_.finish(args, pixel, 0, store.out, block);
    }
  }

  Grid grid_;
  std::int64_t pairs_;
  Epilogue epilogue_;
  Tensor packed_;
  std::vector<float> scales_;
  std::vector<float> offsets_;
};

}  // namespace

Layer make_integer_convolution(const Node& node, const Geometry& geometry, WeightCache& weights) {
  // Narrower products do not win back the conversion, and deeper ones could overflow 32 bits.
  constexpr std::int64_t least_size = 16;
  constexpr std::int64_t most_channels = 32768;
  if (!has_integer_gemm() || std::min(geometry.channels, geometry.filters) < least_size ||
      geometry.channels > most_channels)
    return nullptr;
  const std::optional<Grid> grid = grid_of(node.input(0));
  if (!grid) return nullptr;
  const Tensor& values = value_of(node.input(1));
  const Tensor steps = weights.get(values, "steps", [&] {
    Tensor found(ElementType::f32, {geometry.filters});
    const auto size = static_cast<std::size_t>(geometry.channels);
    for (std::size_t m = 0; m < found.size(); ++m) {
      found.data<float>()[m] = step_of(values.values<float>().subspan(m * size, size));
    }
    return found;
  });
  if (std::ranges::count(steps.values<float>(), 0.0F) > 0) return nullptr;
  return std::make_unique<IntegerConvolution>(node, geometry, *grid, steps, weights);
}

}  // namespace ocellus::cpu
