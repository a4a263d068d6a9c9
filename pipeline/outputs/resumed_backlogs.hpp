#pragma once

#include "elements/support/refs.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Delivers what an earlier run has saved for a source's outputs, even while its camera is down. An output is
/// built only at the first frame, so this runs an idle copy of each publisher, which shares its backlog.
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
