// Computes any convolution, or a multiplication by a constant matrix, as an integer GEMM.
#include <algorithm>

#include "runtime/devices/cpu/integer/epilogue.hpp"
#include "runtime/devices/cpu/layers/band.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"

namespace ocellus::cpu {
namespace {

class IntegerDirect final : public ByteLineLayer {
 public:
  IntegerDirect(const Node& node, const Geometry& geometry, Packing packing, WeightCache& cache)
      : ByteLineLayer(geometry),
        loader_{g_, packing, input_zero_of(node)},
        pixel_bytes_(loader_.pixel_bytes()),
        filters_(g_.filters / g_.groups),
        matrix_(value_of(node.input(1)), packing, {g_.taps() / BandLayout::run_taps(g_), g_.groups}, cache),
        epilogue_(gemm_epilogue(node, false)),
        offsets_(static_cast<std::size_t>(g_.filters + max_lanes)) {
    matrix_.offsets(loader_.zero, offsets_.data());
    std::int64_t band_bytes = std::min(dense_rows(), g_.output_pixels()) * pixel_bytes_;
    if (!g_.is_dense()) {
      band_ = {g_, pixel_bytes_};
      band_bytes = band_.size();
    }
    traits_ = {.name = g_.is_dense() ? "int8 gemm" : "int8 direct",
               .takes_pitch = true,
               .scratch_bytes = scratch_with(band_bytes),
               .flops = g_.convolution_flops(),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    // With few rows, the time goes into loading the weights rather than into arithmetic.
    const int threads = threads_for(
        args, std::max(cycles_for(traits_.flops) / 2, static_cast<double>(matrix_.byte_size()) / 16));
    const std::int64_t count = g_.is_dense() ? g_.output_pixels() : g_.batch * g_.y.output;
    const std::int64_t panel = vector_shape().panel_width;
    if (splits_columns(threads, g_.output_pixels(), filters_)) {
      split_across_threads(*this, args, threads, divide_up(filters_, panel), [&](WorkRange range) {
        convolve({args, range.scratch, range.begin * panel, std::min(range.end * panel, filters_)}, 0, count);
      });
    } else {
      split_across_threads(*this, args, threads, count, [&](WorkRange range) {
        convolve({args, range.scratch, 0, filters_}, range.begin, range.end);
      });
    }
  }

  void compute_line(const ByteLineJob& job) const override {
    const Task task{job.args, job.scratch, 0, filters_};
    if (!g_.is_dense()) return convolve_band(task, job.input, job.line, 1, view_of(job.out));
    multiply_pixels(task, job.input[job.line], job.line * g_.x.output, g_.x.output, view_of(job.out));
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    const Task task{args, scratch_of(args), 0, filters_};
    if (g_.is_dense()) return convolve(task, 0, pixel_count(runs));
    for (std::int64_t group = 0; group < g_.groups; ++group) convolve_runs(task, runs, group);
  }

  std::size_t masked_scratch_bytes() const override {
    return g_.is_dense() ? 0 : scratch_with(band_.strip_size());
  }

 private:
  /// The floats that pass through the epilogue at a time, and the most filters among them.
  static constexpr std::int64_t block_floats = 3072;
  static constexpr std::int64_t block_filters = 64;

  /// One thread's share of each group's filters. Its scratch memory has the epilogue's block, and then the
  /// band.
  struct Task {
    const KernelArgs& args;
    float* scratch = nullptr;
    std::int64_t first_filter = 0;
    std::int64_t end_filter = 0;

    std::byte* band() const { return reinterpret_cast<std::byte*>(scratch + block_floats); }
  };

  static std::size_t scratch_with(std::int64_t band_bytes) {
    return scratch_for(block_floats) +
           static_cast<std::size_t>(in_cache_lines(band_bytes + level_padding_bytes));
  }

  /// The size of equal parts of `count`, which are at most `most` and made of whole tiles.
  static std::int64_t even_rows(std::int64_t count, std::int64_t most) {
    const std::int64_t tiles = divide_up(count, gemm_tile_rows);
    return divide_up(tiles, divide_up(tiles, most / gemm_tile_rows)) * gemm_tile_rows;
  }

  /// The most pixels of a dense layer that are converted at a time. If they are short, they stay in the L1
  /// cache.
  std::int64_t dense_rows() const {
    constexpr std::int64_t cached_bytes = 12288;
    return std::clamp<std::int64_t>(cached_bytes / pixel_bytes_, 9 * gemm_tile_rows, BandLayout::pixels);
  }

  /// Computes a range of pixels if the layer is dense, and otherwise one of lines.
  void convolve(const Task& task, std::int64_t first, std::int64_t end) const {
    const View& in = task.args.inputs[0];
    const View& out = task.args.outputs[0];
    if (g_.is_dense())
      return multiply_pixels(task, bytes_of(in).from(first), first, end - first, epilogue_.from(out, first));
    for (std::int64_t line = first, count = 0; line < end; line += count) {
      count = band_.lines_from(line, end);
      convolve_band(task, ByteLines::of(in, g_.x.input), line, count,
                    epilogue_.from(out, line * g_.x.output));
    }
  }

  void multiply_pixels(const Task& task, ConstByteRows in, std::int64_t row, std::int64_t count,
                       const View& out) const {
    const std::int64_t most = even_rows(count, dense_rows());
    for (std::int64_t first = 0; first < count; first += most) {
      const std::int64_t rows = std::min(most, count - first);
      load_levels(loader_.packing, in.from(first), {task.band(), pixel_bytes_}, {rows, g_.channels});
      multiply(task, {task.band(), pixel_bytes_, rows, matrix_.run_words()}, 0, row + first,
               epilogue_.from(out, first));
    }
  }

  void convolve_band(const Task& task, const ByteLines& input, std::int64_t line, std::int64_t lines,
                     const View& out) const {
    const std::int64_t top = line / g_.y.output * g_.y.input;
    for (std::int64_t group = 0; group < g_.groups; ++group) {
      band_.fill_band(line, lines, [&](std::int64_t y, WindowAxis::Taps columns, std::int64_t offset) {
        loader_.load(input, top, y, group, columns, task.band() + offset);
      });
      multiply(task,
               {task.band(), 0, lines * g_.x.output, matrix_.run_words(), band_.runs(), band_.windows()},
               group, line * g_.x.output, out);
    }
  }

  void convolve_runs(const Task& task, PixelRuns runs, std::int64_t group) const {
    const ByteLines input = ByteLines::of(task.args.inputs[0], g_.x.input);
    band_.for_each_strip(
        runs,
        [&](std::int64_t y, WindowAxis::Taps columns, std::int64_t offset) {
          loader_.load(input, 0, y, group, columns, task.band() + offset);
        },
        [&](std::int64_t row, std::span<const std::int64_t> windows, std::int64_t /*used*/) {
          multiply(
              task,
              {task.band(), 0, std::ssize(windows), matrix_.run_words(), band_.strip_runs(), windows.data()},
              group, row, epilogue_.from(task.args.outputs[0], row));
        });
  }

  /// Computes the task's filters of one group for the output rows from `row` on, and writes them to `out`.
  void multiply(const Task& task, const LevelRows& left, std::int64_t group, std::int64_t row,
                const View& out) const {
    const std::int64_t step = epilogue_.uses_block() ? block_filters : filters_;
    for (std::int64_t filter = task.first_filter; filter < task.end_filter; filter += step) {
      const std::int64_t column = group * filters_ + filter;
      const std::int64_t width = std::min(step, task.end_filter - filter);
      const std::int64_t most =
          epilogue_.uses_block() ? even_rows(left.count, block_floats / width) : left.count;
      for (std::int64_t first = 0; first < left.count; first += most) {
        const Extent block{std::min(most, left.count - first), width};
        const View to = epilogue_.from(out, first);
        SumStore store = epilogue_.store(to, column, {task.scratch, width});
        store.offsets = offsets_.data() + column;
        matrix_.multiply(left.part(first, block.rows), column, width, store);
        epilogue_.finish(task.args, row + first, column, store, to, block);
      }
    }
  }

  LineLoader loader_;
  std::int64_t pixel_bytes_;
  /// The filters of one group.
  std::int64_t filters_;
  IntegerMatrix matrix_;
  IntegerEpilogue epilogue_;
  std::vector<std::int32_t> offsets_;
  /// In bytes. A dense layer needs none.
  BandLayout band_;
};

}  // namespace

Layer make_integer_direct(const Node& node, const Geometry& geometry, Packing packing, WeightCache& cache) {
  return std::make_unique<IntegerDirect>(node, geometry, packing, cache);
}

}  // namespace ocellus::cpu
