#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/ops/color.hpp"

namespace ocellus::cpu {
namespace {

class Image final : public Kernel {
 public:
  Image(const Node& node, const op::ImageToTensor& op)
      : op_(op), output_(node.output_info().shape.to_shape()) {
    traits_.name = "image";
    for (const Port& plane : node.inputs()) planes_.push_back(static_shape(plane));
  }

  void run(const KernelArgs& args) const override {
    std::vector<Tensor> planes;
    for (std::size_t i = 0; i < planes_.size(); ++i)
      planes.emplace_back(ElementType::u8, planes_[i], args.inputs[i].data);
    op_.run(image_to_tensor, planes, Tensor(ElementType::f32, output_, args.outputs[0].data));
  }

 private:
  op::ImageToTensor op_;
  std::vector<Shape> planes_;
  Shape output_;
};

}  // namespace

Layer make_image(const Node& node) {
  const auto* op = node.as<op::ImageToTensor>();
  return op != nullptr ? std::make_unique<Image>(node, *op) : nullptr;
}

}  // namespace ocellus::cpu
