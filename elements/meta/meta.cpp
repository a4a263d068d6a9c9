// The GstMeta that carries a frame's results. Copies of a buffer share the results until one of them edits.
#include "ocellus/meta.hpp"

#include <gst/video/video.h>

#include <atomic>
#include <optional>
#include <utility>

#include "elements/meta/geometry.hpp"
#include "elements/meta/redactions.hpp"
#include "elements/meta/stream.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

struct MetaContents {
  FrameResults results;
  /// Empty until the picture is scaled, cropped or otherwise changed after results were first attached.
  std::optional<Geometry> geometry;
  Redactions redactions;

  FrameSize size() const { return {results.width, results.height}; }
};

struct SharedResults {
  MetaContents contents;
  /// The reference count. shared_ptr::use_count() would not do, because it does not order another thread's
  /// last read before this thread's first write.
  std::atomic<int> ref_count = 1;
};

struct ResultsMeta {
  GstMeta parent;
  SharedResults* shared;
};

ResultsMeta& as_results_meta(GstMeta* meta) { return *reinterpret_cast<ResultsMeta*>(meta); }

void release(SharedResults* shared) {
  if (shared != nullptr && --shared->ref_count == 0) delete shared;
}

MetaContents& unshare(ResultsMeta& meta) {
  if (meta.shared == nullptr) {
    meta.shared = new SharedResults;
  } else if (meta.shared->ref_count > 1) {
    release(std::exchange(meta.shared, new SharedResults{meta.shared->contents}));
  }
  return meta.shared->contents;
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
  return TRUE;
}

void finalize(GstMeta* meta, GstBuffer* /*buffer*/) { release(as_results_meta(meta).shared); }

void move_contents(MetaContents& contents, const Move& move) {
  // Results that an application has attached have no size until they reach one of our elements.
  const FrameSize size = contents.results.width > 0 ? contents.size() : move.from;
  if (!contents.geometry) contents.geometry = Geometry::of_source(size);
  contents.geometry->follow(move);
  const Transform step = move.starting_at(size);
  // Only moves after a detector has run (`searched`) count towards `since_detection`.
  if (contents.results.searched || !contents.results.objects.empty())
    contents.geometry->since_detection = contents.geometry->since_detection.then(step);
  apply_to(step, contents.results, move.to.width, move.to.height);
  for (WrittenText& text : contents.redactions.texts) text.box = step(text.box);
}

gboolean transform(GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark type, gpointer data) {
  const bool scaled = GST_VIDEO_META_TRANSFORM_IS_SCALE(type);
  if (!scaled && !GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
  const ResultsMeta& original = as_results_meta(meta);
  ResultsMeta& copy = find_or_add_meta(target);
  ++original.shared->ref_count;
  release(std::exchange(copy.shared, original.shared));
  if (scaled) {
    const auto [from, to] = *static_cast<GstVideoMetaTransform*>(data);
    const Move move = Move::stretch({from->width, from->height}, {to->width, to->height});
    if (move.from != move.to) move_contents(unshare(copy), move);
  }
  return TRUE;
}

ResultsMeta& find_or_add_meta(GstBuffer* buffer) {
  static const GstMetaInfo* const info = gst_meta_register(
      api_type(), "OcellusResultsMeta", sizeof(ResultsMeta), initialize, finalize, transform);
  ResultsMeta* const meta = find_meta(buffer);
  return meta != nullptr ? *meta : as_results_meta(gst_buffer_add_meta(buffer, info, nullptr));
}

const MetaContents& contents_of(GstBuffer* buffer) {
  const ResultsMeta* const meta = find_meta(buffer);
  check(meta != nullptr, "the buffer has no results");
  return meta->shared->contents;
}

MetaContents& edit_contents(GstBuffer* buffer) {
  check(gst_buffer_is_writable(buffer), "results cannot be edited on a buffer that is not writable");
  return unshare(find_or_add_meta(buffer));
}

}  // namespace

const FrameResults* find_results(GstBuffer* buffer) {
  const ResultsMeta* const meta = find_meta(buffer);
  return meta != nullptr ? &meta->shared->contents.results : nullptr;
}

FrameResults& edit_results(GstBuffer* buffer) { return edit_contents(buffer).results; }

FrameResults results_in_source_pixels(GstBuffer* buffer) {
  if (find_meta(buffer) == nullptr) return {};
  const MetaContents& contents = contents_of(buffer);
  FrameResults results = contents.results;
  if (const std::optional<Geometry>& geometry = contents.geometry) {
    const Move back{geometry->buffer, geometry->source, geometry->to_buffer.inverse()};
    apply_to(back.starting_at(contents.size()), results, back.to.width, back.to.height);
  }
  return results;
}

Geometry geometry_of(GstBuffer* buffer) {
  const MetaContents& contents = contents_of(buffer);
  return contents.geometry.value_or(Geometry::of_source(contents.size()));
}

void set_geometry(GstBuffer* buffer, Geometry geometry) {
  edit_contents(buffer).geometry = std::move(geometry);
}

void move_results(GstBuffer* buffer, const Move& move) { move_contents(edit_contents(buffer), move); }

void copy_our_metas(GstBuffer* from, GstBuffer* to) {
  gpointer state = nullptr;
  while (GstMeta* const meta = gst_buffer_iterate_meta(from, &state)) {
    if (!g_str_has_prefix(g_type_name(meta->info->api), "Ocellus")) continue;
    GstMetaTransformCopy whole{FALSE, 0, G_MAXSIZE};
    meta->info->transform_func(to, meta, from, g_quark_from_static_string("gst-copy"), &whole);
  }
}

void scale_results(GstBuffer* buffer, int width, int height) {
  MetaContents& contents = edit_contents(buffer);
  const FrameSize size{width, height};
  move_contents(contents, Move::stretch(contents.results.width > 0 ? contents.size() : size, size));
}

const Redactions& redactions_of(GstBuffer* buffer) { return contents_of(buffer).redactions; }

Redactions& edit_redactions(GstBuffer* buffer) { return edit_contents(buffer).redactions; }

}  // namespace ocellus
