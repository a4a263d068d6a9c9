// Rewrites loops into the form that IR's Loop layer requires.
#include "ocellus/runtime/control_flow.hpp"
#include "runtime/formats/ir/op_writers.hpp"
#include "runtime/ops/composite.hpp"

namespace ocellus::ir {
namespace {

/// Computes Slicing::count() with graph ops, since the size may be dynamic.
Port part_count(const Port& whole, const op::Slicing& slicing) {
  const Port size = sizes_at(whole, {slicing.axis});
  const auto position = [&](std::int64_t index) { return index < 0 ? size + index : integers({index}); };
  const Port span = abs(position(slicing.end) - position(slicing.start)) + 1;
  return minimum(size, (span - slicing.part_size) / std::abs(slicing.stride) + 1);
}

void add_condition(op::Loop& loop) {
  Model body = loop.body->clone();
  Nodes results = body.results();
  loop.condition = std::ssize(results);
  results.push_back(make_node(op::Result{}, {Operand(true).port()}));
  body.set_results(results);
  loop.body = std::make_shared<Model>(body);
}

}  // namespace

Ports adapt_loop(const Node& node, bool nested) {
  op::Loop loop;
  Ports inputs = node.inputs();
  if (const auto* iterator = node.as<op::TensorIterator>(); iterator != nullptr && nested) {
    loop = {iterator->body, iterator->feeds, iterator->yields};
    inputs.insert(inputs.begin(), {integers({-1}), Operand(true).port()});
    for (op::Feed& feed : loop.feeds) feed.input += feed.input == op::unbound ? 0 : 2;
  } else if (const auto* given = node.as<op::Loop>()) {
    loop = *given;
  } else {
    return {};
  }
  if (loop.condition == op::unbound) add_condition(loop);
  const auto sliced =
      std::ranges::find_if(loop.feeds, [](const op::Feed& feed) { return feed.slicing.has_value(); });
  if (sliced != loop.feeds.end()) {
    const Port parts =
        part_count(inputs[static_cast<std::size_t>(sliced->input)], sliced->slicing.value_or(op::Slicing{}));
    const Port trips = convert(inputs[0], ElementType::i64);
    inputs[0] = select(less(trips, 0), parts, minimum(trips, parts));
  }
  return make_node(loop, inputs)->outputs();
}

}  // namespace ocellus::ir
