#include "elements/meta/element_kinds.hpp"

#include <gst/base/gstbasetransform.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

constexpr auto scaler_names =
    std::to_array<std::string_view>({"videoscale", "videoconvert", "videoconvertscale", "glcolorscale",
                                     "cudascale", "cudaconvertscale", "vapostproc"});

// clang-format off
constexpr auto filter_names = std::to_array<std::string_view>({
    // Timing and fields
    "videorate", "imagefreeze", "videosegmentclip", "timecodestamper", "deinterlace", "avdeinterlace",
    "vadeinterlace", "gldeinterlace", "interlace",
    // Colour and sharpness
    "videobalance", "gamma", "alpha", "alphacolor", "coloreffects", "chromahold", "lcms", "videomedian",
    "gaussianblur", "smooth", "cvsmooth", "cvequalizehist", "retinex", "burn", "chromium", "dilate", "dodge",
    "exclusion", "solarize", "bayer2rgb", "rgb2bayer",
    // Drawing
    "textoverlay", "timeoverlay", "clockoverlay", "cairooverlay", "gdkpixbufoverlay", "rsvgoverlay",
    "overlaycomposition", "qroverlay", "debugqroverlay", "simplevideomark", "zebrastripe",
    "objectdetectionoverlay",
    // Memory
    "glupload", "gldownload", "glcolorconvert", "glcolorbalance", "cudaupload", "cudadownload", "cudaconvert",
    // Analysis
    "scenechange", "motioncells", "facedetect", "faceblur", "zbar", "zxing", "onnxinference", "gvadetect",
    "gvaclassify", "gvainference", "gvatrack", "gvawatermark"});
// clang-format on

bool is_among(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool has_class(GstElement* element, std::initializer_list<std::string_view> words) {
  const char* const classes = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
  return classes != nullptr && std::ranges::any_of(words, [&](std::string_view word) {
           return std::string_view(classes).find(word) != std::string_view::npos;
         });
}

/// An element that takes any kind of data knows nothing of pixels.
bool takes_anything(GstElement* element) {
  for (const GList* link = gst_element_get_pad_template_list(element); link != nullptr; link = link->next) {
    const Ref<GstCaps> caps(gst_pad_template_get_caps(static_cast<GstPadTemplate*>(link->data)));
    if (!gst_caps_is_any(caps.get())) return false;
  }
  return gst_element_get_pad_template_list(element) != nullptr;
}

/// Reads an integer, an enum or a boolean. It is 0 if the element has no such property.
int number_property(GstElement* element, const char* name) {
  int value = 0;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), name) != nullptr)
    g_object_get(element, name, &value, nullptr);
  return value;
}

/// Returns how many pixels are cut from the start of one axis, given how many are cut in all. A border is a
/// negative cut.
std::optional<int> leading_cut(GstElement* element, const char* leading, const char* trailing, int total) {
  const int first = number_property(element, leading);
  const int last = number_property(element, trailing);
  // For videocrop, -1 means as much as the caps require.
  if (kind_name(element) == "videocrop" && (first == -1 || last == -1)) {
    if (first != -1) return first;
    return last == -1 ? total / 2 : total - last;
  }
  return std::int64_t{first} + last == total ? std::optional(first) : std::nullopt;
}

std::optional<Transform> crop_transform(GstElement* element, const GstVideoInfo& in,
                                        const GstVideoInfo& out) {
  const std::optional<int> left = leading_cut(element, "left", "right", in.width - out.width);
  const std::optional<int> top = leading_cut(element, "top", "bottom", in.height - out.height);
  if (!left || !top) return std::nullopt;
  return Transform{.shift_x = -static_cast<double>(*left), .shift_y = -static_cast<double>(*top)};
}

