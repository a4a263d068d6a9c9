// Runs an element's own code on frames that an application hands over one by one, with no pipeline, pads or
// threads. So Tracker, Zones and ImageStream cannot differ from their elements.
#pragma once

#include <gst/video/video.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "elements/base/async_element.hpp"
#include "elements/meta/stream.hpp"
#include "elements/support/refs.hpp"
#include "pipeline/images/input_checks.hpp"
#include "pipeline/images/prepared_step.hpp"

namespace ocellus {

class [[gnu::visibility("hidden")]] ElementDriver {
 public:
  ElementDriver(PreparedStep step, double frame_rate);

  const PreparedStep& step() const { return step_; }
  double frame_rate() const { return frame_rate_; }

  /// Passes the next frame to the element. `image` is null if the element reads only results. If this
  /// throws, the results stay as they were.
  void process(const ImageView* image, FrameResults& results, std::optional<std::int64_t> timestamp);
  std::vector<std::string> take_warnings();

 private:
  void follow_format(GstVideoInfo info);
  std::int64_t time_for(std::optional<std::int64_t> timestamp);
  void analyse(AsyncElement& element, const Frame& frame);

  const PreparedStep step_;
  const double frame_rate_;

  std::mutex mutex_;
  std::vector<std::string> warnings_;
  /// It is never linked or started. The element's code only logs and posts warnings through it.
  Ref<GstElement> element_;
  std::unique_ptr<Element> object_;
  Stream stream_;
  std::shared_ptr<FrameQueue> queue_ = std::make_shared<FrameQueue>();
  InputChecks checks_{step_.object_classes};
  std::optional<GstVideoInfo> format_;
  /// The name in the first frame's results.
  std::optional<std::string> source_;
  /// The last timestamp that was given, or 0, and the number of the next frame counted from that one.
  std::int64_t origin_ = 0;
  std::int64_t frames_since_origin_ = 0;
};

}  // namespace ocellus
