#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace ocellus {

/// Where messages go. Any thread may send.
class Outlet {
 public:
  Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  virtual ~Outlet() = default;

  /// The message goes out whole, or it is an error.
  virtual void send(std::string text) = 0;
};

/// A line for each message, to a file or, for "-", to standard output. All who name one file share it. A
/// process empties a file only the first time, so a source that restarts keeps what it wrote.
std::shared_ptr<Outlet> open_file_outlet(const std::filesystem::path& path);

}  // namespace ocellus
