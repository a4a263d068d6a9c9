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

struct Flow;

/// Steps run in the order that they are added. Where integers are on their way to becoming floats, a colour
/// conversion or a resize gives f32 at once, so that nothing is rounded twice.
class Steps {
 public:
  /// With no type: to the model's, or for an output to the tensor's.
  Steps& convert_element_type(std::optional<ElementType> type = {});
  /// With no layout: likewise.
  Steps& convert_layout(const Layout& layout = {});
  /// Axis i of the result is axis order[i].
  Steps& permute_axes(const std::vector<std::int64_t>& order);
  /// To RGB, BGR or grey.
  Steps& convert_color(ColorFormat format);
  Steps& reverse_channels();
  /// Subtracts one value, or one for each channel. Like scale(), it needs floats.
  Steps& mean(const std::vector<float>& values);
  Steps& mean(float value) { return mean(std::vector{value}); }
  /// Divides.
  Steps& scale(const std::vector<float>& values);
  Steps& scale(float value) { return scale(std::vector{value}); }
  /// On half-pixel centres. With no size: to the model's.
  Steps& resize(ResizeMode mode, Dimension height = {}, Dimension width = {});
  /// Keeps `begin` up to `end` of each axis. Negative positions count from the end.
  Steps& crop(const Shape& begin, const Shape& end);
  /// Adds `before` and `after` to each axis.
  Steps& pad(const Shape& before, const Shape& after, float value = 0, PadMode mode = PadMode::constant);
  Steps& custom(std::function<Port(const Port&)> step);

 private:
  friend struct Flow;
  friend class InputInfo;

  struct Step {
    std::string text;
    std::function<void(Flow&)> apply;
    /// For working out the tensor's shape from the model's: the layout or the order that the step gives.
    Layout layout;
    Shape order;
  };

  Steps& add(Step step);

  std::vector<Step> steps_;
};

}  // namespace ocellus
