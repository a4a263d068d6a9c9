#include "ocellus/runtime/layout.hpp"

#include <cctype>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view any_axes = "...";

}  // namespace

Layout::Layout(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto name = static_cast<char>(std::toupper(static_cast<unsigned char>(text[i])));
    if (std::string_view("[], ").find(name) != std::string_view::npos) continue;
    if (text.substr(i).starts_with(any_axes)) {
      check(!has('.'), "layout '{}' has more than one ellipsis", text);
      text_ += any_axes;
      i += any_axes.size() - 1;
      continue;
    }
    check(name == '?' || (name >= 'A' && name <= 'Z'),
          "layout '{}' should hold a letter or ? for each axis, as in NCHW", text);
    check(name == '?' || !has(name), "layout '{}' names axis {} twice", text, name);
    text_ += name;
  }
}

bool Layout::fits(std::size_t rank) const {
  return empty() || (has('.') ? text_.size() - any_axes.size() <= rank : text_.size() == rank);
}

std::string Layout::letters(std::size_t rank) const {
  check(fits(rank), "layout {} does not fit a tensor of rank {}", text_, rank);
  std::string all = empty() ? std::string(any_axes) : text_;
  if (const std::size_t at = all.find(any_axes); at != std::string::npos) {
    all.erase(at, any_axes.size());
    all.insert(at, rank - all.size(), '?');
  }
  return all;
}

std::optional<std::size_t> Layout::axis(char name, std::size_t rank) const {
  if (!has(name)) return std::nullopt;
  return letters(rank).find(name);
}

}  // namespace ocellus
