#include "models/cards/model_files.hpp"

#include <glib.h>

#include <array>
#include <fstream>
#include <memory>

#include "models/support/text.hpp"
#include "runtime/core/cache_folder.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::string environment_variable(const char* name) {
  const char* value = g_getenv(name);
  return value == nullptr ? "" : value;
}

/// Returns the existing files called `name`, in search order.
std::vector<std::filesystem::path> find_in_model_folders(const std::string& name,
                                                         const std::filesystem::path& card_folder) {
  std::vector<std::string> folders = split(environment_variable("OCELLUS_MODEL_PATH"), ':');
  folders.insert(folders.begin(), card_folder);
  folders.push_back(user_cache_folder());
  std::vector<std::filesystem::path> files;
  for (const std::string& folder : folders) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code unreadable;
    if (!folder.empty() && std::filesystem::is_regular_file(path, unreadable)) files.push_back(path);
  }
  return files;
}

/// Whether the folder has all of the download's files. Each file with a wrong hash is added to `mismatches`.
bool holds_download(const std::filesystem::path& folder, const Download& download,
                    std::vector<std::string>& mismatches) {
  bool is_complete = true;
  for (const Download::File& file : download.files) {
    const std::filesystem::path path = folder / file.name;
    std::error_code unreadable;
    const std::string hash = is_regular_file(path, unreadable) ? sha256_of_file(path) : "";
    if (!hash.empty() && hash != file.sha256)
      mismatches.push_back(
          message("{}: expected the SHA-256 {}, found {}", path.string(), file.sha256, hash));
    is_complete &= hash == file.sha256;
  }
  return is_complete;
}

}  // namespace

std::optional<std::filesystem::path> locate(const Download& download) {
  std::vector<std::string> mismatches;
  for (const std::filesystem::path& path :
       find_in_model_folders(download.files.front().name, download.card_folder)) {
    if (holds_download(path.parent_path(), download, mismatches)) return path;
  }
  check(mismatches.empty(), "{}; the file is damaged or another model, so remove it and fetch it again",
        join(mismatches, "; "));
  return std::nullopt;
}

bool is_download(const std::filesystem::path& model, const Download& download) {
  std::vector<std::string> ignored;
  return model.filename() == download.files.front().name &&
         holds_download(model.parent_path(), download, ignored);
}

std::filesystem::path file_named_by_card(const std::filesystem::path& card_folder, const std::string& name) {
  const std::vector<std::filesystem::path> files = find_in_model_folders(name, card_folder);
  return files.empty() ? card_folder / name : files.front();
}

std::string sha256_of_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  const std::unique_ptr<GChecksum, decltype(&g_checksum_free)> sum(g_checksum_new(G_CHECKSUM_SHA256),
                                                                   g_checksum_free);
  std::array<char, 1U << 16U> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    g_checksum_update(sum.get(), reinterpret_cast<const guchar*>(block.data()), file.gcount());
  }
  check(file.eof(), "{}: cannot be read: {}", path.string(), g_strerror(errno));
  return g_checksum_get_string(sum.get());
}

}  // namespace ocellus
