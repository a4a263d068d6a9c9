// Tests HETERO, MULTI and AUTO with fake devices that a test can slow down, block and break.
#include <cmath>
#include <thread>

#include "runtime/core/check.hpp"
#include "runtime/core/device_tensor.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/execution/agreement.hpp"
#include "runtime/execution/deferred_images.hpp"
#include "runtime/execution/engine.hpp"
#include "runtime/ops/matrix.hpp"
#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using namespace std::chrono_literals;

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
  return std::chrono::steady_clock::now() < deadline;
}

struct Controls {
  std::atomic<int> milliseconds = 0;
  std::atomic<bool> may_compile = true;
  std::atomic<bool> may_run = true;
  std::atomic<bool> broken = false;
  /// If true, the first output is 0.
  std::atomic<bool> wrong = false;
  std::atomic<int> started = 0;
  std::atomic<int> engines_destroyed = 0;
  /// How many inputs were already in this device's memory.
  std::atomic<int> inputs_on_device = 0;
};

/// A fake device's memory, which cannot be read once the device is broken.
struct FakeDeviceMemory : DeviceStorage {
  FakeDeviceMemory(std::shared_ptr<Controls> owner, const Tensor& tensor)
      : controls(std::move(owner)), values(tensor.clone()) {}
  void read(std::byte* target, std::size_t bytes) const override {
    check(!controls->broken, "the memory is gone");
    std::copy_n(values.bytes(), bytes, target);
  }

  std::shared_ptr<Controls> controls;
  Tensor values;
};

class FakeEngine : public Engine {
 public:
  FakeEngine(Model model, std::shared_ptr<Controls> controls)
      : model_(std::move(model)), controls_(std::move(controls)) {}
  ~FakeEngine() override { ++controls_->engines_destroyed; }

  void run(Tensors inputs, Tensors outputs, const RunOptions& /*options*/) const override {
    ++controls_->started;
    eventually([&] { return controls_->may_run.load(); });
    std::this_thread::sleep_for(controls_->milliseconds.load() * 1ms);
    check(!controls_->broken, "the device is gone");
    std::vector<Tensor> copies;
    for (const Tensor& input : inputs) {
      const auto* memory = dynamic_cast<const FakeDeviceMemory*>(device_storage_of(input).get());
      if (memory != nullptr && memory->controls == controls_) ++controls_->inputs_on_device;
      copies.push_back(input.clone());
    }
    evaluate(model_, copies, outputs);
    if (controls_->wrong) std::ranges::fill(outputs[0].values<float>(), 0);
    for (const Tensor& output : outputs) {
      if (is_device_tensor(output))
        set_device_storage(output, std::make_shared<FakeDeviceMemory>(controls_, output));
    }
  }

 private:
  Model model_;
  std::shared_ptr<Controls> controls_;
};

/// A fake offloading device that runs every op natively but Sigmoid.
struct FakeDevice : Device {
  Capacity capacity(int /*threads*/) const override { return {.offloads = true}; }
  bool runs_natively(const Node& node) const override { return node.type_name() != "Sigmoid"; }
  std::shared_ptr<const Engine> make_engine(const Model& model, int /*threads*/) const override {
    eventually([&] { return controls->may_compile.load(); });
    check(!controls->broken, "the compiler is gone");
    return std::make_shared<FakeEngine>(model, controls);
  }

  std::shared_ptr<Controls> controls = std::make_shared<Controls>();
};

class CombinedThreads : public testing::Test {
 protected:
  std::shared_ptr<Controls> add_fake_device(const std::string& name) {
    const auto fake = std::make_shared<FakeDevice>();
    core.register_device(name, fake);
    return fake->controls;
  }

  /// Compiles a stateful model whose output is the sum of its inputs so far.
  CompiledModel running_sum(std::string_view device) const {
    const NodePtr x = input({1});
    const Port sum = make_node(op::ReadValue{"sum", ElementType::f32, {1}}) + x;
    return core.compile_model(Model({sum}, {x}, {make_node(op::Assign{"sum"}, {sum})}), device);
  }
  static float add_one(InferRequest& request) { return request.infer({filled({1}, 1)})[0].item<float>(); }

  /// Returns the first letter of each node's device, in execution order, and checks the model's results.
  std::string places(const Model& model) const {
    std::string names;
    for (const NodePlace& place : core.query_model(model, "HETERO:A,CPU")) names += place.device.front();
    const std::vector inputs{random_tensor({2, 2}, 1)};
    EXPECT_TRUE(all_close(core.compile_model(model, "HETERO:A,CPU").create_infer_request().infer(inputs),
                          evaluate(model, inputs)));
    return names;
  }
  static Port layer(const Port& x) { return make_node(op::MatMul{}, {x, constant(counting({2, 2}))}); }

  Core core;
  std::shared_ptr<Controls> a = add_fake_device("A");
  std::shared_ptr<Controls> b = add_fake_device("B");
};

