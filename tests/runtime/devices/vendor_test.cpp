// The vendor devices, on their CPU back ends. The suites that run on every device cover their ops and
// requests.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "ocellus/runtime/core.hpp"
#include "ocellus/runtime/error.hpp"
#include "ocellus/runtime/onnx.hpp"
#include "ocellus/runtime/passes.hpp"
#include "runtime/devices/vendor/checked_engine.hpp"
#include "runtime/devices/vendor/engine_cache.hpp"
#include "runtime/devices/vendor/openvino/openvino_device.hpp"
#include "runtime/devices/vendor/ort/library.hpp"
#include "runtime/devices/vendor/ort/ort_device.hpp"
#include "runtime/devices/vendor/ort/providers.hpp"
#include "runtime/execution/engine.hpp"
#include "runtime/formats/ir/serialized.hpp"
#include "runtime/formats/onnx/writer/writer.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/passes/held_weights.hpp"
#include "tests/support/files.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

namespace fs = std::filesystem;
using enum ElementType;
using Settings = vendor::VendorDevice::Settings;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class EngineCache : public testing::Test {
 protected:
  EngineCache() { setenv("OCELLUS_ENGINE_CACHE", cache.path().c_str(), 1); }

  /// Acts as a runtime, and returns what it did.
  static std::string build(std::string_view key) {
    std::string outcome;
    vendor::with_engine_cache({key}, [&](const fs::path& folder) {
      outcome = folder.empty()                ? "uncached"
                : fs::exists(folder / "blob") ? read_file(folder / "blob")
                                              : "built";
      if (outcome == "built") std::ofstream(folder / "blob") << "engine " << key;
    });
    return outcome;
  }

  std::vector<fs::path> engine_files() const {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::recursive_directory_iterator(cache.path())) {
      if (fs::is_regular_file(file) && file.filename() != "checksum") files.push_back(file);
    }
    return files;
  }

  void damage_engines() const {
    for (const fs::path& file : engine_files()) {
      std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
      stream.seekp(static_cast<std::streamoff>(fs::file_size(file) / 2)) << "\x7f\x7f\x7f\x7f";
    }
  }

  TemporaryFolder cache;
};

TEST_F(EngineCache, KeepsAnEngineForEachKey) {
  EXPECT_THAT((std::vector{build("a"), build("b"), build("a")}), ElementsAre("built", "built", "engine a"));
}

TEST_F(EngineCache, BuildsADamagedEngineAgain) {
  build("a");
  damage_engines();
  EXPECT_THAT((std::vector{build("a"), build("a")}), ElementsAre("built", "engine a"));
}

TEST_F(EngineCache, IsLeftOutIfItCannotBeWrittenOrTheRuntimeFailsWithIt) {
  std::vector<bool> cached;
  vendor::with_engine_cache({"a"}, [&](const fs::path& folder) {
    cached.push_back(!folder.empty());
    if (!folder.empty()) throw Error("no space left");
  });
  EXPECT_THAT(cached, ElementsAre(true, false));
  setenv("OCELLUS_ENGINE_CACHE", cache.write("file", "").c_str(), 1);
  EXPECT_EQ(build("a"), "uncached");
}

TEST_F(EngineCache, RemovesTheOldestEnginesAndNothingElse) {
  fs::create_directory(cache / "mine");
  for (int i = 0; i < 256; ++i) {
    const fs::path old = cache / (std::to_string(i) + ".engine");
    fs::create_directory(old);
    fs::last_write_time(old, fs::file_time_type::clock::now() - std::chrono::hours(1 + i));
  }
  build("a");
  EXPECT_TRUE(fs::exists(cache / "mine") && fs::exists(cache / "254.engine"));
  EXPECT_FALSE(fs::exists(cache / "255.engine"));
}

Port convolve(const Port& x, const Port& weights) { return make_node(op::Convolution{}, {x, weights}); }
Port convolve(const Port& x) { return convolve(x, constant(random_tensor({8, 8, 3, 3}, 1))); }
NodePtr image(Dimension batch = 1) { return parameter(f32, {batch, 8, 12, 12}); }

