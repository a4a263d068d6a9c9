// ONNX's own test cases, from Debian's libonnx-testdata.
#include <cmath>
#include <fstream>

#include "ocellus/runtime/onnx.hpp"
#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/tensors.hpp"
#include "tests/runtime/devices.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

namespace fs = std::filesystem;

const fs::path cases_folder = "/usr/share/libonnx-testdata/data";

/// ONNX has since corrected the expected outputs of these cases. tests/oracles runs the corrected versions.
const std::set<std::string> corrected_since{"test_maxunpool_export_with_output_shape",
                                            "test_resize_downsample_scales_cubic_align_corners",
                                            "test_resize_downsample_scales_linear_align_corners"};

/// OpenVINO computes every Divide as a product with the reciprocal. In these cases -2.5 / (5 / 255) then
/// becomes -127.5 where the quotient is -127.49999, and rounds to the next step. Its own ONNX reader fails
/// them too.
std::set<std::string> rounded_otherwise_on(std::string_view device) {
  if (device != "OPENVINO.CPU") return {};
  return {"test_dynamicquantizelinear", "test_dynamicquantizelinear_expanded"};
}

std::set<std::string> expected_to_differ_on(std::string_view device) {
  std::set<std::string> names = corrected_since;
  names.merge(rounded_otherwise_on(device));
  return names;
}

std::vector<Tensor> read_tensors(const fs::path& folder, std::string_view kind) {
  std::vector<Tensor> tensors;
  for (fs::path file;
       fs::exists(file = folder / message("test_data_set_0/{}_{}.pb", kind, tensors.size()));) {
    onnx::TensorProto proto;
    check(proto.ParseFromString(read_file(file)), "{} is not a tensor", file.string());
    tensors.push_back(onnx_format::read_tensor(proto, std::nullopt));
  }
  return tensors;
}

/// ONNX's tolerance for floats: 1e-3 of the expected value, plus 1e-5. Integers must be equal.
bool matches(const Tensor& actual, const Tensor& expected) {
  if (!is_float(expected.type())) return actual == expected;
  return actual.type() == expected.type() && actual.shape() == expected.shape() &&
         std::ranges::equal(actual.to_vector<double>(), expected.to_vector<double>(),
                            [](double ours, double theirs) {
                              if (!std::isfinite(theirs))
                                return ours == theirs || (std::isnan(ours) && std::isnan(theirs));
                              return std::abs(ours - theirs) <= 1e-3 * std::abs(theirs) + 1e-5;
                            });
}

struct Outcome {
  std::set<std::string> passed;
  std::set<std::string> wrong;
};

/// A case that is in neither set was rejected as unsupported when it was read.
Outcome run_cases(const std::string& suite, const std::string& device) {
  Outcome outcome;
  for (const fs::path& folder : fs::directory_iterator(cases_folder / suite)) {
    const std::string name = folder.filename();
    // Their files hold bf16 as u16, which no runtime is meant to take.
    if (name.find("BFLOAT16") != std::string::npos) continue;
    std::optional<Model> model;
    try {
      model = read_onnx(folder / "model.onnx");
      const auto outputs =
          Core().compile_model(*model, device).create_infer_request().infer(read_tensors(folder, "input"));
      (std::ranges::equal(outputs, read_tensors(folder, "output"), matches) ? outcome.passed : outcome.wrong)
          .insert(name);
    } catch (const Error& error) {
      EXPECT_TRUE(!model && dynamic_cast<const Unsupported*>(&error)) << name << ": " << error.what();
    }
  }
  return outcome;
}

class OnnxCases : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(, OnnxCases, testing::ValuesIn(built_in_device_names()), device_kind);
INSTANTIATE_TEST_SUITE_P(Long, OnnxCases, testing::ValuesIn(vendor_device_names()), device_kind);

TEST_P(OnnxCases, NodeCasesPassOrAreRejectedAtLoad) {
  const Outcome outcome = run_cases("node", GetParam());
  EXPECT_EQ(outcome.wrong, expected_to_differ_on(GetParam()));
  EXPECT_GE(outcome.passed.size() + rounded_otherwise_on(GetParam()).size(), 859);
}

TEST_P(OnnxCases, EveryNodeCaseAboutInferencePasses) {
  SKIP_WITHOUT_DATA();
  const Outcome outcome = run_cases("node", GetParam());
  std::set<std::string> others;
  std::ifstream list(data_file("expected/onnx-node-cases.txt"));
  for (std::string name; list >> name;) {
    if (!outcome.passed.contains(name)) others.insert(name);
  }
  EXPECT_EQ(others, expected_to_differ_on(GetParam()));
}

TEST_P(OnnxCases, SmallModelsPassOrAreRejectedAtLoad) {
  for (const auto& [suite, min_passed] :
       {std::pair{"pytorch-converted", 82}, {"pytorch-operator", 31}, {"simple", 15}}) {
    const Outcome outcome = run_cases(suite, GetParam());
    EXPECT_EQ(outcome.wrong, std::set<std::string>{}) << suite;
    EXPECT_GE(outcome.passed.size(), min_passed) << suite;
  }
}

}  // namespace
}  // namespace ocellus::test
