#pragma once

#include "elements/support/output_worker.hpp"
#include "pipeline/config/outputs.hpp"
#include "pipeline/outputs/hand_off.hpp"
#include "pipeline/outputs/output_writer.hpp"
#include "pipeline/outputs/running_output.hpp"

namespace ocellus::pipeline {

/// Writes an output of analysed frames through its own elements, from a queue. It opens
/// nothing before the first frame or camera's event. For a live source it retries with backoff; for a
/// recording a failure is final.
class OutputThread : public RunningOutput,
                     private OutputWorker,
                     public std::enable_shared_from_this<OutputThread> {
 public:
  OutputThread(std::shared_ptr<const OutputContext> context, std::size_t number, std::string name);

  void push(GstSample* sample, bool is_live) override;
  void push_camera_event(GstEvent* event) override;
  void wait_until_written() override;
  void close() override;
  bool wait_until(Clock::time_point time) override { return OutputWorker::wait_until(time); }
  void abandon_if_stuck() override { OutputWorker::abandon_if_stuck(); }
  Report poll() override;

 private:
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
  void on_end_locked() override;

  const std::shared_ptr<const OutputContext> context_;
  const std::size_t number_;
  const OutputKind& kind_;

  HandOff frames_;
  Report report_;
  /// Why the output's broker or file takes no messages. The output itself goes on, and keeps them for later.
  DeliveryReport delivery_;
  Clock::time_point last_frame_time_;
  Clock::time_point next_wait_;
  bool is_live_ = false;
  bool is_late_ = false;
};

}  // namespace ocellus::pipeline
