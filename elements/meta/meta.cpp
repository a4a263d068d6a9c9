// The GstMeta that carries a frame's results. Copies of a buffer share the results until one of them edits.
#include "ocellus/meta.hpp"

#include <gst/video/video.h>

#include <atomic>
#include <utility>

#include "elements/meta/stream.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

struct SharedResults {
  FrameResults results;
  /// The reference count. shared_ptr::use_count() would not do, because it does not order another thread's
  /// last read before this thread's first write.
  std::atomic<int> ref_count = 1;
};

struct ResultsMeta {
  GstMeta parent;
  SharedResults* shared;
  /// The frame's original size; 0 until the frame is first scaled.
  int source_width;
  int source_height;
};

ResultsMeta& as_results_meta(GstMeta* meta) { return *reinterpret_cast<ResultsMeta*>(meta); }

void release(SharedResults* shared) {
  if (shared != nullptr && --shared->ref_count == 0) delete shared;
}

FrameResults& unshare(ResultsMeta& meta) {
  if (meta.shared == nullptr) {
    meta.shared = new SharedResults;
  } else if (meta.shared->ref_count > 1) {
    release(std::exchange(meta.shared, new SharedResults{meta.shared->results}));
  }
  return meta.shared->results;
}

GType api_type() {
  static std::array<const gchar*, 4> tags{GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                          GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
  static const GType type = gst_meta_api_type_register("OcellusResultsMetaAPI", tags.data());
  return type;
}

ResultsMeta* find_meta(GstBuffer* buffer) {
  GstMeta* const meta = gst_buffer_get_meta(buffer, api_type());
  return meta != nullptr ? &as_results_meta(meta) : nullptr;
}

ResultsMeta& find_or_add_meta(GstBuffer* buffer);

gboolean initialize(GstMeta* meta, gpointer /*params*/, GstBuffer* /*buffer*/) {
  as_results_meta(meta).shared = nullptr;
  as_results_meta(meta).source_width = 0;
  as_results_meta(meta).source_height = 0;
  return TRUE;
}

void finalize(GstMeta* meta, GstBuffer* /*buffer*/) { release(as_results_meta(meta).shared); }

void scale(ResultsMeta& meta, int width, int height) {
  const FrameResults& before = meta.shared->results;
  if (before.width == width && before.height == height) return;
  if (meta.source_width == 0) {
    meta.source_width = before.width;
    meta.source_height = before.height;
  }
  unshare(meta).scale_to(width, height);
}

gboolean transform(GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark type, gpointer data) {
  const bool scaled = GST_VIDEO_META_TRANSFORM_IS_SCALE(type);
  if (!scaled && !GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
  const ResultsMeta& original = as_results_meta(meta);
  ResultsMeta& copy = find_or_add_meta(target);
  ++original.shared->ref_count;
  release(std::exchange(copy.shared, original.shared));
  copy.source_width = original.source_width;
  copy.source_height = original.source_height;
  if (scaled) {
    const GstVideoInfo& to = *static_cast<GstVideoMetaTransform*>(data)->out_info;
    scale(copy, to.width, to.height);
  }
  return TRUE;
}

ResultsMeta& find_or_add_meta(GstBuffer* buffer) {
  static const GstMetaInfo* const info = gst_meta_register(
      api_type(), "OcellusResultsMeta", sizeof(ResultsMeta), initialize, finalize, transform);
  ResultsMeta* const meta = find_meta(buffer);
  return meta != nullptr ? *meta : as_results_meta(gst_buffer_add_meta(buffer, info, nullptr));
}

}  // namespace

const FrameResults* find_results(GstBuffer* buffer) {
  const ResultsMeta* const meta = find_meta(buffer);
  return meta != nullptr ? &meta->shared->results : nullptr;
}

FrameResults& edit_results(GstBuffer* buffer) {
  check(gst_buffer_is_writable(buffer), "results cannot be edited on a buffer that is not writable");
  return unshare(find_or_add_meta(buffer));
}

void scale_results(GstBuffer* buffer, int width, int height) {
  edit_results(buffer);
  scale(*find_meta(buffer), width, height);
}

FrameResults results_in_source_pixels(GstBuffer* buffer) {
  const ResultsMeta* const meta = find_meta(buffer);
  if (meta == nullptr) return {};
  FrameResults results = meta->shared->results;
  if (meta->source_width != 0) results.scale_to(meta->source_width, meta->source_height);
  return results;
}

}  // namespace ocellus