TEST_F(CombinedThreads, WrongNamesSayWhatIsExpected) {
  for (const auto& [name, part] : {std::pair{"MULTI", "MULTI:GPU,CPU"},
                                   {"HETERO:", "single devices"},
                                   {"MULTI:A,,B", "single devices"},
                                   {"MULTI:A,A", "A twice"},
                                   {"MULTI:A,HETERO:B", "single devices"},
                                   {"AUTO:A,TPU", "'TPU'"},
                                   {"GPU.99", "'GPU.99'"},
                                   {"../x", "'../x'"}})
    EXPECT_TRUE(fails_with([&, wrong = name] { core.device(wrong); }, {part})) << name;
}

TEST_F(CombinedThreads, HeteroGroupsParallelBranchesIntoFewSubgraphs) {
  const NodePtr x = input({2, 2});
  const auto branch = [&] { return layer(sigmoid(layer(x))); };
  EXPECT_EQ(places(Model({branch() + branch() + branch()}, {x})), "AAACCCAAAAA");
  EXPECT_EQ(a->started, 2);
  // Starting on A would need three subgraphs.
  EXPECT_EQ(places(Model({layer(x) + layer(sigmoid(x))}, {x})), "CAAA");
}

TEST_F(CombinedThreads, HeteroAvoidsTransfersForLightWork) {
  const NodePtr x = input({2, 2});
  const Port middle = layer(x);
  const Port last = relu(sigmoid(sigmoid(middle) + 1));
  EXPECT_EQ(places(Model({last, middle, last, x, constant(counting({3}))}, {x})), "ACCCC");
}

TEST_F(CombinedThreads, HeteroFollowsAffinity) {
  const NodePtr x = input({2, 2});
  const Port pinned = layer(layer(x));
  pinned.node()->set_name("second");
  const Model model({layer(pinned)}, {x});
  EXPECT_EQ(places(model), "AAA");
  pinned.descriptor().runtime_info["affinity"] = "CPU";
  EXPECT_EQ(places(model), "ACA");
  pinned.descriptor().runtime_info["affinity"] = "B";
  EXPECT_TRUE(fails_with([&] { places(model); }, {"'second'", "'B'"}));
}

TEST_F(CombinedThreads, StateStaysInItsDevicesMemory) {
  for (const char* device : {"A", "HETERO:A,CPU", "MULTI:A,B"}) {
    a->inputs_on_device = 0;
    InferRequest request = running_sum(device).create_infer_request();
    for (int step = 1; step <= 5; ++step) {
      EXPECT_EQ(add_one(request), step) << device;
      EXPECT_EQ(request.state("sum").item<int>(), step) << device;
    }
    EXPECT_EQ(a->inputs_on_device, 4) << device;
  }
  EXPECT_EQ(b->started, 0);
}

TEST_F(CombinedThreads, StateCopiesAnImageInputRatherThanBorrowingItsPixels) {
  const NodePtr frame = input({1, 1, 1, 1});
  const Port previous = make_node(op::ReadValue{"previous", ElementType::f32, {1, 1, 1, 1}});
  const Model delay({previous + 1}, {frame}, {make_node(op::Assign{"previous"}, {frame})});
  for (const char* device : {"A", "HETERO:A,CPU", "MULTI:A,B", "MULTI:CPU,A", "AUTO:A,CPU"}) {
    InferRequest request = core.compile_model(delay, device).create_infer_request();
    std::uint8_t pixel = 7;
    const auto images = std::make_shared<DeferredImages>(image_to_tensor);
    images->regions.push_back({{PixelFormat::gray8, 1, 1, {{{&pixel, 1}}}},
                               {{0, 0, 1, 1}, {0, 0, 1, 1}},
                               {.width = 1, .height = 1, .color = ColorOrder::gray}});
    request.infer({make_device_tensor(ElementType::f32, {1, 1, 1, 1}, images)});
    pixel = 99;  // The video decoder reuses its buffer.
    EXPECT_EQ(request.infer({filled({1, 1, 1, 1}, 0)})[0].item<float>(), 7 + 1) << device;
  }
}

TEST_F(CombinedThreads, MultiSkipsABusyDevice) {
  const CompiledModel model = running_sum("MULTI:A,B");
  a->may_run = false;
  InferRequest held = model.create_infer_request();
  held.start_async();
  ASSERT_TRUE(eventually([&] { return a->started == 1; }));
  InferRequest other = model.create_infer_request();
  EXPECT_EQ(add_one(other), 1);
  EXPECT_EQ(b->started, 1);
  a->may_run = true;
  held.wait();
}

TEST_F(CombinedThreads, MultiLearnsWhichDeviceFinishesFirst) {
  a->milliseconds = 400;
  const CompiledModel model = running_sum("MULTI:A,B");
  for (int i = 0; i < 12; ++i) model.create_infer_request().infer();
  EXPECT_EQ(a->started, 2);
}