/// The same grids as ONNX's Quantize and Dequantize, or as IR's FakeQuantize.
Model quantized_convolution(bool fake) {
  const NodePtr x = image();
  const auto number = [](float value) { return constant(Tensor::scalar(value)); };
  const auto rounded = [&](const Port& port, float scale) -> Port {
    const Port zero = constant(Tensor::scalar<std::uint8_t>(100));
    const Port low = number(-100 * scale);
    const Port high = number(155 * scale);
    if (fake) return make_node(op::FakeQuantize{}, {port, low, high, low, high});
    return make_node(op::Dequantize{},
                     {make_node(op::Quantize{}, {port, number(scale), zero}), number(scale), zero});
  };
  const Port weights = make_node(
      op::Dequantize{}, {constant(random_tensor({8, 8, 3, 3}, 1, -60, 60).as(i8)),
                         constant(random_tensor({8, 1, 1, 1}, 2, 0.001F, 0.002F)), constant(Tensor(i8, {}))});
  return {{rounded(convolve(rounded(x, 0.01F), weights) + constant(random_tensor({1, 8, 1, 1}, 3)), 0.02F)},
          {x}};
}

TEST(VendorFormats, KeepQuantisation) {
  for (const bool fake : {false, true}) {
    const std::string bytes = serialize_onnx(quantized_convolution(fake));
    const Model onnx = read_onnx(std::as_bytes(std::span(bytes)));
    EXPECT_EQ(onnx.count("Quantize"), 2);
    EXPECT_EQ(onnx.count("Dequantize"), 3);
    EXPECT_EQ(onnx.count("Add"), 0);
    const std::string xml = serialize_ir(quantized_convolution(fake)).xml;
    EXPECT_THAT(xml, HasSubstr(R"(type="FakeQuantize")"));
    EXPECT_THAT(xml, testing::ContainsRegex(R"(element_type="i8"[^>]* shape="8,8,3,3")"));
  }
}

TEST(VendorFormats, GetWeightsAsOneDequantizeHoweverTheyAreSpelt) {
  const NodePtr x = image();
  const Port levels = convert(constant(random_tensor({2, 4, 8, 3, 3}, 1, 0, 255).as(u8)), f32);
  const Port weights = (levels - 7) * random_tensor({2, 4, 1, 1, 1}, 2, 0.001F, 0.002F);
  const Model original({convolve(x, reshape(weights, {8, 8, 3, 3}))}, {x});
  Model model = original.clone();
  PassManager().add(hold_quantized_weights).add("ConstantFolding").add(release_quantized_weights).run(model);
  const NodePtr dequantize = model.results()[0]->input(0).node()->input(1).node();
  ASSERT_TRUE(dequantize->is<op::Dequantize>());
  EXPECT_EQ(to_string(dequantize->input(0).info()), "u8{8,8,3,3}");
  EXPECT_EQ(to_string(dequantize->input(1).info()), "f32{8,1,1,1}");
  const std::vector inputs{random_tensor({1, 8, 12, 12}, 3)};
  EXPECT_TRUE(close_to(evaluate(model, inputs)[0], evaluate(original, inputs)[0]));
}

TEST(CheckedEngine, LeavesAWrongEngineThoughBlankInputsComeFirst) {
  const NodePtr x = image();
  const Port y = convolve(x);
  // The second model's choice is the same in both engines, so only the tensor before it shows the error.
  for (const Model& model : {Model({y}, {x}), Model({make_node(op::NonZero{}, {y})}, {x})}) {
    int fallbacks = 0;
    const auto right = [&](const Model& graph) {
      ++fallbacks;
      return compile_engine(graph.clone(), Core().device("CPU"), 1);
    };
    const auto doubled = [](const Model& graph) {
      const Port output = graph.results()[0]->input(0);
      return compile_engine(Model({output + output}, graph.parameters()).clone(), Core().device("CPU"), 1);
    };
    const auto engine = vendor::make_checked_engine(model, "VENDOR", doubled, right, 1);
    const std::vector outputs{Tensor(model.output().type(), Shape{0})};
    for (int i = 0; i < 40; ++i) engine->run(std::vector{Tensor(f32, {1, 8, 12, 12})}, outputs, {});
    EXPECT_EQ(fallbacks, 0);
    for (const int seed : {1, 2}) {
      const std::vector inputs{random_tensor({1, 8, 12, 12}, seed)};
      engine->run(inputs, outputs, {});
      EXPECT_TRUE(close_to(outputs[0], evaluate(model, inputs)[0], 1e-4));
      EXPECT_EQ(fallbacks, 1);
    }
  }
}

