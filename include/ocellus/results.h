/* Reads the results that ride on a GstBuffer, from C99 or from any language that can call C.
 *
 * Every pointer but the JSON is borrowed, and is valid until the buffer is released or its results are
 * changed. Every function takes NULL, and then gives NULL, 0 or false. A list ends where an index gives NULL.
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

/* NULL if the buffer has none. */
OCELLUS_API const OcellusResults* ocellus_find_results(GstBuffer* buffer);

OCELLUS_API const char* ocellus_results_stream(const OcellusResults* results);
/* The count of the source's frames, from 0. */
OCELLUS_API int64_t ocellus_results_frame(const OcellusResults* results);
/* False when inference skipped the frame, which is not the same as finding nothing. */
OCELLUS_API bool ocellus_results_analysed(const OcellusResults* results);
OCELLUS_API const OcellusObject* ocellus_results_object(const OcellusResults* results, size_t index);
/* Those of the whole frame. */
OCELLUS_API const OcellusAttribute* ocellus_results_attribute(const OcellusResults* results, size_t index);
OCELLUS_API const OcellusEvent* ocellus_results_event(const OcellusResults* results, size_t index);
/* All of it, keypoints, masks and zones too, in ocelluspublish's layout. A negative timestamp is left out.
 * The caller releases it with free(). */
OCELLUS_API char* ocellus_results_to_json(const OcellusResults* results, int64_t timestamp);

/* The upright box around it. */
OCELLUS_API OcellusBox ocellus_object_box(const OcellusObject* object);
OCELLUS_API const char* ocellus_object_label(const OcellusObject* object);
OCELLUS_API float ocellus_object_confidence(const OcellusObject* object);
/* Unique in its frame, from 1. */
OCELLUS_API int ocellus_object_region_id(const OcellusObject* object);
/* The region in which it was found; 0 for the frame. */
OCELLUS_API int ocellus_object_parent_id(const OcellusObject* object);
/* From 1; 0 while it is not tracked. */
OCELLUS_API int64_t ocellus_object_track_id(const OcellusObject* object);
OCELLUS_API const OcellusAttribute* ocellus_object_attribute(const OcellusObject* object, size_t index);

/* Such as "color". */
OCELLUS_API const char* ocellus_attribute_name(const OcellusAttribute* attribute);
/* The class, the text, or the number as text. Empty for an embedding. */
OCELLUS_API const char* ocellus_attribute_label(const OcellusAttribute* attribute);
/* These two are NaN for an attribute that has none. */
OCELLUS_API float ocellus_attribute_confidence(const OcellusAttribute* attribute);
OCELLUS_API float ocellus_attribute_value(const OcellusAttribute* attribute);
/* NULL if it has none. `length` gets the number of values. */
OCELLUS_API const float* ocellus_attribute_embedding(const OcellusAttribute* attribute, size_t* length);

/* "sound", or of a zone "enter", "exit", "dwell" or "cross". */
OCELLUS_API const char* ocellus_event_type(const OcellusEvent* event);
/* Which one, as "speech" or a zone's name. */
OCELLUS_API const char* ocellus_event_label(const OcellusEvent* event);
/* Of a crossing, "in" or "out". Otherwise empty. */
OCELLUS_API const char* ocellus_event_direction(const OcellusEvent* event);
/* The object concerned; 0 for none. */
OCELLUS_API int64_t ocellus_event_track_id(const OcellusEvent* event);
OCELLUS_API int64_t ocellus_event_start(const OcellusEvent* event);
OCELLUS_API int64_t ocellus_event_end(const OcellusEvent* event);

G_END_DECLS

#endif
