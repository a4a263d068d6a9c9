#include "runtime/ops/convolution.hpp"

#include <algorithm>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

struct Operands {
  PartialShape data;
  PartialShape weights;
};

/// The shapes of the data and the weights at their common rank. Returns nothing if neither rank is known.
std::optional<Operands> ranked_operands(Infos inputs, std::int64_t groups) {
  expect_inputs(inputs, 2, 3);
  expect_same_type(inputs);
  check(groups >= 1, "expected at least 1 group, found {}", groups);
  const PartialShape& ranked = inputs[0].shape.has_rank() ? inputs[0].shape : inputs[1].shape;
  if (!ranked.has_rank()) return std::nullopt;
  check(ranked.rank() >= 3, "expected a batch, channels and spatial axes, found shape {}", ranked);
  Operands operands{expect_rank(inputs[0], ranked.rank(), "the data"),
                    expect_rank(inputs[1], ranked.rank(), "the weights")};
  check(!operands.weights[0].is_static() || operands.weights[0].size() % groups == 0,
        "weights of {} cannot be divided into {} groups", operands.weights, groups);
  return operands;
}

TensorInfo output_of(Infos inputs, const Operands& operands, Dimension channels_in, Dimension channels_out,
                     const std::vector<Dimension>& size) {
  check(operands.data[1].compatible(channels_in), "weights of {} take {} channels, but the data is {}",
        operands.weights, channels_in, operands.data);
  if (inputs.size() > 2) expect_shape(inputs[2], {channels_out}, "the bias");
  return {inputs[0].type, joined({{operands.data[0], channels_out}, size})};
}

/// The dimensions of the work for one group of one sample.
struct Group {
  Group(const Shape& input, const Shape& output, std::int64_t groups)
      : count(input[0] * groups),
        channels_in(input[1] / groups),
        channels_out(output[1] / groups),
        plane_in(element_count(sizes_of(input, 2))),
        plane_out(element_count(sizes_of(output, 2))) {}

  std::int64_t count;  ///< The number of groups in the whole batch.
  std::int64_t channels_in;
  std::int64_t channels_out;
  std::int64_t plane_in;  ///< The number of elements in one input channel.
  std::int64_t plane_out;
};

template <class T>
void add_bias(Tensors inputs, const Elements<T>& y, std::int64_t plane) {
  if (inputs.size() < 3) return;
  const Elements<T> bias(inputs[2]);
  for (std::int64_t channel = 0; channel * plane < y.size(); ++channel) {
    for (T& value : std::span(&y[channel * plane], static_cast<std::size_t>(plane))) {
      value += bias[channel % bias.size()];
    }
  }
}

/// Integers are summed as doubles, which is exact for what ConvInteger takes and cannot overflow.
template <class Work>
void with_sum_type(ElementType type, const Work& work) {
  if (is_float(type) && type != ElementType::f64) return work(float{});
  work(double{});
}

/// The output size of a transposed convolution before the padding is cropped off.
std::int64_t full_size(const TransposedConvolution& op, const Window& window, std::size_t axis,
                       std::int64_t input_size, std::int64_t kernel_size) {
  const std::int64_t extra = op.output_padding.empty() ? 0 : op.output_padding[axis];
  return checked_sum(checked_product(input_size - 1, window.strides[axis]),
                     checked_sum(window.extent(axis, kernel_size), extra));
}

std::int64_t cropped_size(const TransposedConvolution& op, const Window& window, std::size_t axis,
                          std::int64_t input_size, std::int64_t kernel_size) {
  const std::int64_t full = full_size(op, window, axis, input_size, kernel_size);
  if (!op.output_size.empty()) return op.output_size[axis];
  if (window.auto_pad != AutoPad::none) return checked_product(input_size, window.strides[axis]);
  return full - window.pads_begin[axis] - window.pads_end[axis];
}

}  // namespace

void Convolution::fields(Fields& field) {
  window.fields(field);
  field("groups", groups);
}

std::vector<TensorInfo> Convolution::infer(Infos inputs) const {
  const std::optional<Operands> operands = ranked_operands(inputs, groups);
  if (!operands) return {{inputs[0].type, PartialShape::dynamic()}};
  const auto& [data, weights] = *operands;
  return {output_of(inputs, *operands, weights[1] * groups, weights[0],
                    window.output_size(dimensions_of(data, 2), dimensions_of(weights, 2)))};
}

