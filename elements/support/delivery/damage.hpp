// Finds damage in a store or a state folder's database, and says what to do about it.
#pragma once

#include <filesystem>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

inline constexpr const char* damaged_store_advice =
    "it is damaged or not a store, and is left as it is. Move it away to start a new one";
inline constexpr const char* damaged_state_advice =
    "it is damaged. Move it away with its -wal file to start a new one, without the saved counts and the "
    "undelivered messages";

/// Throws if the SQLite file cannot be read, and adds `advice` if the cause is damage. It changes nothing. Of
/// a file of over 200 MB, it reads only the schema.
void expect_undamaged(const std::filesystem::path& path, const char* advice);

}  // namespace ocellus
