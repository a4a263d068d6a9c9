#include "elements/src/still_picture.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "elements/src/picture_layout.hpp"
#include "elements/src/upright.hpp"
#include "elements/support/diagnosis.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::size_t max_kept_bytes = 64'000'000;

double number_option(GdkPixbuf* picture, const char* name) {
  const char* const text = gdk_pixbuf_get_option(picture, name);
  return text != nullptr ? g_ascii_strtod(text, nullptr) : 0;
}

double pixel_aspect_of(GdkPixbuf* picture, const PictureLayout& layout) {
  const double x_dpi = number_option(picture, "x-dpi");
  const double aspect =
      layout.pixel_aspect > 0 || x_dpi <= 0 ? layout.pixel_aspect : number_option(picture, "y-dpi") / x_dpi;
  // Densities that nearly agree differ by rounding, and no device has pixels beyond 4:1.
  return std::abs(aspect - 1) < 0.02 || aspect < 0.25 || aspect > 4 ? 1 : aspect;
}

/// Returns a new reference, or null if memory has run out.
GdkPixbuf* as_shown(GdkPixbuf* stored, const PictureLayout& layout) {
  const int orientation =
      layout.orientation > 0 ? layout.orientation : static_cast<int>(number_option(stored, "orientation"));
  const double aspect = pixel_aspect_of(stored, layout);
  const int height = gdk_pixbuf_get_height(stored);
  g_autoptr(GdkPixbuf) square =
      aspect == 1
          ? GDK_PIXBUF(g_object_ref(stored))
          : gdk_pixbuf_scale_simple(stored, square_width(gdk_pixbuf_get_width(stored), height, aspect),
                                    height, GDK_INTERP_BILINEAR);
  if (square == nullptr) return nullptr;
  gdk_pixbuf_remove_option(square, "orientation");
  gdk_pixbuf_set_option(square, "orientation", std::to_string(orientation).c_str());
  return gdk_pixbuf_apply_embedded_orientation(square);
}

}  // namespace

bool StillPicture::reads(std::string_view media_type) {
  constexpr std::array<std::string_view, 6> types{"image/gif", "image/jpeg", "image/png",
                                                  "image/bmp", "image/tiff", "image/webp"};
  return std::ranges::count(types, media_type) > 0 || media_type.starts_with("image/x-portable-");
}

StillPicture::StillPicture(std::string media_type)
    : media_type_(std::move(media_type)), loader_(gdk_pixbuf_loader_new()) {
  const auto on_size = +[](GdkPixbufLoader* loader, int width, int height, StillPicture* self) {
    self->problem_ = describe_oversize(width, height);
    // A size of zero stops the loader before it allocates the picture.
    if (!self->problem_.empty()) gdk_pixbuf_loader_set_size(loader, 0, 0);
  };
  g_signal_connect(loader_, "size-prepared", G_CALLBACK(on_size), this);
}

StillPicture::~StillPicture() {
  gdk_pixbuf_loader_close(loader_, nullptr);
  g_object_unref(loader_);
}

void StillPicture::write(GstBuffer* bytes) {
  g_autoptr(GError) error = nullptr;
  GstMapInfo map;
  if (problem_.empty() && gst_buffer_map(bytes, &map, GST_MAP_READ)) {
    if (map.size > 0) gdk_pixbuf_loader_write(loader_, map.data, map.size, &error);
    if (bytes_.size() < max_kept_bytes) bytes_.append(reinterpret_cast<const char*>(map.data), map.size);
    gst_buffer_unmap(bytes, &map);
  }
  expect_success(error);
}

DecodedFrame StillPicture::finish() {
  g_autoptr(GError) error = nullptr;
  gdk_pixbuf_loader_close(loader_, &error);
  expect_success(error);
  GdkPixbuf* const stored = gdk_pixbuf_loader_get_pixbuf(loader_);
  check(stored != nullptr, "the picture cannot be decoded");
  g_autoptr(GdkPixbuf) picture = as_shown(stored, read_picture_layout(media_type_, bytes_));
  check(picture != nullptr, "out of memory");

  GstVideoInfo info;
  gst_video_info_set_format(
      &info, gdk_pixbuf_get_has_alpha(picture) ? GST_VIDEO_FORMAT_RGBA : GST_VIDEO_FORMAT_RGB,
      static_cast<guint>(gdk_pixbuf_get_width(picture)), static_cast<guint>(gdk_pixbuf_get_height(picture)));
  Ref<GstBuffer> buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  const auto row_size = static_cast<gsize>(info.width) * static_cast<gsize>(info.finfo->pixel_stride[0]);
  const guint8* row = gdk_pixbuf_read_pixels(picture);
  for (gsize at = 0; at < info.size; at += static_cast<gsize>(info.stride[0])) {
    gst_buffer_fill(buffer.get(), at, row, row_size);
    row += gdk_pixbuf_get_rowstride(picture);
  }
  // Without a duration, a video of this one frame would have nothing to play.
  buffer->duration = GST_SECOND / 25;
  return {.buffer = std::move(buffer), .caps = Ref<GstCaps>(gst_video_info_to_caps(&info))};
}

void StillPicture::expect_success(const GError* error) {
  if (problem_.empty() && error != nullptr)
    problem_ = message("the picture cannot be decoded: {}", error->message);
  if (!problem_.empty()) fail_as(ErrorKind::format, "{}", problem_);
}

}  // namespace ocellus
