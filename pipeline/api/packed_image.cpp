#include "pipeline/api/packed_image.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

constexpr std::size_t packed_channels = 3;

/// Unlike MappedFrame, this maps a frame of any format.
struct AnyMappedFrame {
  AnyMappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access) {
    check(gst_video_frame_map(&frame, &info, buffer, access) != FALSE,
          "a {}x{} {} frame cannot be mapped: it is too short, or in memory that the CPU cannot reach",
          info.width, info.height, GST_VIDEO_INFO_NAME(&info));
  }
  ~AnyMappedFrame() { gst_video_frame_unmap(&frame); }
  AnyMappedFrame(const AnyMappedFrame&) = delete;
  AnyMappedFrame& operator=(const AnyMappedFrame&) = delete;

  GstVideoFrame frame{};
};

PixelRect shown_part(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr) return {0, 0, info.width, info.height};
  return {static_cast<int>(crop->x), static_cast<int>(crop->y), static_cast<int>(crop->width),
          static_cast<int>(crop->height)};
}

void convert_part(GstBuffer* buffer, const GstVideoInfo& info, const PixelRect& part,
                  const PackedImage& image) {
  const AnyMappedFrame input(buffer, info, GST_MAP_READ);
  GstVideoInfo packed;
  gst_video_info_set_format(&packed,
                            image.format == PixelFormat::bgr ? GST_VIDEO_FORMAT_BGR : GST_VIDEO_FORMAT_RGB,
                            image.size.width, image.size.height);
  packed.stride[0] = image.size.width * static_cast<int>(packed_channels);
  packed.size = image.bytes.size();
  // The converter refuses frames that differ in these.
  packed.fps_n = info.fps_n;
  packed.fps_d = info.fps_d;
  packed.interlace_mode = info.interlace_mode;
  const Ref<GstBuffer> wrapper(
      gst_buffer_new_wrapped_full({}, image.bytes.data(), packed.size, 0, packed.size, nullptr, nullptr));
  AnyMappedFrame output(wrapper.get(), packed, GST_MAP_WRITE);

  GstStructure* const options = gst_structure_new(
      "options", GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, part.x, GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT,
      part.y, GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, part.width, GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT,
      G_TYPE_INT, part.height, nullptr);
  GstVideoConverter* const converter = gst_video_converter_new(&input.frame.info, &packed, options);
  check(converter != nullptr, "frames in the format {} cannot be converted", GST_VIDEO_INFO_NAME(&info));
  gst_video_converter_frame(converter, &input.frame, &output.frame);
  gst_video_converter_free(converter);
}

/// The two pixels around a position on one axis, and the weight of the second.
struct Neighbours {
  Neighbours(float position, int size) {
    const float centred = std::clamp(position - 0.5F, 0.0F, static_cast<float>(size - 1));
    first = static_cast<std::size_t>(centred);
    second = std::min(first + 1, static_cast<std::size_t>(size - 1));
    weight = centred - static_cast<float>(first);
  }

  std::size_t first = 0;
  std::size_t second = 0;
  float weight = 0;
};

void sample_linearly(const PackedImage& from, Point position, std::uint8_t* pixel) {
  const Box inside = from.size.box();
  if (!(position.x >= 0 && position.y >= 0 && position.x < inside.x1 && position.y < inside.y1)) {
    std::fill_n(pixel, packed_channels, 0);
    return;
  }
  const Neighbours x(position.x, from.size.width);
  const Neighbours y(position.y, from.size.height);
  for (std::size_t channel = 0; channel < packed_channels; ++channel) {
    const auto in_row = [&](std::size_t row) {
      const std::uint8_t* const values = &from.bytes[row * from.size.width * packed_channels + channel];
      const auto left = static_cast<float>(values[x.first * packed_channels]);
      return left + x.weight * (static_cast<float>(values[x.second * packed_channels]) - left);
    };
    const float top = in_row(y.first);
    pixel[channel] = static_cast<std::uint8_t>(std::lrint(top + y.weight * (in_row(y.second) - top)));
  }
}

}  // namespace

void write_packed_image(GstBuffer* buffer, const GstVideoInfo& info, const Transform& to_buffer,
                        const PackedImage& image) {
  const PixelRect part = shown_part(buffer, info);
  const FrameSize size{part.width, part.height};
  if (to_buffer == Transform() && size == image.size) return convert_part(buffer, info, part, image);

  std::vector<std::uint8_t> bytes(packed_channels * size.width * size.height);
  const PackedImage moved{bytes, size, image.format};
  convert_part(buffer, info, part, moved);
  std::uint8_t* pixel = image.bytes.data();
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = 0; x < image.size.width; ++x, pixel += packed_channels) {
      const Point centre{static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F};
      sample_linearly(moved, to_buffer(centre), pixel);
    }
  }
}

}  // namespace ocellus::pipeline
