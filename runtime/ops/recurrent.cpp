#include "runtime/ops/recurrent.hpp"

#include <algorithm>
#include <array>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

using Cell = Recurrent::Cell;

struct CellTraits {
  std::string_view name;
  std::int64_t gates;
  std::size_t activation_count;
  std::array<UnaryKind, 3> activations;
};

const CellTraits& traits_of(Cell cell) {
  using enum UnaryKind;
  static constexpr std::array<CellTraits, 3> traits{{{"RNNSequence", 1, 1, {tanh}},
                                                     {"GRUSequence", 3, 2, {sigmoid, tanh}},
                                                     {"LSTMSequence", 4, 3, {sigmoid, tanh, tanh}}}};
  return traits.at(static_cast<std::size_t>(cell));
}

std::int64_t directions_of(const Recurrent& op) {
  return op.direction == Recurrent::Direction::bidirectional ? 2 : 1;
}

/// One direction of the layer: its weights, and how it advances a state.
class Stepper {
 public:
  Stepper(const Recurrent& op, Tensors inputs, std::int64_t direction)
      : op_(op),
        size_(inputs[2].shape()[2]),
        rows_(inputs[2].shape()[1]),
        weights_(inputs[2]),
        biases_(inputs[3]),
        peepholes_(inputs.size() > 7 ? inputs[7] : Tensor(ElementType::f32, {direction + 1, 3 * size_})),
        recurrent_(Tensor(ElementType::f32, {rows_})),
        direction_(direction) {
    const CellTraits& traits = traits_of(op.cell);
    for (std::size_t i = 0; i < traits.activation_count; ++i) {
      const std::size_t at = static_cast<std::size_t>(direction) * traits.activation_count + i;
      const auto parameter = [&](const std::vector<float>& list) { return at < list.size() ? list[at] : 0; };
      activations_.push_back(
          {op.activations.empty() ? traits.activations[i] : static_cast<UnaryKind>(op.activations[at]),
           parameter(op.alphas), parameter(op.betas)});
    }
  }

  /// Advances the state by one time step. `gates` holds the step's input times W, and is overwritten.
  void step(float* gates, float* hidden, float* cell) const {
    for (std::int64_t i = 0; i < rows_; ++i) gates[i] += biases_[2 * direction_ * rows_ + i];
    if (op_.cell == Cell::gru) return step_gru(gates, hidden);
    project_state(hidden, 0, rows_);
    for (std::int64_t i = 0; i < rows_; ++i) gates[i] += recurrent_[i];
    if (op_.cell == Cell::lstm) return step_lstm(gates, hidden, cell);
    for (std::int64_t i = 0; i < size_; ++i) hidden[i] = activate(0, gates[i]);
  }

 private:
  float activate(std::size_t which, float x) const {
    return activations_[which](op_.clip > 0 ? std::clamp(x, -op_.clip, op_.clip) : x);
  }

  /// Sets some rows of `recurrent_` to R times `state`, plus R's bias.
  void project_state(float* state, std::int64_t first, std::int64_t count) const {
    multiply_matrices<float>({state, 1, size_},
                             {&weights_[(direction_ * rows_ + first) * size_], count, size_}, true,
                             {&recurrent_[first], 1, count});
    for (std::int64_t i = first; i < first + count; ++i)
      recurrent_[i] += biases_[(2 * direction_ + 1) * rows_ + i];
  }

  void step_gru(float* gates, float* hidden) const {
    project_state(hidden, 0, op_.linear_before_reset ? rows_ : 2 * size_);
    for (std::int64_t i = 0; i < 2 * size_; ++i) gates[i] = activate(0, gates[i] + recurrent_[i]);
    float* reset = gates + size_;
    float* hidden_term = &recurrent_[2 * size_];
    for (std::int64_t i = 0; i < size_; ++i) reset[i] *= op_.linear_before_reset ? hidden_term[i] : hidden[i];
    if (op_.linear_before_reset) {
      hidden_term = reset;
    } else {
      project_state(reset, 2 * size_, size_);
    }
    for (std::int64_t i = 0; i < size_; ++i) {
      hidden[i] = (1 - gates[i]) * activate(1, gates[2 * size_ + i] + hidden_term[i]) + gates[i] * hidden[i];
    }
  }

  void step_lstm(const float* gates, float* hidden, float* cell) const {
    for (std::int64_t i = 0; i < size_; ++i) {
      const auto gate = [&](std::int64_t which) {
        return activate(
            0, gates[which * size_ + i] + peepholes_[(3 * direction_ + which) * size_ + i] * cell[i]);
      };
      cell[i] = gate(2) * cell[i] + gate(0) * activate(1, gates[3 * size_ + i]);
      hidden[i] = gate(1) * activations_[2](cell[i]);
    }
  }

