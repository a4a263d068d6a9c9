// How requests take inputs, give outputs, keep state and run asynchronously.
#include <algorithm>
#include <future>

#include "ocellus/device.hpp"
#include "ocellus/runtime/control_flow.hpp"
#include "ocellus/runtime/error.hpp"
#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;

ON_EACH_DEVICE(Requests);
ON_EACH_DEVICE(HostArrays);
ON_EACH_DEVICE(Variables);
ON_EACH_DEVICE(ThreadedRequests);

Model identity(ElementType type, const PartialShape& shape) {
  const NodePtr x = parameter(type, shape, "x");
  return {{x + 0}, {x}};
}

Model plus_one_in_batches() {
  const NodePtr x = input({4, 2, 2, 2}, "x");
  x->output().set_layout("N...");
  return {{x + 1}, {x}};
}

/// Adds its input to a variable, which starts as that input or as zeros.
Model accumulator(bool initialised) {
  const NodePtr x = input({2, 2}, "x");
  const NodePtr read =
      initialised ? make_node(op::ReadValue{"total"}, {x}) : make_node(op::ReadValue{"total", f32, {2, 2}});
  const Port sum = read + x;
  return {{sum}, {x}, {make_node(op::Assign{"total"}, {sum})}, "accumulator"};
}

/// A loop that counts to its input, and never ends if the input is negative.
Model counter() {
  const NodePtr trips = parameter(i64, {});
  const NodePtr count = input({});
  const op::Loop loop{body_of({count + 1}, {count}), {op::Feed::carried(2, 0)}, {op::Yield::last(0)}};
  return {{make_node(loop, {trips, Operand(true).port(), Operand(0.0F).port()})}, {trips}};
}

TEST_P(Requests, ComputeASumTimesAFactor) {
  const Nodes x{input({2, 2}), input({2, 2}), input({2, 2})};
  InferRequest request = request_for(Model({(x[0] + x[1]) * x[2]}, x));
  EXPECT_EQ(request.infer({counting({2, 2}, 1), counting({2, 2}, 5), counting({2, 2}, 9)})[0],
            floats({2, 2}, {54, 80, 110, 144}));
}

TEST_P(Requests, RunOnADeviceRegisteredUnderANewName) {
  Core core;
  EXPECT_TRUE(fails_with([&] { core.compile_model(identity(f32, {1}), "MINE"); }, {"MINE", "CPU"}));
  core.register_device("MINE", core.device(GetParam()));
  EXPECT_EQ(std::ranges::count(core.available_devices(), "MINE"), 1);
  EXPECT_EQ(core.compile_model(identity(f32, {1}), "MINE").create_infer_request().infer({filled({1}, 3)})[0],
            filled({1}, 3));
}

