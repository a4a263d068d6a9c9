#include "tests/runtime/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "runtime/devices/vendor/openvino/openvino_device.hpp"
#include "runtime/devices/vendor/ort/ort_device.hpp"

namespace ocellus::test {

std::vector<const char*> built_in_device_names() {
  if (std::ranges::count(Core().available_devices(), "GPU") == 0)
    return {"REFERENCE", "CPU", "HETERO:REFERENCE,CPU", "MULTI:REFERENCE,CPU", "AUTO:CPU,REFERENCE"};
  return {"REFERENCE", "CPU", "GPU", "HETERO:GPU,CPU", "MULTI:GPU,CPU", "AUTO"};
}

// They are linked in, because their libraries would load a second copy of our runtime into the tests.
std::vector<const char*> vendor_device_names() {
  static const std::vector<const char*> names = [] {
    std::vector<const char*> found;
#ifdef OCELLUS_VENDOR_DEVICES
    setenv("OCELLUS_ENGINE_CACHE", "", 1);
    if (!vendor::ort::members().empty())
      register_device(found.emplace_back("ORT.CPU"), vendor::ort::make_member("CPU"));
    if (!vendor::openvino::members().empty())
      register_device(found.emplace_back("OPENVINO.CPU"), vendor::openvino::make_member("CPU"));
#endif
    return found;
  }();
  return names;
}

std::vector<const char*> device_names() {
  std::vector<const char*> names = built_in_device_names();
  for (const char* name : vendor_device_names()) names.push_back(name);
  return names;
}

std::string device_kind(const testing::TestParamInfo<const char*>& test) {
  std::string name = test.param;
  std::ranges::replace(name, '.', '_');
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
