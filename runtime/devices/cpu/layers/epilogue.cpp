#include "runtime/devices/cpu/layers/epilogue.hpp"

namespace ocellus::cpu {

namespace {

bool is_rectifier(const Activation& activation) {
  return activation.function == Function::leaky_relu ||
         (activation.function == Function::clamp && activation.alpha == 0 && activation.beta > 0);
}

}  // namespace

Epilogue::Epilogue(const Node& node) {
  const auto* fused = node.as<Fused>();
  if (fused == nullptr) return;
  const std::int64_t channels = node.output_info().shape.to_shape().back();
  std::size_t next_input = Fused::head_inputs;
  for (const Op& op : fused->tail) {
    Stage stage{activation_of(op), arithmetic_of(op)};
    if (!stage.activation) {
      stage.input = next_input++;
      stage.per_channel = element_count(static_shape(node.input(stage.input))) == channels;
    }
    const bool in_store = stages_.empty() && !rectifier_;
    std::optional<std::size_t>& addend = stage.per_channel ? bias_ : residual_;
    if (in_store && stage.arithmetic == Arithmetic::add && !addend) {
      addend = stage.input;
    } else if (in_store && stage.activation && is_rectifier(*stage.activation)) {
      rectifier_ = stage.activation;
    } else {
      stages_.push_back(stage);
    }
  }
}

Store Epilogue::store(const KernelArgs& args) const {
  Store store{rows_of(args.outputs[0])};
  if (bias_) store.bias = args.inputs[*bias_].as<float>();
  if (residual_) store.residual = rows_of(args.inputs[*residual_]);
  if (rectifier_) {
    const bool clamps = rectifier_->function == Function::clamp;
    store.rectifier = clamps ? Rectifier::clamp : Rectifier::leaky;
    store.parameter = clamps ? rectifier_->beta : rectifier_->alpha;
  }
  return store;
}

Store Epilogue::store(const KernelArgs& args, std::int64_t row, Rows out) const {
  Store moved = store(args);
  moved.out = out;
  if (residual_) moved.residual = moved.residual.from(row);
  return moved;
}

void Epilogue::finish(const KernelArgs& args, std::int64_t row, std::int64_t column, Rows block,
                      Extent extent) const {
  for (const Stage& stage : stages_) {
    if (stage.activation) {
      apply(*stage.activation, block, block, extent);
      continue;
    }
    ConstRows operand = rows_of(args.inputs[stage.input]);
    if (stage.per_channel) operand.pitch = 0;
    if (stage.arithmetic) {
      apply(*stage.arithmetic, {block}, {operand.from(row, column)}, block, extent);
    } else {
      requantize(operand.from(0, column), block, block, extent);
    }
  }
}

}  // namespace ocellus::cpu
