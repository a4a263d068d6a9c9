#include "tests/runtime/devices/gpu.hpp"

#include <algorithm>

#include "runtime/core/image_sampling.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/execution/deferred_images.hpp"

namespace ocellus::test {

bool has_gpu() { return std::ranges::count(Core().available_devices(), "GPU") > 0; }

testing::AssertionResult gpu_matches(const Model& model, const std::vector<Tensor>& inputs, Tensors expected,
                                     double tolerance) {
  InferRequest request = Core().compile_model(model, "GPU", {.profile = true}).create_infer_request();
  request.infer(inputs);
  const std::vector<Tensor> results = request.infer(inputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Node& node = *model.results()[i]->input(0).node();
    if (auto result = close_to(results[i], expected[i], tolerance); !result)
      return result << " on the GPU, in " << to_string(node) << " " << to_string(node.op());
  }
  const bool claims_all =
      std::ranges::count(Core().query_model(model, "GPU"), "REFERENCE", &NodePlace::device) == 0;
  for (const ProfileEntry& step : request.profile()) {
    if (claims_all && step.kernel == "reference")
      return testing::AssertionFailure() << step.op << " left the GPU";
  }
  return testing::AssertionSuccess();
}

void gpu_image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                         float* tensor) {
  const Shape shape{format.channels(), format.height, format.width};
  const NodePtr x = parameter(ElementType::f32, shape);
  static bool host_has_made_it = false;
  host_has_made_it = false;
  const auto images = std::make_shared<DeferredImages>(
      [](const ImageView& source, const Placement& where, const ImageTensorFormat& how, float* target) {
        host_has_made_it = true;
        image_to_tensor(source, where, how, target);
      });
  images->regions.push_back({image, placement, format});
  InferRequest request = Core().compile_model(Model({x}, {x}), "GPU").create_infer_request();
  request.set_output_tensor(0, Tensor(ElementType::f32, shape, tensor));
  const Tensor input = make_device_tensor(ElementType::f32, shape, images);
  request.infer({input});
  EXPECT_EQ(!host_has_made_it, is_plain_bilinear(placement, format.resampling))
      << "the host should make the tensor only if it takes a filter";
}

}  // namespace ocellus::test
