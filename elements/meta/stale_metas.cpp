#include "elements/meta/stale_metas.hpp"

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

void mark_stale_metas(GstBuffer* buffer, const std::string& element) {
  GstCustomMeta* const mark = gst_buffer_add_custom_meta(buffer, stale_mark_name());
  gst_structure_set(gst_custom_meta_get_structure(mark), "element", G_TYPE_STRING, element.c_str(), nullptr);
}

std::string cause_of_stale_metas(GstBuffer* buffer) {
  GstCustomMeta* const mark = gst_buffer_get_custom_meta(buffer, stale_mark_name());
  return mark != nullptr ? gst_structure_get_string(gst_custom_meta_get_structure(mark), "element") : "";
}

}  // namespace ocellus
