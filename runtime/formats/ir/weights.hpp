// The .bin file beside an IR's XML.
#pragma once

#include "runtime/formats/binary_file.hpp"
#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

class WeightsReader {
 public:
  /// The file is opened by the first constant that has any bytes.
  explicit WeightsReader(std::filesystem::path path) : path_(std::move(path)) {}

  /// The value of a Const layer. Four-bit integers become bytes.
  Tensor read(const Attributes& data);

 private:
  std::filesystem::path path_;
  std::optional<BinaryFile> file_;
  /// By offset, size and type, since layers may share their bytes.
  std::map<std::tuple<std::int64_t, std::int64_t, ElementType>, Tensor> tensors_;
};

class WeightsWriter {
 public:
  /// The attributes of a Const layer with this value. Equal bytes are stored once.
  Attributes add(const Tensor& value);
  void write(std::ostream& file) const;

 private:
  std::vector<Tensor> stored_;
  std::map<std::string_view, std::int64_t> offsets_;
  std::int64_t size_ = 0;
};

}  // namespace ocellus::ir
