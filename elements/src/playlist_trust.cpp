#include "elements/src/playlist_trust.hpp"

#include <mutex>

#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

constexpr const char* trust_context = "ocellus.tls";
constexpr const char* trust_field = "tls-database";

GstStateChangeReturn change_reader_state(GstElement* reader, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_NULL_TO_READY) {
    gst_element_post_message(reader, gst_message_new_need_context(GST_OBJECT(reader), trust_context));
    if (const Ref<GstContext> context(gst_element_get_context(reader, trust_context)); context) {
      g_object_set_property(G_OBJECT(reader), trust_field,
                            gst_structure_get_value(gst_context_get_structure(context.get()), trust_field));
    }
  }
  auto* const parent = GST_ELEMENT_CLASS(g_type_class_peek_parent(G_OBJECT_GET_CLASS(reader)));
  return parent->change_state(reader, transition);
}

void register_https_reader() {
  const Ref<GstElementFactory> found(gst_element_factory_find("souphttpsrc"));
  const Ref<GstPluginFeature> soup(found ? gst_plugin_feature_load(GST_PLUGIN_FEATURE(found.get()))
                                         : nullptr);
  if (!soup) return;
  GTypeQuery parent;
  g_type_query(gst_element_factory_get_element_type(GST_ELEMENT_FACTORY(soup.get())), &parent);
  const auto initialize = [](gpointer element_class, gpointer /*data*/) {
    GST_ELEMENT_CLASS(element_class)->change_state = change_reader_state;
  };
  const GType type = g_type_register_static_simple(parent.type, "OcellusHttpReader", parent.class_size,
                                                   initialize, parent.instance_size, nullptr, {});
  gst_element_register(nullptr, "ocellushttpreader", gst_plugin_feature_get_rank(soup.get()) + 1, type);
}

}  // namespace

void trust_for_playlists(GstElement* pipeline, GTlsDatabase* certificates) {
  static std::once_flag once;
  std::call_once(once, register_https_reader);
  const Ref<GstContext> context(gst_context_new(trust_context, TRUE));
  gst_structure_set(gst_context_writable_structure(context.get()), trust_field, G_TYPE_TLS_DATABASE,
                    certificates, nullptr);
  gst_element_set_context(pipeline, context.get());
}

}  // namespace ocellus
