// The built-in converters: a table for each family of ops.
#pragma once

#include "ocellus/runtime/onnx.hpp"

namespace ocellus::onnx_format {

enum class Inputs : std::uint8_t {
  /// 16-bit floats are computed in f32, which is what devices are fast in, and rounded where they leave that.
  widened,
  /// For converters that look at the types themselves.
  exact,
  /// As `exact`, and they may be sequences.
  sequences,
};

struct Builtin {
  /// As in OnnxConverters.
  std::string_view type;
  /// Null for an op with subgraphs, which the reader handles itself.
  Ports (*convert)(const OnnxNode& node) = nullptr;
  Inputs inputs = Inputs::widened;
};

using Builtins = std::span<const Builtin>;

Builtins elementwise_converters();
Builtins shape_converters();
Builtins indexing_converters();
Builtins reduction_converters();
Builtins layer_converters();
Builtins normalization_converters();
Builtins sampling_converters();
Builtins recurrent_converters();
Builtins attention_converters();
Builtins quantization_converters();
Builtins signal_converters();
Builtins sequence_converters();

struct Family {
  std::string_view title;
  Builtins converters;
};

std::span<const Family> builtin_families();
/// Null if there is none.
const Builtin* find_builtin(std::string_view type);

/// Before the converter: checks and widens the inputs. Gives the float type that the outputs are to have.
ElementType prepare_inputs(const Builtin& builtin, Ports& inputs);
/// After it. An attribute that it did not read, such as one from a newer opset, could change the result, and
/// is refused.
Ports finish_outputs(const OnnxNode& node, Ports outputs, ElementType float_type);
/// A 16-bit float as f32: what it was rounded from, if anything. Any other port is left as it is.
Port widened(const Port& x);
/// Sequences exist only while a model is read, so most ops cannot take one.
void expect_tensor(const Port& port);

}  // namespace ocellus::onnx_format
