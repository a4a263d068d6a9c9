// ONNX models written in ONNX's text syntax.
#pragma once

#include <onnx/onnx_pb.h>

#include "ocellus/runtime/onnx.hpp"

namespace ocellus::test {

/// `text` is a graph and any functions. The model imports opset 17, and version 1 of the domain `test`.
onnx::ModelProto parse_onnx(const std::string& text);
Model read_proto(const onnx::ModelProto& proto, const OnnxConverters& extensions = {});
inline Model read_text(const std::string& text, const OnnxConverters& extensions = {}) {
  return read_proto(parse_onnx(text), extensions);
}

}  // namespace ocellus::test