TEST_F(CombinedThreads, MultiLosesNoFrameOrStateWhenADeviceFails) {
  const CompiledModel model = running_sum("MULTI:A,B");
  std::vector<std::jthread> streams;
  std::atomic<int> halfway = 0;
  for (int stream = 0; stream < 6; ++stream) {
    streams.emplace_back([&] {
      InferRequest request = model.create_infer_request();
      for (int step = 1; step <= 40; ++step) {
        // The very first stream goes to A, so A holds some state when it breaks.
        if (step == 20 && ++halfway == 6) a->broken = true;
        if (step == 30) eventually([&] { return a->broken.load(); });
        ASSERT_EQ(add_one(request), step);
      }
    });
  }
  streams.clear();
  EXPECT_GE(a->inputs_on_device, 18);
  const int before = a->started;
  model.create_infer_request().infer();
  EXPECT_EQ(a->started, before);
}

TEST_F(CombinedThreads, ABadInputIsAnErrorAndSuspendsNoDevice) {
  const NodePtr index = parameter(ElementType::i64, {});
  InferRequest request =
      core.compile_model(Model({gather(constant(counting({3})), index)}, {index}), "MULTI:A,B")
          .create_infer_request();
  EXPECT_TRUE(fails_with([&] { request.infer({Tensor::scalar<std::int64_t>(77)}); }, {"Gather", "77"}));
  request.infer({Tensor::scalar<std::int64_t>(1)});
  EXPECT_EQ(a->started, 2);
}

TEST_F(CombinedThreads, AutoStartsAtOnceSwitchesToTheFasterDeviceAndFallsBack) {
  a->may_compile = false;
  b->milliseconds = 50;
  InferRequest request = running_sum("AUTO:A,B").create_infer_request();
  int step = 0;
  const auto next = [&] { EXPECT_EQ(add_one(request), ++step); };
  next();
  EXPECT_EQ(a->started, 0);
  a->may_compile = true;
  ASSERT_TRUE(eventually([&] { return next(), a->inputs_on_device > 2; }));
  a->broken = true;
  const int before = b->started;
  for (int i = 0; i < 3; ++i) next();
  EXPECT_EQ(b->started, before + 3);
}

TEST_F(CombinedThreads, AutoReleasesASlowerDevice) {
  a->milliseconds = 50;
  InferRequest request = running_sum("AUTO:A,B").create_infer_request();
  EXPECT_EQ(add_one(request), 1);
  ASSERT_TRUE(eventually([&] { return a->engines_destroyed == 1; }));
  EXPECT_EQ(add_one(request), 2);
}

TEST_F(CombinedThreads, AutoReleasesAFasterDeviceThatIsRightOnlyOnABlankFirstInput) {
  a->wrong = true;
  b->milliseconds = 20;
  InferRequest request = running_sum("AUTO:A,B").create_infer_request();
  request.infer({filled({1}, 0)});
  int step = 0;
  ASSERT_TRUE(eventually([&] {
    EXPECT_EQ(add_one(request), ++step);
    return a->engines_destroyed == 1;
  }));
}

TEST(Agreement, ALostScoreIsNoticedAmongLargeCoordinates) {
  // A box's x and its score, for 1,000 anchors, of which one is an object.
  const auto output = [](float x, float score) {
    std::vector<float> values(2000, 0.001F);
    std::fill_n(values.begin(), 1000, x);
    values[1500] = score;
    return floats({1, 2, 1000}, values);
  };
  EXPECT_TRUE(tensors_agree(output(300.25F, 0.88F), output(300, 0.9F)));
  EXPECT_FALSE(tensors_agree(output(300, 0.001F), output(300, 0.9F)));
  EXPECT_FALSE(tensors_agree(output(300, 0.9F), output(300, 0.001F)));
  EXPECT_FALSE(tensors_agree(output(330, 0.9F), output(300, 0.9F)));
  EXPECT_FALSE(tensors_agree(output(300, NAN), output(300, 0.9F)));
  EXPECT_FALSE(tensors_agree(output(300, 0.9F), output(300, INFINITY)));
  EXPECT_TRUE(tensors_agree(output(-INFINITY, NAN), output(-INFINITY, NAN)));
  EXPECT_FALSE(tensors_agree(filled({0, 4}, 0), filled({1, 4}, 0)));
  EXPECT_TRUE(tensors_agree(filled({0, 4}, 0), filled({0, 4}, 0)));
}

TEST_F(CombinedThreads, AutoToleratesNoInferencesAndABrokenDevice) {
  running_sum("AUTO:A,B");
  a->broken = true;
  InferRequest request = running_sum("AUTO:A,B").create_infer_request();
  EXPECT_EQ(add_one(request), 1);
}

}  // namespace
}  // namespace ocellus::test
