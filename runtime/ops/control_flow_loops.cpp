#include <algorithm>
#include <cstring>
#include <utility>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/ops/body_inference.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();

std::int64_t from_start(std::int64_t position, std::int64_t size) {
  return position < 0 ? position + size : position;
}

/// Copies `length` positions of one axis between tensors that agree in the other axes.
void copy_along(std::size_t axis, std::int64_t length, const Tensor& source, std::int64_t source_start,
                const Tensor& target, std::int64_t target_start) {
  if (source.size() == 0 || target.size() == 0) return;
  const auto step = strides_of(source.shape())[axis] * static_cast<std::int64_t>(size_of(source.type()));
  const std::int64_t source_row = source.shape()[axis] * step;
  const std::int64_t target_row = target.shape()[axis] * step;
  for (std::int64_t row = 0; row < static_cast<std::int64_t>(source.byte_size()) / source_row; ++row) {
    std::memcpy(target.bytes() + row * target_row + target_start * step,
                source.bytes() + row * source_row + source_start * step,
                static_cast<std::size_t>(length * step));
  }
}

Tensor part_of(const Tensor& whole, const Slicing& slicing, std::int64_t part) {
  Shape shape = whole.shape();
  const std::size_t axis = normalize_axis(slicing.axis, shape.size());
  const std::int64_t start = slicing.offset(shape[axis], part);
  shape[axis] = slicing.part_size;
  Tensor result(whole.type(), shape);
  copy_along(axis, slicing.part_size, whole, start, result, 0);
  return result;
}

void join(Tensors parts, std::int64_t signed_axis, const Tensor& output) {
  Shape shape = parts.front().shape();
  const std::size_t axis = normalize_axis(signed_axis, shape.size());
  std::int64_t length = 0;
  for (const Tensor& part : parts) {
    if (part.shape().size() == shape.size()) shape[axis] = part.shape()[axis];
    check(part.shape() == shape, "iterations gave {} and {}, which cannot be joined", parts.front(), part);
    length += shape[axis];
  }
  shape[axis] = length;
  output.set_shape(shape);
  std::int64_t start = 0;
  for (const Tensor& part : parts) {
    copy_along(axis, part.shape()[axis], part, 0, output, start);
    start += part.shape()[axis];
  }
}

void visit_bindings(Fields& field, std::vector<Feed>& feeds, std::vector<Yield>& yields) {
  for (Feed& feed : feeds) {
    field("input", feed.input);
    field("back_edge", feed.back_edge);
    if (!feed.slicing) continue;
    field("axis", feed.slicing->axis);
    field("start", feed.slicing->start);
    field("stride", feed.slicing->stride);
    field("part_size", feed.slicing->part_size);
    field("end", feed.slicing->end);
  }
  for (Yield& yield : yields) {
    field("result", yield.result);
    field("reversed", yield.reversed);
    if (yield.axis) field("axis", *yield.axis);
  }
}

/// The shape inference and evaluation that Loop and TensorIterator share.
struct Iteration {
  const Body& body;
  const std::vector<Feed>& feeds;
  const std::vector<Yield>& yields;
  std::int64_t counter = unbound;    ///< The body parameter that receives the iteration number.
  std::int64_t condition = unbound;  ///< The body result that says whether to continue.

  struct BodyInfos {
    std::vector<TensorInfo> parameters;
    std::vector<TensorInfo> results;
  };

  Feed feed(std::size_t parameter) const { return parameter < feeds.size() ? feeds[parameter] : Feed{}; }
  bool is_counter(std::size_t parameter) const { return std::cmp_equal(parameter, counter); }

  TensorInfo counter_info() const {
    const TensorInfo& declared = body->parameters()[static_cast<std::size_t>(counter)]->output_info();
    return {declared.type, declared.shape == PartialShape{1} ? declared.shape : PartialShape{}};
  }

  void check_bindings() const {
    check(body != nullptr, "it needs a body");
    const std::size_t parameters = body->parameters().size();
    const std::size_t results = body->results().size();
    check(feeds.size() <= parameters, "{} body parameters are fed, but there are {}", feeds.size(),
          parameters);
    if (counter != unbound) checked_index(counter, parameters, "body parameter");
    if (condition != unbound) checked_index(condition, results, "body result");
    for (const Yield& yield : yields) checked_index(yield.result, results, "body result");
    for (const Feed& feed : feeds) {
      if (feed.back_edge != unbound) checked_index(feed.back_edge, results, "body result");
      if (!feed.slicing) continue;
      check(feed.input != unbound && feed.back_edge == unbound,
            "a sliced parameter needs an input and no back edge");
      check(feed.slicing->stride != 0 && feed.slicing->part_size > 0,
            "cannot slice with stride {} and part size {}", feed.slicing->stride, feed.slicing->part_size);
    }
  }

