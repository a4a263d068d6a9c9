// Which settings of a source have no effect. ocellussrc and `ocellus check` refuse them by the same rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// What decides whether a source's other settings apply.
struct SourceKind {
  /// The URI's scheme in lower case, "gst" for elements in gst-launch syntax, or "" if it is not known.
  std::string scheme;
  bool reconnects = true;
  bool is_audio = false;
  /// The same as `scheme` for the source's `record-uri`, if it has one.
  std::optional<std::string> record_scheme;

  /// An empty `uri` stands for elements in gst-launch syntax.
  static std::string scheme_of(const std::string& uri);
  /// Returns the reason why this source ignores the property, worded to follow "has no effect" in an error,
  /// or "" if the property does apply.
  std::string why_it_ignores(std::string_view property) const;
};

}  // namespace ocellus
