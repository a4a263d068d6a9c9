#include "pipeline/supervise/handover.hpp"

#include <algorithm>
#include <thread>

namespace ocellus::pipeline {

bool Handover::is_possible(const Source& earlier, const Source& next) {
  return earlier.may_be_camera() && next.may_be_camera() && earlier.uri == next.uri &&
         earlier.launch == next.launch && earlier.properties == next.properties &&
         earlier.is_audio() == next.is_audio();
}

Handover::~Handover() {
  feed_->kept_connections().set_wanted(false);
  feed_->kept_connections().close_all();
  while (!finish()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void Handover::give(const std::vector<std::shared_ptr<RunningOutput>>& recorders) {
  feed_->kept_connections().set_wanted(true);
  recorders_.insert(recorders_.end(), recorders.begin(), recorders.end());
}

const std::shared_ptr<PacketFeed>& Handover::take_feed() {
  feed_->kept_connections().set_wanted(false);
  return feed_;
}

bool Handover::finish() {
  std::erase_if(recorders_, [](const auto& recorder) {
    recorder->close();
    recorder->abandon_if_stuck();
    return recorder->wait_until(RunningOutput::Clock::now());
  });
  return recorders_.empty();
}

}  // namespace ocellus::pipeline
