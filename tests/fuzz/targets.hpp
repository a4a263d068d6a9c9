// The fuzz targets. Each passes its input as a file to one of our readers, which may throw only
// ocellus::Error.
#pragma once

#include <filesystem>
#include <string_view>

#include "ocellus/runtime/tensor.hpp"

namespace ocellus::fuzz {

void fuzz_onnx(std::string_view input);
/// The input is the XML, a zero byte, and the weights.
void fuzz_ir(std::string_view input);
void fuzz_npy(std::string_view input);
void fuzz_pipeline(std::string_view input);
void fuzz_card(std::string_view input);
/// For these three targets, the input's first line names a model in folder().
void fuzz_model_proc(std::string_view input);
void fuzz_metadata(std::string_view input);
void fuzz_hub_config(std::string_view input);

/// This process's temporary folder. It starts with the files from seeds.py that the inputs refer to.
const std::filesystem::path& folder();
std::filesystem::path write_file(const std::filesystem::path& name, std::string_view contents);
std::string contents_of(const std::filesystem::path& path);

/// A tensor of small, deterministic values.
Tensor sample_tensor(ElementType type, const Shape& shape);

}  // namespace ocellus::fuzz
