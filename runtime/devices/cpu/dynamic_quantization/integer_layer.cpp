// Computes a DynamicIntegerLayer. Each block of the input is quantised into the cache, multiplied in
// integers, and scaled back to f32 in registers.
#include <algorithm>
#include <vector>

#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/cpu/integer/matrix.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/devices/cpu/layers/epilogue.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/ops/convolution.hpp"

namespace ocellus::cpu {
namespace {

Geometry geometry_of(const Node& layer) {
  if (const auto* convolution = channels_last<op::Convolution>(layer)) return {layer, convolution->window};
  return {static_shape(layer.input(0)), layer.output_info().shape.to_shape().back()};
}

/// The taps of a window that are adjacent in a line, and so form one run.
std::int64_t adjacent_taps(const Geometry& g) { return g.x.dilation == 1 ? g.x.kernel : 1; }

IntegerMatrix matrix_of(const Node& layer, const Geometry& g, WeightCache& cache) {
  const Tensor levels = cache.get(value_of(layer.input(1)), "levels of " + to_string(head_of(layer)),
                                  [&] { return integer_weights(layer); });
  return {levels, packing_for(levels).value(), {.runs = g.taps() / adjacent_taps(g)}, cache};
}

/// The first steps of an epilogue, as far as they multiply by and add a constant for each channel.
struct AffineSteps {
  AffineSteps(const Node& layer, std::int64_t filters)
      : scales(static_cast<std::size_t>(filters), 1), biases(static_cast<std::size_t>(filters + max_lanes)) {
    for (;; ++count) {
      const Tensor factors = channel_constants(layer, count, Arithmetic::multiply);
      const Tensor addends = channel_constants(layer, count, Arithmetic::add);
      if (!factors && !addends) break;
      for (std::size_t i = 0; i < scales.size(); ++i) {
        if (factors) scales[i] *= factors.data<float>()[i];
        biases[i] = factors ? biases[i] * factors.data<float>()[i] : biases[i] + addends.data<float>()[i];
      }
    }
  }

  std::vector<float> scales;
  std::vector<float> biases;
  std::size_t count = 0;
};

Epilogue epilogue_after(const Node& layer, std::size_t steps) {
  const auto [op, inputs] = without_first_steps(layer, steps);
  return Epilogue(*make_node(op, inputs), false);
}

class DynamicIntegerKernel final : public Kernel {
 public:
  DynamicIntegerKernel(const Node& layer, WeightCache& cache)
      : g_(geometry_of(layer)),
        matrix_(matrix_of(layer, g_, cache)),
        affine_(layer, g_.filters),
        epilogue_(epilogue_after(layer, affine_.count)),
        pixel_bytes_(g_.channels * level_bytes(matrix_.packing())),
        line_bytes_(g_.x.span(g_.x.output) * pixel_bytes_) {
    std::int64_t staged_pixels = g_.x.span(g_.x.output);
    if (g_.is_dense()) {
      constexpr std::int64_t block_elements = 6144;
      block_ = std::max<std::int64_t>(block_elements / (g_.channels + g_.filters) / row_unit, 2) * row_unit;
      staged_pixels = block_ + row_unit;
      levels_bytes_ = staged_pixels * pixel_bytes_ + level_padding_bytes;
    } else {
      lay_out_band();
    }
    const std::int64_t bytes = 2 * column_bytes() + levels_bytes_ + staged_pixels * g_.channels;
    traits_ = {.name = "dynamic int8",
               .takes_pitch = true,
               .scratch_bytes = scratch_for(divide_up(bytes, word_bytes)),
               .flops = g_.convolution_flops(),
               .absorbed_inputs = {1}};
  }

  void run(const KernelArgs& args) const override {
    const int threads = threads_for(args, cycles_for(traits_.flops) / 2);
    const std::int64_t count = g_.is_dense() ? g_.output_pixels() : g_.batch * g_.y.output;
    const std::int64_t panel = vector_shape().panel_width;
    if (splits_columns(threads, g_.output_pixels(), g_.filters)) {
      split_across_threads(*this, args, threads, divide_up(g_.filters, panel), [&](WorkRange panels) {
        compute(args, {0, count, panels.scratch}, panels.begin * panel,
                std::min(panels.end * panel, g_.filters));
      });
    } else {
      split_across_threads(*this, args, threads, count,
                           [&](WorkRange range) { compute(args, range, 0, g_.filters); });
    }
  }

 private:
  /// A block of a dense layer has a multiple of this many rows. Fewer join the block before them.
  static constexpr std::int64_t row_unit = 4 * gemm_tile_rows;

  /// One thread's filters and scratch memory.
  struct Part {
    const KernelArgs& args;
    RangeGrid grid;
    std::int64_t first_filter = 0;
    std::int64_t filters = 0;
    SumStore store;
    std::byte* levels = nullptr;
    /// Bytes on their way to `levels`.
    std::uint8_t* staged = nullptr;
  };

  /// The size of an array with a word for each filter.
  std::int64_t column_bytes() const { return static_cast<std::int64_t>(scratch_for(g_.filters + max_lanes)); }

  void lay_out_band() {
    constexpr std::int64_t band_pixels = 192;
    block_ = divide_up(g_.y.output, divide_up(g_.y.output, divide_up(band_pixels, g_.x.output)));
    levels_bytes_ = g_.y.span(block_) * line_bytes_ + level_padding_bytes;
    for (std::int64_t tap = 0; tap < g_.taps(); tap += adjacent_taps(g_))
      runs_.push_back(tap / g_.x.kernel * g_.y.dilation * line_bytes_ +
                      tap % g_.x.kernel * g_.x.dilation * pixel_bytes_);
    for (std::int64_t pixel = 0; pixel < block_ * g_.x.output; ++pixel)
      windows_.push_back(pixel / g_.x.output * g_.y.stride * line_bytes_ +
                         pixel % g_.x.output * g_.x.stride * pixel_bytes_);
  }

