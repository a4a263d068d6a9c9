// Substitutes placeholders such as {stream} in paths and topics.
#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Replaces each `placeholder` in the pattern, such as "{stream}", with the text, unescaped.
std::string substitute(std::string pattern, std::string_view placeholder, std::string_view text);
/// Percent-encodes text so that it is one path component and contains no placeholder. Different texts give
/// different names.
std::string escape_file_name(std::string_view text);

}  // namespace ocellus
