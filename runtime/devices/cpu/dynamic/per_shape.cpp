#include "runtime/devices/cpu/dynamic/dynamic.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/reduction.hpp"

namespace ocellus::cpu {
namespace {

/// Creates an ordinary kernel, which must need no scratch memory, for the shapes of each run.
class PerShape final : public DynamicKernel {
 public:
  using Factory = Layer (*)(const Node&);

  PerShape(Op op, Factory make) : op_(std::move(op)), make_(make) {}

  std::string_view name() const override { return "per shape"; }

  bool run(Tensors inputs, Tensors outputs, int threads) const override {
    // The reference computes this many elements in about the time that creating a kernel takes.
    constexpr std::size_t few = 512;
    if (outputs[0].size() < few) return false;
    Ports parameters;
    std::vector<View> views;
    for (const Tensor& input : inputs) {
      parameters.emplace_back(parameter(input.type(), input.shape()));
      views.push_back(view_of(input));
    }
    const Layer kernel = make_(*make_node(op_, parameters));
    if (!kernel) return false;
    const View output = view_of(outputs[0]);
    kernel->run({views, {&output, 1}, nullptr, threads});
    return true;
  }

 private:
  static View view_of(const Tensor& tensor) {
    return {tensor.bytes(), tensor.shape().empty() ? 1 : tensor.shape().back()};
  }

  Op op_;
  Factory make_;
};

PerShape::Factory factory_for(const Node& node) {
  if (node.is<op::Convert>())
    return has_conversion(node.input(0).type(), node.output_info().type) ? make_conversion : nullptr;
  if (!is_f32(node)) return nullptr;
  if (activation_of(node.op()) || arithmetic_of(node.op())) return make_elementwise;
  if (node.is<op::Softmax>() && !node.as<op::Softmax>()->log) return make_reduction;
  return node.is<op::Transpose>() ? make_strided_copy : nullptr;
}

}  // namespace

DynamicLayer make_per_shape(const Node& node) {
  const PerShape::Factory make = node.inputs().empty() ? nullptr : factory_for(node);
  return make != nullptr ? std::make_unique<PerShape>(node.op(), make) : nullptr;
}

}  // namespace ocellus::cpu
