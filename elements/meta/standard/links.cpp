#include "elements/meta/standard/links.hpp"

#include <gst/video/video.h>

#include <array>

namespace ocellus {
namespace {

struct LinksMeta {
  GstMeta parent;
  MetaLinks* links;
};

MetaLinks*& links_in(GstMeta* meta) { return reinterpret_cast<LinksMeta*>(meta)->links; }

const GstMetaInfo* register_links_meta() {
  // Use the same tags and transforms as the results meta, so that an element keeps or drops both together.
  static std::array<const gchar*, 4> tags{GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                          GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
  return gst_meta_register(
      gst_meta_api_type_register("OcellusLinksMetaAPI", tags.data()), "OcellusLinksMeta", sizeof(LinksMeta),
      [](GstMeta* meta, gpointer /*params*/, GstBuffer* /*buffer*/) -> gboolean {
        links_in(meta) = new MetaLinks;
        return TRUE;
      },
      [](GstMeta* meta, GstBuffer* /*buffer*/) { delete links_in(meta); },
      [](GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark type,
         gpointer /*data*/) -> gboolean {
        if (!GST_META_TRANSFORM_IS_COPY(type) && !GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) return FALSE;
        meta_links(target) = *links_in(meta);
        return TRUE;
      });
}

}  // namespace

MetaLinks& meta_links(GstBuffer* buffer) {
  static const GstMetaInfo* const info = register_links_meta();
  GstMeta* const meta = gst_buffer_get_meta(buffer, info->api);
  return *links_in(meta != nullptr ? meta : gst_buffer_add_meta(buffer, info, nullptr));
}

std::optional<MetaId> linked_meta(const MetaLinks& links, int region_id, MetaId::Kind kind) {
  for (const auto& [meta, object] : links) {
    if (object == region_id && meta.kind == kind) return meta;
  }
  return std::nullopt;
}

}  // namespace ocellus
