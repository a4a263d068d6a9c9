// Dynamic quantisation rounds a layer's input to 256 levels that span that tensor's own range. These ops
// replace the dozen nodes that the ONNX reader makes of it.
#pragma once

#include <utility>

#include "runtime/devices/cpu/dynamic_quantization/kernels.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"

namespace ocellus::cpu {

/// The grid that ONNX's DynamicQuantizeLinear gives to this range.
RangeGrid grid_for(ValueRange range);

/// Finds a tensor's RangeGrid. The output has its two fields.
struct FindGrid {
  static std::string_view name() { return "FindGrid"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Rounds values to a grid, and keeps them in f32. Inputs: the data, and FindGrid's output.
struct RoundToGrid {
  static std::string_view name() { return "RoundToGrid"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// RoundToGrid, and then a convolution or matrix multiplication whose constant weights are integers. Inputs:
/// the data before rounding, the layer's other inputs, and FindGrid's output.
struct DynamicIntegerLayer {
  Op layer;

  std::string_view name() const { return layer.name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Rewrites dynamic quantisation as FindGrid and RoundToGrid. The layers after them keep their integer
/// weights, and are followed by a multiplication by the weights' scales. It runs before use_channels_last().
void lower_dynamic_quantization(const Model& model);

/// Makes each of those layers a DynamicIntegerLayer if that is allowed and faster, and otherwise folds the
/// scales into its weights. It runs after fuse_epilogues().
void choose_dynamic_layers(const Model& model, bool allows_integers);

/// The kernels of FindGrid and RoundToGrid.
Layer make_grid_layer(const Node& node);
Layer make_dynamic_integer_layer(const Node& node, WeightCache& weights);

/// The weights of a convolution, or of a multiplication by a constant matrix, as i16 with the filters first.
/// It is null unless they are all differences of two bytes.
Tensor integer_weights(const Node& layer);
/// If the op at this step of the node's epilogue is `kind` with a constant for each channel, returns those
/// constants. The steps before it must each have an operand too.
Tensor channel_constants(const Node& layer, std::size_t step, Arithmetic kind);
/// The node's op and inputs without the first steps of its epilogue, which each have an operand.
std::pair<Op, Ports> without_first_steps(const Node& layer, std::size_t steps);

inline RangeGrid grid_in(const View& view) { return {view.as<float>()[0], view.as<float>()[1]}; }

}  // namespace ocellus::cpu
