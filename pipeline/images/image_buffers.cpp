#include "pipeline/images/image_buffers.hpp"

#include <array>
#include <cstdlib>

#include "elements/support/video/mapped_frame.hpp"
#include "elements/support/video/pixel_formats.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/image_sampling.hpp"

namespace ocellus {
namespace {

int channel_count(const StridedImage& image) {
  check(!is_yuv(image.format), "expected a strided image in grey or in an RGB order, found one in YUV");
  check(image.data != nullptr, "the pixels of a strided image are null");
  const GstVideoInfo info = video_info_of({image.format, image.width, image.height});
  return GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0);
}

}  // namespace

std::optional<ImageView> packed_view_of(const StridedImage& image) {
  const int channels = channel_count(image);
  const std::ptrdiff_t row_bytes = std::ptrdiff_t{image.width} * channels;
  // The stride of an axis with one element is arbitrary.
  ImageView view{image.format,
                 image.width,
                 image.height,
                 {{{image.data, image.height == 1 ? row_bytes : image.row_stride}}}};
  if (std::abs(view.planes[0].stride) < row_bytes || (image.width > 1 && image.pixel_stride != channels))
    return std::nullopt;
  if (channels == 1 || image.channel_stride == 1) return view;
  if (channels != 3 || image.channel_stride != -1) return std::nullopt;
  view.format = image.format == PixelFormat::rgb ? PixelFormat::bgr : PixelFormat::rgb;
  view.planes[0].data -= 2;
  return view;
}

ImageView copy_packed(const StridedImage& image, std::vector<std::uint8_t>& bytes) {
  const int channels = channel_count(image);
  const std::ptrdiff_t row_bytes = std::ptrdiff_t{image.width} * channels;
  bytes.resize(static_cast<std::size_t>(row_bytes * image.height));
  for (int y = 0; y < image.height; ++y) {
    for (int c = 0; c < channels; ++c) {
      const std::uint8_t* const from = image.data + y * image.row_stride + c * image.channel_stride;
      std::uint8_t* const to = bytes.data() + y * row_bytes + c;
      for (std::ptrdiff_t x = 0; x < image.width; ++x) to[x * channels] = from[x * image.pixel_stride];
    }
  }
  return {image.format, image.width, image.height, {{{bytes.data(), row_bytes}}}};
}

Ref<GstBuffer> buffer_for(const ImageView& image, const GstVideoInfo& info) {
  expect_valid_image(image);
  Ref<GstBuffer> buffer(gst_buffer_new());
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{};
  for (std::size_t i = 0; i < GST_VIDEO_INFO_N_PLANES(&info); ++i) {
    const auto [data, stride] = image.planes.at(i);
    if (stride < 0 || stride > G_MAXINT) {
      const Ref<GstSample> copy = copy_to_sample(image, GST_CLOCK_TIME_NONE);
      return Ref<GstBuffer>(gst_buffer_ref(gst_sample_get_buffer(copy.get())));
    }
    offsets.at(i) = gst_buffer_get_size(buffer.get());
    strides.at(i) = static_cast<gint>(stride);
    const auto size =
        static_cast<gsize>(stride * (GST_VIDEO_INFO_COMP_HEIGHT(&info, i) - 1) + row_bytes_of(info, i));
    gst_buffer_append_memory(
        buffer.get(), gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, const_cast<std::uint8_t*>(data), size,
                                             0, size, nullptr, nullptr));
  }
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&info),
                                 image.width, image.height, GST_VIDEO_INFO_N_PLANES(&info), offsets.data(),
                                 strides.data());
  return buffer;
}

}  // namespace ocellus
