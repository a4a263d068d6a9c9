// Finds the files that a model card names, by name or by hash.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A model that can be fetched. A card gives it as `model: FILE` and `download`: {url, sha256}, or a list.
struct Download {
  struct File {
    /// The name of the file, without a folder.
    std::string name;
    std::string url;
    /// The expected hash, in lower-case hexadecimal.
    std::string sha256;
  };

  /// The model comes first. The others, such as its weights, belong in the same folder.
  std::vector<File> files;
  /// The folder of the card, which is searched first. It is empty for a built-in (zoo) card.
  std::filesystem::path card_folder;
};

/// Returns the model in the first folder that has all of the download's files with their hashes: the card's
/// folder, those of OCELLUS_MODEL_PATH, or the cache. If there is none, a file with a wrong hash is an error.
std::optional<std::filesystem::path> locate(const Download& download);
/// Whether `model` and the files beside it have the download's names and hashes.
bool is_download(const std::filesystem::path& model, const Download& download);
/// Returns the first file called `name` in the folders that locate() searches. If there is none, returns the
/// path in the card's folder.
std::filesystem::path file_named_by_card(const std::filesystem::path& card_folder, const std::string& name);
/// Returns the hash in lower-case hexadecimal.
std::string sha256_of_file(const std::filesystem::path& path);

}  // namespace ocellus
