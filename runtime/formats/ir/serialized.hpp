// Writes OpenVINO IR in memory, for OpenVINO to compile.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct SerializedIr {
  std::string xml;
  std::string weights;
};

/// Whether IR has a layer for every node outside the bodies of If and Loop.
bool has_ir_form(const Model& model);
/// Like write_ir(), except that a Quantize and its Dequantize become a FakeQuantize. OpenVINO computes in
/// integers only around those, though they may round a tie the other way.
SerializedIr serialize_ir(const Model& model);

}  // namespace ocellus
