#include "runtime/core/cache_folder.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace ocellus {
namespace {

/// A relative path counts as none, as the XDG Base Directory Specification says.
bool is_absolute_path(const char* path) { return path != nullptr && *path == '/'; }

std::filesystem::path home_folder() {
  if (const char* const home = std::getenv("HOME"); is_absolute_path(home)) return home;
  passwd entry{};
  passwd* user = nullptr;
  std::array<char, 16384> texts{};
  getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &user);
  return user != nullptr && is_absolute_path(user->pw_dir) ? user->pw_dir : "/";
}

}  // namespace

std::filesystem::path user_cache_folder() {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  return (is_absolute_path(cache) ? cache : home_folder() / ".cache") / "ocellus";
}

}  // namespace ocellus
