#include "tests/runtime/formats/onnx_text.hpp"

#include <onnx/defs/parser.h>

namespace ocellus::test {

onnx::ModelProto parse_onnx(const std::string& text) {
  const std::string whole = R"(<ir_version: 8, opset_import: ["" : 17, "test" : 1]> )" + text;
  onnx::ModelProto proto;
  const auto status = onnx::OnnxParser::Parse(proto, whole.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return proto;
}

Model read_proto(const onnx::ModelProto& proto, const OnnxConverters& extensions) {
  const std::string bytes = proto.SerializeAsString();
  return read_onnx(std::as_bytes(std::span(bytes)), extensions);
}

}  // namespace ocellus::test
