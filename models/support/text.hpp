// String helpers: reading text files, splitting and joining, and suggestions for mistyped words.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

inline constexpr std::size_t max_text_bytes = std::size_t{4} << 20U;

/// Reads a UTF-8 file, removes any byte order mark, and converts every line ending to \n. A file that is
/// larger than `max_bytes` or is not UTF-8 is an error.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes = max_text_bytes);

/// Splits at each separator, and keeps empty parts.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string_view trimmed(std::string_view text);
/// Removes the full stop from a library's error text, so that more text can follow it.
std::string without_full_stop(std::string text);
/// Converts ASCII letters only.
std::string lower_case(std::string_view text);

/// Formats nanoseconds since the Unix epoch by RFC 3339, in UTC and to the millisecond.
std::string utc_text(std::int64_t nanoseconds);

/// Returns a hint for an error about an unknown word: "did you mean 'x'?" if a known word is close, otherwise
/// "expected one of a, b".
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace ocellus
