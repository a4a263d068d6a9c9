// Winograd 3x3 convolution in integers, which gives exactly the sums of the direct one. A block of tiles is
// transformed once. Then, for each few panels of filters, each point of the transformed tile is one GEMM.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "runtime/devices/cpu/integer/epilogue.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/integer/kernels/winograd.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/ops/convolution.hpp"

namespace ocellus::cpu {
namespace {

class IntegerWinograd final : public Kernel, public MaskedLayer {
 public:
  IntegerWinograd(const Node& node, const Geometry& geometry, IntegerTile tile, WeightCache& cache)
      : g_(geometry),
        tile_(tile),
        across_(divide_up(g_.x.output, tile.size)),
        down_(divide_up(g_.y.output, tile.size)),
        vectors_(vector_shape()),
        words_(words_for(Packing::pairs, g_.channels)),
        slab_(std::min(vectors_.padded(g_.filters), max_slab)),
        loader_{g_, Packing::pairs, input_zero_of(node)},
        epilogue_(gemm_epilogue(node, true)) {
    const Tensor& levels = value_of(node.input(1));
    std::string name = tile.size == 4 ? "int8 winograd 4x4" : "int8 winograd 2x2";
    if (tile.stride > 1) name += " strided";
    packed_ = cache.get(levels, packed_key(name), [&] { return pack(levels); });
    const Tensor sums = filter_sums(levels, cache);
    for (const std::int32_t sum : sums.values<std::int32_t>())
      offsets_.push_back(
          static_cast<std::int32_t>(static_cast<std::uint32_t>(-loader_.zero * sum) * tile.gain()));
    offsets_.resize(offsets_.size() + max_lanes);

    // Large weights are streamed once for each block, and call for larger blocks.
    constexpr std::size_t cached_weights = std::size_t{256} << 10U;
    block_tiles_ = packed_.byte_size() > cached_weights ? max_block_tiles : 24;
    input_pitch_ = 2 * vectors_.padded(words_);
    // The extra cache line keeps the points from all falling into one set of the cache.
    input_step_ = divide_up(block_tiles_ * input_pitch_, 32) * 32 + 32;
    product_step_ = divide_up(block_tiles_ * slab_, 16) * 16 + 16;
    const std::int64_t run_tiles = std::min(block_tiles_, across_);
    line_pitch_ = divide_up(g_.x.span(run_tiles * tile.size) * g_.channels, 32) * 32 + 32;
    products_start_ = tile.points() * input_step_ / 2;
    pixels_start_ = products_start_ + tile.points() * product_step_;
    const std::int64_t pixel_floats =
        std::max(tile.side() * line_pitch_ / 2, run_tiles * tile.size * tile.size * slab_);
    traits_ = {.name = name,
               .takes_pitch = true,
               .scratch_bytes = scratch_for(pixels_start_ + pixel_floats),
               .flops = g_.convolution_flops(),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_for(args, cycles_for(traits_.flops) / 5);
    const std::int64_t tiles = g_.batch * down_ * across_;
    if (tiles <= block_tiles_ && splits_columns(threads, tiles, g_.filters)) {
      split_across_threads(*this, args, threads, divide_up(g_.filters, slab_), [&](WorkRange range) {
        convolve_tiles({args, range.scratch, range.begin * slab_, std::min(range.end * slab_, g_.filters)}, 0,
                       tiles);
      });
      return;
    }
    split_across_threads(*this, args, threads, tiles, [&](WorkRange range) {
      const std::int64_t count = range.end - range.begin;
      const std::int64_t even =
          divide_up(divide_up(count, divide_up(count, block_tiles_)), gemm_tile_rows) * gemm_tile_rows;
      for (std::int64_t first = range.begin; first < range.end; first += even)
        convolve_tiles({args, range.scratch, 0, g_.filters}, first, std::min(first + even, range.end));
    });
  }

  /// Covers the runs with tiles, which need not be on a grid, and keeps only the pixels of the runs.
  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    std::array<Strip, max_block_tiles> strips;
    std::size_t count = 0;
    std::int64_t tiles = 0;
    const auto flush = [&] {
      convolve({args, scratch_of(args), 0, g_.filters}, std::span(strips).first(std::exchange(count, 0)));
      tiles = 0;
    };
    auto* const wanted = reinterpret_cast<std::uint8_t*>(args.scratch + traits_.scratch_bytes);
    for (PixelRuns band; !runs.empty(); runs = runs.subspan(band.size())) {
      band = {runs.begin(), std::ranges::lower_bound(runs, runs.front().y + tile_.size, {}, &PixelRun::y)};
      std::fill_n(wanted, g_.x.output + tile_.size, 0);
      for (const PixelRun& run : band) std::fill_n(wanted + run.x, run.length, 1);
      for (std::int64_t x = 0; x < g_.x.output;) {
        if (wanted[x] == 0) {
          ++x;
          continue;
        }
        Strip& strip = strips[count++] = {0, band.front().y, x, 0, tiles, band};
        for (; wanted[x] != 0 && tiles < block_tiles_; x += tile_.size, ++tiles) ++strip.tiles;
        if (tiles == block_tiles_) flush();
      }
    }
    if (tiles > 0) flush();
  }