TEST_P(Requests, AShortListFillsTheFirstInputs) {
  const Nodes x{input({2, 1}), input({2, 1}), input({2, 1}), input({2, 1})};
  InferRequest request = request_for(Model({relu(concat({x.begin(), x.end()}, 1))}, x));
  EXPECT_EQ(request.infer({floats({2, 1}, {1, -2})})[0], floats({2, 4}, {1, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(request.input_tensor(0), floats({2, 1}, {1, -2}));
  const std::vector all{filled({2, 1}, 1), filled({2, 1}, 2), filled({2, 1}, -3), filled({2, 1}, 4)};
  EXPECT_EQ(request.infer(all)[0], floats({2, 4}, {1, 2, 0, 4, 1, 2, 0, 4}));
  EXPECT_EQ(request.input_tensor(2), all[2]);
}

TEST_P(Requests, InputsAndResultsAreKeyedByPort) {
  const Nodes x{input({2, 2}), input({2, 2})};
  const CompiledModel model = compile(Model({x[0] + x[1]}, x));
  InferRequest request = model.create_infer_request();
  const std::map<Port, Tensor> inputs{{model.input(0), counting({2, 2}, 1)},
                                      {request.inputs()[1], floats({2, 2}, {3, 4, 1, 2})}};
  const std::map<Port, Tensor> results = request.infer(inputs);
  EXPECT_EQ(results.at(model.output()), floats({2, 2}, {4, 6, 4, 6}));
  EXPECT_EQ(results.at(request.outputs()[0]), floats({2, 2}, {4, 6, 4, 6}));
}

TEST_P(Requests, TensorsAreFoundByName) {
  const Model model = identity(f32, {2});
  model.output().add_name("on_result");
  model.output().node()->input(0).add_name("on_sum");
  InferRequest request = request_for(model);
  request.tensor("x").assign(std::vector{5, 6});
  request.infer();
  EXPECT_EQ(request.tensor("on_result"), floats({2}, {5, 6}));
  EXPECT_EQ(request.tensor("on_sum"), floats({2}, {5, 6}));
}

TEST_P(Requests, SeparateSamplesAreReadAnewEachTime) {
  std::array<float, 64> memory{};
  std::vector<Tensor> samples;
  for (std::size_t i = 0; i < 4; ++i) samples.emplace_back(f32, Shape{1, 2, 2, 2}, &memory[i * 16]);
  InferRequest request = request_for(plus_one_in_batches());
  const Tensor output = request.output_tensor();
  request.set_tensors("x", samples);
  for (const float fill : {10.0F, 11.0F, 12.0F, 13.0F, 14.0F}) {
    for (const Tensor& sample : samples) std::ranges::fill(sample.values<float>(), fill);
    request.infer();
    EXPECT_EQ(output, filled({4, 2, 2, 2}, fill + 1));
  }
  EXPECT_TRUE(fails_with([&] { request.tensor("x"); }, {"set_tensors", "tensor()"}));
}

TEST_P(Requests, SeparateSamplesKeepTheirOrder) {
  InferRequest request = request_for(plus_one_in_batches());
  const Shape one{1, 2, 2, 2};
  request.set_tensors("x", {filled(one, 7), filled(one, 1), filled(one, 5), filled(one, 3)});
  request.infer();
  std::vector<float> expected;
  for (const float fill : {8.0F, 2.0F, 6.0F, 4.0F}) expected.insert(expected.end(), 8, fill);
  EXPECT_EQ(request.output_tensor(), floats({4, 2, 2, 2}, expected));
}

TEST_P(HostArrays, AScalarTakesThePortsTypeAndShape) {
  for (const ElementType type : {f32, f64, i64}) {
    for (const Shape& shape : {Shape{}, Shape{1}}) {
      for (const Sharing sharing : {Sharing::copy, Sharing::share}) {
        InferRequest request = request_for(identity(type, shape));
        request.set_input("x", HostArray::scalar(7), sharing);
        request.infer();
        EXPECT_EQ(request.input_tensor(), Tensor::of<int>(shape, {7}).as(type));
        EXPECT_EQ(request.output_tensor(), Tensor::of<int>(shape, {7}).as(type));
      }
    }
  }
}

TEST_P(HostArrays, AnArrayOfRankZeroIsConverted) {
  std::int8_t one = 1;
  for (const Shape& shape : {Shape{}, Shape{1}}) {
    InferRequest request = request_for(identity(f32, shape));
    const Tensor own = request.input_tensor();
    request.set_input("x", {i8, {}, &one}, Sharing::share);
    EXPECT_EQ(request.input_tensor(), filled(shape, 1));
    EXPECT_EQ(own, filled(shape, 0));
    request.set_input("x", {i8, {}, &one}, Sharing::copy);
    EXPECT_EQ(own, filled(shape, 1));
  }
}

TEST_P(HostArrays, ATensorIsUsedWithoutCopyOrConversion) {
  std::vector<float> source{1, 2};
  InferRequest request = request_for(identity(f32, {2}));
  const Tensor shared(f32, {2}, source.data());
  const Tensor copied = floats({2}, source);
  source[0] = 9;
  EXPECT_EQ(request.infer({shared})[0], floats({2}, {9, 2}));
  EXPECT_EQ(request.input_tensor().bytes(), shared.bytes());
  EXPECT_EQ(request.infer({copied})[0], floats({2}, {1, 2}));
  EXPECT_TRUE(fails_with([&] { request.infer({copied.as(f64)}); }, {"f64", "f32"}));
}

TEST_P(HostArrays, LaterWritesAreSeenOnlyWhereNothingWasCopied) {
  struct Row {
    ElementType type;
    std::vector<float> memory;
    std::vector<std::int64_t> strides;
    Sharing sharing;
    float first;
  };
  const std::vector<Row> rows{
      {f32, {0, 1, 2, 3, 4, 5}, {}, Sharing::share, 9}, {f32, {0, 1, 2, 3, 4, 5}, {12, 4}, Sharing::share, 9},
      {f64, {0, 1, 2, 3, 4, 5}, {}, Sharing::share, 0}, {f32, {0, 3, 1, 4, 2, 5}, {4, 8}, Sharing::share, 0},
      {f32, {0, 1, 2, 3, 4, 5}, {}, Sharing::copy, 0},  {f64, {0, 3, 1, 4, 2, 5}, {8, 16}, Sharing::copy, 0}};
  for (const Row& row : rows) {
    InferRequest request = request_for(identity(f32, {2, 3}));
    const Tensor own = request.input_tensor();
    const Tensor memory = floats({6}, row.memory).as(row.type);
    request.set_input("x", {row.type, {2, 3}, memory.bytes(), row.strides}, row.sharing);
    std::vector<float> changed = row.memory;
    changed[0] = 9;
    memory.assign(changed);
    request.infer();
    EXPECT_EQ(request.output_tensor(), floats({2, 3}, {row.first, 1, 2, 3, 4, 5})) << &row - rows.data();
    EXPECT_EQ(request.input_tensor().bytes() == own.bytes(), row.sharing == Sharing::copy);
  }
}

TEST(Sinks, AnAssignIsASinkAndNoOutput) {
  const Model model = accumulator(true);
  std::vector<std::string_view> types;
  for (const NodePtr& node : model.ordered_nodes()) types.push_back(node->type_name());
  EXPECT_EQ(types, (std::vector<std::string_view>{"Parameter", "ReadValue", "Add", "Assign", "Result"}));
  EXPECT_EQ(to_string(model.input().info()), "f32{2,2}");
  EXPECT_EQ(to_string(model.output().info()), "f32{2,2}");
  EXPECT_EQ(model.name(), "accumulator");
}

TEST_P(Variables, StartFromTheInitialiserOrFromZeros) {
  for (const bool initialised : {true, false}) {
    InferRequest request = request_for(accumulator(initialised));
    for (const float times : {1.0F, 2.0F, 3.0F}) {
      EXPECT_EQ(request.infer({filled({2, 2}, 5)})[0], filled({2, 2}, 5 * (initialised ? times + 1 : times)));
    }
  }
}

TEST_P(Variables, BelongToARequestAndCanBeReadSetAndReset) {
  const CompiledModel model = compile(accumulator(true));
  InferRequest request = model.create_infer_request();
  const std::vector x{filled({2, 2}, 1)};
  request.infer(x);
  request.infer(x);
  EXPECT_EQ(model.create_infer_request().infer(x)[0], filled({2, 2}, 2));
  EXPECT_EQ(request.variables(), std::vector<std::string>{"total"});
  EXPECT_EQ(request.state("total"), filled({2, 2}, 3));
  request.set_state("total", filled({2, 2}, 10));
  EXPECT_EQ(request.infer(x)[0], filled({2, 2}, 11));
  request.reset_state();
  EXPECT_EQ(request.infer(x)[0], filled({2, 2}, 2));
}

TEST_P(ThreadedRequests, CallBackAndCanBeAwaited) {
  InferRequest request = request_for(counter());
  std::promise<std::exception_ptr> reported;
  request.set_callback([&](const std::exception_ptr& error) { reported.set_value(error); });
  request.set_input_tensor(0, Tensor::scalar<std::int64_t>(100));
  request.start_async();
  request.wait();
  EXPECT_EQ(reported.get_future().get(), nullptr);
  EXPECT_EQ(request.output_tensor(), Tensor::scalar(100.0F));
}

TEST_P(ThreadedRequests, AnEndlessLoopCanBeCancelled) {
  InferRequest request = request_for(counter());
  request.set_input_tensor(0, Tensor::scalar<std::int64_t>(-1));
  request.start_async();
  EXPECT_FALSE(request.wait_for(std::chrono::milliseconds(20)));
  request.cancel();
  EXPECT_THROW(request.wait(), Cancelled);
  EXPECT_EQ(request.infer({Tensor::scalar<std::int64_t>(3)})[0], Tensor::scalar(3.0F));
}

TEST_P(ThreadedRequests, AnErrorReachesTheCallbackAndTheCaller) {
  const NodePtr index = parameter(i64, {});
  InferRequest request = request_for(Model({gather(constant(counting({3})), index)}, {index}));
  std::promise<std::exception_ptr> reported;
  request.set_callback([&](const std::exception_ptr& error) { reported.set_value(error); });
  request.set_input_tensor(0, Tensor::scalar<std::int64_t>(77));
  request.start_async();
  EXPECT_TRUE(fails_with([&] { request.wait(); }, {"Gather", "77"}));
  EXPECT_NE(reported.get_future().get(), nullptr);
}

TEST(Core, HasTheDevicesThatAreRegisteredForTheProcess) {
  const auto device = std::make_shared<Device>();
  register_device("SHARED", device);
  EXPECT_EQ(Core().device("SHARED"), device);
  for (const char* name : {"SHARED", "CPU", "AUTO"})
    EXPECT_TRUE(fails_with([&] { register_device(name, device); }, {"already", name}));
  EXPECT_TRUE(fails_with([&] { register_device("A,B", device); }, {"'A,B'", "comma"}));
}

}  // namespace
}  // namespace ocellus::test
