// The C API for reading results. Each opaque handle is a pointer to the corresponding C++ struct.
#include <cmath>
#include <cstring>

#include "ocellus/meta.hpp"
#include "ocellus/results.h"

namespace {

/// Casts a handle to its C++ type. A null handle gives a null pointer.
const auto* unwrap(const OcellusResults* handle) {
  return reinterpret_cast<const ocellus::FrameResults*>(handle);
}
const auto* unwrap(const OcellusObject* handle) { return reinterpret_cast<const ocellus::Object*>(handle); }
const auto* unwrap(const OcellusEvent* handle) { return reinterpret_cast<const ocellus::Event*>(handle); }
const auto* unwrap(const OcellusAttribute* handle) {
  return reinterpret_cast<const ocellus::Attribute*>(handle);
}

template <class Handle, class Item>
const Handle* handle_at(const std::vector<Item>& items, std::size_t index) {
  return index < items.size() ? reinterpret_cast<const Handle*>(&items[index]) : nullptr;
}

}  // namespace

const OcellusResults* ocellus_find_results(GstBuffer* buffer) {
  return buffer ? reinterpret_cast<const OcellusResults*>(ocellus::find_results(buffer)) : nullptr;
}

const char* ocellus_results_stream(const OcellusResults* results) {
  return results ? unwrap(results)->stream.c_str() : nullptr;
}

int64_t ocellus_results_frame(const OcellusResults* results) { return results ? unwrap(results)->frame : 0; }

bool ocellus_results_analysed(const OcellusResults* results) { return results && unwrap(results)->analysed; }

const OcellusObject* ocellus_results_object(const OcellusResults* results, size_t index) {
  return results ? handle_at<OcellusObject>(unwrap(results)->objects, index) : nullptr;
}

const OcellusAttribute* ocellus_results_attribute(const OcellusResults* results, size_t index) {
  return results ? handle_at<OcellusAttribute>(unwrap(results)->description.attributes, index) : nullptr;
}

const OcellusEvent* ocellus_results_event(const OcellusResults* results, size_t index) {
  return results ? handle_at<OcellusEvent>(unwrap(results)->events, index) : nullptr;
}

char* ocellus_results_to_json(const OcellusResults* results, int64_t timestamp) {
  if (results == nullptr) return nullptr;
  try {
    return strdup(to_json(*unwrap(results), timestamp < 0 ? std::nullopt : std::optional(timestamp)).c_str());
  } catch (const std::exception&) {
    return nullptr;
  }
}

OcellusBox ocellus_object_box(const OcellusObject* object) {
  const ocellus::Box box = object ? unwrap(object)->bounds() : ocellus::Box();
  return {box.x0, box.y0, box.width(), box.height()};
}

const char* ocellus_object_label(const OcellusObject* object) {
  return object ? unwrap(object)->label.c_str() : nullptr;
}

float ocellus_object_confidence(const OcellusObject* object) {
  return object ? unwrap(object)->confidence : 0;
}

int ocellus_object_region_id(const OcellusObject* object) { return object ? unwrap(object)->region_id : 0; }

int ocellus_object_parent_id(const OcellusObject* object) { return object ? unwrap(object)->parent_id : 0; }

int64_t ocellus_object_track_id(const OcellusObject* object) { return object ? unwrap(object)->track_id : 0; }

const OcellusAttribute* ocellus_object_attribute(const OcellusObject* object, size_t index) {
  return object ? handle_at<OcellusAttribute>(unwrap(object)->description.attributes, index) : nullptr;
}

const char* ocellus_attribute_name(const OcellusAttribute* attribute) {
  return attribute ? unwrap(attribute)->name.c_str() : nullptr;
}

const char* ocellus_attribute_label(const OcellusAttribute* attribute) {
  return attribute ? unwrap(attribute)->label.c_str() : nullptr;
}

float ocellus_attribute_confidence(const OcellusAttribute* attribute) {
  return attribute ? unwrap(attribute)->confidence.value_or(NAN) : 0;
}

float ocellus_attribute_value(const OcellusAttribute* attribute) {
  return attribute ? unwrap(attribute)->value.value_or(NAN) : 0;
}

const float* ocellus_attribute_embedding(const OcellusAttribute* attribute, size_t* length) {
  const std::size_t count = attribute ? unwrap(attribute)->embedding.size() : 0;
  if (length != nullptr) *length = count;
  return count > 0 ? unwrap(attribute)->embedding.data() : nullptr;
}

const char* ocellus_event_id(const OcellusEvent* event) {
  return event ? unwrap(event)->id.c_str() : nullptr;
}

const char* ocellus_event_type(const OcellusEvent* event) {
  return event ? unwrap(event)->type.c_str() : nullptr;
}

const char* ocellus_event_label(const OcellusEvent* event) {
  return event ? unwrap(event)->label.c_str() : nullptr;
}

const char* ocellus_event_direction(const OcellusEvent* event) {
  return event ? unwrap(event)->direction.c_str() : nullptr;
}

int64_t ocellus_event_track_id(const OcellusEvent* event) { return event ? unwrap(event)->track_id : 0; }

int64_t ocellus_event_start(const OcellusEvent* event) { return event ? unwrap(event)->start : 0; }

int64_t ocellus_event_end(const OcellusEvent* event) { return event ? unwrap(event)->end : 0; }
