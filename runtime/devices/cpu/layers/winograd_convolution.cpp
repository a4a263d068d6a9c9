// Winograd 3x3 convolution, where a tile of 4x4 outputs takes 36 multiplications instead of 144. A block of
// tiles is transformed once. Then, for each panel of filters, each point of the transformed tile is one GEMM,
// and the results are transformed back while they are still in the cache.
#include <array>
#include <utility>

#include "runtime/devices/cpu/half/half_weights.hpp"
#include "runtime/devices/cpu/kernels/winograd.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

constexpr std::int64_t max_block_tiles = 60;

std::int64_t points_of(int tile) { return std::int64_t{tile + 2} * (tile + 2); }

/// Transforms [filters, channels, 9] into panels that each have one row per point and channel.
Tensor pack(const Tensor& weights, const Geometry& geometry, int tile) {
  const VectorShape vectors = vector_shape();
  const std::int64_t channels = geometry.channels;
  Tensor packed(ElementType::f32, {points_of(tile) * channels * vectors.padded(geometry.filters)});
  std::vector<float> by_tap(static_cast<std::size_t>(9 * channels * vectors.panel_width));
  for (std::int64_t first = 0; first < geometry.filters; first += vectors.panel_width) {
    const std::int64_t width = std::min(vectors.panel_width, geometry.filters - first);
    const Rows taps{by_tap.data(), channels * vectors.padded(width)};
    for (std::int64_t tap = 0; tap < 9; ++tap) {
      pack_panels({weights.data<float>() + first * channels * 9 + tap, channels, width, 9, channels * 9},
                  taps.row(tap));
    }
    winograd_weights(tile, taps, {packed.data<float>() + first * points_of(tile) * channels, taps.pitch},
                     taps.pitch);
  }
  return packed;
}

/// The estimated cycles. When few tiles use the weights, loading them takes longer than multiplying by them.
double cost(const Geometry& geometry, std::int64_t rows, std::int64_t points, double transform_cycles) {
  constexpr double bytes_per_cycle = 4;
  const VectorShape vectors = vector_shape();
  const auto weights = static_cast<double>(points * geometry.channels * vectors.padded(geometry.filters));
  const std::int64_t row_vectors =
      divide_up(geometry.channels, vectors.lanes) + divide_up(geometry.filters, vectors.lanes);
  const auto vectors_moved = static_cast<double>(rows * points * row_vectors);
  return std::max(cycles_for(2 * weights * static_cast<double>(rows)),
                  weights * sizeof(float) / bytes_per_cycle) +
         vectors_moved * transform_cycles;
}

class WinogradConvolution final : public Kernel, public MaskedLayer {
 public:
  WinogradConvolution(const Node& node, const Geometry& geometry, int tile, WeightCache& cache,
                      ComputePrecision precision)
      : g_(geometry),
        tile_(tile),
        across_(divide_up(g_.x.output, tile)),
        down_(divide_up(g_.y.output, tile)),
        vectors_(vector_shape()),
        epilogue_(node),
        late_epilogue_(node, false),
        zeros_(static_cast<std::size_t>(g_.channels)) {
    const Tensor& weights = value_of(node.input(1));
    const std::string name = tile == 4 ? "winograd 4x4" : "winograd 2x2";
    packed_ = cache.get(weights, packed_key(name), [&] { return pack(weights, g_, tile); });
    half_ = {precision, packed_, {g_.channels, g_.filters, g_.channels, points_of(tile)}, cache};
    // Large weights are streamed once for each block, and call for larger blocks.
    constexpr std::size_t cached_weights = std::size_t{1} << 20U;
    block_tiles_ = packed_.byte_size() > cached_weights ? max_block_tiles : 24;
    // The extra cache line keeps the points from all falling into one set of the cache.
    input_step_ = block_tiles_ * vectors_.padded(g_.channels) + 16;
    output_step_ = block_tiles_ * vectors_.panel_width + 16;
    const std::int64_t halves = half_.scratch_floats(points_of(tile) * input_step_);
    traits_ = {.name = half_.name(name),
               .takes_pitch = true,
               .scratch_bytes = scratch_for(points_of(tile) * (input_step_ + output_step_) + halves),
               .flops = g_.convolution_flops(),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_for(args, cycles_for(traits_.flops) / 3);
    const std::int64_t tiles = g_.batch * down_ * across_;
    const std::int64_t panel = vectors_.panel_width;
    if (tiles <= block_tiles_ && splits_columns(threads, tiles, g_.filters)) {
      split_across_threads(*this, args, threads, divide_up(g_.filters, panel), [&](WorkRange range) {
        convolve_block(args, {0, tiles, range.scratch}, range.begin * panel,
                       std::min(range.end * panel, g_.filters));
      });
      return;
    }
    split_across_threads(*this, args, threads, tiles, [&](WorkRange range) {
      const std::int64_t count = range.end - range.begin;
      const std::int64_t even =
          divide_up(divide_up(count, divide_up(count, block_tiles_)), gemm_tile_rows) * gemm_tile_rows;
      for (std::int64_t first = range.begin; first < range.end; first += even) {
        convolve_block(args, {first, std::min(first + even, range.end), range.scratch}, 0, g_.filters);
      }
    });
  }

  /// Covers the runs with tiles, which need not be on a grid, and keeps only the pixels of the runs.
  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    std::array<Cover, max_block_tiles> covers;
    std::size_t count = 0;
    std::int64_t tiles = 0;
    const auto flush = [&] {
      convolve_covers(args, std::span(covers).first(std::exchange(count, 0)), std::exchange(tiles, 0));
    };
    auto* const wanted = reinterpret_cast<std::uint8_t*>(tile_pixels(args).row(block_tiles_ * tile_ * tile_));
    for (PixelRuns band; !runs.empty(); runs = runs.subspan(band.size())) {
      band = {runs.begin(), std::ranges::lower_bound(runs, runs.front().y + tile_, {}, &PixelRun::y)};
      std::fill_n(wanted, g_.x.output + tile_, 0);
      for (const PixelRun& run : band) std::fill_n(wanted + run.x, run.length, 1);
      for (std::int64_t x = 0; x < g_.x.output;) {
        if (wanted[x] == 0) {
          ++x;
          continue;
        }
        Cover& cover = covers[count++] = {band, x, 0, tiles};
        for (; wanted[x] != 0 && tiles < block_tiles_; x += tile_, ++tiles) ++cover.tiles;
        if (tiles == block_tiles_) flush();
      }
    }
    if (tiles > 0) flush();
  }

