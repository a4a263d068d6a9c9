// The preprocessing and postprocessing steps that PrePostProcessor can add to a model.
#pragma once

#include "ocellus/runtime/image.hpp"
#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

enum class ColorFormat : std::uint8_t {
  unknown,
  rgb,
  bgr,
  rgbx,
  bgrx,
  gray,
  nv12_single_plane,
  nv12_two_planes,
  i420_single_plane,
  i420_three_planes,
};

std::string_view to_string(ColorFormat format);

struct Colors {
  ColorFormat format = ColorFormat::unknown;
  ColorMatrix matrix = ColorMatrix::bt601;
  ColorRange range = ColorRange::limited;
};

struct Flow;  // Internal: the tensor on its way through the steps.

/// Steps run in the order that they are added. If integer data is later converted to floats, a colour
/// conversion or a resize outputs f32 directly, so that nothing is rounded twice.
class Steps {
 public:
  /// By default, converts an input to the model's type, and an output to the application tensor's.
  Steps& convert_element_type(std::optional<ElementType> type = {});
  /// By default, converts an input to the model's layout, and an output to the application tensor's.
  Steps& convert_layout(const Layout& layout = {});
  /// Axis i of the result is axis order[i].
  Steps& permute_axes(const std::vector<std::int64_t>& order);
  /// Converts to RGB, BGR or grey.
  Steps& convert_color(ColorFormat format);
  Steps& reverse_channels();
  /// Subtracts one value, or one for each channel. Like scale(), it needs floats.
  Steps& mean(const std::vector<float>& values);
  Steps& mean(float value) { return mean(std::vector{value}); }
  /// Divides by one value, or by one for each channel.
  Steps& scale(const std::vector<float>& values);
  Steps& scale(float value) { return scale(std::vector{value}); }
  /// Resizes with half-pixel centres. The default size is the model's.
  Steps& resize(ResizeMode mode, Dimension height = {}, Dimension width = {});
  /// Keeps `begin` up to `end` of each axis. Negative positions count from the end.
  Steps& crop(const Shape& begin, const Shape& end);
  /// Pads each axis with `before` elements at its start and `after` at its end.
  Steps& pad(const Shape& before, const Shape& after, float value = 0, PadMode mode = PadMode::constant);
  Steps& custom(std::function<Port(const Port&)> step);

 private:
  friend struct Flow;
  friend class InputInfo;

  struct Step {
    std::string text;
    std::function<void(Flow&)> apply;
    /// The layout or the axis order that the step produces. They are used to derive the shape of the
    /// application's tensor from the model's.
    Layout layout;
    Shape order;
  };

  Steps& add(Step step);

  std::vector<Step> steps_;
};

}  // namespace ocellus
