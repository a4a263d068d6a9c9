// Attaches C++ functions to pads and elements. An exception in one becomes an error on the bus.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <string>

namespace ocellus {

/// `types` is a combination of GstPadProbeType flags.
void add_probe(GstPad* pad, unsigned types, std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe);
/// Calls `notice` for each buffer that is pushed or pulled through the pad.
void on_buffers(GstPad* pad, std::function<void()> notice);
/// Calls `use` with each source pad that the element has, or adds later.
void on_source_pads(GstElement* element, std::function<void(GstPad*)> use);
/// Calls `use` with each element that is added to the bin from now on, at any depth.
void on_new_elements(GstElement* bin, std::function<void(GstElement*)> use);

bool is_event(const GstPadProbeInfo* info, GstEventType type);
std::string bytes_of(GstBuffer* buffer, std::size_t offset, std::size_t max_size);
/// The name of the pad's present caps, or else of the first that it could have, such as video/x-h264.
std::string media_type_at(GstPad* pad);
/// Whether the element's class, such as Codec/Decoder/Video, contains `word`.
bool has_class(GstElement* element, const char* word);
bool has_property(GstElement* element, const char* name);

}  // namespace ocellus
