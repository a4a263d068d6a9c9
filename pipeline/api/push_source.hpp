#pragma once

#include <condition_variable>
#include <mutex>

#include "elements/support/refs.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Where an application's frames enter a source. Any thread may use it.
class PushSource {
 public:
  explicit PushSource(const Source& source)
      : is_live_(source.push == Push::live), is_audio_(source.is_audio()) {}

  /// Frames wait for this. The inlet must outlive the element's streaming.
  void attach(GstElement* appsrc);
  /// Returns false if it has been shut.
  bool push(GstSample* sample);
  void end();
  /// Wakes those who wait, and takes no more. Pushing is then an Error if there is a `failure`.
  void shut(const std::string& failure = {});

 private:
  /// A frame of our own, on one timeline with those before it.
  Ref<GstSample> on_timeline(GstSample* sample);
  void note_departure();

  const bool is_live_;
  const bool is_audio_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Ref<GstElement> appsrc_;
  int waiting_ = 0;
  bool is_ended_ = false;
  bool is_shut_ = false;
  std::string failure_;
  std::optional<GstSegment> segment_;
  GstClockTime latest_ = 0;
};

}  // namespace ocellus::pipeline
