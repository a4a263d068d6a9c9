#include "ocellus/runtime/steps.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/color.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/prepost/flow.hpp"

namespace ocellus {
namespace {

std::string list(const std::vector<float>& values) {
  std::string text;
  for (const float value : values) text += message("{}{}", text.empty() ? "" : ",", value);
  return text;
}

std::int64_t channel_axis(Flow& flow) { return static_cast<std::int64_t>(flow.axis('C')); }

/// Converts to f32 now if the target is a float type, so that the next step does not round to integers.
void convert_to_float_early(Flow& flow) {
  if (!flow.target.type || !is_float(*flow.target.type)) return;
  for (Port& plane : flow.planes) {
    if (!is_float(plane.type())) plane = convert(plane, ElementType::f32);
  }
}

/// A constant of one value, or of one value per channel, shaped to broadcast against the tensor.
Port per_channel(Flow& flow, const std::vector<float>& values) {
  const Port& x = flow.tensor();
  check(is_float(x.type()), "it needs floats, but the tensor is {}: convert the element type first", flow);
  Shape shape;
  if (values.size() != 1) {
    const std::size_t axis = flow.axis('C');
    check(x.shape()[axis].compatible(std::ssize(values)), "there are {} values for the channels of {}",
          values.size(), flow);
    shape.assign(x.shape().rank(), 1);
    shape[axis] = std::ssize(values);
  }
  return constant(Tensor::of(shape, values).as(x.type()));
}

void reverse(Flow& flow) {
  flow.tensor() = slice(flow.tensor(), channel_axis(flow), -1, -std::numeric_limits<std::int64_t>::max(), -1);
  ColorFormat& format = flow.colors.format;
  if (format == ColorFormat::rgb || format == ColorFormat::bgr) {
    format = format == ColorFormat::rgb ? ColorFormat::bgr : ColorFormat::rgb;
  }
}

void decode_yuv(Flow& flow, bool bgr) {
  convert_to_float_early(flow);
  const Colors& colors = flow.colors;
  const PixelFormat format =
      colors.format <= ColorFormat::nv12_two_planes ? PixelFormat::nv12 : PixelFormat::i420;
  flow.planes = {make_node(op::YuvToRgb{format, bgr, colors.matrix, colors.range}, flow.planes)};
  flow.colors.format = bgr ? ColorFormat::bgr : ColorFormat::rgb;
}

void convert_to_gray(Flow& flow) {
  convert_to_float_early(flow);
  Port& x = flow.tensor();
  const ElementType type = x.type();
  if (!is_float(type)) x = convert(x, ElementType::f32);
  std::vector<float> weights(gray_weights.begin(), gray_weights.end());
  if (flow.colors.format == ColorFormat::bgr) std::ranges::reverse(weights);
  x = reduce(op::ReduceKind::sum, x * per_channel(flow, weights), {channel_axis(flow)}, true);
  if (!is_float(type)) x = convert(unary(op::UnaryKind::round, x), type);
}

void change_color(Flow& flow, ColorFormat wanted) {
  using enum ColorFormat;
  ColorFormat& format = flow.colors.format;
  check(format != unknown, "the tensor's colour format is not set");
  if (flow.is_yuv()) decode_yuv(flow, wanted == bgr);
  if (format == rgbx || format == bgrx) {
    flow.tensor() = slice(flow.tensor(), channel_axis(flow), 0, 3);
    format = format == rgbx ? rgb : bgr;
  }
  if (format == wanted) return;
  if (wanted == gray) {
    convert_to_gray(flow);
  } else if (format == gray) {
    flow.tensor() = gather(flow.tensor(), Shape{0, 0, 0}, channel_axis(flow));
  } else {
    reverse(flow);
  }
  format = wanted;
}

void change_layout(Flow& flow, const Layout& wanted) {
  check(!flow.layout.empty() && !wanted.empty(),
        "it needs the layouts before and after, but the tensor is {}", flow);
  Port& x = flow.tensor();
  const std::size_t rank = x.shape().rank();
  Shape order;
  Shape added;
  for (const std::int64_t source : axis_sources(flow.layout, rank, wanted)) {
    (source < 0 ? added : order).push_back(source < 0 ? std::ssize(order) + std::ssize(added) : source);
  }
  // Axes that the new layout lacks are moved to the end, and then squeezed out.
  Shape dropped;
  for (const std::int64_t axis : op::all_axes(rank)) {
    if (std::ranges::count(order, axis) > 0) continue;
    check(x.shape()[static_cast<std::size_t>(axis)].compatible(1), "layout {} has no place for axis {} of {}",
          wanted, axis, flow);
    dropped.push_back(std::ssize(order));
    order.push_back(axis);
  }
  if (!std::ranges::is_sorted(order)) x = transpose(x, order);
  if (!dropped.empty()) x = squeeze(x, dropped);
  if (!added.empty()) x = unsqueeze(x, added);
  flow.layout = wanted;
}

/// The model's height or width.
std::int64_t target_size(const Flow& flow, char name) {
  const Layout& layout = flow.target.layout.empty() ? flow.layout : flow.target.layout;
  const PartialShape& shape = flow.target.shape;
  const auto axis = shape.has_rank() ? layout.axis(name, shape.rank()) : std::nullopt;
  if (!axis || !shape[*axis].is_static())
    fail("the size of {} in the model's {} {} is not known", name, shape, layout);
  return shape[*axis].size();
}

}  // namespace

std::string_view to_string(ColorFormat format) {
  constexpr std::array names{"unknown", "RGB", "BGR", "RGBX", "BGRX", "grey", "NV12", "NV12", "I420", "I420"};
  return names.at(static_cast<std::size_t>(format));
}

Steps& Steps::add(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

Steps& Steps::convert_element_type(std::optional<ElementType> type) {
  return add({type ? message("convert type ({})", *type) : "convert type", [type](Flow& flow) {
                const std::optional<ElementType> wanted = type ? type : flow.target.type;
                if (!wanted) fail("it needs a type, here or on the tensor");
                for (Port& plane : flow.planes) plane = convert(plane, *wanted);
              }});
}

Steps& Steps::convert_layout(const Layout& layout) {
  return add({layout.empty() ? "convert layout" : message("convert layout ({})", layout),
              [layout](Flow& flow) { change_layout(flow, layout.empty() ? flow.target.layout : layout); },
              layout});
}

Steps& Steps::permute_axes(const std::vector<std::int64_t>& order) {
  check(std::ranges::is_permutation(order, op::all_axes(order.size())), "{} is not an order of axes", order);
  const auto apply = [order](Flow& flow) {
    flow.tensor() = transpose(flow.tensor(), order);
    if (flow.layout.empty()) return;
    const std::string before = flow.layout.letters(order.size());
    std::string after;
    for (const std::int64_t axis : order) after += before[static_cast<std::size_t>(axis)];
    flow.layout = Layout(after);
  };
  return add({message("permute axes {}", order), apply, {}, order});
}

Steps& Steps::convert_color(ColorFormat format) {
  check(format == ColorFormat::rgb || format == ColorFormat::bgr || format == ColorFormat::gray,
        "colours convert to RGB, BGR or grey, not to {}", format);
  return add({message("convert colour ({})", format), [format](Flow& flow) { change_color(flow, format); }});
}

Steps& Steps::reverse_channels() { return add({"reverse channels", reverse}); }

Steps& Steps::mean(const std::vector<float>& values) {
  return add({message("mean ({})", list(values)),
              [values](Flow& flow) { flow.tensor() = flow.tensor() - per_channel(flow, values); }});
}

Steps& Steps::scale(const std::vector<float>& values) {
  check(std::ranges::count(values, 0.0F) == 0, "a scale divides, so it cannot be 0");
  return add({message("scale ({})", list(values)),
              [values](Flow& flow) { flow.tensor() = flow.tensor() / per_channel(flow, values); }});
}

Steps& Steps::resize(ResizeMode mode, Dimension height, Dimension width) {
  check(height != 0 && width != 0 && height.is_static() == width.is_static(), "cannot resize to {} by {}",
        height, width);
  const auto apply = [=](Flow& flow) {
    const Shape axes{static_cast<std::int64_t>(flow.axis('H')), static_cast<std::int64_t>(flow.axis('W'))};
    const Shape size = height.is_static() ? Shape{height.size(), width.size()}
                                          : Shape{target_size(flow, 'H'), target_size(flow, 'W')};
    convert_to_float_early(flow);
    flow.tensor() = make_node(op::Resize{mode, axes}, {flow.tensor(), integers(size)});
  };
  constexpr std::array names{"nearest", "linear", "cubic", "area"};
  const std::string size = height.is_static() ? message("{} by {}", height, width) : "the model's size";
  return add({message("resize to {} ({})", size, names.at(static_cast<std::size_t>(mode))), apply});
}

Steps& Steps::crop(const Shape& begin, const Shape& end) {
  return add({message("crop ({} to {})", begin, end), [=](Flow& flow) {
                Port& x = flow.tensor();
                check(x.shape().compatible(PartialShape::dynamic(begin.size())),
                      "expected a range for each axis of {}", flow);
                x = make_node(op::Slice{},
                              {x, integers(begin), integers(end), integers(Shape(begin.size(), 1))});
              }});
}

Steps& Steps::pad(const Shape& before, const Shape& after, float value, PadMode mode) {
  return add({message("pad ({} and {})", before, after), [=](Flow& flow) {
                Port& x = flow.tensor();
                x = make_node(op::Pad{mode}, {x, integers(before), integers(after),
                                              constant(Tensor::scalar(value).as(x.type()))});
              }});
}

Steps& Steps::custom(std::function<Port(const Port&)> step) {
  return add({"custom", [step = std::move(step)](Flow& flow) { flow.tensor() = step(flow.tensor()); }});
}

}  // namespace ocellus
