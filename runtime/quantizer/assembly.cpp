#include "runtime/quantizer/assembly.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/ops/builder.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/quantizer/placement.hpp"

namespace ocellus::quantizer {
namespace {

Port fake_quantize(Port x, const Activation& activation) {
  const std::size_t rank = x.shape().rank();
  const auto times = [&](std::vector<float> values, float factor) {
    Shape shape(rank, 1);
    shape[activation.axis] = std::ssize(values);
    for (float& value : values) value *= factor;
    return constant(Tensor::of(values.size() == 1 ? Shape() : shape, values));
  };
  const std::vector<float> output{activation.output_step};
  std::vector<float> steps = activation.steps;
  if (std::ranges::count(steps, steps.front()) == std::ssize(steps)) steps.resize(1);
  if (steps.size() > 1 && activation.axis != 1) {
    // OpenVINO has a fast FakeQuantize only for ranges along axis 1.
    for (float& step : steps) step = 1 / step;
    x = x * times(steps, activation.output_step);
    steps = output;
  }
  const auto low = static_cast<float>(-activation.zero);
  const float high = low + top_level;
  return make_node(op::FakeQuantize{top_level + 1},
                   {x, times(steps, low), times(steps, high), times(output, low), times(output, high)});
}

/// Bytes and a scale for each filter, which is how NNCF stores weights.
Port dequantized_weights(const Layer& layer, const Shape& shape) {
  Shape of_filters(shape.size(), 1);
  of_filters[0] = shape[0];
  return convert(constant(layer.levels.reshaped(shape)), ElementType::f32) *
         constant(Tensor::of(of_filters, layer.scales));
}

class Assembler {
 public:
  Assembler(const Scheme& scheme, const Selection& selection) : scheme_(scheme) {
    for (std::size_t i = 0; i < selection.size(); ++i) {
      if (selection[i]) layers_[scheme.layers[i].last.get()] = &scheme.layers[i];
    }
  }

  Model copy(const Model& model) {
    const Nodes nodes = model.ordered_nodes();
    for (const NodePtr& node : nodes) {
      const auto layer = layers_.find(node.get());
      copies_[node.get()] =
          layer == layers_.end() ? node->clone(copied(node->inputs())) : integer_layer(*layer->second);
    }
    // Reading a float tensor's shape must not be the only reason to compute it.
    for (const NodePtr& node : nodes) {
      if (!node->is<op::ShapeOf>()) continue;
      if (const auto bytes = quantized_.find({node->input(0), 1}); bytes != quantized_.end()) {
        if (scheme_.index.contains(bytes->first)) copies_[node.get()]->set_input(0, bytes->second);
      }
    }
    const auto copies_of = [&](Nodes originals) {
      for (NodePtr& node : originals) node = copies_.at(node.get());
      return originals;
    };
    Model result =
        Model::from_nodes(copies_of(model.results()), copies_of(model.parameters()), {}, model.name());
    result.runtime_info() = model.runtime_info();
    return result;
  }

 private:
  Port copied(const Port& port) const { return copies_.at(port.node().get())->output(port.index()); }
  Ports copied(Ports ports) const {
    for (Port& port : ports) port = copied(port);
    return ports;
  }

  Port quantized(const Port& port, std::size_t axis) {
    if (const auto made = quantized_.find({port, axis}); made != quantized_.end()) return made->second;
    if (const auto found = scheme_.index.find({port, axis}); found != scheme_.index.end())
      return quantized_[{port, axis}] = fake_quantize(copied(port), scheme_.activations[found->second]);
    Node& node = *port.node();
    Ports inputs = copied(node.inputs());
    for (std::size_t i = 0; i < copied_inputs(node); ++i) inputs[i] = quantized(node.input(i), axis);
    const NodePtr on_bytes = make_node(node.op(), inputs, node.name());
    for (const Port& output : node.outputs()) quantized_[{output, axis}] = on_bytes->output(output.index());
    return on_bytes->output(port.index());
  }

  NodePtr integer_layer(const Layer& layer) {
    const Node& node = *layer.node;
    const Port x = quantized(node.input(0), layer.axis);
    if (!layer.has_weights()) return node.clone({x, quantized(node.input(1), layer.axis)});
    const Shape& shape = layer.filters.shape();
    const Port bias = constant(Tensor::of({shape[0]}, layer.bias));
    if (!node.is<op::MatMul>())
      return node.clone({x, dequantized_weights(layer, node.input(1).shape().to_shape()), bias});
    const Port product = make_node(op::MatMul{.transpose_b = true},
                                   {x, dequantized_weights(layer, {shape[0], shape[1]})}, node.name());
    const Port sum = product + bias;
    sum.descriptor().names = layer.last->output().descriptor().names;
    return sum.node();
  }

  const Scheme& scheme_;
  std::map<const Node*, const Layer*> layers_;
  std::map<const Node*, NodePtr> copies_;
  std::map<std::pair<Port, std::size_t>, Port> quantized_;
};

}  // namespace

Model assemble(const Model& model, const Scheme& scheme, const Selection& selection) {
  return Assembler(scheme, selection).copy(model);
}

}  // namespace ocellus::quantizer
