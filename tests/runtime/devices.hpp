// Runs small models on every device.
#pragma once

#include "ocellus/runtime/core.hpp"
#include "runtime/ops/builder.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {

/// The names of the available built-in devices, and of each way to combine them.
std::vector<const char*> built_in_device_names();
/// The vendors' CPU devices, if their runtimes are installed. They compile slowly, so sweeps on them are long
/// tests.
std::vector<const char*> vendor_device_names();
/// Both of those.
std::vector<const char*> device_names();
/// The suffix of a parameterised test's name: MULTI for MULTI:GPU,CPU.
std::string device_kind(const testing::TestParamInfo<const char*>& test);

inline NodePtr input(PartialShape shape, const std::string& name = {}) {
  return parameter(ElementType::f32, std::move(shape), name);
}
Tensor filled(Shape shape, float value);
/// A tensor of the values first, first + 1, and so on.
Tensor counting(Shape shape, float first = 0);
Body body_of(const Ports& outputs, Nodes parameters);

std::vector<Tensor> run(const Model& model, const std::vector<Tensor>& inputs,
                        std::string_view device = "REFERENCE");
testing::AssertionResult all_close(Tensors actual, Tensors expected, double tolerance = 1e-5);
/// Whether evaluate() and every device give these outputs.
testing::AssertionResult gives(const Model& model, const std::vector<Tensor>& inputs,
                               const std::vector<Tensor>& expected, double tolerance = 1e-5);

/// A fixture for tests that run on each device. The parameter is the device's name.
class OnEachDevice : public testing::TestWithParam<const char*> {
 protected:
  static CompiledModel compile(const Model& model) { return Core().compile_model(model, GetParam()); }
  static InferRequest request_for(const Model& model) { return compile(model).create_infer_request(); }
};

}  // namespace ocellus::test

#define ON_EACH_DEVICE(Suite)                 \
  class Suite : public test::OnEachDevice {}; \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(test::device_names()), test::device_kind)