  std::size_t masked_scratch_bytes() const override {
    return traits_.scratch_bytes + static_cast<std::size_t>(in_cache_lines(g_.x.output + tile_.size));
  }

 private:
  static constexpr std::int64_t max_block_tiles = 60;
  /// A whole number of panels on every instruction set.
  static constexpr std::int64_t max_slab = 64;

  /// One thread's share of the filters. Its scratch memory has the points of the input, those of the
  /// products, and then the pixels of one strip.
  struct Task {
    const KernelArgs& args;
    float* scratch = nullptr;
    std::int64_t first_filter = 0;
    std::int64_t end_filter = 0;
  };

  /// Adjacent tiles, whose first output pixel is at (x, y).
  struct Strip {
    std::int64_t image = 0;
    std::int64_t y = 0;
    std::int64_t x = 0;
    std::int64_t tiles = 0;
    /// The number of tiles before these in the block.
    std::int64_t first = 0;
    /// Under a mask, the runs of pixels in the strip's lines.
    PixelRuns band;
  };

  /// For each slab of filters and each point, the panels of that point's GEMM.
  Tensor pack(const Tensor& levels) const {
    const Tensor moved = with_channels_last(levels);
    Tensor packed(ElementType::i16, {tile_.filter_points() * 2 * words_ * vectors_.padded(g_.filters)});
    std::vector<std::int16_t> by_tap(static_cast<std::size_t>(9 * 2 * words_ * vectors_.panel_width));
    for (std::int64_t first = 0; first < g_.filters; first += vectors_.panel_width) {
      const std::int64_t width = std::min(vectors_.panel_width, g_.filters - first);
      pack_levels(Packing::pairs,
                  {moved.data<std::int16_t>() + first * 9 * g_.channels, width, 9, g_.channels},
                  reinterpret_cast<std::byte*>(by_tap.data()));
      const std::int64_t slab = first / slab_ * slab_;
      const std::int64_t size = 2 * words_ * vectors_.padded(width);
      winograd_weights(
          tile_, {by_tap.data(), size},
          {packed.data<std::int16_t>() + 2 * words_ * (slab * tile_.filter_points() + first - slab),
           2 * words_ * vectors_.padded(std::min(slab_, g_.filters - slab))},
          size);
    }
    return packed;
  }

  void convolve_tiles(const Task& task, std::int64_t first, std::int64_t end) const {
    std::array<Strip, max_block_tiles> strips;
    std::size_t count = 0;
    for (std::int64_t index = first; index < end; index += strips[count++].tiles) {
      const std::int64_t line = index / across_;
      const std::int64_t column = index % across_;
      strips[count] = {line / down_, line % down_ * tile_.size, column * tile_.size,
                       std::min(across_ - column, end - index), index - first};
    }
    convolve(task, std::span(strips).first(count));
  }

