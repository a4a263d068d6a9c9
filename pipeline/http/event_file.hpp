// An event's snapshot or clip, opened for the monitor.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace ocellus::pipeline {

class EventFile {
 public:
  /// Returns null unless the path leads to a picture or a video in a regular file. `folders` are those that
  /// the pipeline file names, and may be symbolic links. No link below them, or outside them, is followed.
  static std::shared_ptr<EventFile> open(const std::filesystem::path& path,
                                         const std::vector<std::filesystem::path>& folders);

  explicit EventFile(int descriptor) : descriptor_(descriptor) {}
  ~EventFile();
  EventFile(const EventFile&) = delete;
  EventFile& operator=(const EventFile&) = delete;

  std::size_t size() const { return size_; }
  /// By the file's first bytes, such as image/jpeg.
  const std::string& media_type() const { return media_type_; }
  /// Returns less at the end of the file, or after an error.
  std::string read(std::size_t offset, std::size_t length) const;
  /// A picture as a small JPEG.
  std::string thumbnail() const;

 private:
  int descriptor_;
  std::size_t size_ = 0;
  std::string media_type_;
};

}  // namespace ocellus::pipeline
