#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/ops/detection.hpp"

namespace ocellus::op {
namespace {

PartialShape float_shape(const TensorInfo& input, std::size_t rank) {
  const auto shape = input.shape.merge(PartialShape::dynamic(rank));
  check(is_float(input.type) && shape, "expected floats of rank {}, found {}", rank, input);
  return *shape;
}

void softmax(float* values, std::int64_t count, std::int64_t stride) {
  float largest = -HUGE_VALF;
  float sum = 0;
  for (std::int64_t i = 0; i < count; ++i) largest = std::max(largest, values[i * stride]);
  for (std::int64_t i = 0; i < count; ++i) sum += values[i * stride] = std::exp(values[i * stride] - largest);
  for (std::int64_t i = 0; i < count; ++i) values[i * stride] /= sum;
}

struct Sequence {
  const float* scores;
  std::int64_t length;
  std::int64_t stride;  ///< The distance between the scores of consecutive time steps.
  std::int64_t classes;
};

/// Writes the best class of each step, without blanks, and returns how many there are.
std::int64_t best_path(const Sequence& sequence, std::int64_t blank, bool merge_repeated,
                       std::int64_t* path) {
  std::int64_t count = 0;
  std::int64_t previous = -1;
  for (std::int64_t step = 0; step < sequence.length; ++step) {
    const float* scores = sequence.scores + step * sequence.stride;
    const std::int64_t best = std::max_element(scores, scores + sequence.classes) - scores;
    if (best != blank && !(merge_repeated && best == previous)) path[count++] = best;
    previous = best;
  }
  return count;
}

}  // namespace

void RegionYolo::fields(Fields& field) {
  field("coords", coords);
  field("classes", classes);
  field("num", num);
  field("do_softmax", do_softmax);
  field("mask", mask);
  field("anchors", anchors);
  field("axis", axis);
  field("end_axis", end_axis);
}

std::vector<TensorInfo> RegionYolo::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  PartialShape shape = float_shape(inputs[0], 4);
  check(coords >= 2 && classes >= 0 && num >= 0, "cannot have {} regions of {} coordinates and {} classes",
        num, coords, classes);
  const Dimension channels = (Dimension(coords) + classes + 1) * (do_softmax ? num : std::ssize(mask));
  check(shape[1].compatible(channels), "expected {} channels, found {}", channels, inputs[0]);
  shape[1] = channels;
  if (!do_softmax) return {{inputs[0].type, shape}};

  const std::size_t first = normalize_axis(axis, 4);
  const std::size_t last = normalize_axis(end_axis, 4);
  std::vector<Dimension> flat;
  for (std::size_t i = 0; i < 4; ++i) {
    if (i <= first || i > last) flat.emplace_back(1);
    flat.back() = flat.back() * shape[i];
  }
  return {{inputs[0].type, flat}};
}

void RegionYolo::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<float> values = inputs[0].to_vector<float>();
  const std::int64_t plane = inputs[0].shape()[2] * inputs[0].shape()[3];
  const auto apply_sigmoid = [&](float* first, std::int64_t planes) {
    std::transform(first, first + planes * plane, first, [](float x) { return 1 / (1 + std::exp(-x)); });
  };
  for (std::int64_t start = 0; start < std::ssize(values); start += (coords + 1 + classes) * plane) {
    float* region = values.data() + start;
    apply_sigmoid(region, 2);
    apply_sigmoid(region + coords * plane, do_softmax ? 1 : 1 + classes);
    for (std::int64_t cell = 0; do_softmax && cell < plane; ++cell) {
      softmax(region + (coords + 1) * plane + cell, classes, plane);
    }
  }
  outputs[0].assign(values);
}

std::vector<TensorInfo> CtcGreedyDecoder::infer(Infos inputs) {
  expect_inputs(inputs, 2);
  const PartialShape scores = float_shape(inputs[0], 3);
  const auto mask = inputs[1].shape.merge({scores[0], scores[1]});
  check(mask && scores[2] != 0, "a mask of {} does not fit scores of {}", inputs[1], inputs[0]);
  return {{inputs[0].type, {(*mask)[1], (*mask)[0], 1, 1}}};
}

void CtcGreedyDecoder::evaluate(Tensors inputs, Tensors outputs) const {
  const Tensor scores = inputs[0].as(ElementType::f32);
  const std::vector<float> mask = inputs[1].to_vector<float>();
  const std::int64_t steps = scores.shape()[0];
  const std::int64_t batch = scores.shape()[1];
  const std::int64_t classes = scores.shape()[2];
  std::vector<std::int64_t> paths(outputs[0].size(), -1);
  for (std::int64_t n = 0; n < batch && steps > 0; ++n) {
    std::int64_t length = 0;
    while (length < steps && mask[static_cast<std::size_t>(length * batch + n)] != 0) ++length;
    best_path({scores.data<float>() + n * classes, length, batch * classes, classes}, classes - 1,
              merge_repeated, paths.data() + n * steps);
  }
  outputs[0].assign(paths);
}

void CtcGreedyDecoderSeqLen::fields(Fields& field) {
  field("merge_repeated", merge_repeated);
  field("classes_index_type", classes_type);
  field("sequence_length_type", length_type);
}

std::vector<TensorInfo> CtcGreedyDecoderSeqLen::infer(Infos inputs) const {
  expect_inputs(inputs, 2, 3);
  const PartialShape scores = float_shape(inputs[0], 3);
  const auto lengths = inputs[1].shape.merge({scores[0]});
  check(lengths && scores[2] != 0, "lengths of {} do not fit scores of {}", inputs[1], inputs[0]);
  return {{classes_type, {(*lengths)[0], scores[1]}}, {length_type, *lengths}};
}

void CtcGreedyDecoderSeqLen::evaluate(Tensors inputs, Tensors outputs) const {
  const Tensor scores = inputs[0].as(ElementType::f32);
  const std::int64_t steps = scores.shape()[1];
  const std::int64_t classes = scores.shape()[2];
  const std::int64_t blank = inputs.size() > 2 ? inputs[2].item<std::int64_t>() : classes - 1;
  std::vector<std::int64_t> paths(outputs[0].size(), -1);
  std::vector<std::int64_t> counts;
  for (const std::int64_t length : inputs[1].to_vector<std::int64_t>()) {
    check(length >= 0 && length <= steps, "a sequence has length {}, but there are {} steps", length, steps);
    const std::int64_t start = std::ssize(counts) * steps;
    counts.push_back(best_path({scores.data<float>() + start * classes, length, classes, classes}, blank,
                               merge_repeated, paths.data() + start));
  }
  outputs[0].assign(paths);
  outputs[1].assign(counts);
}

}  // namespace ocellus::op
