// A DHAV file is a series of chunks, which may follow a block that starts with "DAHUA". All numbers are
// little endian.
//
//   0 "DHAV"   4 type   8 frame number   12 the chunk's size   16 date and time, to the second
//   20 milliseconds, which wrap at 16 bits   22 the extensions' size   24 extensions, payload, "dhav", size
//
// The numbers are byte offsets in a chunk. Extensions are optional header fields, each with a type byte.
#include "elements/src/dhav_demuxer.hpp"

#include <gst/base/gstbaseparse.h>

#include <mutex>
#include <string_view>

#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

constexpr const char* dhav_type = "video/x-dhav";
constexpr std::string_view magic = "DHAV";
constexpr std::size_t header_size = 24;
constexpr std::size_t trailer_size = 8;
constexpr std::size_t max_chunk_size = 32 << 20;
constexpr unsigned key_frame = 0xfd;
constexpr unsigned delta_frame = 0xfc;

struct Demuxer {
  GstBaseParse parent;
  /// Null until the first key frame.
  const char* codec;
  GstClockTime time;
  unsigned last_milliseconds;
  unsigned frame_rate;
};

unsigned number_at(std::string_view bytes, std::size_t at, std::size_t size = 1) {
  unsigned value = 0;
  for (std::size_t i = size; i-- > 0;) value = value << 8U | static_cast<unsigned char>(bytes[at + i]);
  return value;
}

const char* codec_caps(unsigned code) {
  switch (code) {
    case 1: return "video/mpeg,mpegversion=4,systemstream=false";
    case 3: return "image/jpeg";
    case 12: return "video/x-h265,stream-format=byte-stream,alignment=au";
    default: return "video/x-h264,stream-format=byte-stream,alignment=au";
  }
}

/// Extension 0x81 has the codec and the frame rate. Only those about the picture's size come before it.
void read_extensions(Demuxer& self, std::string_view extensions) {
  std::size_t at = 0;
  while (at + 4 <= extensions.size() && number_at(extensions, at) != 0x81)
    at += number_at(extensions, at) == 0x82 ? 8 : 4;
  const bool is_found = at + 4 <= extensions.size();
  if (is_found) self.frame_rate = number_at(extensions, at + 3);
  if (self.codec != nullptr) return;
  self.codec = codec_caps(is_found ? number_at(extensions, at + 2) : 0);
  gst_pad_set_caps(GST_BASE_PARSE_SRC_PAD(&self), Ref<GstCaps>(gst_caps_from_string(self.codec)).get());
}

GstClockTime next_time(Demuxer& self, unsigned milliseconds) {
  const unsigned step = (milliseconds - self.last_milliseconds) & 0xffffU;
  self.last_milliseconds = milliseconds;
  if (!GST_CLOCK_TIME_IS_VALID(self.time)) return self.time = 0;
  // Some recorders never advance the milliseconds.
  return self.time +=
         step > 0 ? step * GST_MSECOND : GST_SECOND / (self.frame_rate > 0 ? self.frame_rate : 25);
}

/// Returns the size of the chunk at the start of `bytes` if it is a whole frame of video, which it then gives
/// to `frame`. Otherwise returns 0, and sets how much to `skip`: 0 if more data is needed.
std::size_t read_chunk(Demuxer& self, std::string_view bytes, GstBaseParseFrame& frame, std::size_t& skip) {
  if (bytes.size() < header_size) return 0;
  skip = std::min(bytes.find(magic), bytes.size() - magic.size() + 1);
  if (skip > 0) return 0;
  const std::size_t size = number_at(bytes, 12, 4);
  const std::size_t payload = header_size + number_at(bytes, 22);
  const unsigned type = number_at(bytes, 4);
  if (size <= payload + trailer_size || size > max_chunk_size) {
    skip = magic.size();
    return 0;
  }
  const bool is_wanted = type == key_frame || (type == delta_frame && self.codec != nullptr);
  gst_base_parse_set_min_frame_size(&self.parent,
                                    static_cast<guint>(bytes.size() < size ? size : header_size));
  if (bytes.size() < size) return 0;
  if (!is_wanted) {
    skip = size;
    return 0;
  }
  if (type == key_frame) read_extensions(self, bytes.substr(header_size, payload - header_size));
  frame.out_buffer =
      gst_buffer_copy_region(frame.buffer, GST_BUFFER_COPY_MEMORY, payload, size - payload - trailer_size);
  frame.out_buffer->pts = frame.out_buffer->dts = next_time(self, number_at(bytes, 20, 2));
  if (type != key_frame) GST_BUFFER_FLAG_SET(frame.out_buffer, GST_BUFFER_FLAG_DELTA_UNIT);
  return size;
}

