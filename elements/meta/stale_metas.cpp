#include "elements/meta/stale_metas.hpp"

#include <gst/video/video.h>

#include <array>

namespace ocellus {
namespace {

const char* stale_mark_name() {
  static const char* const name = [] {
    constexpr const char* registered = "OcellusStaleMetas";
    std::array<const gchar*, 1> no_tags{};
    gst_meta_register_custom(registered, no_tags.data(), nullptr, nullptr, nullptr);
    return registered;
  }();
  return name;
}

}  // namespace

/// The type is found by its name, since GStreamer has it only from 1.24.
bool has_analytics_meta(GstBuffer* buffer) {
  gpointer state = nullptr;
  while (const GstMeta* const meta = gst_buffer_iterate_meta(buffer, &state)) {
    if (g_str_has_prefix(g_type_name(meta->info->api), "GstAnalyticsRelationMeta")) return true;
  }
  return false;
}

bool has_standard_metas(GstBuffer* buffer) {
  return gst_buffer_get_meta(buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) != nullptr ||
         has_analytics_meta(buffer);
}

void mark_stale_metas(GstBuffer* buffer, const std::string& place) {
  GstCustomMeta* const mark = gst_buffer_add_custom_meta(buffer, stale_mark_name());
  gst_structure_set(gst_custom_meta_get_structure(mark), "place", G_TYPE_STRING, place.c_str(), nullptr);
}

std::string cause_of_stale_metas(GstBuffer* buffer) {
  GstCustomMeta* const mark = gst_buffer_get_custom_meta(buffer, stale_mark_name());
  return mark != nullptr ? gst_structure_get_string(gst_custom_meta_get_structure(mark), "place") : "";
}

}  // namespace ocellus
