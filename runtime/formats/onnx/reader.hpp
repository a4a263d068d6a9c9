#pragma once

#include <filesystem>

#include "runtime/formats/onnx/converter.hpp"
#include "runtime/graph/model.hpp"

namespace ocellus {

/// Reads an ONNX file, and any external data from inside its folder. Its metadata goes to the model's runtime
/// info as onnx/KEY. Ops that neither Ocellus nor `extensions` can convert are listed in one Unsupported.
Model read_onnx(const std::filesystem::path& path, const OnnxConverters& extensions = {});
/// From a file's contents. The model cannot have external data.
Model read_onnx(std::span<const std::byte> bytes, const OnnxConverters& extensions = {});

}  // namespace ocellus
