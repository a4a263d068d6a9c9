#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <vector>

namespace ocellus::onnx_format {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The nodes that `outputs` depend on, each after those that it reads, and otherwise in the file's order.
/// Until a node gives it a new value, a name that `is_defined` already keeps its old one.
std::vector<const onnx::NodeProto*> schedule(const NodeProtos& nodes, const std::vector<std::string>& outputs,
                                             const std::function<bool(const std::string&)>& is_defined);

/// For messages: Conv 'stem'.
std::string describe(const onnx::NodeProto& node);

}  // namespace ocellus::onnx_format
