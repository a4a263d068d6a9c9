#pragma once

#include "elements/packets/recorder.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/outputs/running_output.hpp"

namespace ocellus::pipeline {

/// A `record` or `clip` output. It has a Recorder but no elements, since packets come before the first
/// analysed frame, and from `record-uri` even while none does.
class CopyOutput : public RunningOutput {
 public:
  CopyOutput(const Source& source, const Output& output, std::string name, std::shared_ptr<PacketFeed> feed);
  ~CopyOutput() override { recorder_->close(); }
  CopyOutput(const CopyOutput&) = delete;
  CopyOutput& operator=(const CopyOutput&) = delete;

  void push(GstSample* sample, bool is_live) override;
  void wait_until_written() override { recorder_->wait_for_clips(); }
  void close() override { recorder_->close(); }
  bool wait_until(Clock::time_point time) override { return recorder_->wait_until(time); }
  void abandon_if_stuck() override { recorder_->abandon_if_stuck(); }
  Report poll() override;

 private:
  std::shared_ptr<Recorder> recorder_;
};

}  // namespace ocellus::pipeline
