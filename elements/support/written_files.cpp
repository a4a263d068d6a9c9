#include "elements/support/written_files.hpp"

#include <mutex>
#include <set>

namespace ocellus {
namespace {

std::mutex opened_files_mutex;
std::set<std::filesystem::path> opened_files;

}  // namespace

std::filesystem::path file_identity(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path canonical = weakly_canonical(absolute(path), error);
  return error ? path : canonical;
}

bool mark_opened(const std::filesystem::path& path) {
  const std::scoped_lock lock(opened_files_mutex);
  return opened_files.insert(file_identity(path)).second;
}

void forget_opened_file(const std::filesystem::path& path) {
  const std::scoped_lock lock(opened_files_mutex);
  opened_files.erase(file_identity(path));
}

}  // namespace ocellus
