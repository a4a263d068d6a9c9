// Writes a live source's lines to a file or a pipe, so that a camera never waits for room or for a reader.
#pragma once

#include <condition_variable>
#include <thread>

#include "elements/publish/backlog_warnings.hpp"
#include "elements/publish/line_file.hpp"

namespace ocellus {

/// A line that the file takes at once costs nothing more. Any other goes into a backlog, which a background
/// thread writes in order, and each line once. Any thread may use it.
class LineQueue {
 public:
  using Clock = std::chrono::steady_clock;

  struct Status {
    /// Why lines are not being written; empty if they are.
    std::string error;
    /// The cause is that nothing reads the pipe.
    bool is_stalled = false;
  };

  /// `destination` names the file in the `state` folder. Without a folder, the backlog is only in memory.
  LineQueue(std::shared_ptr<LineFile> file, const std::filesystem::path& state, std::string destination);
  ~LineQueue();
  LineQueue(const LineQueue&) = delete;
  LineQueue& operator=(const LineQueue&) = delete;

  void set_capacity(std::size_t bytes) { backlog_.set_capacity("", bytes); }
  /// Puts the lines that earlier processes saved of this stream in front of its new ones.
  void claim(const std::string& stream);
  /// Writes or queues a line without waiting. Returns its number in the backlog, or 0 if it has been written.
  std::int64_t post(Message line);
  /// Waits for the lines up to `number`, until the file fails or has taken nothing for `timeout`.
  void drain(std::int64_t number, std::chrono::duration<double> timeout,
             const std::function<bool()>& is_cancelled);
  /// Says how many lines up to `number` are still waiting, and why. Empty if there are none.
  std::string describe_unwritten(std::int64_t number) const;
  /// Writes the backlog to the state folder now. Returns whether the process could end without a loss.
  bool save();
  /// The same for a camera's thread, which a hung disk must not hold up.
  void save_promptly() {
    if (saver_) saver_->save_promptly();
  }

  Status status() const;
  std::int64_t take_lost_count(const std::string& stream) { return backlog_.take_lost_count("", stream); }
  std::vector<std::string> take_warnings(bool all);

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool has_work() const { return backlog_.count() > 0 || file_->is_in_mid_line(); }
  void wake_if_needed();
  bool write_at_once(const std::string& text);

  /// The functions below are for the background thread.
  void run(const std::stop_token& stop);
  std::size_t write_batch(std::size_t max_lines);
  void note_attempt(bool has_progress, const std::string& error);

  const std::shared_ptr<LineFile> file_;
  BrokerStats stats_;
  Backlog backlog_;
  std::optional<BacklogSaver> saver_;
  /// The file's last line at the start. It is not written again: the previous process may have been killed
  /// between writing it and marking it as delivered.
  const std::string last_earlier_line_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  BacklogWarnings warnings_;
  Status status_;
  std::uint64_t failures_ = 0;
  /// Since when the file has taken nothing of the backlog.
  std::optional<Clock::time_point> waiting_since_;
  /// When to take over the saved lines that no stream has claimed.
  std::optional<Clock::time_point> adoption_time_;
  /// The thread starts only when a line first has to wait, which for most files is never.
  std::jthread thread_;
};

}  // namespace ocellus
