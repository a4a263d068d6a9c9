#include "runtime/formats/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <fstream>

#include "runtime/core/check.hpp"
#include "runtime/formats/binary_file.hpp"
#include "runtime/ops/elements.hpp"

namespace ocellus {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";

/// NumPy's code for a type, without the byte order, such as "f4".
std::string numpy_code(ElementType type) {
  const char kind = type == ElementType::boolean ? 'b' : to_string(type).front();
  return message("{}{}", kind, size_of(type));
}

ElementType type_of(std::string_view code) {
  using enum ElementType;
  for (const ElementType type : {boolean, u8, i8, u16, i16, u32, i32, u64, i64, f16, f32, f64}) {
    if (!code.empty() && code.substr(1) == numpy_code(type)) return type;
  }
  unsupported("expected an array of numbers or booleans, found type '{}'", code);
}

/// The value of `key` in the header, which is a Python dictionary: the text between the first of the `open`
/// characters and the next of the `close` characters.
std::string_view header_value(std::string_view header, std::string_view key, std::string_view open,
                              std::string_view close) {
  const std::size_t begin = header.find_first_of(open, header.find(':', header.find(key)));
  const std::size_t end = begin == std::string_view::npos ? begin : header.find_first_of(close, begin + 1);
  check(end != std::string_view::npos, "the header has no '{}'", key);
  return header.substr(begin + 1, end - begin - 1);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (std::size_t at = 0; (at = text.find_first_not_of(" ,L", at)) != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    check(error == std::errc{}, "expected sizes as the shape, found ({})", text);
    at = static_cast<std::size_t>(end - text.data());
  }
  return shape;
}

Tensor read_array(BinaryFile file) {
  constexpr std::size_t length_offset = 8;
  const std::string start = file.read_text(0, std::min<std::size_t>(file.size(), length_offset));
  check(start.size() == length_offset && start.starts_with(magic), "it is not an .npy file");
  const bool first_version = start[magic.size()] == 1;
  const Tensor length =
      file.read_tensor(length_offset, first_version ? ElementType::u16 : ElementType::u32, {});
  const std::size_t header_offset = length_offset + length.byte_size();
  const std::string header = file.read_text(header_offset, length.item<std::size_t>());

  const std::string_view code = header_value(header, "descr", "'\"[", "'\"]");
  const Shape shape = parse_shape(header_value(header, "shape", "(", ")"));
  Tensor tensor = file.read_tensor(header_offset + header.size(), type_of(code), shape);
  if (code.starts_with('>')) {
    const std::size_t size = size_of(tensor.type());
    for (std::size_t at = 0; at < tensor.byte_size(); at += size)
      std::ranges::reverse(std::span(tensor.bytes() + at, size));
  }
  if (header_value(header, "fortran_order", ":", ",}").find("True") == std::string_view::npos) return tensor;
  Shape strides = strides_of({shape.rbegin(), shape.rend()});
  std::ranges::reverse(strides);
  Tensor row_major(tensor.type(), shape);
  op::copy_strided(tensor, 0, strides, shape, row_major);
  return row_major;
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
  return while_reading(path, [&] { return read_array(BinaryFile(path)); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const Tensor array = tensor.type() == ElementType::bf16 ? tensor.as(ElementType::f32) : tensor;
  std::string sizes;
  for (const std::int64_t size : array.shape()) sizes += message("{},", size);
  std::string header = message("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                               size_of(array.type()) == 1 ? '|' : '<', numpy_code(array.type()), sizes);
  // The header is padded so that the elements start at a multiple of 64 bytes.
  const std::size_t preamble = magic.size() + 4;
  header.append(63 - (preamble + header.size()) % 64, ' ').push_back('\n');
  std::ofstream file(path, std::ios::binary);
  file << magic << '\1' << '\0' << static_cast<char>(header.size() % 256)
       << static_cast<char>(header.size() / 256) << header;
  file.write(reinterpret_cast<const char*>(array.bytes()), static_cast<std::streamsize>(array.byte_size()));
  file.close();
  if (!file) fail("{}: cannot write it: {}", path.string(), std::generic_category().message(errno));
}

}  // namespace ocellus
