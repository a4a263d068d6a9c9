// Keeps the integers of quantised weights through constant folding, for a device that multiplies by them.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::lowering {

/// A constant that is `levels` times a scale for each filter. It has no inputs, so it is never folded, and
/// its value is known, so other rewrites treat it as any constant. One that changes the values makes them
/// plain.
struct QuantizedWeights {
  /// i16 from -255 to 255, with the filters first.
  Tensor levels;
  std::vector<float> scales;
  Tensor values;

  /// Returns nullopt unless each filter of `values` is made of small multiples of its scale.
  static std::optional<QuantizedWeights> of(const Tensor& values, std::vector<float> scales);

  static std::string_view name() { return "QuantizedWeights"; }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// A constant of `values`, which are `weights` rearranged within each filter. It is quantised if they are.
Port rearranged_weights(const Port& weights, const Tensor& values);

/// If the model quantises its activations statically, gives its convolutions and matrix multiplications
/// QuantizedWeights. The scales are read from the graph, so its constants must not have been folded yet.
void keep_quantized_weights(const Model& model);

bool has_quantized_weights(const Model& model);

/// Replaces every QuantizedWeights with a plain constant.
void fold_quantized_weights(const Model& model);

}  // namespace ocellus::lowering
