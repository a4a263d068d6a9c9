// Text files as people save them, and help for people who mistype.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

inline constexpr std::size_t max_text_bytes = std::size_t{4} << 20U;

/// The file as UTF-8, with no byte order mark and with \n for every line end. A file that is larger than
/// max_text_bytes or is not UTF-8 is an error.
std::string read_text(const std::filesystem::path& path);

/// Split at each separator; empty parts are kept.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string_view trimmed(std::string_view text);
/// ASCII letters only.
std::string lower_case(std::string_view text);

/// The end of a message about an unknown word: "did you mean 'x'?" if one is close, else "expected one of a,
/// b".
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace ocellus
