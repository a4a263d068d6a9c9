#include "runtime/ops/recurrent.hpp"

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"

namespace ocellus::cpu {
namespace {

/// The node's inputs, as op::Recurrent lists them: `w` weights the input `x`, and `r` the hidden state.
enum Input : std::uint8_t { x, w, r, biases, lengths, first_hidden, first_cell };

constexpr Activation sigmoid{Function::sigmoid};
constexpr Activation tanh{Function::tanh};

/// An LSTM or a GRU with the default activations. The input's contribution to the gates is one GEMM for the
/// whole sequence. Only the hidden state's contribution is computed step by step.
class Recurrent final : public Kernel {
 public:
  Recurrent(const Node& node, const op::Recurrent& op, WeightCache& cache)
      : op_(op), lstm_(op.cell == op::Recurrent::Cell::lstm), length_type_(node.input(lengths).type()) {
    const Shape input = static_shape(node.input(x));
    const Shape hidden = static_shape(node.input(r));
    batch_ = input[0];
    steps_ = input[1];
    depth_ = input[2];
    directions_ = hidden[0];
    gates_ = hidden[1];
    size_ = hidden[2];
    // A GRU's last gate depends on the others, so it has a separate GEMM.
    early_ = lstm_ ? gates_ : 2 * size_;
    input_weights_ = pack(cache, value_of(node.input(w)), 0, gates_);
    early_weights_ = pack(cache, value_of(node.input(r)), 0, early_);
    if (!lstm_) late_weights_ = pack(cache, value_of(node.input(r)), early_, size_);
    const auto products =
        static_cast<double>(batch_ * steps_ * directions_) * static_cast<double>(gates_ * (depth_ + size_));
    traits_ = {"recurrent", false, scratch_for(steps_ * gates_ + 2 * size_), 2 * products, {}, {w, r}};
  }

  void run(const KernelArgs& args) const override {
    for (std::int64_t sequence = 0; sequence < batch_ * directions_; ++sequence) run_sequence(args, sequence);
  }

 private:
  /// Packs `count` rows of [directions, gates, depth], from `first` on, as the columns of a GEMM.
  static Tensor pack(WeightCache& cache, const Tensor& weights, std::int64_t first, std::int64_t count) {
    return cache.get(weights, packed_key("gates " + std::to_string(first) + "+" + std::to_string(count)),
                     [&] {
                       const Shape& shape = weights.shape();
                       Tensor packed(ElementType::f32, {shape[0], shape[2] * vector_shape().padded(count)});
                       for (std::int64_t direction = 0; direction < shape[0]; ++direction) {
                         pack_panels({weights.data<float>() + (direction * shape[1] + first) * shape[2],
                                      shape[2], count, 1, shape[2]},
                                     packed.data<float>() + direction * packed.shape()[1]);
                       }
                       return packed;
                     });
  }

  static const float* of_direction(const Tensor& packed, std::int64_t direction) {
    return packed.data<float>() + direction * packed.shape()[1];
  }

  void run_sequence(const KernelArgs& args, std::int64_t sequence) const {
    const std::int64_t sample = sequence / directions_;
    const std::int64_t direction = sequence % directions_;
    const bool backwards = direction == 1 || op_.direction == op::Recurrent::Direction::reverse;
    const std::int64_t length = length_of(args, sample);
    const float* bias = args.inputs[biases].as<float>() + direction * 2 * gates_;
    const Rows gates{reinterpret_cast<float*>(args.scratch), gates_};
    const Rows all{args.outputs[0].as<float>() + sequence * steps_ * size_, size_};
    float* hidden = args.outputs[1].as<float>() + sequence * size_;
    float* cell = lstm_ ? args.outputs[2].as<float>() + sequence * size_ : nullptr;
    std::copy_n(args.inputs[first_hidden].as<float>() + sequence * size_, size_, hidden);
    if (lstm_) std::copy_n(args.inputs[first_cell].as<float>() + sequence * size_, size_, cell);

    gemm({{args.inputs[x].as<float>() + sample * steps_ * depth_, depth_}, length, depth_},
         of_direction(input_weights_, direction), gates_, {gates, bias});
    for (std::int64_t i = 0; i < length; ++i) {
      const std::int64_t step = backwards ? length - 1 - i : i;
      const Rows now = gates.from(step);
      gemm({{hidden}, 1, size_}, of_direction(early_weights_, direction), early_, {now, bias + gates_, now});
      if (lstm_) {
        step_lstm(now.data, hidden, cell);
      } else {
        step_gru(now.data, hidden, of_direction(late_weights_, direction), bias + gates_ + early_,
                 gates.row(steps_));
      }
      std::copy_n(hidden, size_, all.row(step));
    }
    fill(all.row(length), (steps_ - length) * size_, 0);
  }