struct Vendor {
  const char* family;
  const char* cpu;
  std::vector<std::string> (*members)();
  std::shared_ptr<const Device> (*make)(Settings);
};

class VendorDevices : public EngineCache, public testing::WithParamInterface<Vendor> {
 protected:
  void SetUp() override {
    if (GetParam().members().empty()) GTEST_SKIP() << "the runtime is not installed";
  }

  /// With `as_accelerator`, the CPU is driven as the vendor's GPUs are.
  static CompiledModel compile(const Model& model, bool as_accelerator = false, CompileOptions options = {}) {
    options.profile = true;
    return {model, GetParam().make({"VENDOR", GetParam().cpu, as_accelerator, as_accelerator}), options};
  }

  /// Checks the results, and returns the ops that ran. Each of the vendor's calls is a Subgraph.
  static std::vector<std::string> run(const CompiledModel& compiled, const Model& model, const Shape& shape,
                                      double tolerance = 1e-4) {
    const std::vector inputs{random_tensor(shape, 5).as(model.input().type())};
    InferRequest request = compiled.create_infer_request();
    EXPECT_TRUE(close_to(request.infer(inputs)[0], evaluate(model, inputs)[0], tolerance));
    std::vector<std::string> ops;
    for (const ProfileEntry& entry : request.profile()) ops.push_back(entry.op);
    return ops;
  }
};

INSTANTIATE_TEST_SUITE_P(
    , VendorDevices,
    testing::Values(Vendor{"ORT", "CPUExecutionProvider", vendor::ort::members, vendor::ort::make_device},
                    Vendor{"OPENVINO", "CPU", vendor::openvino::members, vendor::openvino::make_device}),
    [](const testing::TestParamInfo<Vendor>& test) { return test.param.family; });

TEST_P(VendorDevices, RunAnOpThatTheFormatLacksOnOurCpu) {
  const NodePtr x = image();
  const Port determinants = make_node(op::Determinant{}, {reshape(convolve(x), {1, 8, 5, 5, 2, 2})});
  const Model model({convolve(determinants)}, {x});
  EXPECT_THAT(run(compile(model), model, {1, 8, 12, 12}, 1e-3),
              ElementsAre("Subgraph", "Determinant", "Subgraph"));
}

TEST_P(VendorDevices, CompileForEachShapeOnlyIfTheyMust) {
  const NodePtr x = image(-1);
  const Model model({relu(convolve(x))}, {x});
  for (const bool as_accelerator : {false, true}) {
    const std::size_t before = engine_files().size();
    const CompiledModel compiled = compile(model, as_accelerator);
    for (const std::int64_t batch : {1, 3, 1})
      EXPECT_THAT(run(compiled, model, {batch, 8, 12, 12}), ElementsAre("Subgraph"));
    EXPECT_EQ(engine_files().size() - before, as_accelerator ? 2 : 1);
  }
}

TEST_P(VendorDevices, RunQuantisedModels) {
  for (const bool fake : {false, true}) {
    const Model model = quantized_convolution(fake);
    // A sum near a tie may be rounded to the other level.
    EXPECT_THAT(run(compile(model), model, {1, 8, 12, 12}, 0.021), ElementsAre("Subgraph"));
  }
}

TEST(OpenVinoDevice, RunsAQuantisedModelInEachMode) {
  if (vendor::openvino::members().empty()) GTEST_SKIP() << "the runtime is not installed";
  setenv("OCELLUS_ENGINE_CACHE", "", 1);
  const Model model = quantized_convolution(true);
  const std::vector inputs{random_tensor({1, 8, 12, 12}, 5)};
  const auto infer = [&](const char* mode) {
    const auto device =
        vendor::openvino::make_device({.name = "VENDOR", .target = "CPU", .options = {{"quantized", mode}}});
    return CompiledModel(model, device, {}).create_infer_request().infer(inputs)[0].clone();
  };
  for (const char* mode : {"checked", "integers", "floats"})
    EXPECT_TRUE(close_to(infer(mode), evaluate(model, inputs)[0], 0.021)) << mode;
  EXPECT_TRUE(fails_with([&] { infer("int8"); }, {"quantized", "int8"}));
}

