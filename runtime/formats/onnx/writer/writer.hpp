// Writes ONNX in memory, for ONNX Runtime. Quantisation is kept, as QuantizeLinear and DequantizeLinear.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Whether serialize_onnx() can write every node. It writes no control flow and no variables.
bool has_onnx_form(const Model& model);
/// Returns a ModelProto's bytes. Its inputs are named input_0, input_1 and so on, and its outputs likewise.
std::string serialize_onnx(const Model& model);
/// The number that ONNX has for this type.
int onnx_type_code(ElementType type);

}  // namespace ocellus
