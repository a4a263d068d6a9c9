#pragma once

#include <unordered_map>

#include "ocellus/runtime/onnx.hpp"
#include "runtime/formats/onnx/schedule.hpp"

namespace ocellus::onnx_format {

using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

/// An op type as OnnxConverters names it.
std::string qualified_type(const onnx::NodeProto& node);
/// The version that is imported of a node's domain.
std::optional<std::int64_t> opset_of(const onnx::NodeProto& node, const Opsets& imports);

struct Function {
  const onnx::FunctionProto* proto = nullptr;
  std::vector<onnx::AttributeProto> defaults;
};

/// What the nodes of one model can stand for. An extension comes first, then a built-in converter, and then a
/// function of the model.
class Catalog {
 public:
  Catalog(const onnx::ModelProto& model, const OnnxConverters& extensions);

  /// These give null if there is none.
  const OnnxConverter* extension(const onnx::NodeProto& node) const;
  const Function* function(const onnx::NodeProto& node) const;
  /// Throws Unsupported if the model has nodes that stand for nothing, and lists all their types.
  void refuse_missing_ops() const;

 private:
  const onnx::ModelProto& model_;
  const OnnxConverters& extensions_;
  std::unordered_map<std::string, Function> functions_;
};

}  // namespace ocellus::onnx_format
