// Checks a folder of numbered pictures, such as MOTChallenge's img1, before it is scored as one video.
#pragma once

#include <filesystem>

namespace ocellus::command {

/// Throws unless the pictures' names differ only in a number that rises by one. After a missing frame, every
/// other would be compared with the wrong annotations.
void expect_numbered_frames(const std::filesystem::path& folder);

}  // namespace ocellus::command
