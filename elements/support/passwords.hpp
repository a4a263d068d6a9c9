#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the text with *** in place of each URI's password, and of the values of settings such as
/// `password=`, and of a webhook's `url=` and `headers=`.
std::string without_passwords(std::string_view text);
/// Returns the scheme, the host and the port in lower case, as in https://example.com:8443. Any other part of
/// a webhook's URL may be a secret.
std::string url_origin(std::string_view url);
/// Throws an Error if a URI's login has a character that would make part of it pass for the host. The error
/// repeats nothing of the URI.
void expect_escaped_password(const std::string& uri);

}  // namespace ocellus
