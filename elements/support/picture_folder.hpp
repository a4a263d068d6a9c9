// Lists the pictures of a folder that is read as one video.
#pragma once

#include <filesystem>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

bool has_picture_extension(const std::filesystem::path& file);
/// In natural order, in which 9.jpg comes before 10.jpg, and without hidden files. Throws if there is none.
std::vector<std::filesystem::path> pictures_in_order(const std::filesystem::path& folder);

}  // namespace ocellus
