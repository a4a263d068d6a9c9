// Reads a folder of numbered pictures, such as MOTChallenge's img1, as one video.
#pragma once

#include <filesystem>
#include <string>

namespace ocellus::command {

/// Returns GStreamer elements that give the frames. Throws unless the pictures are JPEG or PNG files whose
/// names differ only in a number that rises by one.
std::string frame_folder_launch(const std::filesystem::path& folder, double frame_rate);

}  // namespace ocellus::command