TEST_P(VendorDevices, ReuseACachedEngineUnlessItIsDamaged) {
  const NodePtr x = image();
  const Model model({convolve(x)}, {x});
  compile(model);
  ASSERT_EQ(engine_files().size(), 1);
  const fs::path file = engine_files()[0];
  const auto long_ago = fs::last_write_time(file) - std::chrono::hours(1);
  fs::last_write_time(file, long_ago);
  run(compile(model), model, {1, 8, 12, 12});
  EXPECT_EQ(fs::last_write_time(file), long_ago);
  damage_engines();
  run(compile(model), model, {1, 8, 12, 12});

  const Model retrained({convolve(x, constant(random_tensor({8, 8, 3, 3}, 2)))}, {x});
  run(compile(retrained), retrained, {1, 8, 12, 12});
  compile(model, false, {.precision = ComputePrecision::f16});
  EXPECT_EQ(engine_files().size(), 3);
}

TEST_P(VendorDevices, AnAcceleratorRefusesAModelOfWhichItWouldRunNoLayer) {
  const NodePtr x = parameter(f64, {1, 8, 12, 12});
  const Model model({convolve(x, constant(random_tensor({8, 8, 3, 3}, 1).as(f64)))}, {x});
  EXPECT_TRUE(fails_with([&] { compile(model, true); }, {"VENDOR", "Convolution", "f64", "CPU"}));
}

TEST_P(VendorDevices, NameAnUnknownOption) {
  const NodePtr x = image();
  EXPECT_TRUE(
      fails_with([&] { compile(Model({convolve(x)}, {x}), false, {.device_options = {{"SPEED", "11"}}}); },
                 {"VENDOR", "SPEED"}));
}

// Azure's provider is in every build, and has no op that we write, so it is never called.
TEST(Ort, RefusesAProviderThatTakesNoNode) {
  if (vendor::ort::members().empty() ||
      std::ranges::count(vendor::ort::library().providers, "AzureExecutionProvider") == 0)
    GTEST_SKIP() << "ONNX Runtime is not installed";
  const NodePtr x = image();
  const auto device = vendor::ort::make_device({"ORT.IDLE", "AzureExecutionProvider"});
  EXPECT_TRUE(
      fails_with([&] { CompiledModel(Model({convolve(x)}, {x}), device); }, {"ORT.IDLE", "takes none"}));
  EXPECT_THAT(vendor::ort::members(), testing::Not(Contains("AZURE")));
}

TEST(Ort, AsksNvidiasProvidersForF32UnlessF16IsSet) {
  const auto providers = [](const char* target, ComputePrecision precision,
                            const DeviceOptions& options = {}) {
    return vendor::ort::session_settings({.target = target, .precision = precision, .options = options}, 1,
                                         "/cache")
        .providers;
  };
  EXPECT_THAT(providers("CUDAExecutionProvider", ComputePrecision::f32).at(0).options,
              ElementsAre(Pair("use_tf32", "0")));
  EXPECT_THAT(providers("CUDAExecutionProvider", ComputePrecision::f32, {{"use_tf32", "1"}}).at(0).options,
              ElementsAre(Pair("use_tf32", "1")));
  const auto both = providers("TensorrtExecutionProvider", ComputePrecision::f16, {{"device_id", "1"}});
  EXPECT_THAT(both.at(0).options,
              ElementsAre(Pair("device_id", "1"), Pair("trt_engine_cache_enable", "1"),
                          Pair("trt_engine_cache_path", "/cache"), Pair("trt_fp16_enable", "1")));
  EXPECT_EQ(both.at(1).name, "CUDAExecutionProvider");
  EXPECT_THAT(both.at(1).options, Contains(Pair("device_id", "1")));
}

TEST(OpenVino, IsAskedForF32UnlessF16IsSet) {
  using vendor::openvino::properties_for;
  for (const char* target : {"CPU", "GPU.1"}) {
    EXPECT_THAT(properties_for({.target = target}, 1, 1), Contains(Pair("INFERENCE_PRECISION_HINT", "f32")));
    EXPECT_THAT(properties_for({.target = target, .precision = ComputePrecision::f16}, 1, 1),
                Contains(Pair("INFERENCE_PRECISION_HINT", "f16")));
  }
  EXPECT_TRUE(fails_with([] { properties_for({.target = "NPU"}, 1, 1); }, {"NPU", "precision", "f16"}));
}

}  // namespace
}  // namespace ocellus::test
