#include <algorithm>

#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/devices/cpu/integer/epilogue.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/devices/cpu/layers/threading.hpp"
#include "runtime/execution/deferred_images.hpp"

namespace ocellus::cpu {
namespace {

/// The rows of a block of floats that stays in the L1 cache.
std::int64_t rows_in_block(std::int64_t width) { return divide_up(divide_up(2048, width), 16) * 16; }

/// Whether the tensor that the images stand for has this layout and shape.
bool have_layout(std::span<const ImageRegion> images, bool channels_last, const Shape& shape) {
  return std::ranges::all_of(images, [&](const ImageRegion& image) {
    const ImageTensorFormat& format = image.format;
    const std::int64_t count = std::ssize(images);
    return format.channels_last == channels_last &&
           shape == (channels_last ? Shape{count, format.height, format.width, format.channels()}
                                   : Shape{count, format.channels(), format.height, format.width});
  });
}

/// Puts the images' pixels into `block`, at most `most` at a time, and calls `use(first_pixel, count)`.
template <class Use>
void for_each_block(std::span<const ImageRegion> images, Rows block, std::int64_t most, const Use& use) {
  std::int64_t pixel = 0;
  for (const ImageRegion& image : images) {
    image_to_lines(image.image, image.placement, image.format,
                   [&](const PixelRect& line, const float* planes) {
                     for (std::int64_t x = 0, count = 0; x < line.width; x += count, pixel += count) {
                       count = std::min(most, line.width - x);
                       transpose({planes + x, line.width}, block, {block.pitch, count});
                       use(pixel, count);
                     }
                   });
  }
}

/// A layer that computes each row of its output from the same row of its inputs.
class RowLayer : public Kernel, public MaskedLayer {
 public:
  explicit RowLayer(const Node& node) : width_(static_shape(node.input(0)).back()) {
    rows_ = element_count(static_shape(node.input(0))) / width_;
  }

  void run(const KernelArgs& args) const override {
    split_across_threads(*this, args, threads_for(args, static_cast<double>(rows_ * width_) / 4), rows_,
                         [&](WorkRange range) { compute(args, range); });
  }

  void run_masked(const KernelArgs& args, PixelRuns runs) const override {
    compute(args, {0, pixel_count(runs), scratch_of(args)});
  }

 protected:
  virtual void compute(const KernelArgs& args, WorkRange range) const = 0;

  std::int64_t width_;
  std::int64_t rows_ = 0;
};

class ElementwiseLayer final : public RowLayer, public ImageReader {
 public:
  explicit ElementwiseLayer(const Node& node)
      : RowLayer(node),
        shape_(static_shape(node.input(0))),
        epilogue_(node),
        writes_floats_(node.output_info().type == ElementType::f32),
        block_rows_(std::min(rows_in_block(width_), rows_)) {
    if (const ByteGrid& grid = node.as<Quantized>()->grids[0]) input_ = dequantizing_table(grid);
    traits_ = {"int8 elementwise", true, scratch_for(block_rows_ * width_)};
  }

  bool run_on_images(const KernelArgs& args, std::span<const ImageRegion> images) const override {
    if (!have_layout(images, true, shape_)) return false;
    const Rows block{scratch_of(args), width_};
    for_each_block(images, block, block_rows_, [&](std::int64_t row, std::int64_t count) {
      epilogue_.finish(args, row, 0, block, block, epilogue_.from(args.outputs[0], row), {count, width_});
    });
    return true;
  }

 private:
  void compute(const KernelArgs& args, WorkRange range) const override {
    for (std::int64_t row = range.begin; row < range.end; row += block_rows_) {
      const Extent extent{std::min(block_rows_, range.end - row), width_};
      const View out = epilogue_.from(args.outputs[0], row);
      const Rows block = writes_floats_ ? rows_of(out) : Rows{range.scratch, width_};
      if (input_) input_->apply(dequantize_rows, bytes_of(args.inputs[0]).from(row), block, 0, extent);
      epilogue_.finish(args, row, 0, input_ ? block : rows_of(args.inputs[0]).from(row), block, out, extent);
    }
  }

  Shape shape_;
  IntegerEpilogue epilogue_;
  std::optional<ChannelTable> input_;
  bool writes_floats_;
  std::int64_t block_rows_;
};

class LookupLayer final : public RowLayer {
 public:
  explicit LookupLayer(const Node& node) : RowLayer(node), table_(node.as<Lookup>()->table) {
    traits_ = {"int8 table", true};
  }

 private:
  void compute(const KernelArgs& args, WorkRange range) const override {
    look_up_rows(table_.data<std::uint8_t>(), bytes_of(args.inputs[0]).from(range.begin),
                 bytes_of(args.outputs[0]).from(range.begin), {range.end - range.begin, width_});
  }

  Tensor table_;
};

/// Turns a model's planes of floats into pixels of bytes, in one pass through memory.
class PlanesLayer final : public Kernel, public ImageReader {
 public:
  explicit PlanesLayer(const Node& node)
      : shape_(static_shape(node.input(0))),
        table_(quantizing_table(value_of(node.input(1)))),
        pixels_(shape_[2] * shape_[3]),
        block_rows_(std::min(rows_in_block(shape_[1]), pixels_)) {
    traits_ = {"int8 planes", false, scratch_for(block_rows_ * shape_[1])};
  }

  void run(const KernelArgs& args) const override {
    const std::int64_t channels = shape_[1];
    const int threads = threads_for(args, static_cast<double>(element_count(shape_)) / 2);
    split_across_threads(*this, args, threads, shape_[0] * pixels_, [&](WorkRange range) {
      const Rows block{range.scratch, channels};
      for (std::int64_t row = range.begin, count = 0; row < range.end; row += count) {
        count = std::min({block_rows_, range.end - row, pixels_ - row % pixels_});
        const ConstRows planes{args.inputs[0].as<float>(), pixels_};
        transpose(planes.from(row / pixels_ * channels, row % pixels_), block, {channels, count});
        table_.apply(quantize_rows, block, bytes_of(args.outputs[0]).from(row), 0, {count, channels});
      }
    });
  }

  bool run_on_images(const KernelArgs& args, std::span<const ImageRegion> images) const override {
    if (!have_layout(images, false, shape_)) return false;
    const Rows block{scratch_of(args), shape_[1]};
    for_each_block(images, block, block_rows_, [&](std::int64_t row, std::int64_t count) {
      table_.apply(quantize_rows, block, bytes_of(args.outputs[0]).from(row), 0, {count, shape_[1]});
    });
    return true;
  }

 private:
  Shape shape_;
  ChannelTable table_;
  std::int64_t pixels_;
  std::int64_t block_rows_;
};

}  // namespace

bool is_integer_elementwise(const Node& node) {
  return node.is<Lookup>() || float_op_of(node).as<Elementwise>() != nullptr;
}

bool only_quantizes(const Node& node) {
  const auto* elementwise = float_op_of(node).as<Elementwise>();
  return elementwise != nullptr && elementwise->steps.size() == 1 &&
         node.input(0).type() == ElementType::f32 && node.output_info().type == ElementType::u8;
}

Layer make_integer_elementwise(const Node& node) {
  if (node.is<Lookup>()) return std::make_unique<LookupLayer>(node);
  if (float_op_of(node).as<RequantizePlanes>() != nullptr) return std::make_unique<PlanesLayer>(node);
  return is_integer_elementwise(node) ? std::make_unique<ElementwiseLayer>(node) : nullptr;
}

}  // namespace ocellus::cpu
