#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "ocellus/pipeline.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The base of an output that writes in a thread of its own: how it ends, and when it is stuck. The thread
/// must share ownership of the object and call no callbacks, so that a stuck one can be left behind.
class OutputWorker {
 public:
  /// Returns whether the output has ended or failed by then.
  bool wait_until(std::chrono::steady_clock::time_point time);
  /// Fails the output if its thread has been blocked for too long, and leaves that thread behind.
  void abandon_if_stuck();

  virtual ~OutputWorker();
  OutputWorker(const OutputWorker&) = delete;
  OutputWorker& operator=(const OutputWorker&) = delete;

 protected:
  using Lock = std::unique_lock<std::mutex>;

  /// `name` is what messages call the output.
  explicit OutputWorker(std::string name);

  /// The output has ended if `error` is empty, and failed otherwise. Only the first call counts.
  void end_locked(const std::string& error);
  bool is_over_locked() const;
  bool is_stuck_locked() const;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::thread thread_;
  OutputStatus status_;
  /// The output takes nothing more, and ends once it has written what it has.
  bool is_closed_ = false;
  /// When the thread's current call counts as stuck. It is unset while the thread is idle.
  std::optional<std::chrono::steady_clock::time_point> deadline_;

 private:
  /// Called at the end, to count what has not been written as lost.
  virtual void on_end_locked() = 0;
};

}  // namespace ocellus
