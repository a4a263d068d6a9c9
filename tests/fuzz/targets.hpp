// Each target gives one of our readers a file. Only an ocellus::Error may come out of it.
#pragma once

#include <filesystem>
#include <string_view>

#include "ocellus/runtime/tensor.hpp"

namespace ocellus::fuzz {

void fuzz_onnx(std::string_view input);
/// The XML, a zero byte, and the weights.
void fuzz_ir(std::string_view input);
void fuzz_npy(std::string_view input);
void fuzz_pipeline(std::string_view input);
void fuzz_card(std::string_view input);
/// For these two the first line is the name of a model in the folder.
void fuzz_model_proc(std::string_view input);
void fuzz_metadata(std::string_view input);

/// The process's own folder, which starts with the files that seeds.py made for the inputs to name.
const std::filesystem::path& folder();
std::filesystem::path write_file(const std::filesystem::path& name, std::string_view contents);
std::string contents_of(const std::filesystem::path& path);

/// Small numbers, the same every time.
Tensor sample_tensor(ElementType type, const Shape& shape);

}  // namespace ocellus::fuzz
