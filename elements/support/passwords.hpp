#pragma once

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The text with *** for the password of each URI in it, and for the values of settings such as `password=`.
std::string without_passwords(std::string_view text);

}  // namespace ocellus
