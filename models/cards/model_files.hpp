// Finds the files that a model card names, by name or by hash.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A model file that can be fetched. A card gives it as `model: FILE` and `download: {url, sha256}`.
struct Download {
  /// The name of the file, without a folder.
  std::string file_name;
  std::string url;
  /// The expected hash, in lower-case hexadecimal.
  std::string sha256;
  /// The folder of the card, which is searched first. It is empty for a built-in (zoo) card.
  std::filesystem::path card_folder;
};

/// The folder that downloads are saved in: $XDG_CACHE_HOME/ocellus, or ~/.cache/ocellus.
std::filesystem::path model_cache_folder();
/// Returns the first file with the download's name and hash, searching the card's folder, the folders of
/// OCELLUS_MODEL_PATH and the cache. Fails if files of that name exist but none has the right hash.
std::optional<std::filesystem::path> locate(const Download& download);
/// Returns the first file called `name` in the folders that locate() searches. If there is none, returns the
/// path in the card's folder.
std::filesystem::path file_named_by_card(const std::filesystem::path& card_folder, const std::string& name);
/// Returns the hash in lower-case hexadecimal.
std::string sha256_of_file(const std::filesystem::path& path);

}  // namespace ocellus
