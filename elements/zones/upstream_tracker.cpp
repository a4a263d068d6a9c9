#include "elements/zones/upstream_tracker.hpp"

#include <string_view>

#include "elements/support/refs.hpp"

namespace ocellus {

std::optional<double> upstream_tracker_max_age(GstElement* element) {
  for (Ref<GstPad> sink(gst_element_get_static_pad(element, "sink")); sink;) {
    const Ref<GstElement> upstream(gst_pad_get_parent_element(sink.get()));
    GstElementFactory* const factory = upstream ? gst_element_get_factory(upstream.get()) : nullptr;
    if (factory != nullptr && std::string_view(GST_OBJECT_NAME(factory)) == "ocellustrack") {
      double max_age = 0;
      g_object_get(upstream.get(), "max-age", &max_age, nullptr);
      return max_age;
    }
    const Ref<GstPad> source(gst_pad_get_peer(sink.get()));
    sink.reset(source ? gst_pad_get_single_internal_link(source.get()) : nullptr);
  }
  return std::nullopt;
}

}  // namespace ocellus
