// Reads and writes NumPy's .npy files.
#pragma once

#include <filesystem>

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Reads an array of numbers or booleans, in either byte order and in C or Fortran order.
Tensor read_npy(const std::filesystem::path& path);
/// NumPy has no bf16, so that is written as f32.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace ocellus
