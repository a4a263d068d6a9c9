#include "pipeline/supervise/liveness.hpp"

#include <gst/base/gstbasesrc.h>

#include <algorithm>
#include <array>

#include "elements/support/launch.hpp"

namespace ocellus::pipeline {

bool has_live_source(GstElement* bin) {
  return std::ranges::any_of(elements_in(bin), [](const Ref<GstElement>& element) {
    return GST_IS_BASE_SRC(element.get()) && gst_base_src_is_live(GST_BASE_SRC(element.get()));
  });
}

bool has_remote_source(GstElement* bin) {
  return std::ranges::any_of(elements_in(bin), [](const Ref<GstElement>& element) {
    if (!GST_IS_URI_HANDLER(element.get())) return false;
    const Ref<gchar> uri(gst_uri_handler_get_uri(GST_URI_HANDLER(element.get())));
    return uri && std::ranges::none_of(std::array{"file:", "fd:", "appsrc:", "data:"},
                                       [&](const char* local) { return g_str_has_prefix(uri.get(), local); });
  });
}

}  // namespace ocellus::pipeline
