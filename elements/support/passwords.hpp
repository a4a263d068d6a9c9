#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the text with *** in place of each URI's password, and of the values of settings such as
/// `password=`.
std::string without_passwords(std::string_view text);

}  // namespace ocellus
