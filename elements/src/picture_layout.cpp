#include "elements/src/picture_layout.hpp"

#include <libexif/exif-data.h>
#include <png.h>
#include <webp/demux.h>

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>

// This header needs <cstdio> before it.
#include <jpeglib.h>

namespace ocellus {
namespace {

const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

int exif_orientation(const unsigned char* data, std::size_t size) {
  // libexif expects the prefix that the block has in JPEG, which only some programs write elsewhere.
  constexpr std::string_view prefix("Exif\0\0", 6);
  std::string block(reinterpret_cast<const char*>(data), size);
  if (!block.starts_with(prefix)) block.insert(0, prefix);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(unsigned_data(block), static_cast<unsigned>(block.size())), exif_data_unref);
  const ExifEntry* const entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 0;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

/// With no unit, FFmpeg and GStreamer read and write the two densities as a pixel's width and height. The
/// standards have them the other way round, but such pictures come from video tools.
double unitless_aspect(double x, double y) { return y > 0 ? x / y : 0; }

void skip_to_end_of_png(png_structp png, png_infop info) {
  const auto passes = static_cast<std::size_t>(png_set_interlace_handling(png));
  for (std::size_t rows = passes * png_get_image_height(png, info); rows > 0; --rows)
    png_read_row(png, nullptr, nullptr);
  png_read_end(png, info);
}

/// libpng leaves this function by longjmp() at an error, so it holds nothing that has a destructor.
void read_png_chunks(png_structp png, png_infop info, std::string_view* unread) {
  if (setjmp(png_jmpbuf(png)) != 0) return;
  png_set_read_fn(png, unread, [](png_structp reader, png_bytep data, std::size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(reader));
    if (size > rest.size()) png_error(reader, "truncated");
    std::memcpy(data, rest.data(), size);
    rest.remove_prefix(size);
  });
  png_read_info(png, info);
  // ImageMagick writes the EXIF chunk after the pixels.
  if (unread->find("eXIf") != std::string_view::npos) skip_to_end_of_png(png, info);
}

PictureLayout png_layout(std::string_view file) {
  const auto on_error = [](png_structp png, png_const_charp /*text*/) { png_longjmp(png, 1); };
  const auto on_warning = [](png_structp /*png*/, png_const_charp /*text*/) {};
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  if (info != nullptr) read_png_chunks(png, info, &file);

  PictureLayout layout;
  png_uint_32 x = 0;
  png_uint_32 y = 0;
  int unit = 0;
  if (png_get_pHYs(png, info, &x, &y, &unit) != 0 && unit == PNG_RESOLUTION_UNKNOWN)
    layout.pixel_aspect = unitless_aspect(x, y);
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &size, &exif) != 0) layout.orientation = exif_orientation(exif, size);
  png_destroy_read_struct(&png, &info, nullptr);
  return layout;
}

/// libjpeg leaves this function by longjmp() at an error, so it holds nothing that has a destructor.
void read_jpeg_header(jpeg_decompress_struct* jpeg, std::string_view file) {
  std::jmp_buf failure;
  jpeg->client_data = &failure;
  jpeg->err->error_exit = [](j_common_ptr at) {
    std::longjmp(*static_cast<std::jmp_buf*>(at->client_data), 1);
  };
  jpeg->err->output_message = [](j_common_ptr /*at*/) {};
  if (setjmp(failure) == 0) {
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, unsigned_data(file), file.size());
    jpeg_read_header(jpeg, TRUE);
  }
  jpeg->client_data = nullptr;
}

PictureLayout jpeg_layout(std::string_view file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  read_jpeg_header(&jpeg, file);
  PictureLayout layout;
  if (jpeg.saw_JFIF_marker && jpeg.density_unit == 0)
    layout.pixel_aspect = unitless_aspect(jpeg.X_density, jpeg.Y_density);
  jpeg_destroy_decompress(&jpeg);
  return layout;
}

PictureLayout webp_layout(std::string_view file) {
  const WebPData data{unsigned_data(file), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data), WebPDemuxDelete);
  WebPChunkIterator exif;
  if (!demuxer || WebPDemuxGetChunk(demuxer.get(), "EXIF", 1, &exif) == 0) return {};
  const PictureLayout layout{.orientation = exif_orientation(exif.chunk.bytes, exif.chunk.size)};
  WebPDemuxReleaseChunkIterator(&exif);
  return layout;
}

}  // namespace

PictureLayout read_picture_layout(std::string_view media_type, std::string_view file) {
  if (media_type == "image/png") return png_layout(file);
  if (media_type == "image/jpeg") return jpeg_layout(file);
  return media_type == "image/webp" ? webp_layout(file) : PictureLayout();
}

}  // namespace ocellus
