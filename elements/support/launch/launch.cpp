#include "elements/support/launch/launch.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {

Ref<GstElement> parse_launch(const std::string& line) {
  g_autoptr(GError) error = nullptr;
  GstElement* parsed = gst_parse_launch_full(line.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (parsed == nullptr) throw Error(error->message);
  return Ref<GstElement>(GST_ELEMENT(gst_object_ref_sink(parsed)));
}

Ref<GstElement> element_named(GstElement* bin, const std::string& name) {
  return Ref<GstElement>(gst_bin_get_by_name(GST_BIN(bin), name.c_str()));
}

std::vector<Ref<GstElement>> elements_in(GstElement* bin) {
  std::vector<Ref<GstElement>> elements;
  if (!GST_IS_BIN(bin)) return elements;
  const auto add = [](const GValue* element, gpointer list) {
    static_cast<decltype(elements)*>(list)->emplace_back(GST_ELEMENT(g_value_dup_object(element)));
  };
  g_autoptr(GstIterator) iterator = gst_bin_iterate_recurse(GST_BIN(bin));
  while (gst_iterator_foreach(iterator, add, &elements) == GST_ITERATOR_RESYNC) {
    elements.clear();
    gst_iterator_resync(iterator);
  }
  return elements;
}

}  // namespace ocellus
