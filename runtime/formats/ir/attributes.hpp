// Converts between values and the text of XML attributes, for reading and writing OpenVINO IR.
#pragma once

#include <algorithm>

#include "ocellus/runtime/node.hpp"

namespace ocellus::ir {

/// The attributes of one XML element.
class Attributes {
 public:
  using Texts = std::map<std::string, std::string, std::less<>>;

  Attributes() = default;
  explicit Attributes(Texts texts) : texts_(std::move(texts)) {}
  /// One attribute for each of the op's fields, with the field's name.
  static Attributes of(const Op& op);

  const Texts& texts() const { return texts_; }
  bool has(std::string_view key) const { return texts_.contains(key); }

  /// `T` is one of the types of Fields::Pointer. Without a fallback, an absent attribute is an error.
  template <class T>
  T get(std::string_view key) const {
    expect(key);
    return get(key, T{});
  }
  template <class T>
  T get(std::string_view key, T fallback) const {
    read(key, &fallback);
    return fallback;
  }
  /// The index of the attribute's value in `choices`, ignoring case. `fallback` is used if the attribute is
  /// absent.
  std::size_t choice(std::string_view key, std::span<const std::string_view> choices,
                     std::string_view fallback) const;
  std::size_t choice(std::string_view key, std::initializer_list<std::string_view> choices) const {
    return choice(key, choices, *choices.begin());
  }
  /// A copy of `op` in which each field is set from the attribute of the same name, if there is one.
  Op fill(const Op& op) const;

  template <class T>
  Attributes& set(std::string_view key, T value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      texts_[std::string(key)] = std::move(value);
    } else {
      write(key, &value);
    }
    return *this;
  }
  Attributes& erase(const std::string& key) {
    texts_.erase(key);
    return *this;
  }

 private:
  void expect(std::string_view key) const;
  void read(std::string_view key, Fields::Pointer field) const;
  void write(std::string_view key, Fields::Pointer field);

  Texts texts_;
};

/// Splits a list at its commas and trims the items. A backslash escapes the comma after it.
std::vector<std::string> split_list(std::string_view text);

/// A type's name in the `precision` attribute of a port, such as FP32, I64 or BOOL.
std::string precision_name(ElementType type);

}  // namespace ocellus::ir
