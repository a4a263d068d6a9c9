// The built-in converters, which turn ONNX nodes into Ocellus ops: a table for each family of ops.
#pragma once

#include "ocellus/runtime/onnx.hpp"

namespace ocellus::onnx_format {

/// How a converter's inputs are prepared.
enum class Inputs : std::uint8_t {
  /// 16-bit float inputs are converted to f32, which devices run fastest. Outputs are rounded back to 16
  /// bits, but a following converter that is also `widened` reads the unrounded f32 values.
  widened,
  /// Inputs keep their types, for converters that handle the types themselves.
  exact,
  /// Like `exact`, and the inputs may also be marked as 4-bit integers.
  four_bit,
  /// Like `exact`, and the inputs may also be ONNX sequences (lists of tensors).
  sequences,
};

struct Builtin {
  /// The op type with its domain, as in the keys of OnnxConverters.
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
/// Returns null if the op type has no built-in converter.
const Builtin* find_builtin(std::string_view type);

/// Call this before a converter. It checks and widens the inputs, and returns the float type that the outputs
/// should have.
ElementType prepare_inputs(const Builtin& builtin, Ports& inputs);
/// Call this after a converter. It converts f32 outputs to `float_type`, and rejects any attribute that the
/// converter did not read, such as one from a newer opset, since that could change the result.
Ports finish_outputs(const OnnxNode& node, Ports outputs, ElementType float_type);
/// Converts a 16-bit float to f32. If it was rounded from an f32 tensor, returns that tensor. Any other port
/// is returned unchanged.
Port widened(const Port& x);
/// Throws Unsupported for a sequence or for 4-bit integers. Both exist only while a model is read, so most
/// ops cannot take them.
void expect_tensor(const Port& port);

}  // namespace ocellus::onnx_format
