// Reads and writes the .bin file that holds an OpenVINO IR model's weights.
#pragma once

#include "runtime/formats/binary_file.hpp"
#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

class WeightsReader {
 public:
  /// The file is not opened until a non-empty constant is read, so a model without weights needs no file.
  explicit WeightsReader(std::filesystem::path path) : path_(std::move(path)) {}

  /// The value of a Const layer. Four-bit integers become bytes.
  Tensor read(const Attributes& data);

 private:
  std::filesystem::path path_;
  std::optional<BinaryFile> file_;
  /// The tensors read so far, keyed by offset, size and type, since several layers may share their bytes.
  std::map<std::tuple<std::int64_t, std::int64_t, ElementType>, Tensor> tensors_;
};

class WeightsWriter {
 public:
  /// Adds a value, and returns the attributes of its Const layer. Identical bytes are stored once.
  Attributes add(const Tensor& value);
  void write(std::ostream& file) const;

 private:
  std::vector<Tensor> stored_;
  std::map<std::string_view, std::int64_t> offsets_;
  std::int64_t size_ = 0;
};

}  // namespace ocellus::ir
