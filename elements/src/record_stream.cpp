#include "elements/src/record_stream.hpp"

namespace ocellus {

RecordStream::RecordStream(const SourceSettings& settings, GstElement* element)
    : runner_(settings.for_record_uri(), element, SourceRunner::Role::copy),
      is_reading_file_(settings.is_file()) {}

void RecordStream::read_past(GstClockTime time) {
  while (is_reading_file_ && position_ <= time) {
    const DecodedFrame frame = runner_.channel().pop();
    if (!frame.buffer) return;
    position_ = frame.buffer->pts;
  }
}

}  // namespace ocellus
