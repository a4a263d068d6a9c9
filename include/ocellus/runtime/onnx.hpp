// Reading ONNX. A converter turns one ONNX node into Ocellus ops, and applications can add their own.
#pragma once

#include <filesystem>

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

/// An attribute as ONNX stores it: a bool is an integer, and an element type is its ONNX code.
using OnnxAttribute = std::variant<std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>,
                                   std::vector<float>, std::vector<std::string>>;

/// The element type that has this ONNX code.
ElementType onnx_element_type(std::int64_t code);

/// An ONNX node, as it is passed to a converter.
class OnnxNode {
 public:
  using Attributes = std::map<std::string, OnnxAttribute, std::less<>>;

  OnnxNode(std::string op_type, std::int64_t opset, Ports inputs, std::size_t output_count,
           Attributes attributes);

  const std::string& op_type() const { return op_type_; }
  /// The opset version that the model imports for the op's domain.
  std::int64_t opset() const { return opset_; }
  std::size_t output_count() const { return output_count_; }

  std::size_t input_count() const { return inputs_.size(); }
  /// False for an optional input that is left out.
  bool has_input(std::size_t index) const { return index < inputs_.size() && inputs_[index]; }
  const Port& input(std::size_t index) const;
  /// All the inputs. Throws if an optional input is left out.
  const Ports& inputs() const;

  bool has_attribute(std::string_view name) const { return attributes_.contains(name); }
  const OnnxAttribute& attribute(std::string_view name) const;
  /// Returns the attribute converted to `T`: a number, bool, ElementType, string or Tensor, or a vector of
  /// any of these but Tensor.
  template <class T>
  T attribute(std::string_view name) const {
    if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, std::string> ||
                  std::is_same_v<T, std::vector<std::string>>) {
      if (const T* value = std::get_if<T>(&attribute(name))) return *value;
      wrong_kind(name);
    } else if constexpr (std::is_same_v<T, ElementType>) {
      return onnx_element_type(attribute<std::int64_t>(name));
    } else if constexpr (std::is_arithmetic_v<T>) {
      return numbers(name, false).item<T>();
    } else if constexpr (std::is_same_v<T, std::vector<ElementType>>) {
      T types;
      for (const std::int64_t code : attribute<Shape>(name)) types.push_back(onnx_element_type(code));
      return types;
    } else if constexpr (std::is_same_v<T, std::vector<bool>>) {
      const auto values = attribute<std::vector<double>>(name);
      return {values.begin(), values.end()};
    } else {
      return numbers(name, true).to_vector<typename T::value_type>();
    }
  }
  template <class T>
  T attribute(std::string_view name, T absent) const {
    return has_attribute(name) ? attribute<T>(name) : std::move(absent);
  }
  /// The names of the attributes that were never read, so that a converter can reject unknown ones.
  std::vector<std::string> unread_attributes() const;

 private:
  Tensor numbers(std::string_view name, bool list) const;
  [[noreturn]] void wrong_kind(std::string_view name) const;

  std::string op_type_;
  std::int64_t opset_;
  Ports inputs_;
  std::size_t output_count_;
  Attributes attributes_;
  mutable std::set<const OnnxAttribute*> read_;
};

/// A converter returns the ports that replace the ONNX node's outputs, in order.
using OnnxConverter = std::function<Ports(const OnnxNode& node)>;
/// Converters by op type. A type outside ONNX's default domain is prefixed with its domain and a dot: Relu,
/// com.example.Blur.
using OnnxConverters = std::map<std::string, OnnxConverter, std::less<>>;

/// Registers a converter for every model that the process reads from now on, including the elements' models.
/// It replaces a built-in converter of that type. Registering a type twice is an error.
void register_onnx_converter(std::string type, OnnxConverter converter);

/// Adds an ONNX op to a graph. It can be any op that read_onnx() has built in, other than those with
/// subgraphs or sequences. Pass a null Port to leave out an optional input.
Ports onnx_op(std::string_view type, Ports inputs, OnnxNode::Attributes attributes = {},
              std::size_t outputs = 1, std::int64_t opset = 21);

/// Reads an ONNX file, and any external data from inside its folder. Its metadata goes to the model's runtime
/// info as onnx/KEY. One Unsupported exception lists all the ops that neither Ocellus nor `extensions` (extra
/// converters for this call) can convert.
Model read_onnx(const std::filesystem::path& path, const OnnxConverters& extensions = {});
/// Reads an ONNX model from memory. The model cannot have external data.
Model read_onnx(std::span<const std::byte> bytes, const OnnxConverters& extensions = {});

}  // namespace ocellus
