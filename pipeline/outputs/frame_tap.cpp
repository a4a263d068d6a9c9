#include "pipeline/outputs/frame_tap.hpp"

#include <set>

#include "elements/meta/stream.hpp"
#include "pipeline/build/launch.hpp"

namespace ocellus::pipeline {

std::string make_redacted_branch(Source& source) {
  // A redaction depends on the steps before it, which may find what it hides.
  std::set<std::string> kinds_of_redaction;
  Output all{.kind = "monitor"};
  std::string tapped;
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    std::vector<Step> steps = source.outputs[i].steps;
    while (!steps.empty() && steps.back().kind != "redact") steps.pop_back();
    std::string line;
    for (const Step& step : steps) line += launch_line(step) + " ! ";
    if (steps.empty() || !kinds_of_redaction.insert(line).second) continue;
    tapped = step_name(i, steps.size() - 1);
    all.steps.insert(all.steps.end(), steps.begin(), steps.end());
  }
  if (kinds_of_redaction.size() < 2) return tapped;
  source.outputs.push_back(all);
  return step_name(source.outputs.size() - 1, all.steps.size() - 1);
}

void PictureTap::attach(GstPad* pad) {
  const auto on_frame = [](GstPad* at, GstPadProbeInfo* info, gpointer self) {
    static_cast<PictureTap*>(self)->offer(at, GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_frame, this, nullptr);
}

void PictureTap::offer(GstPad* pad, GstBuffer* frame) {
  const std::scoped_lock lock(mutex_);
  if (waiting_ == 0) return;
  frame_ = sample_at(pad, frame);
  offered_.notify_all();
}

Ref<GstSample> PictureTap::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  ++waiting_;
  offered_.wait_for(lock, patience, [&] { return frame_ != nullptr; });
  Ref<GstSample> frame(frame_ ? gst_sample_ref(frame_.get()) : nullptr);
  if (--waiting_ == 0) frame_.reset();
  return frame;
}

}  // namespace ocellus::pipeline
