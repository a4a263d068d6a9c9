#include "tests/runtime/devices.hpp"

#include <algorithm>
#include <numeric>

namespace ocellus::test {

std::vector<const char*> device_names() {
  if (std::ranges::count(Core().available_devices(), "GPU") == 0)
    return {"REFERENCE", "CPU", "HETERO:REFERENCE,CPU", "MULTI:REFERENCE,CPU", "AUTO:CPU,REFERENCE"};
  return {"REFERENCE", "CPU", "GPU", "HETERO:GPU,CPU", "MULTI:GPU,CPU", "AUTO"};
}

std::string device_kind(const testing::TestParamInfo<const char*>& test) {
  const std::string name = test.param;
  return name.substr(0, name.find(':'));
}

Tensor filled(Shape shape, float value) {
  Tensor tensor(ElementType::f32, std::move(shape));
  std::ranges::fill(tensor.values<float>(), value);
  return tensor;
}

Tensor counting(Shape shape, float first) {
  Tensor tensor(ElementType::f32, std::move(shape));
  std::iota(tensor.data<float>(), tensor.data<float>() + tensor.size(), first);
  return tensor;
}

Body body_of(const Ports& outputs, Nodes parameters) {
  return std::make_shared<Model>(outputs, std::move(parameters));
}

std::vector<Tensor> run(const Model& model, const std::vector<Tensor>& inputs, std::string_view device) {
  return Core().compile_model(model, device).create_infer_request().infer(inputs);
}

testing::AssertionResult all_close(Tensors actual, Tensors expected, double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << actual.size() << " outputs";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (auto result = close_to(actual[i], expected[i], tolerance); !result)
      return result << " in output " << i;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult gives(const Model& model, const std::vector<Tensor>& inputs,
                               const std::vector<Tensor>& expected, double tolerance) {
  for (const char* device : device_names()) {
    if (auto result = all_close(run(model, inputs, device), expected, tolerance); !result)
      return result << " on " << device;
  }
  return all_close(evaluate(model, inputs), expected, tolerance) << " with no device";
}

}  // namespace ocellus::test