  std::size_t masked_scratch_bytes() const override {
    return traits_.scratch_bytes +
           scratch_for(block_tiles_ * tile_ * tile_ * g_.filters + g_.x.output + tile_);
  }

 private:
  /// Adjacent tiles that cover part of a band: the pixel runs in as many consecutive lines as a tile is high.
  struct Cover {
    PixelRuns band;
    std::int64_t x = 0;
    std::int64_t tiles = 0;
    /// The number of tiles before these in the block.
    std::int64_t first = 0;
  };

  /// Scratch memory for the output pixels of a block of tiles. Each cover is a small image in it.
  Rows tile_pixels(const KernelArgs& args) const {
    return {scratch_of(args) + traits_.scratch_bytes / sizeof(float), g_.filters};
  }

  void convolve_covers(const KernelArgs& args, std::span<const Cover> covers, std::int64_t tiles) const {
    const Rows inputs = inputs_in(scratch_of(args));
    for (const Cover& cover : covers) {
      winograd_input({tile_, cover.tiles, g_.channels, cover.x - g_.x.pad, cover.band.front().y - g_.y.pad,
                      g_.x.input, g_.y.input, inputs.from(cover.first), input_step_},
                     rows_of(args.inputs[0]), zeros_.data());
    }
    // A residual holds only the runs' pixels, so it can be added only after pack_cover() has gathered those.
    const Epilogue& epilogue = epilogue_.store(args).residual.data == nullptr ? epilogue_ : late_epilogue_;
    const Store store = epilogue.store(args, 0, tile_pixels(args));
    multiply(scratch_of(args), tiles, 0, g_.filters,
             [&](Rows products, std::int64_t filter, std::int64_t width) {
               for (const Cover& cover : covers) {
                 winograd_output({tile_, cover.tiles, width, 0, 0, cover.tiles * tile_, tile_,
                                  products.from(cover.first), output_step_},
                                 store.from(cover.first * tile_ * tile_, filter));
               }
             });
    for (const Cover& cover : covers) pack_cover(args, cover, epilogue);
  }

  void pack_cover(const KernelArgs& args, const Cover& cover, const Epilogue& epilogue) const {
    const std::int64_t width = cover.tiles * tile_;
    const Rows image = tile_pixels(args).from(cover.first * tile_ * tile_);
    for (const PixelRun& run : cover.band) {
      const auto left = std::max<std::int64_t>(run.x, cover.x);
      const Extent part{std::min<std::int64_t>(run.x + run.length, cover.x + width) - left, g_.filters};
      if (part.rows <= 0) continue;
      const std::int64_t row = run.row + left - run.x;
      const Rows out = rows_of(args.outputs[0]).from(row);
      copy_rows(image.from((run.y - cover.band.front().y) * width + left - cover.x), out, part);
      epilogue.finish(args, row, 0, out, part);
    }
  }

  Rows inputs_in(float* scratch) const { return {scratch, vectors_.padded(g_.channels)}; }

