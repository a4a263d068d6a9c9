#include "runtime/ops/recurrent.hpp"

#include "runtime/core/check.hpp"
#include "runtime/devices/opencl/layers/convolution.hpp"

namespace ocellus::opencl {
namespace {

enum RecurrentInput : std::uint8_t {
  x_input,
  w_input,
  r_input,
  bias_input,
  lengths_input,
  hidden_input,
  peephole_input = 7
};

Tensor checked_lengths(const Shape& lengths, std::int64_t steps) {
  for (const std::int64_t length : lengths)
    check(length >= 0 && length <= steps, "a sequence of {} steps cannot have length {}", steps, length);
  return Tensor::of({std::ssize(lengths)}, lengths).as(ElementType::i32);
}

bool supports_recurrent(const Node& node) {
  const auto* op = node.as<op::Recurrent>();
  return op != nullptr && lowering::is_f32(node) && op->activations.empty() &&
         node.inputs().size() <= peephole_input && value_of(node.input(w_input)) &&
         value_of(node.input(r_input));
}

// One GEMM computes X times W for all the steps. Only what depends on the state is computed step by step.
Layer make_recurrent(const LayerSpec& spec) {
  const op::Recurrent& op = *spec.node.as<op::Recurrent>();
  const Shape x = spec.input_shape(x_input);
  const Tensor& r = value_of(spec.node.input(r_input));
  const RecurrentArgs sizes{.gates = narrow(r.shape()[1] / r.shape()[2]),
                            .size = narrow(r.shape()[2]),
                            .steps = narrow(x[1]),
                            .directions = narrow(r.shape()[0]),
                            .reversed = op.direction == op::Recurrent::Direction::reverse ? 1 : 0,
                            .linear_before_reset = op.linear_before_reset ? 1 : 0,
                            .clip = op.clip};
  const std::int64_t width = r.shape()[0] * r.shape()[1];
  const Convolver projection =
      Convolver::of_rows(spec, value_of(spec.node.input(w_input)), true, x[0] * x[1], x[2]);
  const Location weights =
      spec.packed(r, "transposed", [&] { return Op(op::Transpose{{0, 2, 1}}).run({&r, 1}).front(); });
  const TensorInfo lengths = spec.node.input(lengths_input).info();
  const Location fixed_lengths =
      lengths.value ? spec.context.upload(checked_lengths(lengths.value.to_vector<std::int64_t>(), x[1]))
                    : Location();
  const std::size_t state_bytes = byte_size(ElementType::f32, spec.output_shape(1));
  const Epilogue empty_epilogue(spec);
  const KernelEntry entry = spec.context.entry("recurrent.cl", "recur");

  const auto enqueue = [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    const Location known_lengths =
        fixed_lengths.buffer
            ? fixed_lengths
            : queue.locate(checked_lengths(read_integers(queue, inputs[lengths_input], lengths), x[1]));
    Location projected = queue.allocate(byte_size(ElementType::f32, {x[0], x[1], width}));
    projected.pitch = width;
    projection.enqueue(queue, inputs[x_input], empty_epilogue.store_args(inputs, projected));
    for (std::size_t i = 1; i < outputs.size(); ++i)
      queue.copy(inputs[hidden_input + i - 1], outputs[i], state_bytes);
    queue.launch(entry, {x[0] * sizes.directions}, sizes, projected, weights, inputs[bias_input],
                 known_lengths, queue.allocate(byte_size(ElementType::f32, {x[0], width})), outputs[0],
                 outputs[1], outputs.back());
  };
  const double flops =
      projection.flops() * static_cast<double>(x[2] + sizes.size) / static_cast<double>(x[2]);
  return make_layer({.name = entry.name, .flops = flops, .absorbed_inputs = {w_input, r_input}}, enqueue);
}

}  // namespace

const LayerFactory recurrent_factory{supports_recurrent, make_recurrent};

}  // namespace ocellus::opencl
