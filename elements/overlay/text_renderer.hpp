#pragma once

#include <map>

#include "elements/support/canvas.hpp"

namespace ocellus {

/// Renders text in any script, once for each text. For one thread at a time.
class Lettering {
 public:
  Lettering();
  ~Lettering();
  Lettering(const Lettering&) = delete;
  Lettering& operator=(const Lettering&) = delete;

  /// One line, with an em of `size` pixels; a long text is cut short with an ellipsis.
  std::shared_ptr<const Stencil> render(const std::string& text, int size);

 private:
  struct Fonts;
  /// Loaded for the first text.
  std::unique_ptr<Fonts> fonts_;
  std::map<std::pair<int, std::string>, std::shared_ptr<const Stencil>> cache_;
};

}  // namespace ocellus
