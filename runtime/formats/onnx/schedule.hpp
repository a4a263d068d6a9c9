// Sorts the nodes of an ONNX graph topologically, and drops those that no output needs.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <vector>

namespace ocellus::onnx_format {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The nodes that `outputs` depend on, each after its producers, and otherwise in the file's order. If a node
/// redefines a name for which `is_defined` is true, earlier nodes still read the old value.
std::vector<const onnx::NodeProto*> schedule(const NodeProtos& nodes, const std::vector<std::string>& outputs,
                                             const std::function<bool(const std::string&)>& is_defined);

/// Describes a node for error messages, as in "Conv 'stem'".
std::string describe(const onnx::NodeProto& node);

}  // namespace ocellus::onnx_format
