#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ocellus/api.h"

namespace OCELLUS_API ocellus {

/// What a tensor's axes mean: a letter for each, as NCHW. `?` is an unnamed axis, and one `...` stands for
/// any number of them. The form [N,C,H,W] is read too. The default is empty: nothing is known.
class Layout {
 public:
  Layout() = default;
  Layout(std::string_view text);
  Layout(const char* text) : Layout(std::string_view(text)) {}

  bool empty() const { return text_.empty(); }
  bool has(char name) const { return text_.find(name) != std::string::npos; }
  /// Whether it can describe a tensor of this rank.
  bool fits(std::size_t rank) const;
  /// Where the named axis is in a tensor of this rank. A rank that does not fit is an error.
  std::optional<std::size_t> axis(char name, std::size_t rank) const;
  /// One character for each axis of a tensor of this rank, with `?` for the unnamed.
  std::string letters(std::size_t rank) const;
  bool operator==(const Layout&) const = default;

  friend std::string to_string(const Layout& layout) { return layout.text_; }

 private:
  std::string text_;
};

}  // namespace ocellus
