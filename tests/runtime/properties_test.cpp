// Property-based tests on random graphs. Set RC_PARAMS for other seeds or more trials, for example "seed=7
// max_success=5000".
#include <rapidcheck.h>

#include "ocellus/runtime/ir.hpp"
#include "ocellus/runtime/onnx.hpp"
#include "ocellus/runtime/passes.hpp"
#include "runtime/formats/onnx/writer/writer.hpp"
#include "runtime/passes/simplify.hpp"
#include "tests/runtime/devices.hpp"
#include "tests/runtime/random_graph.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

/// A property receives a model, its inputs, and the outputs of the reference implementation.
using Property = std::function<testing::AssertionResult(const Model&, const std::vector<Tensor>&, Tensors)>;

std::string listing(const Model& model) {
  std::string text;
  std::map<NodePtr, std::size_t> numbers;
  for (const NodePtr& node : model.ordered_nodes()) {
    text += "\n%" + std::to_string(numbers.emplace(node, numbers.size()).first->second) + " = " +
            to_string(node->op());
    for (const Port& source : node->inputs()) text += " %" + std::to_string(numbers.at(source.node()));
    text += " -> " + to_string(node->output_info());
  }
  return text;
}

bool holds(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  return rc::check([&] {
    constexpr double layers_per_size = 0.2;
    const auto seed =
        rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
    const Model model =
        random_graph(*rc::gen::scale(layers_per_size, rc::gen::container<std::vector<std::uint32_t>>(seed)));
    RC_LOG(listing(model));
    const std::vector inputs{random_tensor(model.input().shape().to_shape(), 1)};
    const testing::AssertionResult result = property(model, inputs, evaluate(model, inputs));
    if (!result) RC_FAIL(result.message());
  });
}

/// Each setup is a device and a number of threads.
bool matches_reference(const std::vector<std::pair<const char*, int>>& setups) {
  return holds([&](const Model& model, const std::vector<Tensor>& inputs, Tensors expected) {
    for (const auto& [device, threads] : setups) {
      InferRequest request = Core().compile_model(model, device, {.threads = threads}).create_infer_request();
      // Run other inputs first, so that a kernel that reads stale working memory gives a wrong result.
      request.infer({random_tensor(inputs[0].shape(), 2, -9, 9)});
      if (auto result = all_close(request.infer(inputs), expected, 1e-3); !result)
        return result << " on " << device << ", " << threads << " threads";
    }
    return testing::AssertionSuccess();
  });
}

TEST(Properties, EveryDeviceMatchesTheReferenceImplementation) {
  std::vector<std::pair<const char*, int>> setups{{"CPU", 3}};
  for (const char* device : built_in_device_names()) setups.emplace_back(device, 1);
  EXPECT_TRUE(matches_reference(setups));
}

TEST(LongProperties, EveryVendorDeviceMatchesTheReferenceImplementation) {
  for (const char* device : vendor_device_names()) EXPECT_TRUE(matches_reference({{device, 1}}));
}

TEST(Properties, WritingOnnxKeepsResults) {
  int written = 0;
  EXPECT_TRUE(holds([&](const Model& model, const std::vector<Tensor>& inputs, Tensors expected) {
    if (!has_onnx_form(model)) return testing::AssertionSuccess();
    ++written;
    const std::string bytes = serialize_onnx(model);
    return all_close(evaluate(read_onnx(std::as_bytes(std::span(bytes))), inputs), expected, 1e-4);
  }));
  EXPECT_GT(written, 100);
}

TEST(Properties, PassesKeepResults) {
  EXPECT_TRUE(holds([](const Model& model, const std::vector<Tensor>& inputs, Tensors expected) {
    Model edited = model.clone();
    PassManager().add("ConstantFolding").add(simplify).add("LowLatency2").run(edited);
    if (auto result = all_close(evaluate(edited, inputs), expected, 1e-4); !result) return result;
    PassManager().add("CompressToF16").run(edited);
    return all_close(evaluate(edited, inputs), expected, 2e-2) << " after compression";
  }));
}

// The first round trip may change the graph, for example because an IR convolution has no bias. Later round
// trips must not.
TEST(Properties, WritingAndReadingKeepsTheModel) {
  const TemporaryFolder folder;
  const auto round_trip = [&](const Model& model) {
    write_ir(model, folder / "model.xml");
    return read_ir(folder / "model.xml");
  };
  EXPECT_TRUE(holds([&](const Model& model, const std::vector<Tensor>& inputs, Tensors expected) {
    const Model back = round_trip(model);
    if (!same_graph(round_trip(back), back))
      return testing::AssertionFailure() << "it changed again from" << listing(back);
    return all_close(evaluate(back, inputs), expected, 1e-4);
  }));
}

}  // namespace
}  // namespace ocellus::test
