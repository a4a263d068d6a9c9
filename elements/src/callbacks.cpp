#include "elements/src/callbacks.hpp"

#include <string_view>
#include <utility>

#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

template <class Function>
void connect(GstElement* element, const char* signal, GCallback callback, Function function) {
  g_signal_connect_data(element, signal, callback, new Function(std::move(function)),
                        [](gpointer held, GClosure* /*closure*/) { delete static_cast<Function*>(held); },
                        {});
}

}  // namespace

void add_probe(GstPad* pad, unsigned types, std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe) {
  using Probe = decltype(probe);
  const auto call = [](GstPad* at, GstPadProbeInfo* info, gpointer held) {
    GstPadProbeReturn result = GST_PAD_PROBE_DROP;
    const Ref<GstElement> element(gst_pad_get_parent_element(at));
    if (element) guarded(element.get(), [&] { result = (*static_cast<Probe*>(held))(info); });
    return result;
  };
  gst_pad_add_probe(pad, static_cast<GstPadProbeType>(types), call, new Probe(std::move(probe)),
                    [](gpointer held) { delete static_cast<Probe*>(held); });
}

void on_buffers(GstPad* pad, std::function<void()> notice) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
            [notice = std::move(notice)](GstPadProbeInfo* /*info*/) {
              notice();
              return GST_PAD_PROBE_OK;
            });
}

void on_source_pads(GstElement* element, std::function<void(GstPad*)> use) {
  if (const Ref<GstPad> pad(gst_element_get_static_pad(element, "src")); pad) return use(pad.get());
  const auto call = +[](GstElement* parent, GstPad* pad, std::function<void(GstPad*)>* held) {
    if (GST_PAD_IS_SRC(pad)) guarded(parent, [&] { (*held)(pad); });
  };
  connect(element, "pad-added", G_CALLBACK(call), std::move(use));
}

void on_new_elements(GstElement* bin, std::function<void(GstElement*)> use) {
  const auto call = +[](GstElement* top, GstBin* /*parent*/, GstElement* element,
                        std::function<void(GstElement*)>* held) { guarded(top, [&] { (*held)(element); }); };
  connect(bin, "deep-element-added", G_CALLBACK(call), std::move(use));
}

bool is_event(const GstPadProbeInfo* info, GstEventType type) {
  return GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == type;
}

std::string bytes_of(GstBuffer* buffer, std::size_t offset, std::size_t max_size) {
  std::string bytes(max_size, '\0');
  bytes.resize(gst_buffer_extract(buffer, offset, bytes.data(), max_size));
  return bytes;
}

std::string media_type_at(GstPad* pad) {
  Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  if (!caps) caps.reset(gst_pad_query_caps(pad, nullptr));
  return gst_caps_get_size(caps.get()) > 0 ? gst_structure_get_name(gst_caps_get_structure(caps.get(), 0))
                                           : "";
}

bool has_class(GstElement* element, const char* word) {
  const char* const words = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
  return words != nullptr && std::string_view(words).find(word) != std::string_view::npos;
}

bool has_property(GstElement* element, const char* name) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), name) != nullptr;
}

}  // namespace ocellus
