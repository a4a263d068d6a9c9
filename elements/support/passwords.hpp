#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the text with *** in place of each URI's password, and of the values of settings such as
/// `password=`.
std::string without_passwords(std::string_view text);
/// Throws an Error if a URI's login has a character that would make part of it pass for the host. The error
/// repeats nothing of the URI.
void expect_escaped_password(const std::string& uri);

}  // namespace ocellus
