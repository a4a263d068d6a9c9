// Bounds-checked reading of model and tensor files.
#pragma once

#include <filesystem>
#include <fstream>

#include "ocellus/runtime/tensor.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

/// A file that is read in pieces. Each read is checked against the file's size before memory is allocated.
/// Errors do not name the file: while_reading() adds that.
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

/// Runs `read`, adds the path to its errors, and reports running out of memory as an Error too.
template <class Read>
auto while_reading(const std::filesystem::path& path, const Read& read) {
  try {
    return with_context([&] { return path.string(); }, read);
  } catch (const std::bad_alloc&) {
    fail("{}: out of memory while reading it", path.string());
  }
}

}  // namespace ocellus
