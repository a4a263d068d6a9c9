#pragma once

#include <memory>
#include <thread>

#include "pipeline/supervise/supervised_source.hpp"

namespace ocellus::pipeline {

/// Records a camera on a second connection while a reload changes how it is read. Otherwise the recording
/// would lack the time that the new source takes to connect and to reach a key frame.
class RecordingBridge {
 public:
  /// Whether `earlier` is recording a camera that may take a second connection, and `next` will record too.
  static bool can_join(const SupervisedSource& earlier, const Source& next);

  /// Returns once the bridge is recording, or has failed to.
  RecordingBridge(const Source& earlier, const std::stop_token& stop);
  /// Stops the bridge, in the background, once `next` is recording or has failed to.
  void end_after(const SupervisedSource& next);

 private:
  std::unique_ptr<SupervisedSource> source_;
  std::jthread closer_;
};

}  // namespace ocellus::pipeline
