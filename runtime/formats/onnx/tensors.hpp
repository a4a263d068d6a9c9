// Reads tensors and tensor types from ONNX's protobuf messages.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "ocellus/runtime/tensor_info.hpp"

namespace ocellus::onnx_format {

/// The absolute path of the model, whose folder may hold external data. A model in memory has none.
using ModelFile = std::optional<std::filesystem::path>;

Tensor read_tensor(const onnx::TensorProto& proto, const ModelFile& model_file);
Tensor read_tensor(const onnx::SparseTensorProto& proto, const ModelFile& model_file);
/// Reads a tensor of 4-bit integers into bytes.
Tensor read_four_bit(const onnx::TensorProto& proto, const ModelFile& model_file);
/// Like read_tensor(), but moves the bytes out of the message instead of copying them.
Tensor take_tensor(onnx::TensorProto& proto, const ModelFile& model_file);
/// Reads a declared type and shape. Throws Unsupported for anything but a numeric or boolean tensor.
TensorInfo read_declaration(const onnx::TypeProto& type);
/// The same for a model's input, which may have 4-bit integers in bytes.
TensorInfo read_input_declaration(onnx::TypeProto type);

}  // namespace ocellus::onnx_format
