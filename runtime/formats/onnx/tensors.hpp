// Tensors and their declarations, from ONNX's messages.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "ocellus/runtime/tensor_info.hpp"

namespace ocellus::onnx_format {

/// Where external data may lie. A model from memory has no folder.
using Folder = std::optional<std::filesystem::path>;

Tensor read_tensor(const onnx::TensorProto& proto, const Folder& folder);
Tensor read_tensor(const onnx::SparseTensorProto& proto, const Folder& folder);
/// As read_tensor(), but takes the bytes out of the message rather than copy them.
Tensor take_tensor(onnx::TensorProto& proto, const Folder& folder);
/// Anything but a tensor of numbers is Unsupported.
TensorInfo read_declaration(const onnx::TypeProto& type);

}  // namespace ocellus::onnx_format
