#include "runtime/formats/onnx/tensors.hpp"

#include <algorithm>
#include <charconv>

#include "ocellus/runtime/onnx.hpp"
#include "runtime/core/check.hpp"
#include "runtime/formats/binary_file.hpp"
#include "runtime/formats/nibbles.hpp"
#include "runtime/formats/onnx/four_bit.hpp"
#include "runtime/ops/indexing.hpp"

namespace ocellus::onnx_format {
namespace {

namespace fs = std::filesystem;

Shape shape_of(const onnx::TensorProto& proto) { return {proto.dims().begin(), proto.dims().end()}; }

bool is_external(const onnx::TensorProto& proto) {
  return proto.data_location() == onnx::TensorProto::EXTERNAL;
}

void expect_bytes(ElementType type, const Shape& shape, std::size_t found) {
  check(found == byte_size(type, shape), "expected {} bytes for {}{}, found {}", byte_size(type, shape), type,
        shape, found);
}

std::size_t parse_size(const std::string& text) {
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  check(error == std::errc{} && end == text.data() + text.size(), "expected a number of bytes, found '{}'",
        text);
  return size;
}

/// Resolves `location`, and fails unless it is inside the model's folder. Symbolic links are resolved first,
/// so that none can lead out of the folder, except to a file beside the one that the model itself links to.
/// Hugging Face's cache is laid out like that.
fs::path resolve_inside(const fs::path& model_file, const fs::path& location) {
  std::error_code error;
  const fs::path linked_folder = fs::canonical(model_file, error).parent_path();
  const fs::path root = fs::weakly_canonical(model_file.parent_path(), error);
  fs::path file = root / location;
  // A link after a missing folder, as in missing/../link, is resolved only by the second pass.
  for (int pass = 0; pass < 2 && !error; ++pass) file = fs::weakly_canonical(file, error);
  if (error) fail("cannot read it: {}", error.message());
  const auto stays_inside = [](const fs::path& path) { return !path.empty() && *path.begin() != ".."; };
  const bool is_beside_model =
      stays_inside(location.lexically_normal()) && file.parent_path() == linked_folder;
  check(location.is_relative() && (stays_inside(file.lexically_relative(root)) || is_beside_model),
        "it must lie inside the model's folder");
  return file;
}

Tensor read_external(const onnx::TensorProto& proto, ElementType type, const ModelFile& model_file) {
  std::string location;
  std::size_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_size(entry.value());
    if (entry.key() == "length") expect_bytes(type, shape_of(proto), parse_size(entry.value()));
  }
  check(location.find('\0') == std::string::npos, "the location of its data has a NUL character");
  return with_context(
      [&] { return message("external data '{}'", location); },
      [&] {
        if (!model_file) fail("a model that is read from memory has no folder to find it in");
        return BinaryFile(resolve_inside(*model_file, location)).read_tensor(offset, type, shape_of(proto));
      });
}

template <class T>
Tensor from_list(const google::protobuf::RepeatedField<T>& values, ElementType type, const Shape& shape) {
  check(values.size() == element_count(shape), "expected {} values for {}{}, found {}", element_count(shape),
        type, shape, values.size());
  Tensor tensor(type, shape);
  // A 16-bit float is listed as the integer with the same bits.
  const ElementType stored = is_float(type) && std::is_integral_v<T> ? ElementType::u16 : type;
  convert_elements(values.data(), element_type_of<T>(), tensor.bytes(), stored, tensor.size());
  return tensor;
}

}  // namespace

Tensor read_tensor(const onnx::TensorProto& proto, const ModelFile& model_file) {
  const ElementType type = onnx_element_type(proto.data_type());
  const Shape shape = shape_of(proto);
  if (is_external(proto)) return read_external(proto, type, model_file);
  if (!proto.raw_data().empty()) {
    expect_bytes(type, shape, proto.raw_data().size());
    Tensor tensor(type, shape);
    std::ranges::copy(std::as_bytes(std::span(proto.raw_data())), tensor.bytes());
    return tensor;
  }
  switch (type) {
    case ElementType::f32: return from_list(proto.float_data(), type, shape);
    case ElementType::f64: return from_list(proto.double_data(), type, shape);
    case ElementType::i64: return from_list(proto.int64_data(), type, shape);
    case ElementType::u32:
    case ElementType::u64: return from_list(proto.uint64_data(), type, shape);
    default: return from_list(proto.int32_data(), type, shape);
  }
}

Tensor read_tensor(const onnx::SparseTensorProto& proto, const ModelFile& model_file) {
  const Tensor values = read_tensor(proto.values(), model_file);
  const Tensor indices = read_tensor(proto.indices(), model_file);
  const Tensor zeros(values.type(), Shape(proto.dims().begin(), proto.dims().end()));
  // An index is either a row of coordinates, or a position in the flattened tensor.
  if (indices.shape().size() > 1) return Op(op::ScatterND{}).run(std::array{zeros, indices, values})[0];
  const std::array flat{zeros.reshaped({std::ssize(zeros)}), indices, values};
  return Op(op::ScatterElements{}).run(flat)[0].reshaped(zeros.shape());
}

Tensor read_four_bit(const onnx::TensorProto& proto, const ModelFile& model_file) {
  const Shape shape = shape_of(proto);
  // However they are stored, two values share a byte.
  onnx::TensorProto packed = proto;
  packed.set_data_type(onnx::TensorProto::UINT8);
  packed.clear_dims();
  packed.add_dims(static_cast<std::int64_t>(byte_size(ElementType::u8, shape) + 1) / 2);
  return unpack_nibbles(take_tensor(packed, model_file), shape,
                        four_bit_type(proto.data_type()) == ElementType::i8);
}

TensorInfo read_input_declaration(onnx::TypeProto type) {
  if (const auto bytes = four_bit_type(type.tensor_type().elem_type()))
    type.mutable_tensor_type()->set_elem_type(is_signed(*bytes) ? onnx::TensorProto::INT8
                                                                : onnx::TensorProto::UINT8);
  return read_declaration(type);
}

Tensor take_tensor(onnx::TensorProto& proto, const ModelFile& model_file) {
  if (is_external(proto) || proto.raw_data().empty()) return read_tensor(proto, model_file);
  const ElementType type = onnx_element_type(proto.data_type());
  expect_bytes(type, shape_of(proto), proto.raw_data().size());
  const std::shared_ptr<std::string> bytes(proto.release_raw_data());
  return {type, shape_of(proto), bytes->data(), bytes};
}

TensorInfo read_declaration(const onnx::TypeProto& type) {
  check(type.value_case() != onnx::TypeProto::VALUE_NOT_SET, "the type is missing");
  if (!type.has_tensor_type())
    unsupported("only tensors are supported, not sequences, maps or optional values");
  const ElementType element_type = onnx_element_type(type.tensor_type().elem_type());
  if (!type.tensor_type().has_shape()) return {element_type, PartialShape::dynamic()};
  std::vector<Dimension> sizes;
  for (const auto& size : type.tensor_type().shape().dim()) {
    sizes.emplace_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : -1);
  }
  return {element_type, sizes};
}

}  // namespace ocellus::onnx_format
