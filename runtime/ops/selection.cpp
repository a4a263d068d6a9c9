#include "runtime/ops/selection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "runtime/ops/corner_box.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

/// Integer keys that sort in the same order as the elements, whatever their type, with NaN last.
std::vector<std::uint64_t> sort_keys(const Tensor& tensor) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63U;
  if (!is_float(tensor.type())) {
    std::vector<std::uint64_t> keys = tensor.to_vector<std::uint64_t>();
    const std::uint64_t shift = is_signed(tensor.type()) ? sign : 0;
    for (std::uint64_t& key : keys) key += shift;
    return keys;
  }
  std::vector<std::uint64_t> keys;
  keys.reserve(tensor.size());
  for (const double value : Elements<double>(tensor)) {
    const auto magnitude = std::bit_cast<std::uint64_t>(std::abs(value));
    keys.push_back(std::isnan(value) ? UINT64_MAX : (value < 0 ? sign - magnitude : sign + magnitude));
  }
  return keys;
}

void set_list(const Tensor& output, const Shape& values) {
  output.set_shape({std::ssize(values)});
  output.assign(values);
}

}  // namespace

void TopK::fields(Fields& field) {
  field("axis", axis);
  field("largest", largest);
}

std::vector<TensorInfo> TopK::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  expect_integer(inputs[1], "k");
  expect_single(inputs[1], "k");
  PartialShape shape = inputs[0].shape;
  if (shape.has_rank()) {
    Dimension& size = shape[normalize_axis(axis, shape.rank())];
    const std::int64_t k = inputs[1].value ? inputs[1].value.item<std::int64_t>() : -1;
    check(!inputs[1].value || (k >= 0 && (!size.is_static() || k <= size.size())),
          "cannot take {} elements along axis {} of {}", k, axis, shape);
    size = k;
  }
  return {{inputs[0].type, shape}, {ElementType::i64, shape}};
}

void TopK::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const std::size_t chosen = normalize_axis(axis, inputs[0].shape().size());
  const Lines in(inputs[0].shape(), chosen);
  const Lines out(outputs[0].shape(), chosen);
  const std::vector<std::uint64_t> keys = sort_keys(inputs[0]);
  auto* indices = outputs[1].data<std::int64_t>();
  std::vector<std::pair<std::uint64_t, std::int64_t>> ranked;
  for (std::int64_t line = 0; line < in.count(); ++line) {
    const std::uint64_t* key = keys.data() + in.start(line);
    ranked.clear();
    for (std::int64_t i = 0; i < in.length; ++i)
      ranked.emplace_back(largest ? ~key[i * in.inner] : key[i * in.inner], i);
    sort_first(ranked, out.length);
    for (std::int64_t i = 0; i < out.length; ++i) {
      const std::int64_t place = out.start(line) + i * out.inner;
      indices[place] = ranked[static_cast<std::size_t>(i)].second;
      copy_elements(inputs[0], in.start(line) + indices[place] * in.inner, outputs[0], place);
    }
  }
}

void Unique::fields(Fields& field) {
  field("axis", axis);
  field("sorted", sorted);
}

std::vector<TensorInfo> Unique::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  PartialShape shape = inputs[0].shape;
  const Dimension slices =
      shape.has_rank() ? std::exchange(shape[normalize_axis(axis, shape.rank())], {}) : Dimension();
  const TensorInfo list{ElementType::i64, PartialShape::dynamic(1)};
  return {{inputs[0].type, shape}, list, {ElementType::i64, {slices}}, list};
}

void Unique::evaluate(Tensors inputs, Tensors outputs) const {
  const std::size_t chosen = normalize_axis(axis, inputs[0].shape().size());
  const Lines lines(inputs[0].shape(), chosen);
  const std::vector<std::uint64_t> keys = sort_keys(inputs[0]);
  std::map<std::vector<std::uint64_t>, Shape> occurrences;
  for (std::int64_t i = 0; i < lines.length; ++i) {
    std::vector<std::uint64_t> slice;
    for (std::int64_t line = 0; line < lines.count(); ++line) {
      slice.push_back(keys[static_cast<std::size_t>(lines.start(line) + i * lines.inner)]);
    }
    occurrences[std::move(slice)].push_back(i);
  }
  std::vector<Shape> groups;
  groups.reserve(occurrences.size());
  for (auto& [slice, places] : occurrences) groups.push_back(std::move(places));
  if (!sorted) std::ranges::sort(groups);
  Shape firsts;
  Shape counts;
  for (const Shape& places : groups) {
    for (const std::int64_t place : places) outputs[2].data<std::int64_t>()[place] = std::ssize(firsts);
    firsts.push_back(places.front());
    counts.push_back(std::ssize(places));
  }
  outputs[0].copy_from(take(inputs[0], chosen, firsts));
  set_list(outputs[1], firsts);
  set_list(outputs[3], counts);
}

std::vector<TensorInfo> NonMaxSuppression::infer(Infos inputs) {
  expect_inputs(inputs, 4, 5);
  const PartialShape boxes = expect_shape(inputs[0], {-1, -1, 4}, "the boxes");
  expect_shape(inputs[1], {boxes[0], -1, boxes[1]}, "the scores");
  for (const TensorInfo& limit : inputs.subspan(2)) expect_single(limit, "a limit");
  return {{ElementType::i64, {-1, 3}}};
}

void NonMaxSuppression::evaluate(Tensors inputs, Tensors outputs) const {
  const Elements<float> boxes(inputs[0]);
  const Elements<float> scores(inputs[1]);
  const std::int64_t classes = inputs[1].shape()[1];
  const std::int64_t count = inputs[1].shape()[2];
  const auto max_boxes = inputs[2].item<std::int64_t>();
  const auto iou_threshold = inputs[3].item<float>();
  const bool has_threshold = inputs.size() > 4;
  const float score_threshold = has_threshold ? inputs[4].item<float>() : 0;
  Shape selected;
  for (std::int64_t row = 0; row * count < scores.size(); ++row) {
    std::vector<std::pair<float, std::int64_t>> candidates;
    for (std::int64_t box = 0; box < count; ++box) {
      const float score = scores[row * count + box];
      if (has_threshold ? score > score_threshold : !std::isnan(score)) candidates.emplace_back(-score, box);
    }
    std::ranges::sort(candidates);
    std::vector<CornerBox> kept;
    for (const auto& [negated_score, index] : candidates) {
      if (std::ssize(kept) >= max_boxes) break;
      const auto box = CornerBox::from(&boxes[(row / classes * count + index) * 4], center_boxes);
      if (std::ranges::any_of(kept, [&](const CornerBox& better) { return box.iou(better) > iou_threshold; }))
        continue;
      kept.push_back(box);
      selected.insert(selected.end(), {row / classes, row % classes, index});
    }
  }
  outputs[0].set_shape({std::ssize(selected) / 3, 3});
  outputs[0].assign(selected);
}

}  // namespace ocellus::op
