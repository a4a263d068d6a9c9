#include "runtime/core/file_versions.hpp"

#include <sys/stat.h>

#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

thread_local FileRecorder* innermost_recorder = nullptr;

/// A copy may keep the size and the modification time of the file that it replaces, but not the change time.
std::string file_version(const std::string& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "missing";
  return message("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

void FileVersions::add(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::string name = absolute(file, ignored);
  if (!versions_.contains(name)) versions_[name] = file_version(name);
}

void FileVersions::add(const FileVersions& others) {
  versions_.insert(others.versions_.begin(), others.versions_.end());
}

FileVersions FileVersions::current() const {
  FileVersions now = *this;
  for (auto& [file, version] : now.versions_) version = file_version(file);
  return now;
}

std::string FileVersions::text() const {
  std::string all;
  for (const auto& [file, version] : versions_) all += version + "\n";
  return all;
}

FileRecorder::FileRecorder() : outer_(std::exchange(innermost_recorder, this)) {}

FileRecorder::~FileRecorder() {
  innermost_recorder = outer_;
  note(files_);
}

void FileRecorder::note(const std::filesystem::path& file) {
  if (innermost_recorder != nullptr) innermost_recorder->files_.add(file);
}

void FileRecorder::note(const FileVersions& files) {
  if (innermost_recorder != nullptr) innermost_recorder->files_.add(files);
}

}  // namespace ocellus
