/* Reads the results attached to a GstBuffer, from C99 or from any language that can call C.
 *
 * Every pointer but the JSON is borrowed, and is valid until the buffer is released or its results are
 * changed. Every function accepts NULL, and then returns NULL, 0 or false. To iterate over a list, increase
 * the index until the function returns NULL.
 *
 * Text is UTF-8, positions are in the buffer's pixels, and times are in nanoseconds of stream time.
 */
#ifndef OCELLUS_RESULTS_H
#define OCELLUS_RESULTS_H

#include <gst/gst.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ocellus/api.h"

G_BEGIN_DECLS

typedef struct OcellusResults OcellusResults;
typedef struct OcellusObject OcellusObject;
typedef struct OcellusAttribute OcellusAttribute;
typedef struct OcellusEvent OcellusEvent;

typedef struct OcellusBox {
  float x, y, width, height;
} OcellusBox;

/* Returns NULL if the buffer has no results. */
OCELLUS_API const OcellusResults* ocellus_find_results(GstBuffer* buffer);

OCELLUS_API const char* ocellus_results_stream(const OcellusResults* results);
/* The frame's index in its source, from 0. */
OCELLUS_API int64_t ocellus_results_frame(const OcellusResults* results);
/* False when inference skipped the frame, which is not the same as finding nothing. */
OCELLUS_API bool ocellus_results_analysed(const OcellusResults* results);
OCELLUS_API const OcellusObject* ocellus_results_object(const OcellusResults* results, size_t index);
/* The attributes of the whole frame. */
OCELLUS_API const OcellusAttribute* ocellus_results_attribute(const OcellusResults* results, size_t index);
OCELLUS_API const OcellusEvent* ocellus_results_event(const OcellusResults* results, size_t index);
/* All the results, including keypoints, masks and zones, as the JSON that ocelluspublish writes. A negative
 * timestamp is omitted. The caller releases the string with free(). */
OCELLUS_API char* ocellus_results_to_json(const OcellusResults* results, int64_t timestamp);

/* The axis-aligned box around the object. */
OCELLUS_API OcellusBox ocellus_object_box(const OcellusObject* object);
OCELLUS_API const char* ocellus_object_label(const OcellusObject* object);
OCELLUS_API float ocellus_object_confidence(const OcellusObject* object);
/* The object's id, unique in its frame and counted from 1. */
OCELLUS_API int ocellus_object_region_id(const OcellusObject* object);
/* The region id of the object in which this one was detected, or 0 if it was detected in the frame. */
OCELLUS_API int ocellus_object_parent_id(const OcellusObject* object);
/* Track ids start at 1. Returns 0 while the object is not tracked. */
OCELLUS_API int64_t ocellus_object_track_id(const OcellusObject* object);
OCELLUS_API const OcellusAttribute* ocellus_object_attribute(const OcellusObject* object, size_t index);

/* The attribute's name, such as "color". */
OCELLUS_API const char* ocellus_attribute_name(const OcellusAttribute* attribute);
/* The class, the text, or the number as text. Empty for an embedding. */
OCELLUS_API const char* ocellus_attribute_label(const OcellusAttribute* attribute);
/* These return NaN if the attribute has no confidence, or no numeric value. */
OCELLUS_API float ocellus_attribute_confidence(const OcellusAttribute* attribute);
OCELLUS_API float ocellus_attribute_value(const OcellusAttribute* attribute);
/* Returns NULL if the attribute has no embedding. `length` receives the number of values. */
OCELLUS_API const float* ocellus_attribute_embedding(const OcellusAttribute* attribute, size_t* length);

/* A version 7 UUID, which is unique for good and sorts by time. */
OCELLUS_API const char* ocellus_event_id(const OcellusEvent* event);
/* "sound" for an audio event; "enter", "exit", "dwell" or "cross" for a zone event; or "alert". */
OCELLUS_API const char* ocellus_event_type(const OcellusEvent* event);
/* The audio class, such as "speech", or the zone's name. */
OCELLUS_API const char* ocellus_event_label(const OcellusEvent* event);
/* The direction of a line crossing, "in" or "out". Empty for other events. */
OCELLUS_API const char* ocellus_event_direction(const OcellusEvent* event);
/* The track of the object that caused the event, or 0 if there is none. */
OCELLUS_API int64_t ocellus_event_track_id(const OcellusEvent* event);
OCELLUS_API int64_t ocellus_event_start(const OcellusEvent* event);
OCELLUS_API int64_t ocellus_event_end(const OcellusEvent* event);

G_END_DECLS

#endif
