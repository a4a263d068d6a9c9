// Renders the overlay's labels with Pango.
#pragma once

#include <map>

#include "elements/support/video/canvas.hpp"

namespace ocellus {

/// Renders text in any script, and caches the result. It is not thread-safe.
class TextRenderer {
 public:
  TextRenderer();
  ~TextRenderer();
  TextRenderer(const TextRenderer&) = delete;
  TextRenderer& operator=(const TextRenderer&) = delete;

  /// Renders one line at a font size of `size` pixels. Long text is truncated with an ellipsis.
  std::shared_ptr<const AlphaMask> render(const std::string& text, int size);

 private:
  struct Fonts;
  /// Loaded on first use.
  std::unique_ptr<Fonts> fonts_;
  std::map<std::pair<int, std::string>, std::shared_ptr<const AlphaMask>> cache_;
};

}  // namespace ocellus
