#include "runtime/formats/ir/weights.hpp"

#include "runtime/core/check.hpp"
#include "runtime/formats/nibbles.hpp"

namespace ocellus::ir {
namespace {

std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()};
}

/// Offsets are multiples of 8, so that a reader which maps the file finds every type aligned. An empty
/// constant takes room too, since OpenVINO cannot read one from an empty file.
std::size_t padding_after(const Tensor& tensor) { return tensor.size() == 0 ? 8 : -tensor.byte_size() % 8; }

}  // namespace

Tensor WeightsReader::read(const Attributes& data) {
  const Shape shape = data.get<PartialShape>("shape").to_shape();
  const auto type_name = data.get<std::string>("element_type");
  const bool nibbles = type_name == "i4" || type_name == "u4";
  const ElementType type = nibbles ? ElementType::u8 : parse_element_type(type_name);
  const auto needed =
      static_cast<std::int64_t>((byte_size(type, shape) + (nibbles ? 1 : 0)) / (nibbles ? 2 : 1));
  if (needed == 0) return {type, shape};

  const auto offset = data.get<std::int64_t>("offset");
  const auto size = data.get<std::int64_t>("size");
  check(size == needed, "{}{} takes {} bytes, but its size is given as {}", type_name, shape, needed, size);
  check(offset >= 0, "offset {} is negative", offset);
  Tensor& flat = tensors_[{offset, size, type}];
  if (!flat) {
    with_context([&] { return path_.string(); },
                 [&] {
                   if (!file_) file_.emplace(path_);
                   flat = file_->read_tensor(static_cast<std::size_t>(offset), type,
                                             {size / static_cast<std::int64_t>(size_of(type))});
                 });
  }
  return nibbles ? unpack_nibbles(flat, shape, type_name == "i4") : flat.reshaped(shape);
}

Attributes WeightsWriter::add(const Tensor& value) {
  const auto size = static_cast<std::int64_t>(value.byte_size());
  const auto [place, is_new] = offsets_.try_emplace(bytes_of(value), size_);
  if (is_new) {
    stored_.push_back(value);
    size_ += size + static_cast<std::int64_t>(padding_after(value));
  }
  return Attributes()
      .set("element_type", value.type())
      .set("shape", value.shape())
      .set("offset", place->second)
      .set("size", size);
}

void WeightsWriter::write(std::ostream& file) const {
  for (const Tensor& value : stored_) file << bytes_of(value) << std::string(padding_after(value), '\0');
}

}  // namespace ocellus::ir
