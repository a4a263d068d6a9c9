// Moves quantisers, so that they hide no pattern from the rewrites that speed up a float model.
#pragma once

#include <optional>

#include "ocellus/runtime/model.hpp"

namespace ocellus::lowering {

/// A FakeQuantize, or a Quantize and its Dequantize, on f32 and with constant parameters.
struct Quantizer {
  /// One or two nodes, in the order that they run.
  Nodes nodes;

  /// The quantiser whose output this is, if it is one.
  static std::optional<Quantizer> of(const Port& output);

  const Port& input() const { return nodes.front()->input(0); }
  bool is_per_tensor() const;
  bool has_same_effect(const Quantizer& other) const;
  /// Quantises `x` in the same way. `map`, if given, replaces each parameter.
  Port applied_to(Port x, const std::function<Port(const Port&)>& map = {}) const;
};

/// Moves each Dequantize up through the ops that only move or compare integers, to meet its Quantize. Moves
/// zero padding after its quantiser, where a convolution can take it over.
void pair_quantizers(const Model& model);

/// Quantises after a transpose to channels-last instead of before it, where the two can share a kernel.
void quantize_after_transposes(const Model& model);

}  // namespace ocellus::lowering
