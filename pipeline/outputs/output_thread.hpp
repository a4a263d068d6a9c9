#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "pipeline/outputs/hand_off.hpp"
#include "pipeline/outputs/output_writer.hpp"
#include "pipeline/outputs/running_output.hpp"

namespace ocellus::pipeline {

/// Writes an output of analysed frames through its own elements, from a queue. It opens
/// nothing before the first frame or camera's event. For a live source it retries with backoff; for a
/// recording a failure is final.
///
/// The thread shares ownership of this object and calls no callbacks, so a stuck one can be detached.
class OutputThread : public RunningOutput, public std::enable_shared_from_this<OutputThread> {
 public:
  OutputThread(std::shared_ptr<const OutputContext> context, std::size_t number, std::string name);

  void push(GstSample* sample, bool is_live) override;
  void push_camera_event(GstEvent* event) override;
  void wait_until_written() override;
  void close() override;
  bool wait_until(Clock::time_point time) override;
  void abandon_if_stuck() override;
  Report poll() override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Has the thread write what has just been queued.
  void wake_locked(bool is_live);
  void run();
  /// Writes frames with one writer until the end, or until it throws.
  void write_frames(Lock& lock);
  /// Returns false if the output has had nothing to do for so long that it should be asked for a report.
  bool wait_for_frame(Lock& lock);
  void collect_locked(OutputWriter& writer);
  void note_success_locked(bool has_recovered);
  void note_failure_locked(const std::string& error);
  void end_locked(const std::string& error);
  bool is_over_locked() const;
  bool is_stuck_locked() const;

  const std::shared_ptr<const OutputContext> context_;
  const std::size_t number_;

  std::mutex mutex_;
  std::condition_variable changed_;
  HandOff frames_;
  Report report_;
  /// Why the output's broker or file takes no messages. The output itself goes on, and keeps them for later.
  DeliveryReport delivery_;
  Clock::time_point last_frame_time_;
  Clock::time_point next_wait_;
  std::thread thread_;
  bool is_live_ = false;
  bool is_closed_ = false;
  bool is_late_ = false;
  /// When the thread's current call into the elements counts as stuck. It is unset while the thread is idle.
  std::optional<Clock::time_point> deadline_;
};

}  // namespace ocellus::pipeline