  void convolve(const Task& task, std::span<const Strip> strips) const {
    const RowsOf<std::int16_t> inputs{reinterpret_cast<std::int16_t*>(task.scratch), input_pitch_};
    const RowsOf<std::int16_t> lines{reinterpret_cast<std::int16_t*>(task.scratch + pixels_start_),
                                     line_pitch_};
    const ByteLines image = ByteLines::of(task.args.inputs[0], g_.x.input);
    for (const Strip& strip : strips) {
      for (std::int64_t i = 0; i < tile_.side(); ++i) {
        loader_.load(image, strip.image * g_.y.input, g_.y.source(strip.y) + i, 0,
                     {g_.x.source(strip.x), g_.x.span(strip.tiles * tile_.size)},
                     reinterpret_cast<std::byte*>(lines.row(i)));
      }
      winograd_input(lines, {tile_, strip.tiles, g_.channels, inputs.from(strip.first), input_step_});
    }
    const std::int64_t tiles = strips.back().first + strips.back().tiles;
    for (std::int64_t filter = task.first_filter; filter < task.end_filter; filter += slab_) {
      const std::int64_t width = std::min(slab_, task.end_filter - filter);
      const RowsOf<std::int32_t> products{reinterpret_cast<std::int32_t*>(task.scratch + products_start_),
                                          vectors_.padded(width)};
      for (int point = 0; point < tile_.points(); ++point) {
        const std::int64_t columns_before =
            filter * tile_.filter_points() + tile_.filter_point(point) * products.pitch;
        integer_gemm(
            Packing::pairs,
            {reinterpret_cast<const std::byte*>(inputs.data + point * input_step_), 2 * input_pitch_, tiles,
             words_},
            packed_.bytes() + columns_before * words_ * word_bytes, products.pitch,
            {SumStore::Type::sums, reinterpret_cast<std::byte*>(products.data + point * product_step_),
             products.pitch, point == tile_.shared_point() ? offsets_.data() + filter : nullptr});
      }
      for (const Strip& strip : strips) {
        const Rows pixels{task.scratch + pixels_start_, products.pitch};
        winograd_output({tile_, strip.tiles, width, products.from(strip.first), product_step_},
                        epilogue_.scales().data() + filter, epilogue_.biases().data() + filter, pixels);
        finish(task.args, strip, pixels, filter, width);
      }
    }
  }

  /// Takes the strip's pixels that lie inside the output, or inside the mask, through the epilogue.
  void finish(const KernelArgs& args, const Strip& strip, Rows pixels, std::int64_t filter,
              std::int64_t width) const {
    const std::int64_t length = strip.tiles * tile_.size;
    const auto finish_run = [&](std::int64_t y, std::int64_t x, std::int64_t count, std::int64_t row) {
      const std::int64_t left = std::max(x, strip.x);
      const Extent part{std::min(x + count, strip.x + length) - left, width};
      if (part.rows <= 0) return;
      const Rows block = pixels.from((y - strip.y) * length + left - strip.x);
      row += left - x;
      epilogue_.finish(args, row, filter, block, block, epilogue_.from(args.outputs[0], row), part);
    };
    for (const PixelRun& run : strip.band) finish_run(run.y, run.x, run.length, run.row);
    if (!strip.band.empty()) return;
    const std::int64_t row = (strip.image * g_.y.output + strip.y) * g_.x.output;
    const std::int64_t lines = std::min<std::int64_t>(tile_.size, g_.y.output - strip.y);
    if (length == g_.x.output && strip.x == 0) {
      // Whole lines follow each other in the output too.
      return epilogue_.finish(args, row, filter, pixels, pixels, epilogue_.from(args.outputs[0], row),
                              {lines * length, width});
    }
    for (std::int64_t i = 0; i < lines; ++i) finish_run(strip.y + i, 0, g_.x.output, row + i * g_.x.output);
  }

