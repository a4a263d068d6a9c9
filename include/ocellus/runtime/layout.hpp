#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ocellus/api.h"

namespace OCELLUS_API ocellus {

/// What a tensor's axes mean, with a letter for each, as in NCHW. `?` is an unnamed axis, and one `...`
/// stands for any number of unnamed axes. The form [N,C,H,W] is accepted too. The default layout is empty,
/// which means unknown.
class Layout {
 public:
  Layout() = default;
  Layout(std::string_view text);
  Layout(const char* text) : Layout(std::string_view(text)) {}

  bool empty() const { return text_.empty(); }
  bool has(char name) const { return text_.find(name) != std::string::npos; }
  /// Whether the layout can describe a tensor of this rank.
  bool fits(std::size_t rank) const;
  /// The index of the named axis in a tensor of this rank. Throws if the layout does not fit the rank.
  std::optional<std::size_t> axis(char name, std::size_t rank) const;
  /// One character for each axis of a tensor of this rank, with `?` for an unnamed axis.
  std::string letters(std::size_t rank) const;
  bool operator==(const Layout&) const = default;

  friend std::string to_string(const Layout& layout) { return layout.text_; }

 private:
  std::string text_;
};

}  // namespace ocellus
