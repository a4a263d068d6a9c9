#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace ocellus {

/// The destination of a publisher's messages: a file or a broker.
class Outlet {
 public:
  Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  virtual ~Outlet() = default;

  /// Writes or queues the whole message, or throws.
  virtual void send(const std::string& stream, std::string text) = 0;
  /// Posts pending warnings. It is called for every frame, even one with no message.
  virtual void report() {}
  /// Waits until the sent messages are delivered, and throws if some cannot be.
  virtual void finish() {}
};

struct FileSettings {
  std::filesystem::path file_path = "-";
  bool append = false;
  /// The size in MiB at which the file is rotated; 0 disables rotation.
  double rotate_size = 0;
  int rotate_keep = 9;

  bool operator==(const FileSettings&) const = default;
};

inline std::size_t mebibytes(double count) { return static_cast<std::size_t>(count * (1 << 20)); }

/// Opens an outlet that writes one line per message to a file or, for "-", to standard output. Callers that
/// name the same file share one thread-safe outlet, and the last caller's rotation settings apply.
/// written_files.hpp explains when a file is truncated.
std::shared_ptr<Outlet> open_file_outlet(const FileSettings& settings);

}  // namespace ocellus
