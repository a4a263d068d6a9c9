#include "elements/overlay/text_renderer.hpp"

#include <pango/pangocairo.h>

#include <algorithm>

namespace ocellus {
namespace {

/// Track ids and OCR results keep adding new strings, so the cache is cleared when it reaches this size.
constexpr std::size_t max_cached_texts = 2048;
constexpr std::size_t max_label_bytes = 512;
constexpr int max_width_in_ems = 28;

template <auto Free>
struct Deleter {
  template <class T>
  void operator()(T* pointer) const {
    Free(pointer);
  }
};

template <class T, auto Free = g_object_unref>
using Owned = std::unique_ptr<T, Deleter<Free>>;

AlphaMask rasterise(PangoLayout* layout) {
  int width = 0;
  int height = 0;
  pango_layout_get_pixel_size(layout, &width, &height);
  // Cairo needs each row padded to a whole number of machine words.
  const int stride = cairo_format_stride_for_width(CAIRO_FORMAT_A8, width);
  AlphaMask padded(stride, height);
  const Owned<cairo_surface_t, cairo_surface_destroy> surface(
      cairo_image_surface_create_for_data(padded.coverage.data(), CAIRO_FORMAT_A8, width, height, stride));
  const Owned<cairo_t, cairo_destroy> context(cairo_create(surface.get()));
  pango_cairo_show_layout(context.get(), layout);
  cairo_surface_finish(surface.get());
  AlphaMask alpha_mask(width, height);
  for (std::ptrdiff_t row = 0; row < height; ++row) {
    std::copy_n(padded.coverage.begin() + row * stride, width, alpha_mask.coverage.begin() + row * width);
  }
  return alpha_mask;
}

}  // namespace

/// Each renderer has its own font map, because Pango's default one belongs to the thread that requested it.
struct TextRenderer::Fonts {
  Owned<PangoFontMap> map{pango_cairo_font_map_new()};
  Owned<PangoContext> context{pango_font_map_create_context(map.get())};
  Owned<PangoLayout> layout{pango_layout_new(context.get())};
  Owned<PangoFontDescription, pango_font_description_free> font{
      pango_font_description_from_string("Sans Bold")};
};

TextRenderer::TextRenderer() = default;
TextRenderer::~TextRenderer() = default;

std::shared_ptr<const AlphaMask> TextRenderer::render(const std::string& text, int size) {
  const std::pair key{size, text.substr(0, max_label_bytes)};
  if (const auto cached = cache_.find(key); cached != cache_.end()) return cached->second;
  if (cache_.size() == max_cached_texts) cache_.clear();
  if (!fonts_) fonts_ = std::make_unique<Fonts>();

  PangoLayout* layout = fonts_->layout.get();
  pango_font_description_set_absolute_size(fonts_->font.get(), size * PANGO_SCALE);
  pango_layout_set_font_description(layout, fonts_->font.get());
  pango_layout_set_single_paragraph_mode(layout, TRUE);
  // Otherwise a right-to-left text would be aligned to the right edge of the layout.
  pango_layout_set_auto_dir(layout, FALSE);
  pango_layout_set_width(layout, max_width_in_ems * size * PANGO_SCALE);
  pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
  const Owned<char, g_free> valid(g_utf8_make_valid(key.second.c_str(), -1));
  pango_layout_set_text(layout, valid.get(), -1);
  return cache_[key] = std::make_shared<AlphaMask>(rasterise(layout));
}

}  // namespace ocellus
