// The GObject base type of asynchronous elements. It only forwards calls to the AsyncDriver.
#include "elements/base/async_element.hpp"

#include "elements/base/async_driver.hpp"
#include "elements/support/errors.hpp"

namespace ocellus {
namespace {

struct AsyncBase {
  GstElement parent;
  AsyncDriver* driver;
};

AsyncDriver*& driver(gpointer element) { return static_cast<AsyncBase*>(element)->driver; }
GstElementClass* parent_class() { return GST_ELEMENT_CLASS(g_type_class_peek_static(GST_TYPE_ELEMENT)); }

GstFlowReturn chain(GstPad* /*pad*/, GstObject* element, GstBuffer* buffer) {
  return driver(element)->chain(Ref<GstBuffer>(buffer));
}

gboolean sink_event(GstPad* /*pad*/, GstObject* element, GstEvent* event) {
  return static_cast<gboolean>(driver(element)->sink_event(Ref<GstEvent>(event)));
}

gboolean query(GstPad* pad, GstObject* element, GstQuery* query) {
  return static_cast<gboolean>(driver(element)->query(pad, query));
}

gboolean activate_source(GstPad* /*pad*/, GstObject* element, GstPadMode mode, gboolean active) {
  return static_cast<gboolean>(mode == GST_PAD_MODE_PUSH &&
                               driver(element)->activate_source(active != FALSE));
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  const bool starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  if (starts && !guarded(element, [&] { driver(element)->start(); })) return GST_STATE_CHANGE_FAILURE;
  const GstStateChangeReturn result = parent_class()->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY || (starts && result == GST_STATE_CHANGE_FAILURE)) {
    driver(element)->stop();
  }
  return result;
}

void get_stats(GObject* element, guint /*id*/, GValue* value, GParamSpec* /*spec*/) {
  const Counters counters = driver(element)->counters();
  const double mean = counters.batches > 0 ? static_cast<double>(counters.inferences) / counters.batches : 0;
  g_value_take_boxed(value, gst_structure_new("stats", "frames", G_TYPE_UINT64, counters.frames,    //
                                              "skipped", G_TYPE_UINT64, counters.skipped,           //
                                              "inferences", G_TYPE_UINT64, counters.inferences,     //
                                              "computed", G_TYPE_DOUBLE, counters.computed,         //
                                              "mean-batch", G_TYPE_DOUBLE, mean,                    //
                                              "largest-batch", G_TYPE_INT, counters.largest_batch,  //
                                              "states", G_TYPE_UINT64, counters.states, nullptr));
}

void finalize(GObject* element) {
  delete driver(element);
  G_OBJECT_CLASS(parent_class())->finalize(element);
}

void initialize_async_class(gpointer object_class, gpointer /*data*/) {
  GST_ELEMENT_CLASS(object_class)->change_state = change_state;
  G_OBJECT_CLASS(object_class)->finalize = finalize;
  G_OBJECT_CLASS(object_class)->get_property = get_stats;
  g_object_class_install_property(
      G_OBJECT_CLASS(object_class), 1,
      g_param_spec_boxed(
          "stats", "stats",
          "Counts since the element started: frames, frames skipped under overload, inferences, the work "
          "computed in whole inferences, "
          "the mean and the largest batch size, and the states that are currently kept",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE));
}

GstPad* new_pad(gpointer element_class, const char* name) {
  GstPad* const pad = gst_pad_new_from_template(
      gst_element_class_get_pad_template(GST_ELEMENT_CLASS(element_class), name), name);
  GST_PAD_SET_PROXY_CAPS(pad);
  gst_pad_set_query_function(pad, query);
  return pad;
}

void initialize_async_instance(GTypeInstance* object, gpointer element_class) {
  GstPad* const sink = new_pad(element_class, "sink");
  GstPad* const source = new_pad(element_class, "src");
  gst_pad_set_chain_function(sink, chain);
  gst_pad_set_event_function(sink, sink_event);
  gst_pad_set_activatemode_function(source, activate_source);
  auto* const element = GST_ELEMENT(object);
  driver(element) = new AsyncDriver(element, sink, source);
  gst_element_add_pad(element, sink);
  gst_element_add_pad(element, source);
}

}  // namespace

GType AsyncElement::base_type() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_ELEMENT, "OcellusAsyncElement", sizeof(GstElementClass), initialize_async_class,
      sizeof(AsyncBase), initialize_async_instance, G_TYPE_FLAG_ABSTRACT);
  return type;
}

}  // namespace ocellus
