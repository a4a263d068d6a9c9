// Models that are known by name, and files that are known by their hash.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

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

struct ZooEntry {
  std::string name;
  std::string description;
  std::string license;
  /// Nothing for a built-in model.
  std::optional<Download> download;
};

std::vector<ZooEntry> zoo_entries();
/// The text of the zoo's card of that name.
std::optional<std::string_view> zoo_card(std::string_view name);

/// What must be fetched for a zoo name or a card; nothing for any other model. An unknown name is an error.
std::optional<Download> download_for(const std::string& model);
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
