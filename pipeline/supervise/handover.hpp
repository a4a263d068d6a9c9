#pragma once

#include <memory>
#include <vector>

#include "elements/packets/packet_feed.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/outputs/running_output.hpp"

namespace ocellus::pipeline {

/// What a camera leaves to the source that replaces it in a reload: its open
/// connections, which the new ocellussrc finds in the feed, and its `record` outputs, which go on until the
/// new ones have begun. One thread at a time may use it.
class Handover {
 public:
  /// Whether both read the same camera in the same way.
  static bool is_possible(const Source& earlier, const Source& next);

  explicit Handover(std::shared_ptr<PacketFeed> feed) : feed_(std::move(feed)) {}
  /// Closes the connections that nothing has taken, and waits for the recorders to complete their files.
  ~Handover();
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

  /// For the earlier source, before it is drained.
  void give(const std::vector<std::shared_ptr<RunningOutput>>& recorders);
  /// For the next source, before it starts.
  const std::shared_ptr<PacketFeed>& take_feed();
  /// Has the recorders finish, without waiting. Returns whether they have.
  bool finish();

 private:
  const std::shared_ptr<PacketFeed> feed_;
  std::vector<std::shared_ptr<RunningOutput>> recorders_;
};

}  // namespace ocellus::pipeline
