// Substitutes placeholders such as {stream} in paths and topics.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Replaces each `placeholder` in the pattern, such as "{stream}", with the text, unescaped.
std::string substitute(std::string pattern, std::string_view placeholder, std::string_view text);
/// Percent-encodes text so that it is one path component and contains no placeholder. Different texts give
/// different names.
std::string escape_file_name(std::string_view text);

/// Returns the error for the first placeholder whose name is not in `known`, or "" if there is none.
std::string describe_unknown_placeholder(const std::string& text, const std::vector<std::string>& known);
/// Returns the end of a path, from its first component that does not exist in `folder`. Braces in the names
/// of existing files and folders are not placeholders.
std::string part_to_create(std::filesystem::path folder, const std::filesystem::path& path);

}  // namespace ocellus