  std::int64_t length_of(const KernelArgs& args, std::int64_t sample) const {
    std::int64_t length = 0;
    convert_elements(args.inputs[lengths].data + static_cast<std::size_t>(sample) * size_of(length_type_),
                     length_type_, &length, ElementType::i64, 1);
    check(length >= 0 && length <= steps_, "a sequence's length is {}, but there are {} steps", length,
          steps_);
    return length;
  }

  void combine(Arithmetic arithmetic, const float* a, const float* b, float* out) const {
    apply(arithmetic, {{a}}, {{b}}, {out}, {1, size_});
  }

  void step_lstm(float* gates, float* hidden, float* cell) const {
    float* input = gates;
    const float* output = gates + size_;
    const float* forget = gates + 2 * size_;
    float* candidate = gates + 3 * size_;
    apply(sigmoid, {gates}, {gates}, {1, 3 * size_});
    apply(tanh, {candidate}, {candidate}, {1, size_});
    combine(Arithmetic::multiply, input, candidate, input);
    combine(Arithmetic::multiply, forget, cell, cell);
    combine(Arithmetic::add, cell, input, cell);
    apply(tanh, {cell}, {hidden}, {1, size_});
    combine(Arithmetic::multiply, output, hidden, hidden);
  }

  void step_gru(float* gates, float* hidden, const float* weights, const float* bias, float* spare) const {
    const float* update = gates;
    float* reset = gates + size_;
    float* candidate = gates + 2 * size_;
    apply(sigmoid, {gates}, {gates}, {1, 2 * size_});
    if (op_.linear_before_reset) {
      gemm({{hidden}, 1, size_}, weights, size_, {{spare}, bias});
      combine(Arithmetic::multiply, reset, spare, spare);
    } else {
      combine(Arithmetic::multiply, reset, hidden, reset);
      gemm({{reset}, 1, size_}, weights, size_, {{spare}, bias});
    }
    combine(Arithmetic::add, candidate, spare, candidate);
    apply(tanh, {candidate}, {candidate}, {1, size_});
    combine(Arithmetic::subtract, hidden, candidate, hidden);
    combine(Arithmetic::multiply, update, hidden, hidden);
    combine(Arithmetic::add, hidden, candidate, hidden);
  }

  op::Recurrent op_;
  bool lstm_;
  ElementType length_type_;
  std::int64_t batch_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t depth_ = 0;
  std::int64_t directions_ = 0;
  /// The number of values in all the gates, in the gates that share the first GEMM, and in one gate.
  std::int64_t gates_ = 0;
  std::int64_t early_ = 0;
  std::int64_t size_ = 0;
  Tensor input_weights_;
  /// The hidden state's weights: for the gates of the first GEMM, and for a GRU's last gate.
  Tensor early_weights_;
  Tensor late_weights_;
};

}  // namespace

Layer make_recurrent(const Node& node, WeightCache& weights) {
  const auto* op = node.as<op::Recurrent>();
  if (op == nullptr || !is_f32(node) || op->cell == op::Recurrent::Cell::rnn || !op->activations.empty() ||
      op->clip != 0)
    return nullptr;
  const bool has_peepholes = node.inputs().size() > first_cell + 1U;
  if (has_peepholes || !value_of(node.input(w)) || !value_of(node.input(r))) return nullptr;
  return std::make_unique<Recurrent>(node, *op, weights);
}

}  // namespace ocellus::cpu
