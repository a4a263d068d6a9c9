#pragma once

#include <gst/gst.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>

#include "elements/support/delivery/state_store.hpp"
#include "elements/support/flushing.hpp"
#include "elements/support/refs.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// The destination of a publisher's messages: a file, a broker or a webhook.
class Outlet {
 public:
  Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  virtual ~Outlet() = default;

  /// Names the stream, and starts to deliver what earlier processes saved of it. It is called at the start,
  /// and again if the first frame has another name.
  virtual void claim(const std::string& stream) = 0;
  /// Called for the first frame, even if it has no message, and for a camera's event that comes before it.
  virtual void on_first_frame(bool is_live) = 0;
  /// Writes or queues the frame's whole message, or throws. `timestamp` is in nanoseconds of stream time.
  /// Only a webhook is given a `picture`.
  virtual void send(const FrameResults& results, std::optional<std::int64_t> timestamp,
                    std::string picture) = 0;
  /// Posts pending warnings. It is called for every frame, even one with no message.
  virtual void report() = 0;
  /// Called at the end of the stream. It throws if the sent messages cannot be delivered.
  virtual void finish() = 0;
};

/// An alert or a dwell is not repeated once the outputs have it, so its message must not wait for the
/// periodic save.
inline bool must_be_saved_at_once(const FrameResults& results) {
  return std::ranges::any_of(
      results.events, [](const Event& event) { return event.type == "alert" || event.type == "dwell"; });
}

/// How messages wait for a destination that does not take them at once.
struct BacklogSettings {
  /// In MiB.
  double backlog_size = 64;
  double drain_timeout = 5;
  /// The "state folder", in which the backlog is saved across restarts. Without one, it is only in memory.
  std::filesystem::path state;

  /// The time by which a live source that starts to stop now must give up delivering. There is a limit only
  /// with a state folder, where the rest of the backlog can wait.
  std::chrono::steady_clock::time_point stop_deadline() const {
    constexpr double max_stop_seconds = 15;
    if (state.empty()) return std::chrono::steady_clock::time_point::max();
    const std::chrono::duration<double> time(std::max(drain_timeout, max_stop_seconds));
    return std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::milliseconds>(time);
  }
  /// For a live source, whose messages cannot be computed again.
  void reserve_space() const {
    if (!state.empty()) StateStore::of(state)->reserve_space();
  }
  /// The end of a sentence about undelivered messages that have been saved.
  std::string where_messages_wait() const { return "; they wait in " + state.string() + " for the next run"; }
};

struct FileSettings {
  std::filesystem::path file_path = "-";
  /// By default, only the frames of a live source are appended, because they cannot be computed again.
  std::optional<bool> append;
  /// The size in MiB at which the file is rotated; 0 disables rotation.
  double rotate_size = 0;
  int rotate_keep = 9;

  bool operator==(const FileSettings&) const = default;
};

inline std::size_t mebibytes(double count) { return static_cast<std::size_t>(count * (1 << 20)); }

/// Opens an outlet that writes one line per message to a file or, for "-", to standard output. Outlets may
/// share a file, and the last one's rotation settings apply. Earlier contents stay until there are results to
/// replace them.
std::unique_ptr<Outlet> open_file_outlet(const FileSettings& settings, const BacklogSettings& backlog,
                                         GstElement* element);

}  // namespace ocellus
