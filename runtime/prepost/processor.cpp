#include "ocellus/runtime/processor.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/prepost/flow.hpp"

namespace ocellus {
namespace {

struct Plane {
  std::string_view suffix;
  /// The plane's height and width in units of half the image's, so 2 is full size.
  std::int64_t height_halves = 2;
  std::int64_t width_halves = 2;
  std::int64_t channels = 1;
};

std::vector<Plane> planes_of(ColorFormat format) {
  if (format == ColorFormat::nv12_two_planes) return {{"/y"}, {"/uv", 1, 1, 2}};
  if (format == ColorFormat::i420_three_planes) return {{"/y"}, {"/u", 1, 1}, {"/v", 1, 1}};
  // A single plane holds the chroma below the luma, so it is 1.5 times the image's height.
  return {{"", 3}};
}

PartialShape plane_shape(const PartialShape& image, const Plane& plane) {
  const auto halves = [&](Dimension size, std::int64_t count) {
    check(!size.is_static() || size.size() % 2 == 0, "NV12 and I420 need an even size, but it is {}", image);
    return size.is_static() ? Dimension(size.size() / 2) * count : size;
  };
  return {image[0], halves(image[1], plane.height_halves), halves(image[2], plane.width_halves),
          plane.channels};
}

Dimension channels_of(ColorFormat format) {
  if (format == ColorFormat::gray) return 1;
  return format == ColorFormat::rgbx || format == ColorFormat::bgrx ? 4 : 3;
}

/// A shape with the names of its axes.
struct Axes {
  PartialShape shape;
  Layout layout;

  /// Restores the axis order from before a step that permuted the axes by `order`.
  void undo(const Shape& order) {
    if (order.empty() || !shape.has_rank() || shape.rank() != order.size()) return;
    const PartialShape sizes = shape;
    const std::string after = layout.letters(order.size());
    std::string before = after;
    for (std::size_t i = 0; i < order.size(); ++i) {
      shape[static_cast<std::size_t>(order[i])] = sizes[i];
      before[static_cast<std::size_t>(order[i])] = after[i];
    }
    if (!layout.empty()) layout = Layout(before);
  }

  void rearrange(const Layout& wanted) {
    if (wanted.empty()) return;
    if (!layout.empty() && shape.has_rank()) {
      std::vector<Dimension> sizes;
      for (const std::int64_t source : axis_sources(layout, shape.rank(), wanted)) {
        sizes.push_back(source < 0 ? Dimension(1) : shape[static_cast<std::size_t>(source)]);
      }
      shape = sizes;
    }
    layout = wanted;
  }