  /// The range counts pixels for a dense layer, and otherwise lines.
  void compute(const KernelArgs& args, WorkRange range, std::int64_t first_filter,
               std::int64_t end_filter) const {
    const RangeGrid grid = grid_in(args.inputs.back());
    auto* const scratch = reinterpret_cast<std::byte*>(range.scratch);
    auto* const offsets = reinterpret_cast<std::int32_t*>(scratch + column_bytes());
    std::ranges::transform(affine_.scales, range.scratch, [&](float scale) { return scale * grid.scale; });
    matrix_.offsets(static_cast<int>(grid.zero), offsets);
    std::byte* const levels = scratch + 2 * column_bytes();
    const Part part{.args = args,
                    .grid = grid,
                    .first_filter = first_filter,
                    .filters = end_filter - first_filter,
                    .store = {.out = args.outputs[0].data,
                              .pitch = args.outputs[0].pitch,
                              .offsets = offsets,
                              .scales = range.scratch,
                              .biases = affine_.biases.data()},
                    .levels = levels,
                    .staged = reinterpret_cast<std::uint8_t*>(levels + levels_bytes_)};
    g_.is_dense() ? multiply_pixels(part, range) : convolve_lines(part, range);
  }

  void multiply_pixels(const Part& part, WorkRange pixels) const {
    for (std::int64_t row = pixels.begin, count = 0; row < pixels.end; row += count) {
      count = pixels.end - row < block_ + row_unit ? pixels.end - row : block_;
      quantize_to_grid(part.grid, rows_of(part.args.inputs[0]).from(row), {part.staged, g_.channels},
                       {count, g_.channels});
      load_levels(matrix_.packing(), {part.staged}, {part.levels}, {1, count * g_.channels});
      multiply(part, {part.levels, pixel_bytes_, count, matrix_.run_words()}, row);
    }
  }

  void convolve_lines(const Part& part, WorkRange lines) const {
    const Lines input = Lines::of(part.args.inputs[0], g_.x.input);
    for (std::int64_t line = lines.begin, count = 0, previous = 0; line < lines.end;
         line += count, previous = count) {
      const std::int64_t y = line % g_.y.output;
      count = std::min({block_, lines.end - line, g_.y.output - y});
      // The lines that this band shares with the one above it are quantised already.
      const std::int64_t shift = previous * g_.y.stride;
      const std::int64_t kept =
          previous > 0 && y > 0 ? std::max<std::int64_t>(g_.y.span(previous) - shift, 0) : 0;
      if (kept > 0)
        std::copy(part.levels + shift * line_bytes_, part.levels + (shift + kept) * line_bytes_, part.levels);
      for (std::int64_t i = kept; i < g_.y.span(count); ++i) {
        if (g_.y.kernel == 1 && i % g_.y.stride != 0) continue;  // A stride may step over whole lines.
        const std::int64_t source = g_.y.source(y) + i;
        const bool inside = source >= 0 && source < g_.y.input;
        load_line(part, inside ? input[line / g_.y.output * g_.y.input + source] : Rows(),
                  part.levels + i * line_bytes_);
      }
      multiply(part, {part.levels, 0, count * g_.x.output, matrix_.run_words(), runs_, windows_.data()},
               line * g_.x.output);
    }
  }

  /// Quantises a line and pads it. A line with no data is all padding.
  void load_line(const Part& part, ConstRows line, std::byte* to) const {
    const std::int64_t pixels = g_.x.span(g_.x.output);
    const std::int64_t first = std::min(g_.x.pad, pixels);
    const std::int64_t inside = line.data != nullptr ? std::min(g_.x.input, pixels - first) : 0;
    const auto zero = static_cast<std::uint8_t>(part.grid.zero);
    std::uint8_t* const values = std::fill_n(part.staged, first * g_.channels, zero);
    if (inside > 0) quantize_to_grid(part.grid, line, {values, g_.channels}, {inside, g_.channels});
    std::fill(values + inside * g_.channels, part.staged + pixels * g_.channels, zero);
    load_levels(matrix_.packing(), {part.staged}, {to}, {1, pixels * g_.channels});
  }

  void multiply(const Part& part, const LevelRows& left, std::int64_t row) const {
    matrix_.multiply(left, part.first_filter, part.filters, part.store.from(row, part.first_filter));
    // Dropping as many inputs as there are affine steps puts the other operands where the epilogue expects
    // them.
    const KernelArgs args{part.args.inputs.subspan(affine_.count), part.args.outputs};
    epilogue_.finish(args, row, part.first_filter, rows_of(args.outputs[0]).from(row, part.first_filter),
                     {left.count, part.filters});
  }

  Geometry g_;
  IntegerMatrix matrix_;
  AffineSteps affine_;
  Epilogue epilogue_;
  /// These sizes and offsets are within the block of levels, in bytes.
  std::int64_t pixel_bytes_;
  std::int64_t line_bytes_;
  std::int64_t levels_bytes_ = 0;
  std::vector<std::int64_t> runs_;
  std::vector<std::int64_t> windows_;
  /// The output pixels of a dense layer's block, or the output lines of any other's.
  std::int64_t block_ = 1;
};

}  // namespace

Layer make_dynamic_integer_layer(const Node& node, WeightCache& weights) {
  const auto* op = node.as<DynamicIntegerLayer>();
  if (op == nullptr) return nullptr;
  const NodePtr layer = make_node(op->layer, Ports(node.inputs().begin(), node.inputs().end() - 1));
  return std::make_unique<DynamicIntegerKernel>(*layer, weights);
}

}  // namespace ocellus::cpu
