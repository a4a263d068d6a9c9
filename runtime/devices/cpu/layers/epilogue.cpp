#include "runtime/devices/cpu/layers/epilogue.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/devices/cpu/kernels/gemm.hpp"

namespace ocellus::cpu {
namespace {

bool is_rectifier(const Activation& activation) {
  return activation.function == Function::leaky_relu ||
         (activation.function == Function::clamp && activation.alpha == 0 && activation.beta > 0);
}

/// Converts Requantize's table to the form that Store takes. A preceding clamp is folded in, because it only
/// narrows the range of levels.
std::vector<float> grid_for_store(const Tensor& table, const std::optional<Activation>& clamp) {
  std::vector<float> values = table.to_vector<float>();
  values.resize(values.size() + static_cast<std::size_t>(vector_shape().lanes));
  const Rows grid{values.data(), table.shape().back()};
  for (std::int64_t c = 0; c < grid.pitch; ++c) {
    float& low = grid.row(lowest_level)[c];
    float& high = grid.row(highest_level)[c];
    const auto level = [&](float x) {
      return std::clamp(std::fma(x, grid.row(in_scale)[c], grid.row(in_shift)[c]), low, high);
    };
    if (clamp) std::tie(low, high) = std::pair(level(clamp->alpha), level(clamp->beta));
    low += rounding_addend;
    high += rounding_addend;
  }
  return values;
}

/// Whether the quantised integers (levels) rise with the values, and are small enough for rounding_addend.
bool suits_store(const Tensor& table) {
  const auto row = [&](std::size_t index) {
    return table.values<float>().subspan(index * table.size() / grid_rows, table.size() / grid_rows);
  };
  return std::ranges::min(row(in_scale)) > 0 && std::ranges::max(row(highest_level)) < rounding_addend / 4;
}

}  // namespace

Epilogue::Epilogue(const Node& node, bool uses_store) {
  const auto* fused = node.as<Fused>();
  if (fused == nullptr) return;
  const std::int64_t channels = node.output_info().shape.to_shape().back();
  std::size_t next_input = Fused::head_inputs;
  for (const Op& op : fused->epilogue) {
    Stage stage{activation_of(op), arithmetic_of(op)};
    if (!stage.activation) {
      stage.input = next_input++;
      stage.per_channel = element_count(static_shape(node.input(stage.input))) == channels;
    }
    // A Store's order is fixed: adds, rectifier, requantisation. It can take this step only if no earlier
    // step was left to finish(), and it does not requantise yet.
    const bool store_is_open = uses_store && stages_.empty() && grid_.empty();
    const bool in_store = store_is_open && !rectifier_;
    std::optional<std::size_t>& addend = stage.per_channel ? bias_ : residual_;
    if (in_store && stage.arithmetic == Arithmetic::add && !addend) {
      addend = stage.input;
    } else if (in_store && stage.activation && is_rectifier(*stage.activation)) {
      rectifier_ = stage.activation;
    } else if (store_is_open && op.as<Requantize>() != nullptr &&
               suits_store(value_of(node.input(stage.input)))) {
      const bool clamps = rectifier_ && rectifier_->function == Function::clamp;
      grid_ = grid_for_store(value_of(node.input(stage.input)),
                             clamps ? std::exchange(rectifier_, {}) : std::nullopt);
      grid_pitch_ = channels;
    } else {
      stages_.push_back(stage);
    }
  }
}

Store Epilogue::store(const KernelArgs& args) const {
  Store store{rows_of(args.outputs[0])};
  if (bias_) store.bias = args.inputs[*bias_].as<float>();
  if (residual_) store.residual = rows_of(args.inputs[*residual_]);
  if (!grid_.empty()) store.grid = {grid_.data(), grid_pitch_};
  if (rectifier_) {
    const bool clamps = rectifier_->function == Function::clamp;
    store.rectifier = clamps ? Rectifier::clamp : Rectifier::leaky;
    store.parameter = clamps ? rectifier_->beta : rectifier_->alpha;
    if (clamps && std::isinf(store.parameter)) store.rectifier = Rectifier::relu;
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
