// Where and when a frame came from: its stream, its file, its capture time and its FrameResults::run, a
// random id that changes whenever a live source's frame numbers start again.
#pragma once

#include <gst/gst.h>

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Sets the stream's name, and its file within a folder, for every element in the bin, including those added
/// later. Call it before the bin starts.
void name_stream(GstElement* bin, const std::string& name, const std::string& file = "");
/// The name that name_stream() has given to the element's stream; empty if there is none.
std::string stream_name_of(GstElement* element);

/// The system's time, in nanoseconds since the Unix epoch.
std::int64_t utc_now();
/// Records when a writable buffer was captured, as a GstReferenceTimestampMeta of timestamp/x-unix.
void set_capture_time(GstBuffer* buffer, std::int64_t utc);

/// Fills in the provenance of the frames that one element numbers. Only the streaming thread may use it.
class Provenance {
 public:
  /// `element` has a pad called "sink", and outlives this object.
  explicit Provenance(GstElement* element);

  void stamp(GstBuffer* buffer, const GstSegment& segment, FrameResults& results);

 private:
  bool is_live();
  std::int64_t estimate_capture_time(GstBuffer* buffer, const GstSegment& segment) const;

  GstElement* element_;
  std::string name_;
  std::string file_;
  std::string run_;
  std::optional<bool> is_live_;
};

}  // namespace ocellus
