// Owning references to GStreamer's objects.
#pragma once

#include <gst/gst.h>

#include <memory>

namespace ocellus {

struct Unref {
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstContext* context) const { gst_context_unref(context); }
  void operator()(GstEvent* event) const { gst_event_unref(event); }
  void operator()(GstMessage* message) const { gst_message_unref(message); }
  void operator()(GstQuery* query) const { gst_query_unref(query); }
  void operator()(GstSample* sample) const { gst_sample_unref(sample); }
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  void operator()(GError* error) const { g_error_free(error); }
  void operator()(gchar* text) const { g_free(text); }
  void operator()(GstBus* bus) const { gst_object_unref(bus); }
  void operator()(GstBufferPool* pool) const { gst_object_unref(pool); }
  void operator()(GstClock* clock) const { gst_object_unref(clock); }
  void operator()(GstElement* element) const { gst_object_unref(element); }
  void operator()(GstElementFactory* factory) const { gst_object_unref(factory); }
  void operator()(GstObject* object) const { gst_object_unref(object); }
  void operator()(GstPad* pad) const { gst_object_unref(pad); }
  void operator()(GstPluginFeature* feature) const { gst_object_unref(feature); }
};

/// Takes over one reference, as in Ref<GstPad>(gst_element_get_static_pad(...)).
template <class T>
using Ref = std::unique_ptr<T, Unref>;

}  // namespace ocellus