  /// Multiplies the transformed tiles by each panel of filters, and calls `take(products, filter, width)`.
  template <class Take>
  void multiply(float* scratch, std::int64_t tiles, std::int64_t first_filter, std::int64_t end_filter,
                const Take& take) const {
    const std::int64_t points = points_of(tile_);
    const Rows products{scratch + points * input_step_, vectors_.panel_width};
    const Rows inputs = inputs_in(scratch);
    const HalfRows halves = half_.narrow({scratch, input_step_}, {points, tiles * inputs.pitch},
                                         products.data + points * output_step_, input_step_);
    const float* weights = packed_.data<float>() + first_filter * points * g_.channels;
    for (std::int64_t filter = first_filter; filter < end_filter; filter += vectors_.panel_width) {
      const std::int64_t width = std::min(vectors_.panel_width, end_filter - filter);
      const std::int64_t padded = vectors_.padded(width);
      for (std::int64_t point = 0; point < points; ++point, weights += g_.channels * padded) {
        half_.multiply({inputs.from(0, point * input_step_), tiles, g_.channels},
                       {halves.data != nullptr ? halves.row(point) : nullptr, inputs.pitch}, weights, padded,
                       {products.from(0, point * output_step_)});
      }
      take(products, filter, width);
    }
  }

  /// Calls `visit(run, image)` for each horizontal run of tiles in the block. The run's corner is in output
  /// coordinates.
  template <class Visit>
  void for_runs(WorkRange block, Rows points, const Visit& visit) const {
    for (std::int64_t index = block.begin; index < block.end;) {
      const std::int64_t line = index / across_;
      const std::int64_t column = index % across_;
      const TileRun run{.tile = tile_,
                        .count = std::min(across_ - column, block.end - index),
                        .x = column * tile_,
                        .y = line % down_ * tile_,
                        .width = g_.x.output,
                        .height = g_.y.output,
                        .points = points.from(index - block.begin)};
      visit(run, line / down_);
      index += run.count;
    }
  }

  void convolve_block(const KernelArgs& args, WorkRange block, std::int64_t first_filter,
                      std::int64_t end_filter) const {
    const Rows inputs = inputs_in(block.scratch);
    for_runs(block, inputs, [&](TileRun run, std::int64_t image) {
      run = {tile_,      run.count,  g_.channels, run.x - g_.x.pad, run.y - g_.y.pad,
             g_.x.input, g_.y.input, run.points,  input_step_};
      winograd_input(run, rows_of(args.inputs[0]).from(image * run.height * run.width), zeros_.data());
    });

    const Store store = epilogue_.store(args);
    multiply(block.scratch, block.end - block.begin, first_filter, end_filter,
             [&](Rows products, std::int64_t filter, std::int64_t width) {
               for_runs(block, products, [&](TileRun run, std::int64_t image) {
                 run.channels = width;
                 run.point_step = output_step_;
                 winograd_output(run, store.from(image * run.height * run.width, filter));
               });
             });

    for_runs(block, inputs, [&](const TileRun& run, std::int64_t image) {
      const Extent line{std::min(run.count * tile_, run.width - run.x), end_filter - first_filter};
      for (std::int64_t y = run.y; y < std::min(run.y + tile_, run.height); ++y) {
        const std::int64_t pixel = (image * run.height + y) * run.width + run.x;
        epilogue_.finish(args, pixel, first_filter, store.out.from(pixel, first_filter), line);
      }
    });
  }

  Geometry g_;
  int tile_;
  /// The number of tiles across and down one output image.
  std::int64_t across_;
  std::int64_t down_;
  VectorShape vectors_;
  Epilogue epilogue_;
  /// The same epilogue, with every step applied by finish() and none in registers.
  Epilogue late_epilogue_;
  std::vector<float> zeros_;
  Tensor packed_;
  HalfWeights half_;
  std::int64_t block_tiles_ = 0;
  /// Elements from one point to the next, in the GEMMs' input and in their output.
  std::int64_t input_step_ = 0;
  std::int64_t output_step_ = 0;
};

}  // namespace

int winograd_tile(const Geometry& geometry, double direct_speed, bool masked) {
  const auto plain = [](const WindowAxis& window_axis) {
    return window_axis.kernel == 3 && window_axis.stride == 1 && window_axis.dilation == 1;
  };
  if (geometry.groups != 1 || !plain(geometry.x) || !plain(geometry.y)) return 0;
  // The cost is estimated for one image, so that the algorithm, and hence a sample's result, does not depend
  // on the batch size.
  const auto rows_for = [&](int tile) { return winograd_tiles(geometry, tile, masked); };
  const auto winograd_cost = [&](int tile) {
    constexpr double transform_cycles = 3;
    return cost(geometry, rows_for(tile), points_of(tile), transform_cycles);
  };
  const int tile = winograd_cost(4) <= winograd_cost(2) ? 4 : 2;
  return winograd_cost(tile) * direct_speed < cost(geometry, rows_for(1), 9, 0) ? tile : 0;
}

Layer make_winograd_convolution(const Node& node, const Geometry& geometry, bool masked, WeightCache& weights,
                                ComputePrecision precision) {
  const int tile = winograd_tile(geometry, 1, masked);
  if (tile == 0) return nullptr;
  return std::make_unique<WinogradConvolution>(node, geometry, tile, weights, precision);
}

}  // namespace ocellus::cpu