GstFlowReturn handle_frame(GstBaseParse* parser, GstBaseParseFrame* frame, gint* skip_size) {
  GstMapInfo map;
  if (!gst_buffer_map(frame->buffer, &map, GST_MAP_READ)) return GST_FLOW_ERROR;
  std::size_t skip = 0;
  const std::size_t size = read_chunk(*reinterpret_cast<Demuxer*>(parser),
                                      {reinterpret_cast<const char*>(map.data), map.size}, *frame, skip);
  gst_buffer_unmap(frame->buffer, &map);
  *skip_size = static_cast<gint>(skip);
  return size > 0 ? gst_base_parse_finish_frame(parser, frame, static_cast<gint>(size)) : GST_FLOW_OK;
}

gboolean start_demuxer(GstBaseParse* parser) {
  Demuxer& self = *reinterpret_cast<Demuxer*>(parser);
  self.codec = nullptr;
  self.time = GST_CLOCK_TIME_NONE;
  gst_base_parse_set_min_frame_size(parser, header_size);
  gst_base_parse_set_has_timing_info(parser, TRUE);
  return TRUE;
}

void initialize_demuxer_class(gpointer object_class, gpointer /*data*/) {
  auto* const element_class = GST_ELEMENT_CLASS(object_class);
  gst_element_class_set_static_metadata(element_class, "DHAV demuxer", "Codec/Demuxer",
                                        "Reads the video in a .dav file", "The Ocellus project");
  const Ref<GstCaps> input(gst_caps_new_empty_simple(dhav_type));
  gst_element_class_add_pad_template(element_class,
                                     gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, input.get()));
  gst_element_class_add_pad_template(element_class,
                                     gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_CAPS_ANY));
  GST_BASE_PARSE_CLASS(object_class)->start = start_demuxer;
  GST_BASE_PARSE_CLASS(object_class)->handle_frame = handle_frame;
}

void find_type(GstTypeFind* finder, gpointer /*unused*/) {
  constexpr guint size = 5;
  const guint8* const data = gst_type_find_peek(finder, 0, size);
  if (data == nullptr) return;
  const std::string_view start(reinterpret_cast<const char*>(data), size);
  if (start == "DAHUA" || (start.starts_with(magic) && number_at(start, 4) >= 0xf0))
    gst_type_find_suggest_empty_simple(finder, GST_TYPE_FIND_MAXIMUM, dhav_type);
}

}  // namespace

void register_dhav_demuxer() {
  static std::once_flag once;
  std::call_once(once, [] {
    const GType type =
        g_type_register_static_simple(GST_TYPE_BASE_PARSE, "OcellusDhavDemuxer", sizeof(GstBaseParseClass),
                                      initialize_demuxer_class, sizeof(Demuxer), nullptr, {});
    gst_element_register(nullptr, "ocellusdhavdemux", GST_RANK_MARGINAL, type);
    gst_type_find_register(nullptr, "ocellus-dhav", GST_RANK_PRIMARY + 1, find_type, "dav", nullptr, nullptr,
                           nullptr);
  });
}

}  // namespace ocellus
