#include "elements/packets/packet_formats.hpp"

#include <gst/base/gstbytereader.h>

#include <string>

#include "elements/packets/big_endian.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

GstByteReader reader_of(std::string_view bytes) {
  GstByteReader reader;
  gst_byte_reader_init(&reader, reinterpret_cast<const guint8*>(bytes.data()),
                       static_cast<guint>(bytes.size()));
  return reader;
}

/// Reads the size from the frame header, SOFn in annex B of ITU-T T.81. Caps may lack it, or miss a change.
bool read_jpeg_size(std::string_view frame, PacketFormat::Picture& picture) {
  GstByteReader reader = reader_of(frame);
  guint16 marker = 0;
  if (!gst_byte_reader_get_uint16_be(&reader, &marker) || marker != 0xffd8) return false;
  while (gst_byte_reader_get_uint16_be(&reader, &marker)) {
    // Fill bytes may precede a marker.
    if (marker <= 0xff00 || marker == 0xffff) {
      --reader.byte;
      continue;
    }
    guint16 length = 0;
    const guint8* body = nullptr;
    if (!gst_byte_reader_get_uint16_be(&reader, &length) || length < 2 ||
        !gst_byte_reader_get_data(&reader, length - 2U, &body))
      return false;
    const bool is_frame_header = (marker & 0xfff0U) == 0xffc0 && (marker == 0xffc0 || marker % 4 != 0);
    if (!is_frame_header || length < 8) continue;
    picture.height = GST_READ_UINT16_BE(body + 1);
    picture.width = GST_READ_UINT16_BE(body + 3);
    return true;
  }
  return false;
}

bool read_nal_units(GstByteReader& reader, unsigned count, PacketFormat& format) {
  for (; count > 0; --count) {
    guint16 size = 0;
    const guint8* unit = nullptr;
    if (!gst_byte_reader_get_uint16_be(&reader, &size) || !gst_byte_reader_get_data(&reader, size, &unit))
      return false;
    format.parameter_sets += big_endian(size, format.picture.length_size);
    format.parameter_sets.append(reinterpret_cast<const char*>(unit), size);
  }
  return true;
}

/// AVCDecoderConfigurationRecord and HEVCDecoderConfigurationRecord, in ISO/IEC 14496-15.
bool read_configuration(PacketFormat& format) {
  const bool is_h264 = format.picture.codec == PacketFormat::Codec::h264;
  GstByteReader reader = reader_of(format.configuration);
  guint8 lengths = 0;
  guint8 count = 0;
  if (!gst_byte_reader_skip(&reader, is_h264 ? 4 : 21) || !gst_byte_reader_get_uint8(&reader, &lengths) ||
      !gst_byte_reader_get_uint8(&reader, &count))
    return false;
  format.picture.length_size = lengths % 4 + 1;
  if (is_h264) {
    return read_nal_units(reader, count % 32U, format) && gst_byte_reader_get_uint8(&reader, &count) &&
           read_nal_units(reader, count, format);
  }
  for (guint16 units = 0; count > 0; --count) {
    if (!gst_byte_reader_skip(&reader, 1) || !gst_byte_reader_get_uint16_be(&reader, &units) ||
        !read_nal_units(reader, units, format))
      return false;
  }
  return true;
}

bool read_h26x_caps(const GstStructure* fields, PacketFormat& format) {
  using enum PacketFormat::Codec;
  format.picture.codec = gst_structure_has_name(fields, "video/x-h264") ? h264 : h265;
  gst_structure_get_int(fields, "width", &format.picture.width);
  gst_structure_get_int(fields, "height", &format.picture.height);
  if (const char* const profile = gst_structure_get_string(fields, "profile"))
    format.picture.profile = profile;
  const GValue* const record = gst_structure_get_value(fields, "codec_data");
  if (record == nullptr || !GST_VALUE_HOLDS_BUFFER(record)) return false;
  GstBuffer* const bytes = gst_value_get_buffer(record);
  format.configuration.resize(gst_buffer_get_size(bytes));
  gst_buffer_extract(bytes, 0, format.configuration.data(), format.configuration.size());
  return read_configuration(format);
}

}  // namespace

std::optional<PacketFormat> format_of(GstCaps* caps, std::string_view frame) {
  const GstStructure* const fields = gst_caps_get_structure(caps, 0);
  PacketFormat format;
  PacketFormat::Picture& picture = format.picture;
  const bool is_known = gst_structure_has_name(fields, "image/jpeg") ? read_jpeg_size(frame, picture)
                                                                     : read_h26x_caps(fields, format);
  if (!is_known || picture.width <= 0 || picture.height <= 0) return {};
  gst_structure_get_fraction(fields, "pixel-aspect-ratio", &picture.pixel_width, &picture.pixel_height);
  if (picture.pixel_width <= 0 || picture.pixel_height <= 0) picture.pixel_width = picture.pixel_height = 1;
  return format;
}

std::optional<int> quarter_turns_in(GstEvent* tags) {
  GstTagList* list = nullptr;
  gst_event_parse_tag(tags, &list);
  gchar* text = nullptr;
  if (!gst_tag_list_get_string(list, GST_TAG_IMAGE_ORIENTATION, &text)) return {};
  const Ref<gchar> owned(text);
  const std::string_view name = text;
  return name == "rotate-90" ? 1 : name == "rotate-180" ? 2 : name == "rotate-270" ? 3 : 0;
}

}  // namespace ocellus
