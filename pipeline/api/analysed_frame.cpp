#include "pipeline/api/analysed_frame.hpp"

#include <mutex>

#include "elements/meta/stream.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

struct [[gnu::visibility("hidden")]] AnalysedFrame::Contents {
  Ref<GstSample> sample;
  FrameResults results;
  /// Guards `mapped`, which is set on the first call to pixels().
  std::mutex mutex;
  std::optional<MappedFrame> mapped;
};

const FrameResults& AnalysedFrame::results() const { return contents_->results; }

std::optional<std::int64_t> AnalysedFrame::timestamp() const {
  return stream_time(*gst_sample_get_segment(sample()), gst_sample_get_buffer(sample()));
}

ImageView AnalysedFrame::pixels() const {
  const std::scoped_lock lock(contents_->mutex);
  if (!contents_->mapped) {
    const GstCaps* const caps = gst_sample_get_caps(sample());
    GstVideoInfo info;
    check(gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") &&
              gst_video_info_from_caps(&info, caps),
          "the stream '{}' is not video, so it has no pixels", results().stream);
    contents_->mapped.emplace(gst_sample_get_buffer(sample()), info);
  }
  return contents_->mapped->view();
}

GstSample* AnalysedFrame::sample() const { return contents_->sample.get(); }

AnalysedFrame pipeline::analysed_frame(GstPad* pad, GstBuffer* buffer) {
  auto contents = std::make_shared<AnalysedFrame::Contents>();
  contents->sample = sample_at(pad, buffer);
  contents->results = results_in_source_pixels(buffer);
  return AnalysedFrame(std::move(contents));
}

}  // namespace ocellus
