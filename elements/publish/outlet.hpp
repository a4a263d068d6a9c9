#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace ocellus {

/// Where messages go.
class Outlet {
 public:
  Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  virtual ~Outlet() = default;

  /// The message is taken whole, or it is an error.
  virtual void send(const std::string& stream, std::string text) = 0;
  /// For each frame, whether it has a message or not.
  virtual void report() {}
  /// Sees out what has been sent. If some of it stays behind, that is an error.
  virtual void finish() {}
};

struct FileSettings {
  std::filesystem::path file_path = "-";
  bool append = false;
  /// In MiB; 0 for no rotation.
  double rotate_size = 0;
  int rotate_keep = 9;

  bool operator==(const FileSettings&) const = default;
};

inline std::size_t mebibytes(double count) { return static_cast<std::size_t>(count * (1 << 20)); }

/// A line for each message, to a file or, for "-", to standard output. All who name one file share it, from
/// any thread, and the latest says how it rotates. written_files.hpp says when a file is emptied.
std::shared_ptr<Outlet> open_file_outlet(const FileSettings& settings);

}  // namespace ocellus