  Geometry g_;
  IntegerTile tile_;
  /// The number of tiles across and down one output image.
  std::int64_t across_;
  std::int64_t down_;
  VectorShape vectors_;
  /// The words that hold one pixel's channels.
  std::int64_t words_;
  /// The filters that are multiplied and transformed back together.
  std::int64_t slab_;
  LineLoader loader_;
  IntegerEpilogue epilogue_;
  Tensor packed_;
  std::vector<std::int32_t> offsets_;
  std::int64_t block_tiles_ = 0;
  /// Sizes in elements: of a tile's row of input, of one point of the input and of the products, and of a
  /// line.
  std::int64_t input_pitch_ = 0;
  std::int64_t input_step_ = 0;
  std::int64_t product_step_ = 0;
  std::int64_t line_pitch_ = 0;
  /// Offsets into the scratch memory, in floats.
  std::int64_t products_start_ = 0;
  std::int64_t pixels_start_ = 0;
};

/// Whether the tile's transforms can hold these weights, and their sums for any input.
bool is_exact(IntegerTile tile, const Tensor& levels) {
  const std::int64_t depth = std::ssize(levels) / levels.shape()[0];
  for (std::span rest = levels.values<std::int16_t>(); !rest.empty(); rest = rest.subspan(depth)) {
    int largest = 0;
    int sum = 0;
    int magnitudes = 0;
    for (const int weight : rest.first(depth)) {
      largest = std::max(largest, std::abs(weight));
      sum += weight;
      magnitudes += std::abs(weight);
    }
    // The second term is the sum of the positive weights, or of the negative ones if that is larger.
    if (largest > tile.largest_weight() ||
        std::int64_t{UINT8_MAX} * ((magnitudes + std::abs(sum)) / 2) > tile.largest_sum())
      return false;
  }
  return true;
}

/// The estimated cycles for one image. When few rows use the weights, loading them takes longer than
/// multiplying.
double integer_cost(const Geometry& g, std::int64_t rows, std::int64_t points, Packing packing) {
  constexpr double cycles_per_pair = 0.66;
  constexpr double bytes_per_cycle = 5;
  const VectorShape vectors = vector_shape();
  const auto weights = static_cast<double>(points * g.channels * vectors.padded(g.filters));
  const double speed = packing == Packing::quads ? dot_products().quad_speed : 1;
  return std::max(
      weights * static_cast<double>(rows) / static_cast<double>(2 * vectors.lanes) * cycles_per_pair / speed,
      weights * static_cast<double>(level_bytes(packing)) / bytes_per_cycle);
}

/// The tile that is fastest and exact, if there is one that beats direct convolution with this packing.
std::optional<IntegerTile> choose_tile(const Tensor& levels, const Geometry& geometry, Packing direct,
                                       bool masked) {
  const auto plain = [](const WindowAxis& axis) { return axis.kernel == 3 && axis.dilation == 1; };
  if (geometry.groups != 1 || !plain(geometry.x) || !plain(geometry.y) || !dot_products().pairs)
    return std::nullopt;
  // With a stride, the points of a block do not fit the L2 cache.
  const double transform_cycles = geometry.x.stride == 1 ? 3 : 5;
  const std::int64_t lanes = vector_shape().lanes;
  const std::int64_t vectors_per_point =
      divide_up(geometry.channels, 2 * lanes) + divide_up(geometry.filters, lanes);
  std::optional<IntegerTile> best;
  double least = integer_cost(geometry, winograd_tiles(geometry, 1, masked), 9, direct);
  for (const IntegerTile tile : {IntegerTile{4}, IntegerTile{2}, IntegerTile{4, 2}}) {
    if (tile.stride != geometry.x.stride || tile.stride != geometry.y.stride) continue;
    const std::int64_t tiles = winograd_tiles(geometry, tile.size, masked);
    const double cost = integer_cost(geometry, tiles, tile.points(), Packing::pairs) +
                        static_cast<double>(tiles * tile.points() * vectors_per_point) * transform_cycles;
    if (cost >= least || !is_exact(tile, levels)) continue;
    least = cost;
    best = tile;
  }
  return best;
}

}  // namespace

bool is_integer_winograd(const Node& node) {
  const auto* convolution = channels_last<op::Convolution>(node);
  if (convolution == nullptr || convolution->groups != 1 || !node.is<Quantized>()) return false;
  const Tensor& levels = value_of(node.input(1));
  return choose_tile(levels, {node, convolution->window}, packing_for(levels).value(), false).has_value();
}

Layer make_integer_winograd(const Node& node, const Geometry& geometry, Packing direct, bool masked,
                            WeightCache& cache) {
  const std::optional<IntegerTile> tile = choose_tile(value_of(node.input(1)), geometry, direct, masked);
  return tile ? std::make_unique<IntegerWinograd>(node, geometry, *tile, cache) : nullptr;
}

}  // namespace ocellus::cpu