  const Recurrent& op_;
  std::int64_t size_;        ///< The hidden size H.
  std::int64_t rows_;        ///< G * H: the rows of R for one direction.
  Elements<float> weights_;  ///< R, the recurrent weights.
  Elements<float> biases_;
  Elements<float> peepholes_;
  Elements<float> recurrent_;  ///< Scratch space for R times the state, plus R's bias.
  std::int64_t direction_;
  std::vector<Unary> activations_;
};

}  // namespace

std::string_view Recurrent::name() const { return traits_of(cell).name; }

void Recurrent::fields(Fields& field) {
  field("direction", direction);
  field("activations", activations);
  field("alphas", alphas);
  field("betas", betas);
  field("clip", clip);
  field("linear_before_reset", linear_before_reset);
}

std::vector<TensorInfo> Recurrent::infer(Infos inputs) const {
  const bool lstm = cell == Cell::lstm;
  expect_inputs(inputs, lstm ? 7 : 6, lstm ? 8 : 6);
  expect_float(inputs[0], "the sequence");
  expect_integer(inputs[4], "the lengths");
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    if (i != 4) expect_same_type(std::array{inputs[0], inputs[i]});
  }
  const std::int64_t directions = directions_of(*this);
  const std::int64_t expected = directions * static_cast<std::int64_t>(traits_of(cell).activation_count);
  check(activations.empty() || std::ssize(activations) == expected, "expected {} activations, found {}",
        expected, activations.size());
  const PartialShape x = expect_rank(inputs[0], 3, "the sequence");
  PartialShape state = {x[0], directions, expect_rank(inputs[2], 3, "R")[2]};
  state = expect_shape(inputs[5], state, "the hidden state");
  if (lstm) state = expect_shape(inputs[6], state, "the cell state");
  const Dimension rows = state[2] * traits_of(cell).gates;
  expect_shape(inputs[1], {directions, rows, x[2]}, "W");
  expect_shape(inputs[2], {directions, rows, state[2]}, "R");
  expect_shape(inputs[3], {directions, rows * 2}, "the bias");
  expect_shape(inputs[4], {state[0]}, "the lengths");
  if (inputs.size() > 7) expect_shape(inputs[7], {directions, state[2] * 3}, "the peepholes");
  std::vector<TensorInfo> outputs(lstm ? 3 : 2, {inputs[0].type, state});
  outputs[0].shape = {state[0], directions, x[1], state[2]};
  return outputs;
}

void Recurrent::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[1].size() == 0) return;
  const std::int64_t steps = inputs[0].shape()[1];
  const std::int64_t features = inputs[0].shape()[2];
  const std::int64_t rows = inputs[2].shape()[1];
  const std::int64_t size = inputs[2].shape()[2];
  const Elements<float> x(inputs[0]);
  const Elements<float> weights(inputs[1]);
  const Elements<std::int64_t> lengths(inputs[4]);
  for (std::size_t i = 1; i < outputs.size(); ++i) outputs[i].copy_from(inputs[4 + i]);
  const Elements<float> hidden(outputs[1]);
  const Elements<float> cells = outputs.size() > 2 ? Elements<float>(outputs[2]) : hidden;
  const auto y = Elements<float>::for_output(outputs[0]);
  std::ranges::fill(y, 0);
  const Elements<float> gates(Tensor(ElementType::f32, {steps, rows}));
  for (std::int64_t d = 0; d < directions_of(*this); ++d) {
    const Stepper stepper(*this, inputs, d);
    const bool backwards = direction == Direction::reverse || d == 1;
    for (std::int64_t sample = 0; sample < lengths.size(); ++sample) {
      const std::int64_t length = lengths[sample];
      check(length >= 0 && length <= steps, "a sequence of {} steps cannot have length {}", steps, length);
      multiply_matrices<float>({x.begin() + sample * steps * features, length, features},
                               {weights.begin() + d * rows * features, rows, features}, true,
                               {gates.begin(), length, rows});
      const std::int64_t state = (sample * directions_of(*this) + d) * size;
      for (std::int64_t i = 0; i < length; ++i) {
        const std::int64_t time = backwards ? length - 1 - i : i;
        stepper.step(&gates[time * rows], &hidden[state], &cells[state]);
        std::copy_n(&hidden[state], size, &y[state * steps + time * size]);
      }
    }
  }
  for (const Elements<float>* output : {&y, &hidden, &cells}) output->store();
}

}  // namespace ocellus::op