// Uses im2col: gathers the inputs of a block of output positions into a matrix, and multiplies by the
// weights.
void Convolution::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape input_size = sizes_of(inputs[0].shape(), 2);
  WindowTaps taps(window.resolved(input_size, sizes_of(inputs[1].shape(), 2)), input_size,
                  sizes_of(outputs[0].shape(), 2));
  const Group group(inputs[0].shape(), outputs[0].shape(), groups);
  const std::int64_t depth = group.channels_in * taps.kernel_elements();
  with_sum_type(inputs[0].type(), [&]<class T>(T) {
    const Elements<T> x(inputs[0]);
    const Elements<T> weights(inputs[1]);
    const auto y = Elements<T>::for_output(outputs[0]);
    std::vector<T> columns;
    while (taps.next_block()) {
      columns.resize(static_cast<std::size_t>(depth * taps.count()));
      for (std::int64_t g = 0; g < group.count; ++g) {
        T* column = columns.data();
        for (std::int64_t row = 0; row < depth; ++row) {
          const T* plane =
              x.begin() + (g * group.channels_in + row / taps.kernel_elements()) * group.plane_in;
          for (const std::int64_t offset : taps.offsets(row % taps.kernel_elements())) {
            *column++ = offset < 0 ? 0 : plane[offset];
          }
        }
        multiply_matrices<T>(
            {weights.begin() + g % groups * group.channels_out * depth, group.channels_out, depth},
            {columns.data(), depth, taps.count()}, false,
            {&y[g * group.channels_out * group.plane_out + taps.first()], group.channels_out, taps.count(),
             group.plane_out});
      }
    }
    add_bias(inputs, y, group.plane_out);
    y.store();
  });
}

void TransposedConvolution::fields(Fields& field) {
  window.fields(field);
  field("groups", groups);
  field("output_padding", output_padding);
  field("output_size", output_size);
}

std::vector<TensorInfo> TransposedConvolution::infer(Infos inputs) const {
  const std::optional<Operands> operands = ranked_operands(inputs, groups);
  if (!operands) return {{inputs[0].type, PartialShape::dynamic()}};
  const auto& [data, weights] = *operands;
  std::vector<Dimension> size(data.rank() - 2);
  const Window filled = window.filled(size.size());
  for (const Shape* list : {&output_padding, &output_size}) {
    check(list->empty() || (list->size() == size.size() && std::ranges::min(*list) >= 0),
          "expected an output size or padding for {} spatial axes, found {}", size.size(), *list);
  }
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if (!output_size.empty()) size[axis] = output_size[axis];
    if (!data[axis + 2].is_static() || !weights[axis + 2].is_static()) continue;
    const std::int64_t cut =
        cropped_size(*this, filled, axis, data[axis + 2].size(), weights[axis + 2].size());
    check(cut >= 0, "the padding leaves no output for data of {}", data);
    size[axis] = cut;
  }
  return {output_of(inputs, *operands, weights[0], weights[1] * groups, size)};
}

Window TransposedConvolution::resolved_window(const Shape& input_size, const Shape& kernel_size) const {
  Window result = window.filled(input_size.size());
  result.kernel = kernel_size;
  if (window.auto_pad == AutoPad::none && output_size.empty()) return result;
  for (std::size_t axis = 0; axis < input_size.size(); ++axis) {
    const std::int64_t total = full_size(*this, result, axis, input_size[axis], kernel_size[axis]) -
                               cropped_size(*this, result, axis, input_size[axis], kernel_size[axis]);
    // An output that is larger than the full size grows at its end.
    const std::int64_t cut = std::max<std::int64_t>(total, 0);
    result.pads_begin[axis] = window.auto_pad == AutoPad::same_upper ? cut / 2 : cut - cut / 2;
    result.pads_end[axis] = total - result.pads_begin[axis];
  }
  result.auto_pad = AutoPad::none;
  return result;
}

// Uses col2im: multiplies a block of inputs by the weights, and adds each result to the output positions that
// the kernel covers.
void TransposedConvolution::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape input_size = sizes_of(inputs[0].shape(), 2);
  Window backwards = resolved_window(input_size, sizes_of(inputs[1].shape(), 2));
  std::ranges::fill(backwards.pads_end, 0);
  WindowTaps taps(backwards, sizes_of(outputs[0].shape(), 2), input_size);
  const Group group(inputs[0].shape(), outputs[0].shape(), groups);
  const std::int64_t rows = group.channels_out * taps.kernel_elements();
  const Tensor transposed(inputs[1].type(), {groups, rows, group.channels_in});
  copy_strided(inputs[1], 0, {rows * group.channels_in, 1, rows}, transposed.shape(), transposed);
  with_sum_type(inputs[0].type(), [&]<class T>(T) {
    const Elements<T> x(inputs[0]);
    const Elements<T> weights(transposed);
    const auto y = Elements<T>::for_output(outputs[0]);
    std::ranges::fill(y, 0);
    std::vector<T> columns;
    while (taps.next_block()) {
      columns.resize(static_cast<std::size_t>(rows * taps.count()));
      for (std::int64_t g = 0; g < group.count; ++g) {
        multiply_matrices<T>(
            {weights.begin() + g % groups * rows * group.channels_in, rows, group.channels_in},
            {x.begin() + g * group.channels_in * group.plane_in + taps.first(), group.channels_in,
             taps.count(), group.plane_in},
            false, {columns.data(), rows, taps.count()});
        const T* column = columns.data();
        for (std::int64_t row = 0; row < rows; ++row) {
          T* plane = &y[(g * group.channels_out + row / taps.kernel_elements()) * group.plane_out];
          for (const std::int64_t offset : taps.offsets(row % taps.kernel_elements())) {
            if (offset >= 0) plane[offset] += *column;
            ++column;
          }
        }
      }
    }
    add_bias(inputs, y, group.plane_out);
    y.store();
  });
}

}  // namespace ocellus::op