  TensorInfo initial_info(std::size_t parameter, Infos inputs) const {
    if (is_counter(parameter)) return counter_info();
    const Feed source = feed(parameter);
    TensorInfo info = bound_input(inputs, source.input, body->parameters()[parameter]);
    if (source.slicing) {
      info = {info.type, info.shape};
      if (info.shape.has_rank()) {
        info.shape[normalize_axis(source.slicing->axis, info.shape.rank())] = source.slicing->part_size;
      }
    }
    // Drop the known value of a loop-carried parameter, except a condition: only that is likely to stay
    // constant.
    if (source.back_edge != unbound && info.type != ElementType::boolean) info = {info.type, info.shape};
    return info;
  }

  /// Relaxes the shapes and values of the loop-carried parameters until one more iteration changes nothing.
  BodyInfos infer_fixed_point(Infos inputs) const {
    check_bindings();
    BodyInfos known;
    for (std::size_t i = 0; i < body->parameters().size(); ++i)
      known.parameters.push_back(initial_info(i, inputs));
    const BodyInference inference;
    for (bool converged = false; !converged;) {
      known.results = inference.results(*body, known.parameters);
      converged = true;
      for (std::size_t i = 0; i < feeds.size(); ++i) {
        if (feeds[i].back_edge == unbound) continue;
        TensorInfo& carried = known.parameters[i];
        const TensorInfo& next = known.results[static_cast<std::size_t>(feeds[i].back_edge)];
        check(next.type == carried.type, "a back edge turns {} into {}", carried, next);
        TensorInfo both = relax(carried, next);
        converged &= same_inferred_info(both, carried);
        carried = std::move(both);
      }
    }
    return known;
  }

  /// How many parts the sliced inputs are cut into, if that is known; no_limit if no input is sliced.
  std::optional<std::int64_t> part_count(Infos inputs) const {
    std::optional<std::int64_t> common = no_limit;
    for (const Feed& feed : feeds) {
      if (!feed.slicing) continue;
      const PartialShape& shape = inputs[static_cast<std::size_t>(feed.input)].shape;
      const Dimension size = shape.has_rank() ? shape[normalize_axis(feed.slicing->axis, shape.rank())] : -1;
      if (!size.is_static()) return std::nullopt;
      const std::int64_t count = feed.slicing->count(size.size());
      check(common == no_limit || common == count, "its inputs are sliced into {} and {} parts", *common,
            count);
      common = count;
    }
    return common;
  }

  /// The body parameter that receives this result through a back edge, if any.
  std::optional<std::size_t> back_edge_target(std::int64_t result) const {
    const auto found = std::ranges::find(feeds, result, &Feed::back_edge);
    return found == feeds.end() ? std::nullopt : std::optional<std::size_t>(found - feeds.begin());
  }

  std::vector<TensorInfo> output_infos(const BodyInfos& known, Dimension trips) const {
    std::vector<TensorInfo> outputs;
    for (const Yield& yield : yields) {
      const TensorInfo& result = known.results[static_cast<std::size_t>(yield.result)];
      PartialShape shape = result.shape;
      if (yield.axis && shape.has_rank()) {
        Dimension& size = shape[normalize_axis(*yield.axis, shape.rank())];
        size = size * trips;
      } else if (const auto carried_into = back_edge_target(yield.result);
                 !yield.axis && carried_into && trips.compatible(0)) {
        shape = known.parameters[*carried_into].shape;
      }
      outputs.push_back({result.type, shape});
    }
    return outputs;
  }

  /// Sets the arguments that do not come from the previous iteration.
  void advance(std::span<Tensor> arguments, Tensors inputs, std::int64_t trip) const {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Feed source = feed(i);
      if (is_counter(i)) {
        const TensorInfo info = counter_info();
        arguments[i] = Tensor::scalar(trip).as(info.type).reshaped(info.shape.to_shape());
      } else if (source.slicing) {
        arguments[i] = part_of(inputs[static_cast<std::size_t>(source.input)], *source.slicing, trip);
      } else if (trip == 0) {
        arguments[i] = source.input == unbound ? zeros_like(body->parameters()[i]->output_info())
                                               : inputs[static_cast<std::size_t>(source.input)];
      }
    }
  }

  /// Writes the outputs of a loop that runs zero iterations.
  void write_initial_values(Tensors inputs, Infos infos, Tensors outputs) const {
    const std::vector<TensorInfo> empty = output_infos(infer_fixed_point(infos), 0);
    for (std::size_t i = 0; i < yields.size(); ++i) {
      const auto carried_into = yields[i].axis ? std::nullopt : back_edge_target(yields[i].result);
      const std::int64_t input = carried_into ? feeds[*carried_into].input : unbound;
      outputs[i].copy_from(input == unbound ? zeros_like(empty[i]) : inputs[static_cast<std::size_t>(input)]);
    }
  }

  void run(Tensors inputs, Tensors outputs, const RunBody& run_body, std::int64_t limit) const {
    std::vector<TensorInfo> infos;
    for (const Tensor& input : inputs) infos.push_back(TensorInfo::of(input));
    limit = std::min(limit, part_count(infos).value_or(0));
    if (limit == 0) return write_initial_values(inputs, infos, outputs);

    std::vector<Tensor> arguments(body->parameters().size());
    std::vector<Tensor> results;
    std::vector<std::vector<Tensor>> parts(yields.size());
    std::size_t kept_bytes = 0;
    for (std::int64_t trip = 0; trip < limit; ++trip) {
      advance(arguments, inputs, trip);
      results = run_body(0, arguments);
      for (std::size_t i = 0; i < feeds.size(); ++i) {
        if (feeds[i].back_edge != unbound)
          arguments[i] = results[static_cast<std::size_t>(feeds[i].back_edge)];
      }
      for (std::size_t i = 0; i < yields.size(); ++i) {
        if (!yields[i].axis) continue;
        constexpr std::size_t overhead_per_tensor = 256;
        kept_bytes += parts[i].emplace_back(results[static_cast<std::size_t>(yields[i].result)]).byte_size() +
                      overhead_per_tensor;
        check(kept_bytes <= Tensor::max_bytes, "the results of {} iterations are over the limit of 4 GiB",
              trip);
      }
      if (condition != unbound && !results[static_cast<std::size_t>(condition)].item<bool>()) break;
    }
    for (std::size_t i = 0; i < yields.size(); ++i) {
      if (yields[i].reversed) std::ranges::reverse(parts[i]);
      if (yields[i].axis) {
        join(parts[i], *yields[i].axis, outputs[i]);
      } else {
        outputs[i].copy_from(results[static_cast<std::size_t>(yields[i].result)]);
      }
    }
  }
};

