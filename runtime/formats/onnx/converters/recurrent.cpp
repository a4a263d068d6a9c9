#include "runtime/ops/recurrent.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/formats/onnx/converters/support.hpp"

namespace ocellus::onnx_format {
namespace {

using op::Recurrent;

struct Activation {
  std::string_view name;
  UnaryKind kind;
  /// The defaults of the parameters that it takes.
  std::optional<float> alpha;
  std::optional<float> beta;
};

constexpr auto known_activations = std::to_array<Activation>({
    {"Relu", UnaryKind::relu},
    {"Tanh", UnaryKind::tanh},
    {"Sigmoid", UnaryKind::sigmoid},
    {"Softplus", UnaryKind::softplus},
    {"LeakyRelu", UnaryKind::leaky_relu, 0.01F},
    {"Elu", UnaryKind::elu, 1.0F},
    {"HardSigmoid", UnaryKind::hard_sigmoid, 0.2F, 0.5F},
});

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

/// ONNX lists parameters only for the activations that take them.
void read_activations(const OnnxNode& node, Recurrent& op) {
  auto alphas = node.attribute("activation_alpha", std::vector<float>{});
  auto betas = node.attribute("activation_beta", std::vector<float>{});
  const auto next = [](std::vector<float>& given, std::optional<float> fallback) {
    if (!fallback || given.empty()) return fallback.value_or(0);
    const float value = given.front();
    given.erase(given.begin());
    return value;
  };
  auto names = node.attribute("activations", std::vector<std::string>{});
  check(names.size() <= 6, "expected at most 6 activations, found {}", names.size());
  // RNN's default lists two activations, even when it has only one direction.
  if (op.cell == Recurrent::Cell::rnn && op.direction != Recurrent::Direction::bidirectional &&
      names.size() == 2)
    names.pop_back();
  for (const std::string& name : names) {
    const auto* found = std::ranges::find_if(
        known_activations, [&](const Activation& known) { return equal_ignoring_case(known.name, name); });
    if (found == known_activations.end()) unsupported("activation '{}' is not supported", name);
    op.activations.push_back(static_cast<std::int64_t>(found->kind));
    op.alphas.push_back(next(alphas, found->alpha));
    op.betas.push_back(next(betas, found->beta));
  }
}

Ports layer(const OnnxNode& node, Recurrent::Cell cell, const std::array<Port, 3>& operands) {
  using enum Recurrent::Direction;
  Recurrent op{
      .cell = cell,
      .direction = choice<Recurrent::Direction>(
          node, "direction", {{"forward", forward}, {"reverse", reverse}, {"bidirectional", bidirectional}}),
      .clip = node.attribute("clip", 0.0F),
      .linear_before_reset = node.attribute("linear_before_reset", false)};
  read_activations(node, op);
  if (node.attribute("input_forget", false)) unsupported("coupled input and forget gates are not supported");
  const bool batch_first = node.attribute("layout", false);
  const auto swapped = [&](const Port& x) { return batch_first ? x : transpose(x, {1, 0, 2}); };

  const Port x = swapped(operands[0]);
  const Port& recurrence = operands[2];
  const auto zeros = [&](const Port& shape) { return broadcast_to(number(0, x.type()), shape); };
  const auto state = [&](std::size_t index) {
    if (node.has_input(index)) return swapped(node.input(index));
    return zeros(concat({sizes_at(x, {0}), sizes_at(recurrence, {0, 2})}, 0));
  };
  Ports inputs{x,
               operands[1],
               recurrence,
               node.has_input(3) ? node.input(3) : zeros(sizes_at(recurrence, {0, 1}) * Shape{1, 2}),
               node.has_input(4) ? node.input(4) : broadcast_to(size_at(x, 1), sizes_at(x, {0})),
               state(5)};
  if (cell == Recurrent::Cell::lstm) inputs.push_back(state(6));
  if (node.has_input(7)) inputs.push_back(node.input(7));

  Ports outputs = make_node(op, inputs)->outputs();
  outputs[0] = transpose(outputs[0], batch_first ? Shape{0, 2, 1, 3} : Shape{2, 1, 0, 3});
  for (Port& last : std::span(outputs).subspan(1)) last = swapped(last);
  return outputs;
}

template <Recurrent::Cell Cell>
Ports plain(const OnnxNode& node) {
  return layer(node, Cell, {node.input(0), node.input(1), node.input(2)});
}

constexpr auto recurrent_table = std::to_array<Builtin>({
    {"GRU", plain<Recurrent::Cell::gru>},
    {"LSTM", plain<Recurrent::Cell::lstm>},
    {"RNN", plain<Recurrent::Cell::rnn>},
});

}  // namespace

Ports lstm_with(const OnnxNode& node, const std::array<Port, 3>& operands) {
  return layer(node, Recurrent::Cell::lstm, operands);
}

Builtins recurrent_converters() { return recurrent_table; }

}  // namespace ocellus::onnx_format