std::optional<Transform> flip_transform(GstElement* element, const GstVideoInfo& in, const GstVideoInfo& out,
                                        GstVideoOrientationMethod tagged) {
  const int direction = number_property(element, "video-direction");
  const double width = out.width;
  const double height = out.height;
  Transform flip;
  switch (direction == GST_VIDEO_ORIENTATION_AUTO ? int{tagged} : direction) {
    case GST_VIDEO_ORIENTATION_IDENTITY: break;
    case GST_VIDEO_ORIENTATION_90R: flip = {true, -1, 1, width, 0}; break;
    case GST_VIDEO_ORIENTATION_180: flip = {false, -1, -1, width, height}; break;
    case GST_VIDEO_ORIENTATION_90L: flip = {true, 1, -1, 0, height}; break;
    case GST_VIDEO_ORIENTATION_HORIZ: flip = {false, -1, 1, width, 0}; break;
    case GST_VIDEO_ORIENTATION_VERT: flip = {false, 1, -1, 0, height}; break;
    case GST_VIDEO_ORIENTATION_UL_LR: flip = {true, 1, 1, 0, 0}; break;
    case GST_VIDEO_ORIENTATION_UR_LL: flip = {true, -1, -1, width, height}; break;
    default: return std::nullopt;
  }
  const bool fits = flip(FrameSize{in.width, in.height}.box()) == FrameSize{out.width, out.height}.box();
  return fits ? std::optional(flip) : std::nullopt;
}

/// The largest centred rectangle of the output that keeps the input's display aspect ratio.
PixelRect inside_borders(const GstVideoInfo& in, const GstVideoInfo& out) {
  const guint64 across = guint64{1} * in.width * in.par_n * out.par_d;
  const guint64 down = guint64{1} * in.height * in.par_d * out.par_n;
  const auto at_most = [](guint64 length, int limit) {
    return static_cast<int>(std::clamp<guint64>(length, 1, limit));
  };
  const int width = at_most(gst_util_uint64_scale(out.height, across, down), out.width);
  const int height = at_most(gst_util_uint64_scale(out.width, down, across), out.height);
  return {(out.width - width) / 2, (out.height - height) / 2, width, height};
}

/// A converter-config, which GStreamer 1.24 added, may place the picture anywhere.
bool has_converter_config(GstElement* element) {
  GstStructure* config = nullptr;
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "converter-config") != nullptr)
    g_object_get(element, "converter-config", &config, nullptr);
  return Ref<GstStructure>(config) != nullptr;
}

std::optional<Transform> scale_transform(GstElement* element, const GstVideoInfo& in,
                                         const GstVideoInfo& out) {
  if (number_property(element, "video-direction") != GST_VIDEO_ORIENTATION_IDENTITY ||
      has_converter_config(element)) {
    return std::nullopt;
  }
  const PixelRect target = number_property(element, "add-borders") != 0
                               ? inside_borders(in, out)
                               : PixelRect{0, 0, out.width, out.height};
  return Transform::between(FrameSize{in.width, in.height}.box(), Box::of(target));
}

}  // namespace

std::string kind_name(GstElement* element) {
  GstElementFactory* const factory = gst_element_get_factory(element);
  return factory != nullptr ? GST_OBJECT_NAME(factory) : G_OBJECT_TYPE_NAME(element);
}

ElementKind kind_of(GstElement* element) {
  const std::string name = kind_name(element);
  if (name.starts_with("ocellus")) return ElementKind::ocellus;
  if (name == "videocrop" || name == "videobox") return ElementKind::cropper;
  if (name == "videoflip") return ElementKind::flipper;
  if (is_among(name, scaler_names)) return ElementKind::scaler;
  if (is_among(name, filter_names) || has_class(element, {"Analyzer", "Metadata"}))
    return ElementKind::filter;
  // A bin's own elements are followed one by one.
  if (GST_IS_BIN(element) || takes_anything(element)) return ElementKind::carrier;
  return has_class(element, {"Codec", "Payloader", "Depayloader", "RTP"}) ? ElementKind::codec
                                                                          : ElementKind::unknown;
}

bool unpacks(GstElement* element) { return has_class(element, {"Decoder", "Demuxer", "Depayloader"}); }

std::optional<Transform> transform_of(GstElement* element, ElementKind kind, const GstVideoInfo& in,
                                      const GstVideoInfo& out, GstVideoOrientationMethod tagged) {
  const bool keeps_size = in.width == out.width && in.height == out.height;
  const bool is_idle =
      GST_IS_BASE_TRANSFORM(element) && gst_base_transform_is_passthrough(GST_BASE_TRANSFORM(element));
  if (keeps_size && (is_idle || kind == ElementKind::filter)) return Transform();
  switch (kind) {
    case ElementKind::cropper: return crop_transform(element, in, out);
    case ElementKind::flipper: return flip_transform(element, in, out, tagged);
    case ElementKind::scaler: return scale_transform(element, in, out);
    default: return std::nullopt;
  }
}

}  // namespace ocellus
