#pragma once

#include "elements/support/refs.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Delivers the backlogs of a source's outputs: the undelivered messages that an earlier run saved to disk.
/// It does so even while the camera is down. An output is built only at the first frame, so this runs an idle
/// copy of each ocelluspublish element, which shares that element's backlog.
class ResumedBacklogs {
 public:
  explicit ResumedBacklogs(const Source& source);
  ~ResumedBacklogs();
  ResumedBacklogs(const ResumedBacklogs&) = delete;
  ResumedBacklogs& operator=(const ResumedBacklogs&) = delete;

 private:
  void resume(const Step& step, const std::string& stream);

  std::vector<Ref<GstElement>> bins_;
};

}  // namespace ocellus::pipeline
