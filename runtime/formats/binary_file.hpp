#pragma once

#include <filesystem>
#include <fstream>

#include "ocellus/runtime/tensor.hpp"

namespace ocellus {

/// A file that is read in pieces, each checked against its size before anything is allocated. Errors do not
/// name the file: that is the caller's context.
class BinaryFile {
 public:
  explicit BinaryFile(const std::filesystem::path& path);

  std::size_t size() const { return size_; }
  std::istream& stream() { return stream_; }
  std::string read_text(std::size_t offset, std::size_t count);
  Tensor read_tensor(std::size_t offset, ElementType type, const Shape& shape);

 private:
  void seek(std::size_t offset, std::size_t count);
  void read(void* target, std::size_t count);

  std::ifstream stream_;
  std::size_t size_;
};

}  // namespace ocellus