  Dimension& operator[](char name) {
    const auto axis = shape.has_rank() ? layout.axis(name, shape.rank()) : std::nullopt;
    if (!axis) fail("the tensor of {} needs a layout that names axis {}", shape, name);
    return shape[*axis];
  }
};

}  // namespace

InputTensor& InputTensor::set_element_type(ElementType type) {
  type_ = type;
  return *this;
}

InputTensor& InputTensor::set_shape(PartialShape shape) {
  shape_ = std::move(shape);
  return *this;
}

InputTensor& InputTensor::set_from(const Tensor& sample) {
  return set_element_type(sample.type()).set_shape(sample.shape());
}

InputTensor& InputTensor::set_layout(Layout layout) {
  layout_ = std::move(layout);
  return *this;
}

InputTensor& InputTensor::set_spatial_shape(Dimension height, Dimension width) {
  size_ = {height, width};
  return *this;
}

InputTensor& InputTensor::set_color_format(ColorFormat format, ColorMatrix matrix, ColorRange range) {
  colors_ = {format, matrix, range};
  return *this;
}

InputTensor& InputTensor::set_memory_type(std::string type) {
  memory_type_ = std::move(type);
  return *this;
}

OutputTensor& OutputTensor::set_element_type(ElementType type) {
  type_ = type;
  return *this;
}

OutputTensor& OutputTensor::set_layout(Layout layout) {
  layout_ = std::move(layout);
  return *this;
}

ModelSide& ModelSide::set_layout(Layout layout) {
  layout_ = std::move(layout);
  return *this;
}

Nodes InputInfo::make_parameters(const Port& input, Flow& flow) const {
  // Derive the application tensor's shape and layout from the model's, by undoing the steps in reverse order.
  Axes axes{input.shape(), flow.target.layout};
  for (auto step = steps_.steps_.rbegin(); step != steps_.steps_.rend(); ++step) {
    axes.undo(step->order);
    axes.rearrange(step->layout);
  }
  check(!flow.is_yuv() || tensor_.layout_.empty() || tensor_.layout_ == "NHWC",
        "NV12 and I420 are NHWC, not {}", tensor_.layout_);
  axes.rearrange(flow.is_yuv() ? "NHWC" : tensor_.layout_);
  if (flow.colors.format != ColorFormat::unknown && axes.layout.has('C'))
    axes['C'] = channels_of(flow.colors.format);
  axes.shape = tensor_.shape_.value_or(axes.shape);
  if (tensor_.size_) std::tie(axes['H'], axes['W']) = *tensor_.size_;
  flow.layout = axes.layout;

  Nodes parameters;
  for (const Plane& plane : flow.is_yuv() ? planes_of(flow.colors.format) : std::vector<Plane>(1)) {
    const Port port = parameter(tensor_.type_.value_or(input.type()),
                                flow.is_yuv() ? plane_shape(axes.shape, plane) : axes.shape);
    port.node()->set_name(input.node()->name() + std::string(plane.suffix));
    for (const std::string& name : input.descriptor().names) port.add_name(name + std::string(plane.suffix));
    port.set_layout(axes.layout);
    port.descriptor().runtime_info = input.descriptor().runtime_info;
    if (!tensor_.memory_type_.empty()) port.descriptor().runtime_info["memory_type"] = tensor_.memory_type_;
    parameters.push_back(port.node());
    flow.planes.push_back(port);
  }
  return parameters;
}

std::pair<Nodes, Port> InputInfo::build(const Port& input, std::string& summary) const {
  input.set_layout(model_.layout_of(input));
  Flow flow{.colors = tensor_.colors_, .target = {input.type(), input.shape(), input.layout()}};
  Nodes parameters = make_parameters(input, flow);
  summary += message("Input '{}':\n  tensor: {}\n  model: {}\n", input.any_name(), flow,
                     Flow{{input}, input.layout()});
  flow.run(steps_, "pre-processing", summary);
  check(flow.tensor().shape().compatible(input.shape()), "the steps give {}, but the model takes {}", flow,
        input.info());
  return {std::move(parameters), flow.tensor()};
}

void OutputInfo::build(const Port& output, std::string& summary) const {
  output.set_layout(model_.layout_of(output));
  const Port source = output.node()->input(0);
  Flow flow{{source}, output.layout(), {}, {tensor_.type_, PartialShape::dynamic(), tensor_.layout_}};
  summary += message("Output '{}':\n  model: {}\n", output.any_name(), flow);
  flow.run(steps_, "post-processing", summary);
  summary += message("  tensor: {}\n", flow);

  // Move the names from the tensor before the steps to the output, so that they still refer to the output.
  if (flow.tensor() != source && !source.node()->is<op::Parameter>()) {
    output.descriptor().names.merge(source.descriptor().names);
    source.descriptor().names.clear();
  }
  output.node()->set_input(0, flow.tensor());
  output.node()->infer();
  output.set_layout(flow.layout.empty() ? tensor_.layout_ : flow.layout);
}

PrePostProcessor::PrePostProcessor(const Model& model) : model_(model.clone()) {}

InputInfo& PrePostProcessor::info_of_input(const Port& port) {
  return inputs_[static_cast<std::size_t>(model_.parameter_index(port.node()))];
}

OutputInfo& PrePostProcessor::info_of_output(const Port& port) {
  return outputs_[static_cast<std::size_t>(model_.result_index(port))];
}

InputInfo& PrePostProcessor::input() { return info_of_input(model_.input()); }
InputInfo& PrePostProcessor::input(std::size_t index) { return info_of_input(model_.input(index)); }
InputInfo& PrePostProcessor::input(std::string_view name) { return info_of_input(model_.input(name)); }
OutputInfo& PrePostProcessor::output() { return info_of_output(model_.output()); }
OutputInfo& PrePostProcessor::output(std::size_t index) { return info_of_output(model_.output(index)); }
OutputInfo& PrePostProcessor::output(std::string_view name) { return info_of_output(model_.output(name)); }

Model PrePostProcessor::build(std::string& summary) const {
  Model model = model_.clone();
  Nodes parameters;
  std::map<NodePtr, Port> replacements;
  for (std::size_t index = 0; const Port& input : model.inputs()) {
    const auto info = inputs_.find(index++);
    if (info == inputs_.end()) {
      parameters.push_back(input.node());
      continue;
    }
    const auto [added, replacement] = with_context([&] { return message("input '{}'", input.any_name()); },
                                                   [&] { return info->second.build(input, summary); });
    parameters.insert(parameters.end(), added.begin(), added.end());
    replacements[input.node()] = replacement;
  }
  rewrite(model, [&](const NodePtr& node) {
    return replacements.contains(node) ? Ports{replacements.at(node)} : Ports{};
  });
  model.set_parameters(parameters);
  for (const auto& entry : outputs_) {
    const Port output = model.output(entry.first);
    with_context([&] { return message("output '{}'", output.any_name()); },
                 [&] { entry.second.build(output, summary); });
  }
  model.validate();
  return model;
}

Model PrePostProcessor::build() const {
  std::string summary;
  return build(summary);
}

// A friend declaration does not take the visibility of its namespace.
OCELLUS_API std::string to_string(const PrePostProcessor& processor) {
  std::string summary;
  processor.build(summary);
  return summary;
}

}  // namespace ocellus
