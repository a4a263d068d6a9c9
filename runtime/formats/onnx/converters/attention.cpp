#include <cmath>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::onnx_format {
namespace {

/// Converts [batch, steps, heads x size] to [batch, heads, steps, size]. join_heads() is the inverse.
Port split_heads(const Port& x, std::int64_t heads) {
  check(heads > 0, "expected a positive number of heads, found {}", heads);
  return transpose(reshape(x, {0, 0, heads, -1}), {0, 2, 1, 3});
}

Port join_heads(const Port& x) { return reshape(transpose(x, {0, 2, 1, 3}), {0, 0, -1}); }

/// The scaled attention scores. A scale of 0 selects the default, 1 / sqrt(head size).
Port scores_of(const Port& query, const Port& key, float scale) {
  const Port factor = scale != 0 ? number(scale, query.type())
                                 : 1 / unary(UnaryKind::sqrt, convert(size_at(query, -1), query.type()));
  return make_node(op::MatMul{.transpose_b = true}, {query * factor, key});
}

Port softmax(const Port& scores) { return make_node(op::Softmax{}, {scores}); }

/// For grouped-query attention: repeats the key or value heads so that each query head has one.
Port repeat_kv_heads(const Port& x, const Port& query) {
  const Dimension heads = x.info().shape[1];
  if (heads.is_static() && heads == query.info().shape[1]) return x;
  return gather(x, count_up(size_at(query, 1)) / (size_at(query, 1) / size_at(x, 1)), 1);
}

/// Adds the node's mask to the scores, and sets -infinity for the keys that a query may not attend to.
Port masked(const OnnxNode& node, Port scores) {
  const Port keys = count_up(size_at(scores, 3));
  const auto allow = [&](const Port& allowed) { scores = select(allowed, scores, -HUGE_VAL); };
  if (node.has_input(3)) {
    const Port& mask = node.input(3);
    const bool flags = mask.type() == ElementType::boolean;  // Otherwise the mask is added to the scores.
    const Port none = integers(Shape(static_cast<std::size_t>(rank_of(mask)), 0));
    const Port missing =
        concat({slice(none, 0, 1, to_the_end), sizes_at(scores, {3}) - sizes_at(mask, {-1})}, 0);
    const Port whole =
        make_node(op::Pad{}, {mask, none, missing, number(flags ? 0 : -HUGE_VAL, mask.type())});
    scores = flags ? select(whole, scores, -HUGE_VAL) : scores + convert(whole, scores.type());
  }
  Port position = unsqueeze(count_up(size_at(scores, 2)), {1});
  if (node.has_input(4)) position = position + size_at(node.input(4), 2);  // Input 4 is past_key.
  if (node.has_input(6)) {  // nonpad_kv_seqlen: the number of keys that are not padding.
    const Port valid = unsqueeze(node.input(6), {1, 2, 3});
    allow(less(keys, valid));
    position = position + (valid - size_at(scores, 2));
  }
  if (node.attribute("is_causal", false)) allow(less_equal(keys, position));
  if (const auto left = integer(node, "left_window_size", -1); left >= 0)
    allow(less_equal(position - keys, left));
  if (const auto right = integer(node, "right_window_size", -1); right >= 0)
    allow(less_equal(keys - position, right));
  return scores;
}

Ports attention(const OnnxNode& node) {
  const bool packed = rank_of(node.input(0)) == 3;
  const auto operand = [&](std::size_t index, std::string_view heads_name) {
    const std::int64_t heads = integer(node, heads_name, 0);
    const Port x = packed ? split_heads(node.input(index), heads) : node.input(index);
    check(rank_of(x) == 4, "expected 3 or 4 axes in input {}, found {}", index, x.info());
    return index > 0 && node.has_input(index + 3) ? concat({node.input(index + 3), x}, 2) : x;
  };
  const Port query = operand(0, "q_num_heads");
  const Port key = operand(1, "kv_num_heads");
  const Port value = operand(2, "kv_num_heads");

  Ports stages{scores_of(query, repeat_kv_heads(key, query), node.attribute("scale", 0.0F))};
  const float cap = node.attribute("softcap", 0.0F);
  stages.push_back(cap > 0 ? unary(UnaryKind::tanh, stages[0] / cap) * cap : stages[0]);
  stages.push_back(masked(node, stages[1]));
  stages.push_back(softmax(stages[2]));
  // A query whose keys are all masked gives zeros.
  if (stages[2] != stages[1])
    stages[3] = select(equal(reduce(ReduceKind::maximum, stages[2], {-1}, true), -HUGE_VAL), 0, stages[3]);
  const Port mixed = make_node(op::MatMul{}, {stages[3], repeat_kv_heads(value, query)});
  const auto output_stage = node.attribute("qk_matmul_output_mode", std::size_t{0});
  check(output_stage < stages.size(), "expected 0 to 3 as qk_matmul_output_mode, found {}", output_stage);
  return {packed ? join_heads(mixed) : mixed, key, value, stages[output_stage]};
}

/// The steps after the projections that ONNX Runtime's Attention and MultiHeadAttention share. `mask` and
/// `bias` are the indices of optional inputs.
Ports fused_attention(const OnnxNode& node, Ports operands, std::size_t mask, std::size_t bias) {
  for (std::size_t index = mask + 1; index < node.input_count(); ++index) {
    if (index != bias && node.has_input(index))
      unsupported("a cache of past keys and values is not supported");
  }
  for (Port& operand : operands) {
    if (rank_of(operand) != 3) unsupported("packed heads are not supported");
    operand = split_heads(operand, node.attribute<std::int64_t>("num_heads"));
  }
  Port scores = scores_of(operands[0], operands[1], node.attribute("scale", 0.0F));
  if (node.has_input(bias)) scores = scores + node.input(bias);
  const float filter = node.attribute("mask_filter_value", -10000.0F);
  const Port keys = count_up(size_at(scores, 3));
  if (node.has_input(mask)) {
    // By its rank, the mask is a length for each sample, a flag for each key, or a flag for each query and
    // key.
    const Port given = convert(node.input(mask), ElementType::i64);
    const std::int64_t rank = rank_of(given);
    const Port allowed = rank == 1 ? less(keys, unsqueeze(given, {1, 2, 3}))
                                   : greater(unsqueeze(given, rank == 2 ? Shape{1, 2} : Shape{1}), 0);
    scores = select(allowed, scores, scores + filter);
  }
  if (node.attribute("unidirectional", false)) {
    scores = select(less_equal(keys, unsqueeze(count_up(size_at(scores, 2)), {1})), scores, -HUGE_VAL);
  }
  return {join_heads(make_node(op::MatMul{}, {softmax(scores), operands[2]}))};
}

Ports self_attention(const OnnxNode& node) {
  Port projected = make_node(op::MatMul{}, {node.input(0), node.input(1)});
  if (node.has_input(2)) projected = projected + node.input(2);
  Ports inputs{projected};
  if (node.has_attribute("qkv_hidden_sizes"))
    inputs.push_back(integers(node.attribute<Shape>("qkv_hidden_sizes")));
  return fused_attention(node, make_node(op::Split{-1, 3}, inputs)->outputs(), 3, 5);
}

Ports multi_head_attention(const OnnxNode& node) {
  if (!node.has_input(2)) unsupported("packed heads are not supported");
  Ports operands{node.input(0), node.input(1), node.input(2)};
  if (node.has_input(3)) {
    Ports sizes;
    for (const Port& operand : operands) sizes.push_back(sizes_at(operand, {-1}));
    const Ports biases = make_node(op::Split{0, 3}, {node.input(3), concat(sizes, 0)})->outputs();
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = operands[i] + biases[i];
  }
  return fused_attention(node, operands, 4, 5);
}

Ports rotary_embedding(const OnnxNode& node) {
  const bool packed = rank_of(node.input(0)) == 3;
  const std::int64_t heads = integer(node, "num_heads", 0);
  const Port x = packed ? split_heads(node.input(0), heads) : node.input(0);
  const std::int64_t given = integer(node, "rotary_embedding_dim", 0);
  const std::int64_t rotated = given > 0 ? given : to_the_end;
  const auto angles = [&](std::size_t index) {
    return unsqueeze(node.has_input(3) ? gather(node.input(index), node.input(3)) : node.input(index), {1});
  };
  // The two parts of each complex number are neighbours, or lie in the two halves.
  const bool interleaved = node.attribute("interleaved", false);
  const std::int64_t axis = interleaved ? 4 : 3;
  const Port pairs =
      reshape(slice(x, 3, 0, rotated), interleaved ? Shape{0, 0, 0, -1, 2} : Shape{0, 0, 0, 2, -1});
  const Port real = gather(pairs, 0, axis);
  const Port imaginary = gather(pairs, 1, axis);
  const Port rotated_pairs = concat({unsqueeze(angles(1) * real - angles(2) * imaginary, {axis}),
                                     unsqueeze(angles(2) * real + angles(1) * imaginary, {axis})},
                                    axis);
  const Port whole = concat({reshape(rotated_pairs, {0, 0, 0, -1}), slice(x, 3, rotated, to_the_end)}, 3);
  return {packed ? join_heads(whole) : whole};
}

constexpr auto attention_table = std::to_array<Builtin>({
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {"com.microsoft.Attention", self_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
});

}  // namespace

Builtins attention_converters() { return attention_table; }

}  // namespace ocellus::onnx_format
