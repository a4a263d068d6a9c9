#pragma once

#include "elements/src/source_runner.hpp"

namespace ocellus {

/// Reads a source's `record-uri` into its PacketFeed. A camera's stream runs by itself. A file is kept just
/// ahead of the analysed one, so that the ring of a clip holds the frames that events come from.
class RecordStream {
 public:
  RecordStream(const SourceSettings& settings, GstElement* element);

  /// Waits until a file has been read beyond this stream time, or to its end for GST_CLOCK_TIME_NONE.
  void read_past(GstClockTime time);
  void set_flushing(bool flushing) { runner_.channel().set_flushing(flushing); }

 private:
  SourceRunner runner_;
  bool is_reading_file_;
  GstClockTime position_ = 0;
};

}  // namespace ocellus
