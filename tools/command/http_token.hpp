#pragma once

#include <string>

namespace ocellus::command {

/// The access token for the web page of `ocellus run --http`: OCELLUS_HTTP_TOKEN, or else the contents of
/// `file`, which is created with a random token if it does not exist. It is empty if there is neither.
std::string http_token(const std::string& file);

}  // namespace ocellus::command
