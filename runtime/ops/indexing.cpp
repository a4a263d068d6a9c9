#include "runtime/ops/indexing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

std::int64_t position_of(std::int64_t index, std::int64_t size) {
  check(index >= -size && index < size, "index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

bool have_ranks(Infos inputs) { return inputs[0].shape.has_rank() && inputs[1].shape.has_rank(); }

/// The leading axes that the data and the indices share.
std::vector<Dimension> shared_batch(Infos inputs, std::size_t axes) {
  const auto merged =
      PartialShape(dimensions_of(inputs[0].shape, 0, axes)).merge(dimensions_of(inputs[1].shape, 0, axes));
  if (!merged) fail("the first {} axes of {} and {} differ", axes, inputs[0].shape, inputs[1].shape);
  return merged->dimensions();
}

std::size_t batch_axes(std::int64_t batch_dims, std::size_t rank) {
  return std::cmp_equal(batch_dims, rank) ? rank : normalize_axis(batch_dims, rank);
}

void check_element_indices(Infos inputs, std::int64_t axis) {
  expect_integer(inputs[1], "the indices");
  if (!have_ranks(inputs)) return;
  const PartialShape& data = inputs[0].shape;
  const PartialShape indices = expect_rank(inputs[1], data.rank(), "the indices");
  const std::size_t chosen = normalize_axis(axis, data.rank());
  for (std::size_t i = 0; i < data.rank(); ++i) {
    check(
        i == chosen || !data[i].is_static() || !indices[i].is_static() || indices[i].size() <= data[i].size(),
        "indices of {} reach outside data of {}", indices, data);
  }
}

/// The offset in the data that each index of GatherElements or ScatterElements refers to.
Shape element_offsets(const Shape& data, const Tensor& indices, std::int64_t axis) {
  const std::size_t chosen = normalize_axis(axis, data.size());
  Shape strides = strides_of(data);
  const std::int64_t stride = std::exchange(strides[chosen], 0);
  Shape offsets = indices.to_vector<std::int64_t>();
  auto offset = offsets.begin();
  for (Rows rows(indices.shape(), {strides}); !rows.done(); rows.advance()) {
    for (std::int64_t i = 0; i < rows.length(); ++i, ++offset) {
      *offset = rows.offset(0) + i * rows.step(0) + position_of(*offset, data[chosen]) * stride;
    }
  }
  return offsets;
}

/// The slices of the data that the indices of GatherND or ScatterND refer to.
struct Slices {
  Shape offsets;
  std::int64_t length = 1;
};

Slices indexed_slices(const Shape& data, const Tensor& indices, std::size_t batch) {
  const Shape& shape = indices.shape();
  const std::size_t end = batch + static_cast<std::size_t>(shape.back());
  const std::int64_t count = element_count(sizes_of(shape, 0, shape.size() - 1));
  const std::int64_t in_each_sample = element_count(sizes_of(shape, batch, shape.size() - 1));
  const Elements<std::int64_t> positions(indices);
  const std::int64_t* position = positions.begin();
  Slices slices{.length = element_count(sizes_of(data, end))};
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t slice = i / in_each_sample;
    for (std::size_t axis = batch; axis < end; ++axis)
      slice = slice * data[axis] + position_of(*position++, data[axis]);
    slices.offsets.push_back(slice * slices.length);
  }
  return slices;
}

void scatter(ScatterMode mode, const Slices& slices, Tensors inputs, const Tensor& output) {
  constexpr std::array kinds{BinaryKind::add, BinaryKind::multiply, BinaryKind::minimum, BinaryKind::maximum};
  output.copy_from(inputs[0]);
  const std::array operands{Tensor(output.type(), {slices.length}), Tensor(output.type(), {slices.length})};
  for (std::int64_t from = 0; const std::int64_t offset : slices.offsets) {
    if (mode == ScatterMode::replace) {
      copy_elements(inputs[2], from, output, offset, slices.length);
    } else {
      copy_elements(output, offset, operands[0], 0, slices.length);
      copy_elements(inputs[2], from, operands[1], 0, slices.length);
      Binary{kinds.at(static_cast<std::size_t>(mode) - 1)}.evaluate(operands, std::span(operands).first(1));
      copy_elements(operands[0], 0, output, offset, slices.length);
    }
    from += slices.length;
  }
}

void check_updates(Infos inputs, const PartialShape& shape) {
  expect_same_type(std::array{inputs[0], inputs[2]});
  expect_shape(inputs[2], shape, "the updates");
}

std::int64_t range_length(const Tensor& start, const Tensor& stop, const Tensor& step) {
  // A long double holds any 64-bit integer exactly.
  const auto number = [](const Tensor& tensor) {
    return is_float(tensor.type()) ? tensor.item<double>()
                                   : static_cast<long double>(tensor.item<std::int64_t>());
  };
  check(number(step) != 0, "the step cannot be 0");
  const long double steps = (number(stop) - number(start)) / number(step);
  const auto length = std::ceil(static_cast<double>(steps));
  check(length <= Tensor::max_bytes, "a range of {} elements is too long", length);
  return static_cast<std::int64_t>(std::max(length, 0.0));
}

}  // namespace

