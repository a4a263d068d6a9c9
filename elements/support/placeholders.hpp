// Names such as {stream} in paths.
#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The pattern with each `mark`, such as "{stream}", replaced by the text as it is.
std::string substitute(std::string pattern, std::string_view mark, std::string_view text);
/// Any text as one part of a path, with no mark in it. Different texts stay different.
std::string escape_file_name(std::string_view text);

}  // namespace ocellus
