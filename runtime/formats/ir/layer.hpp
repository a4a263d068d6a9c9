// A layer of an OpenVINO IR file, and the table of functions that convert each type of layer to ops.
#pragma once

#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

struct Layer {
  /// The number in the layer's `version` attribute: 8 for "opset8".
  std::int64_t opset = 1;
  Attributes data;  ///< The attributes of the layer's <data> element.
  Ports inputs;
  std::size_t output_count = 1;

  const Port& input(std::size_t index) const;
  /// These return the value of an input that has to be known before the model runs.
  std::vector<std::int64_t> constant_ints(std::size_t index) const;
  std::int64_t constant_int(std::size_t index) const;
  float constant_float(std::size_t index) const;
  /// The rank of the first input, which has to be known.
  std::size_t rank() const;
  /// The outputs of `op` on the layer's first `count` inputs.
  Ports apply(Op op, std::size_t count = all_inputs) const;
};

/// Builds the ops for a layer, and returns the layer's outputs.
using LayerReader = std::function<Ports(const Layer&)>;
/// The readers, keyed by layer type.
using LayerReaders = std::map<std::string_view, LayerReader>;

/// Adds readers of layers with one output.
void add_readers(LayerReaders& readers,
                 std::initializer_list<std::pair<std::string_view, Port (*)(const Layer&)>> rows);
void add_elementwise_readers(LayerReaders& readers);
void add_tensor_readers(LayerReaders& readers);
void add_network_readers(LayerReaders& readers);
void add_signal_readers(LayerReaders& readers);

const LayerReaders& layer_readers();

/// Returns f32 for f16 and bf16, and any other type unchanged.
ElementType widened(ElementType type);

}  // namespace ocellus::ir
