#pragma once

#include <filesystem>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// $XDG_CACHE_HOME/ocellus, or ~/.cache/ocellus. It is absolute, and may not exist.
std::filesystem::path user_cache_folder();

}  // namespace ocellus
