// Finds the files that a card names, by name or by hash.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A model file that can be fetched. A card gives it as `model: FILE` and `download: {url, sha256}`.
struct Download {
  /// With no folder.
  std::string file_name;
  std::string url;
  /// In lower-case hexadecimal.
  std::string sha256;
  /// The folder of its card, which is searched first; empty for the zoo's.
  std::filesystem::path card_folder;
};

/// Where downloads belong: $XDG_CACHE_HOME/ocellus, or ~/.cache/ocellus.
std::filesystem::path model_cache_folder();
/// The first file of that name and hash beside the card, in a folder of OCELLUS_MODEL_PATH, or in the cache.
/// It is an error if there are only files with another hash.
std::optional<std::filesystem::path> locate(const Download& download);
/// A file that a card names: beside the card or, failing that, wherever a download would be looked for.
std::filesystem::path file_named_by_card(const std::filesystem::path& card_folder, const std::string& name);
/// In lower-case hexadecimal.
std::string sha256_of_file(const std::filesystem::path& path);

}  // namespace ocellus
