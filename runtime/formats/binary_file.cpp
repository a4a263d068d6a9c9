#include "runtime/formats/binary_file.hpp"

#include "runtime/core/check.hpp"
#include "runtime/core/file_versions.hpp"

namespace ocellus {

BinaryFile::BinaryFile(const std::filesystem::path& path) {
  FileRecorder::note(path);  // Records the file's version, so that a later change can be detected.
  // file_size() also rejects a folder, and a pipe, on which a read would block.
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error) fail_as(kind_of_errno(error.value(), ErrorKind::read), "cannot read it: {}", error.message());
  stream_.open(path, std::ios::binary);
  if (!stream_)
    fail_as(kind_of_errno(errno, ErrorKind::read), "cannot read it: {}",
            std::generic_category().message(errno));
}

std::string BinaryFile::read_text(std::size_t offset, std::size_t count) {
  seek(offset, count);
  std::string text(count, '\0');
  read(text.data(), count);
  return text;
}

Tensor BinaryFile::read_tensor(std::size_t offset, ElementType type, const Shape& shape) {
  seek(offset, byte_size(type, shape));
  Tensor tensor(type, shape);
  read(tensor.bytes(), tensor.byte_size());
  return tensor;
}

void BinaryFile::seek(std::size_t offset, std::size_t count) {
  check(offset <= size_ && count <= size_ - offset,
        "expected {} bytes at offset {}, but the file has only {}: it may be truncated", count, offset,
        size_);
  stream_.seekg(static_cast<std::streamoff>(offset));
}

void BinaryFile::read(void* target, std::size_t count) {
  stream_.read(static_cast<char*>(target), static_cast<std::streamsize>(count));
  check(stream_.good(), "cannot read {} bytes of it", count);
}

}  // namespace ocellus
