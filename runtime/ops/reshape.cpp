#include "runtime/ops/reshape.hpp"

#include <algorithm>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

void copy_in_order(Tensors inputs, Tensors outputs) {
  copy_elements(inputs[0], 0, outputs[0], 0, std::ssize(inputs[0]));
}

/// The product of the sizes, without the axes that `skipped` marks.
Dimension product_without(const PartialShape& shape, const std::vector<bool>& skipped) {
  if (!shape.has_rank()) return {};
  Dimension product = 1;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (axis >= skipped.size() || !skipped[axis]) product = product * shape[axis];
  }
  return product;
}

}  // namespace

std::vector<TensorInfo> ShapeOf::infer(Infos inputs) {
  expect_inputs(inputs, 1);
  const PartialShape& shape = inputs[0].shape;
  if (!shape.has_rank()) return {{ElementType::i64, PartialShape::dynamic(1)}};
  Entries sizes;
  for (const Dimension size : shape.dimensions()) {
    sizes.push_back(size.is_static() ? std::optional(size.size()) : std::nullopt);
  }
  TensorInfo output{ElementType::i64, {std::ssize(sizes)}};
  set_entries(output, sizes);
  return {output};
}

void ShapeOf::evaluate(Tensors inputs, Tensors outputs) { outputs[0].assign(inputs[0].shape()); }

std::vector<TensorInfo> Reshape::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  const PartialShape& from = inputs[0].shape;
  const std::optional<Entries> entries = entries_of(inputs[1], "the new shape");
  if (!entries) return {{inputs[0].type, PartialShape::dynamic()}};
  PartialShape to = PartialShape::dynamic(entries->size());
  // Axes copied from the input cancel out, so the -1 can be resolved even when they are dynamic or empty.
  std::vector<bool> copied(entries->size());
  std::optional<std::size_t> open_axis;
  for (std::size_t axis = 0; axis < entries->size(); ++axis) {
    const std::optional<std::int64_t> size = (*entries)[axis];
    if (size == -1) {
      check(!open_axis, "only one size of the new shape may be -1");
      open_axis = axis;
      to[axis] = 1;
    } else if (size == 0 && special_zero) {
      copied[axis] = true;
      if (from.has_rank()) to[axis] = from[axis];
    } else if (size) {
      to[axis] = *size;
    }
  }
  const Dimension available = product_without(from, copied);
  const Dimension taken = product_without(to, copied);
  if (open_axis) to[*open_axis] = Dimension::dynamic();
  if (!open_axis) {
    check(product_without(from, {}).compatible(product_without(to, {})), "{} cannot be reshaped to {}", from,
          to);
  } else if (available.is_static() && taken.is_static()) {
    check(taken != 0 && available.size() % taken.size() == 0, "{} cannot be reshaped to {}", from, to);
    to[*open_axis] = available.size() / taken.size();
  }
  return {{inputs[0].type, to}};
}

void Reshape::evaluate(Tensors inputs, Tensors outputs) { copy_in_order(inputs, outputs); }

std::vector<TensorInfo> Squeeze::infer(Infos inputs) {
  expect_inputs(inputs, 1, 2);
  const PartialShape& shape = inputs[0].shape;
  const std::optional<Shape> axes = inputs.size() > 1 ? list_of(inputs[1], "the axes") : std::nullopt;
  if (!shape.has_rank() || (inputs.size() > 1 ? !axes : !shape.is_static())) {
    return {{inputs[0].type, PartialShape::dynamic()}};
  }
  const std::vector<std::size_t> named = normalize_axes(axes.value_or(Shape{}), shape.rank());
  std::vector<Dimension> kept;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (axes ? std::ranges::count(named, axis) > 0 : shape[axis] == 1) {
      check(shape[axis].compatible(1), "axis {} of {} does not have size 1", axis, shape);
    } else {
      kept.push_back(shape[axis]);
    }
  }
  return {{inputs[0].type, kept}};
}

void Squeeze::evaluate(Tensors inputs, Tensors outputs) { copy_in_order(inputs, outputs); }

std::vector<TensorInfo> Unsqueeze::infer(Infos inputs) {
  expect_inputs(inputs, 2);
  const PartialShape& shape = inputs[0].shape;
  const std::optional<Shape> axes = list_of(inputs[1], "the axes");
  if (!shape.has_rank() || !axes) return {{inputs[0].type, PartialShape::dynamic()}};
  std::vector<std::size_t> places = normalize_axes(*axes, shape.rank() + axes->size());
  std::ranges::sort(places);
  std::vector<Dimension> sizes = shape.dimensions();
  for (const std::size_t place : places) sizes.emplace(sizes.begin() + static_cast<std::ptrdiff_t>(place), 1);
  return {{inputs[0].type, sizes}};
}

void Unsqueeze::evaluate(Tensors inputs, Tensors outputs) { copy_in_order(inputs, outputs); }

}  // namespace ocellus::op