void Gather::fields(Fields& field) {
  field("axis", axis);
  field("batch_dims", batch_dims);
  field("zero_outside", zero_outside);
}

Shape Gather::positions(Shape indices, std::int64_t size) const {
  for (std::int64_t& index : indices)
    index = zero_outside && (index < -size || index >= size) ? -1 : position_of(index, size);
  return indices;
}

std::vector<TensorInfo> Gather::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  expect_integer(inputs[1], "the indices");
  if (!have_ranks(inputs)) return {{inputs[0].type, PartialShape::dynamic()}};
  const PartialShape& data = inputs[0].shape;
  const std::size_t chosen = normalize_axis(axis, data.rank());
  const std::size_t batch = batch_axes(batch_dims, inputs[1].shape.rank());
  check(batch <= chosen, "axis {} is one of the {} batch axes", axis, batch);
  return {{inputs[0].type, joined({shared_batch(inputs, batch), dimensions_of(data, batch, chosen),
                                   dimensions_of(inputs[1].shape, batch), dimensions_of(data, chosen + 1)})}};
}

void Gather::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape& data = inputs[0].shape();
  Lines lines(data, normalize_axis(axis, data.size()));
  const auto samples = static_cast<std::size_t>(
      element_count(sizes_of(data, 0, batch_axes(batch_dims, inputs[1].shape().size()))));
  lines.outer /= static_cast<std::int64_t>(samples);
  const Shape places = positions(inputs[1].to_vector<std::int64_t>(), lines.length);
  const std::size_t count = places.size() / samples;
  constexpr std::array<std::byte, sizeof(double)> zero{};
  for (std::size_t sample = 0; sample < samples; ++sample) {
    take(inputs[0].type(), inputs[0].bytes() + inputs[0].byte_size() / samples * sample, lines,
         std::span(places).subspan(sample * count, count), zero.data(),
         outputs[0].bytes() + outputs[0].byte_size() / samples * sample);
  }
}

std::vector<TensorInfo> GatherElements::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  check_element_indices(inputs, axis);
  return {{inputs[0].type, inputs[1].shape}};
}

void GatherElements::evaluate(Tensors inputs, Tensors outputs) const {
  const Tensor flat = inputs[0].reshaped({std::ssize(inputs[0])});
  outputs[0].copy_from(
      take(flat, 0, element_offsets(inputs[0].shape(), inputs[1], axis)).reshaped(inputs[1].shape()));
}

std::vector<TensorInfo> GatherND::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  expect_integer(inputs[1], "the indices");
  if (!have_ranks(inputs)) return {{inputs[0].type, PartialShape::dynamic()}};
  const PartialShape& data = inputs[0].shape;
  const PartialShape& indices = inputs[1].shape;
  const auto batch = static_cast<std::size_t>(batch_dims);
  check(batch < indices.rank(), "indices of {} cannot have {} batch axes", indices, batch_dims);
  const Dimension depth = indices[indices.rank() - 1];
  if (!depth.is_static()) return {{inputs[0].type, PartialShape::dynamic()}};
  const std::size_t end = batch + static_cast<std::size_t>(depth.size());
  check(end > batch && end <= data.rank(), "indices of {} do not address data of {}", indices, data);
  return {
      {inputs[0].type, joined({shared_batch(inputs, batch), dimensions_of(indices, batch, indices.rank() - 1),
                               dimensions_of(data, end)})}};
}