Iteration iteration_of(const Loop& op) { return {op.body, op.feeds, op.yields, op.counter, op.condition}; }
Iteration iteration_of(const TensorIterator& op) { return {op.body, op.feeds, op.yields}; }

std::int64_t trip_limit(const Tensor& trip_count, const Tensor& first_condition) {
  if (!first_condition.item<bool>()) return 0;
  const auto count = trip_count.item<std::int64_t>();
  return count < 0 ? no_limit : count;
}

}  // namespace

std::int64_t Slicing::count(std::int64_t size) const {
  if (size == 0) return 0;
  const std::int64_t first = from_start(start, size);
  const std::int64_t last = from_start(end, size);
  check(first >= 0 && first < size && last >= 0 && last < size &&
            (first == last || (first < last) == (stride > 0)),
        "cannot slice an axis of size {} from {} to {} with stride {}", size, start, end, stride);
  const std::int64_t span = std::abs(last - first) + 1;
  return span < part_size ? 0 : std::abs((span - part_size) / stride) + 1;
}

std::int64_t Slicing::offset(std::int64_t size, std::int64_t part) const {
  return from_start(start, size) + part * stride - (stride < 0 ? part_size - 1 : 0);
}

void Loop::fields(Fields& field) {
  field("body", body);
  field("counter", counter);
  field("condition", condition);
  visit_bindings(field, feeds, yields);
}

std::vector<TensorInfo> Loop::infer(Infos inputs) const {
  expect_inputs(inputs, 2, all_inputs);
  expect_single(inputs[0], "the trip count");
  expect_single(inputs[1], "the condition");
  const Iteration iteration = iteration_of(*this);
  const Iteration::BodyInfos known = iteration.infer_fixed_point(inputs);

  Tensor continues = Tensor::scalar(true);
  if (condition != unbound) {
    expect_single(known.results[static_cast<std::size_t>(condition)], "the body's condition");
    continues = known.results[static_cast<std::size_t>(condition)].value;
  }
  Dimension trips;
  if (const auto parts = iteration.part_count(inputs);
      parts && continues && inputs[0].value && inputs[1].value) {
    const std::int64_t limit = std::min(
        {*parts, trip_limit(inputs[0].value, inputs[1].value), continues.item<bool>() ? no_limit : 1});
    if (limit != no_limit) trips = limit;
  }
  return iteration.output_infos(known, trips);
}

void Loop::evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const {
  iteration_of(*this).run(inputs, outputs, run_body, trip_limit(inputs[0], inputs[1]));
}

std::vector<TensorInfo> Loop::body_inputs(Infos node_inputs) const {
  return iteration_of(*this).infer_fixed_point(node_inputs).parameters;
}

void TensorIterator::fields(Fields& field) {
  field("body", body);
  visit_bindings(field, feeds, yields);
}

std::vector<TensorInfo> TensorIterator::infer(Infos inputs) const {
  const Iteration iteration = iteration_of(*this);
  const Iteration::BodyInfos known = iteration.infer_fixed_point(inputs);
  const std::optional<std::int64_t> parts = iteration.part_count(inputs);
  check(parts != no_limit, "it needs a sliced input");
  return iteration.output_infos(known, parts.value_or(-1));
}

void TensorIterator::evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const {
  iteration_of(*this).run(inputs, outputs, run_body, no_limit);
}

std::vector<TensorInfo> TensorIterator::body_inputs(Infos node_inputs) const {
  return iteration_of(*this).infer_fixed_point(node_inputs).parameters;
}

}  // namespace ocellus::op
