#include "pipeline/http/event_file.hpp"

#include <fcntl.h>
#include <gdk-pixbuf/gdk-pixbuf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr int thumbnail_size = 400;
constexpr std::size_t max_picture_bytes = std::size_t{64} << 20U;

std::string media_type_of(std::string_view start) {
  if (start.starts_with("\xff\xd8\xff")) return "image/jpeg";
  if (start.starts_with("\x89PNG")) return "image/png";
  if (start.starts_with("\x1a\x45\xdf\xa3")) return "video/x-matroska";
  return start.size() >= 8 && start.substr(4, 4) == "ftyp" ? "video/mp4" : "";
}

/// The deepest of the folders that holds the path, or else the root.
fs::path trusted_folder(const fs::path& path, const std::vector<fs::path>& folders) {
  fs::path deepest = "/";
  for (const fs::path& folder : folders) {
    const fs::path rest = path.lexically_relative(folder);
    if (!rest.empty() && *rest.begin() != ".." && folder.native().size() > deepest.native().size())
      deepest = folder;
  }
  return deepest;
}

/// Opens one part of the path at a time, so that a link cannot be swapped in after a check.
int open_without_links(const fs::path& folder, const fs::path& path) {
  int parent = ::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  for (const fs::path& part : path.lexically_relative(folder).parent_path())
    close(std::exchange(parent, openat(parent, part.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)));
  // A pipe would block without O_NONBLOCK.
  const int file = openat(parent, path.filename().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  close(parent);
  return file;
}

}  // namespace

std::shared_ptr<EventFile> EventFile::open(const fs::path& path, const std::vector<fs::path>& folders) {
  static const std::set<std::string> extensions{".jpg", ".jpeg", ".png", ".mp4", ".mov", ".mkv"};
  if (!path.is_absolute() || !extensions.contains(lower_case(path.extension().string()))) return nullptr;
  const fs::path normal = path.lexically_normal();
  const int descriptor = open_without_links(trusted_folder(normal, folders), normal);
  if (descriptor < 0) return nullptr;
  auto file = std::make_shared<EventFile>(descriptor);
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  file->size_ = static_cast<std::size_t>(status.st_size);
  file->media_type_ = media_type_of(file->read(0, 8));
  return file->media_type_.empty() ? nullptr : file;
}

EventFile::~EventFile() { close(descriptor_); }

std::string EventFile::read(std::size_t offset, std::size_t length) const {
  std::string bytes(length, '\0');
  const ssize_t count = pread(descriptor_, bytes.data(), length, static_cast<off_t>(offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::string EventFile::thumbnail() const {
  const std::string bytes = read(0, std::min(size_, max_picture_bytes));
  g_autoptr(GInputStream) stream =
      g_memory_input_stream_new_from_data(bytes.data(), std::ssize(bytes), nullptr);
  g_autoptr(GError) error = nullptr;
  g_autoptr(GdkPixbuf) picture =
      gdk_pixbuf_new_from_stream_at_scale(stream, thumbnail_size, thumbnail_size, TRUE, nullptr, &error);
  g_autofree char* jpeg = nullptr;
  gsize size = 0;
  if (picture == nullptr || !gdk_pixbuf_save_to_buffer(picture, &jpeg, &size, "jpeg", &error, nullptr))
    fail("the picture cannot be read: {}", error != nullptr ? error->message : "no reason given");
  return {jpeg, size};
}

}  // namespace ocellus::pipeline
