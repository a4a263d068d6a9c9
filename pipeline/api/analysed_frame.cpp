#include "pipeline/api/analysed_frame.hpp"

#include <mutex>

#include "elements/meta/geometry.hpp"
#include "elements/meta/stream.hpp"
#include "elements/support/video/colorimetry.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "pipeline/api/packed_image.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {

namespace {

GstVideoInfo video_info_of(const AnalysedFrame& frame) {
  GstCaps* const caps = gst_sample_get_caps(frame.sample());
  GstVideoInfo info;
  check(gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") &&
            gst_video_info_from_caps(&info, with_whole_colorimetry(caps).get()),
        "the stream '{}' is not video, so it has no pixels", frame.results().stream);
  return info;
}

bool is_bounded(GstBufferPool* pool) {
  const Ref<GstStructure> config(gst_buffer_pool_get_config(pool));
  guint maximum = 0;
  return !gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &maximum) ||
         maximum != 0;
}

/// Whether the buffer's producer may have to wait for it. Read-only memory wraps that of another library.
bool is_borrowed(GstBuffer* buffer) {
  if (buffer->pool != nullptr && is_bounded(buffer->pool)) return true;
  if (gst_buffer_get_parent_buffer_meta(buffer) != nullptr) return true;
  for (guint i = 0; i < gst_buffer_n_memory(buffer); ++i) {
    GstMemory* const memory = gst_buffer_peek_memory(buffer, i);
    if (!gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM) || GST_MEMORY_IS_READONLY(memory)) return true;
  }
  return false;
}

}  // namespace

struct [[gnu::visibility("hidden")]] AnalysedFrame::Contents {
  Ref<GstSample> sample;
  FrameResults results;
  /// From the pixels that the results refer to, to the buffer's.
  Transform to_buffer;
  /// Guards `mapped`, which is set on the first call to pixels().
  std::mutex mutex;
  std::optional<MappedFrame> mapped;
};

const FrameResults& AnalysedFrame::results() const { return contents_->results; }

std::optional<std::int64_t> AnalysedFrame::timestamp() const {
  return stream_time(*gst_sample_get_segment(sample()), gst_sample_get_buffer(sample()));
}

ImageView AnalysedFrame::pixels() const {
  expect_threads();
  const std::scoped_lock lock(contents_->mutex);
  if (!contents_->mapped) contents_->mapped.emplace(gst_sample_get_buffer(sample()), video_info_of(*this));
  return contents_->mapped->view();
}

void AnalysedFrame::copy_image(std::span<std::uint8_t> image, PixelFormat format) const {
  expect_threads();
  const GstVideoInfo info = video_info_of(*this);
  const FrameSize size{results().width, results().height};
  const std::size_t bytes = std::size_t{3} * size.width * size.height;
  check(format == PixelFormat::rgb || format == PixelFormat::bgr, "expected the pixel format rgb or bgr");
  check(image.size() == bytes && bytes > 0, "expected {} bytes for an image of {}x{}, found {}", bytes,
        size.width, size.height, image.size());
  pipeline::write_packed_image(gst_sample_get_buffer(sample()), info, contents_->to_buffer,
                               {image, size, format});
}

AnalysedFrame AnalysedFrame::detached() const {
  expect_threads();
  GstBuffer* const buffer = gst_sample_get_buffer(sample());
  if (!is_borrowed(buffer)) return *this;
  const Ref<GstBuffer> copy(gst_buffer_copy_deep(buffer));
  check(copy != nullptr, "a frame of the stream '{}' cannot be copied", results().stream);
  while (GstParentBufferMeta* const link = gst_buffer_get_parent_buffer_meta(copy.get()))
    gst_buffer_remove_meta(copy.get(), &link->parent);
  auto contents = make_fork_safe<Contents>();
  contents->sample.reset(
      gst_sample_new(copy.get(), gst_sample_get_caps(sample()), gst_sample_get_segment(sample()), nullptr));
  contents->results = results();
  contents->to_buffer = contents_->to_buffer;
  return AnalysedFrame(std::move(contents));
}

GstSample* AnalysedFrame::sample() const { return contents_->sample.get(); }

AnalysedFrame pipeline::analysed_frame(GstPad* pad, GstBuffer* buffer) {
  auto contents = make_fork_safe<AnalysedFrame::Contents>();
  contents->sample = sample_at(pad, buffer);
  contents->results = results_in_source_pixels(buffer);
  if (find_results(buffer) != nullptr) contents->to_buffer = geometry_of(buffer).to_buffer;
  return AnalysedFrame(std::move(contents));
}

AnalysedFrame pipeline::frame_between_steps(GstPad* pad, GstBuffer* buffer) {
  auto contents = make_fork_safe<AnalysedFrame::Contents>();
  contents->sample = sample_at(pad, buffer);
  contents->results = *find_results(buffer);
  return AnalysedFrame(std::move(contents));
}

}  // namespace ocellus
