// Finds what implements each node of an ONNX model: an extension, a built-in converter or a model function.
// An extension is a converter that the application supplies.
#pragma once

#include <unordered_map>

#include "ocellus/runtime/onnx.hpp"
#include "runtime/formats/onnx/schedule.hpp"

namespace ocellus::onnx_format {

using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

/// The node's op type with its domain, as the keys of OnnxConverters have it: "com.microsoft.Gelu".
std::string qualified_type(const onnx::NodeProto& node);
/// The opset version that `imports` gives for the node's domain.
std::optional<std::int64_t> opset_of(const onnx::NodeProto& node, const Opsets& imports);

struct Function {  // A function that the model defines.
  const onnx::FunctionProto* proto = nullptr;
  std::vector<onnx::AttributeProto> defaults;  ///< The default values of its attributes.
};

/// The op implementations that are available to one model. An extension takes precedence over a built-in
/// converter, and that over a function defined in the model.
class Catalog {
 public:
  Catalog(const onnx::ModelProto& model, const OnnxConverters& extensions);

  /// These return null if the node has no such implementation.
  const OnnxConverter* extension(const onnx::NodeProto& node) const;
  const Function* function(const onnx::NodeProto& node) const;
  /// Throws Unsupported if any nodes have no implementation, and lists all their types.
  void reject_missing_ops() const;

 private:
  const onnx::ModelProto& model_;
  const OnnxConverters& extensions_;
  std::unordered_map<std::string, Function> functions_;
};

}  // namespace ocellus::onnx_format