void GatherND::evaluate(Tensors inputs, Tensors outputs) const {
  const Slices slices = indexed_slices(inputs[0].shape(), inputs[1], static_cast<std::size_t>(batch_dims));
  const auto size = static_cast<std::int64_t>(size_of(inputs[0].type()));
  const std::byte* in = inputs[0].bytes();
  std::byte* out = outputs[0].bytes();
  for (const std::int64_t offset : slices.offsets)
    out = std::copy_n(in + offset * size, slices.length * size, out);
}

void ScatterElements::fields(Fields& field) {
  field("axis", axis);
  field("reduction", mode);
}

std::vector<TensorInfo> ScatterElements::infer(Infos inputs) const {
  expect_inputs(inputs, 3);
  check_element_indices(inputs, axis);
  check_updates(inputs, inputs[1].shape);
  return {{inputs[0].type, inputs[0].shape}};
}

void ScatterElements::evaluate(Tensors inputs, Tensors outputs) const {
  scatter(mode, {element_offsets(inputs[0].shape(), inputs[1], axis)}, inputs, outputs[0]);
}

std::vector<TensorInfo> ScatterND::infer(Infos inputs) {
  expect_inputs(inputs, 3);
  check_updates(inputs, GatherND{}.infer(inputs.first(2))[0].shape);
  return {{inputs[0].type, inputs[0].shape}};
}

void ScatterND::evaluate(Tensors inputs, Tensors outputs) const {
  scatter(mode, indexed_slices(inputs[0].shape(), inputs[1], 0), inputs, outputs[0]);
}

std::vector<TensorInfo> NonZero::infer(Infos inputs) {
  expect_inputs(inputs, 1);
  const PartialShape& shape = inputs[0].shape;
  return {{ElementType::i64, {shape.has_rank() ? std::ssize(shape.dimensions()) : -1, Dimension::dynamic()}}};
}

void NonZero::evaluate(Tensors inputs, Tensors outputs) {
  const Shape& shape = inputs[0].shape();
  const Tensor flags = inputs[0].as(ElementType::boolean);
  const auto* flag = reinterpret_cast<const std::uint8_t*>(flags.bytes());
  // The loop has no branch, since a threshold's results are hard to predict.
  Shape found(flags.size() + 1);
  std::size_t count = 0;
  for (std::int64_t i = 0, end = std::ssize(flags); i < end; ++i) {
    found[count] = i;
    count += flag[i] != 0 ? 1 : 0;
  }
  found.resize(count);
  outputs[0].set_shape({std::ssize(shape), std::ssize(found)});
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    std::int64_t* row = outputs[0].data<std::int64_t>() + axis * count;
    for (std::int64_t& rest : found)
      *row++ = axis == 0 ? rest : std::exchange(rest, rest / shape[axis]) % shape[axis];
  }
}

std::vector<TensorInfo> Range::infer(Infos inputs) {
  expect_inputs(inputs, 3);
  expect_same_type(inputs);
  for (const TensorInfo& input : inputs) expect_single(input, "a bound or the step");
  const bool known = inputs[0].value && inputs[1].value && inputs[2].value;
  return {{inputs[0].type, {known ? range_length(inputs[0].value, inputs[1].value, inputs[2].value) : -1}}};
}

void Range::evaluate(Tensors inputs, Tensors outputs) {
  // Integers are computed unsigned: they wrap to the right result even if `i * step` overflows.
  const auto fill = [&]<class T>(T) {
    const auto start = inputs[0].item<T>();
    const auto step = inputs[2].item<T>();
    const auto y = Elements<T>::for_output(outputs[0]);
    for (std::int64_t i = 0; i < y.size(); ++i) y[i] = start + static_cast<T>(i) * step;
    y.store();
  };
  is_float(outputs[0].type()) ? fill(double{}) : fill(std::uint64_t{});
}

}  // namespace ocellus::op
