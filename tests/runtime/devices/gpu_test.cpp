// Tests that are specific to the GPU. The cases that it shares with the CPU are in cpu_test.cpp.
#include "tests/runtime/devices/gpu.hpp"

#include <algorithm>
#include <cmath>

#include "ocellus/opencl.hpp"
#include "ocellus/runtime/control_flow.hpp"
#include "ocellus/runtime/processor.hpp"
#include "runtime/core/device_tensor.hpp"
#include "runtime/execution/engine.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/color.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/recurrent.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("OCELLUS_OPENCL_ANY") == nullptr && !has_gpu()) GTEST_SKIP() << "there is no GPU";
    gpu = Core().device("GPU");
  }

  Port input(const Tensor& value) {
    values_.push_back(value);
    return parameters_.emplace_back(parameter(value.type(), value.shape()));
  }
  Port noise(const Shape& shape, float limit = 1) {
    return input(random_tensor(shape, seed_++, -limit, limit));
  }
  Port pixels(const Shape& shape) { return input(random_tensor(shape, seed_++, 0, 256).as(u8)); }
  Port weights(const Shape& shape) { return constant(random_tensor(shape, seed_++, -0.3F, 0.3F)); }

  /// Compares the GPU with the reference implementation, and expects every node to run on the GPU.
  void compare(const Ports& outputs, double tolerance = 1e-4) {
    const Model model(outputs, std::exchange(parameters_, {}));
    const std::vector<Tensor> inputs = std::exchange(values_, {});
    for (const NodePlace& place : Core().query_model(model, "GPU"))
      EXPECT_EQ(place.device, "GPU") << place.op;
    EXPECT_TRUE(gpu_matches(model, inputs, evaluate(model, inputs), tolerance));
  }

  std::shared_ptr<const Device> gpu;

 private:
  Nodes parameters_;
  std::vector<Tensor> values_;
  unsigned seed_ = 1;
};

TEST_F(Gpu, ThreeDimensionsAndComputedWeights) {
  const op::Window window{
      .strides = {1, 2, 2}, .dilations = {2, 1, 1}, .pads_begin = {1, 0, 2}, .pads_end = {0, 1, 1}};
  op::Window pooling = window;
  pooling.kernel = {2, 2, 3};
  const Port x = noise({2, 4, 5, 6, 7});
  compare({make_node(op::Convolution{window, 2}, {x, weights({6, 2, 2, 3, 3}), weights({6})}),
           make_node(op::TransposedConvolution{window, 2}, {x, weights({4, 3, 2, 3, 3})}),
           make_node(op::MaxPool{pooling}, {x}), make_node(op::AvgPool{pooling, true}, {x}),
           make_node(op::Resize{op::Resize::Mode::linear, {2, 3, 4}}, {x, integers({3, 9, 4})}),
           make_node(op::Convolution{}, {noise({1, 3, 8, 9}), noise({5, 3, 3, 2}), noise({5})})});
}

TEST_F(Gpu, ATransposedConvolutionWithGapsBetweenItsTaps) {
  const op::TransposedConvolution op{{.strides = {3, 4}, .dilations = {1, 2}}};
  compare({make_node(op, {noise({1, 3, 4, 5}), weights({3, 5, 2, 3}), weights({5})})});
}

TEST_F(Gpu, UnsupportedEpilogueStepsRunSeparately) {
  const Port x = noise({1, 6, 5, 7});
  const auto layer = [&] { return Port(make_node(op::Convolution{}, {x, weights({6, 6, 1, 1})})); };
  compare({relu(layer() + x) * noise({1, 6, 5, 7}) + 1, relu(unary(op::UnaryKind::gelu, layer() - 1) + x),
           layer() * noise({1, 6, 1, 1}), layer() + weights({1, 6, 5, 7})});
}

TEST_F(Gpu, MatMulOfVectorsAndOfManyTiles) {
  const auto times = [](const Port& a, const Port& b) { return Port(make_node(op::MatMul{}, {a, b})); };
  compare({times(noise({37}), noise({2, 37, 5})), times(noise({2, 5, 37}), noise({37})),
           times(noise({9}), noise({9})), times(noise({9}), weights({9, 40})),
           times(noise({131, 35}), noise({35, 67})), times(weights({3, 8}), noise({4, 8, 2}))});
}

TEST_F(Gpu, ReductionsOverAnyAxes) {
  using enum op::ReduceKind;
  for (const op::ReduceKind kind : {sum, mean, product, minimum, maximum}) {
    const Port x = noise({3, 70, 2, 19}, 1.5F);
    compare({reduce(kind, x, {1}, true), reduce(kind, x, {0, 2}, false), reduce(kind, x, {1, 3}, false),
             reduce(kind, x, {}, false), make_node(op::Softmax{1, true}, {x})});
  }
}

TEST_F(Gpu, MovesElementsOfEverySize) {
  using Mode = op::Pad::Mode;
  for (const ElementType type : {u8, f16, i32, f64}) {
    const Port x = input(random_tensor({3, 10, 21}, 1, 0, 200).as(type));
    const Port indices = input(Tensor::of<std::int64_t>({2, 2}, {9, -10, 3, 3}));
    Ports outputs{transpose(x, {2, 0, 1}), gather(x, indices, 1), gather(x, std::vector{20, 0}, 2),
                  concat({x, x}, 1), make_node(op::Tile{}, {x, integers({2, 1, 3})})};
    for (const Mode mode : {Mode::constant, Mode::edge, Mode::reflect, Mode::symmetric, Mode::wrap})
      outputs.emplace_back(make_node(op::Pad{mode}, {x, integers({0, -2, 5}), integers({2, 3, -1}),
                                                     constant(Tensor::scalar(7).as(type))}));
    compare(outputs, 0);
  }
}

TEST_F(Gpu, IntegersKeepAllTheirBitsAndConversionsSaturate) {
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  const NodePtr x = parameter(i64, {2});
  const NodePtr y = parameter(f32, {4});
  const Model model({x + 2, select(less(x, 0), x * x, x), convert(x, u8), convert(y, i8)}, {x, y});
  const std::vector<Tensor> results = CompiledModel(model, gpu)
                                          .create_infer_request()
                                          .infer(std::vector{Tensor::of<std::int64_t>({2}, {large, -3}),
                                                             floats({4}, {-1.9F, 300, -1e30F, NAN})});
  EXPECT_EQ(results,
            (std::vector{Tensor::of<std::int64_t>({2}, {large + 2, -1}),
                         Tensor::of<std::int64_t>({2}, {large, 9}), Tensor::of<std::uint8_t>({2}, {1, 253}),
                         Tensor::of<std::int8_t>({4}, {-1, 127, -128, 0})}));
}

TEST_F(Gpu, APlainRecurrentLayerBackwardsWithComputedLengths) {
  const op::Recurrent op{
      .cell = op::Recurrent::Cell::rnn, .direction = op::Recurrent::Direction::reverse, .clip = 0.9F};
  compare(make_node(op, {noise({3, 4, 5}), weights({1, 70, 5}), weights({1, 70, 70}), weights({1, 140}),
                         input(Tensor::of<int>({3}, {4, 0, 2})), noise({3, 1, 70})})
              ->outputs());
}

TEST_F(Gpu, ImageToTensorTakesOneInputOrSeparatePlanes) {
  const auto image = [](PixelFormat source, const Ports& planes) {
    const op::ImageToTensor op{
        .source = source, .region = {2, 1, 9, 6}, .target = {1, 0, 5, 4}, .format = {7, 4}};
    return Port(make_node(op, planes));
  };
  compare(
      {image(PixelFormat::nv12, {pixels({2, 12, 12, 1})}), image(PixelFormat::i420, {pixels({2, 12, 12, 1})}),
       image(PixelFormat::nv12, {pixels({2, 8, 12, 1}), pixels({2, 4, 6, 2})}),
       image(PixelFormat::i420, {pixels({2, 8, 12, 1}), pixels({2, 4, 6, 1}), pixels({2, 4, 6, 1})}),
       image(PixelFormat::bgrx, {pixels({2, 8, 12, 4})}), image(PixelFormat::yuy2, {pixels({1, 8, 12, 2})})});
}

TEST_F(Gpu, HalfPrecisionRoundsTheWeightsUnlessTheyWouldOverflow) {
  const auto halves = opencl::make_device(opencl::context_of(*gpu), opencl::Precision::f16);
  const auto times = [&](std::int64_t rows, std::int64_t columns, float weight) {
    const NodePtr x = parameter(f32, {rows, 1});
    const Tensor matrix = floats({1, columns}, std::vector(static_cast<std::size_t>(columns), weight));
    InferRequest request = CompiledModel(Model({make_node(op::MatMul{}, {x, constant(matrix)})}, {x}), halves)
                               .create_infer_request();
    std::ranges::fill(request.input_tensor().values<float>(), 2);
    request.infer();
    return request.output_tensor().values<float>().back();
  };
  // These sizes select each of the three convolution kernels. f16 has 11 significant bits.
  for (const auto& [rows, columns] : {std::pair{1, 1}, {1, 40}, {70, 40}}) {
    EXPECT_EQ(times(rows, columns, 1 + 0x1p-10F + 0x1p-13F), 2 + 0x1p-9F);
    EXPECT_EQ(times(rows, columns, 100001), 200002);
  }
}

TEST_F(Gpu, HalfPrecisionIsAskedForAndSurvivesLargeValues) {
  const auto sum_of_32 = [](float value, float weight, const CompileOptions& options) {
    const NodePtr x = parameter(f32, {70, 32});
    const Tensor matrix = floats({32, 40}, std::vector(std::size_t{32} * 40, weight));
    InferRequest request = Core()
                               .compile_model(Model({make_node(op::MatMul{}, {x, constant(matrix)})}, {x}),
                                              "MULTI:GPU,CPU", options)
                               .create_infer_request();
    std::ranges::fill(request.input_tensor().values<float>(), value);
    request.infer();
    return request.output_tensor().values<float>().back();
  };
  const CompileOptions halves{.precision = ComputePrecision::f16};
  const bool has_f16 = gpu->description().find("f16") != std::string::npos;
  EXPECT_EQ(sum_of_32(1, 1 + 0x1p-13F, {}), 32 + 0x1p-8F);
  EXPECT_EQ(sum_of_32(1, 1 + 0x1p-13F, halves), has_f16 ? 32 : 32 + 0x1p-8F);
  // Each of these overflows f16: a quantised model's integers, a sum, and an input.
  EXPECT_EQ(sum_of_32(255, 127, halves), 32 * 255 * 127);
  EXPECT_EQ(sum_of_32(3001, 2, halves), 32 * 3001 * 2);
  EXPECT_EQ(sum_of_32(100001, 0.5F, halves), 16 * 100001);
  EXPECT_EQ(sum_of_32(0x1p10F, 0x1p-30F, halves), 0x1p-15F);
}

TEST_F(Gpu, LoopCarriedTensorsStayOnTheDevice) {
  const NodePtr inner = parameter(f32, {100});
  const op::Loop loop{std::make_shared<Model>(Ports{inner * 2}, Nodes{inner}),
                      {op::Feed::carried(2, 0)},
                      {op::Yield::last(0)}};
  const NodePtr x = parameter(f32, {100});
  const auto engine =
      compile_engine(Model({make_node(loop, {Operand(3).port(), Operand(true).port(), x})}, {x}), gpu, 1);
  const std::array first{make_device_tensor(f32)};
  const std::array second{make_device_tensor(f32)};
  engine->run(std::array{floats({100}, std::vector(100, 1.0F))}, first, {});
  engine->run(first, second, {});
  EXPECT_NE(device_storage_of(first[0]), nullptr);
  EXPECT_NE(device_storage_of(second[0]), nullptr);
  EXPECT_EQ(first[0], floats({100}, std::vector(100, 8.0F)));
  EXPECT_EQ(second[0], floats({100}, std::vector(100, 64.0F)));
}

TEST_F(Gpu, AcceptsAnApplicationsOpenClBuffer) {
  cl_device_id id = nullptr;
  clGetContextInfo(opencl::context_of(*gpu), CL_CONTEXT_DEVICES, sizeof(cl_device_id),
                   static_cast<void*>(&id), nullptr);
  cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 2 * sizeof(float), nullptr, nullptr);
  Core core;
  core.register_device("MINE", opencl::make_device(context));
  const Tensor wrapped = opencl::wrap(*core.device("MINE"), buffer, f32, {2});

  const NodePtr x = parameter(f32, {2}, "x");
  const Model plain({x + 1}, {x});
  EXPECT_TRUE(fails_with([&] { core.compile_model(plain, "MINE").create_infer_request().infer({wrapped}); },
                         {"'x'", "OPENCL_BUFFER", "set_memory_type"}));
  PrePostProcessor processor(plain);
  processor.input().tensor().set_memory_type(opencl::buffer_memory);
  const Model model = processor.build();
  for (const char* device : {"MINE", "CPU", "MULTI:CPU,MINE"}) {
    InferRequest request = core.compile_model(model, device).create_infer_request();
    for (const float value : {3.0F, 5.0F}) {
      const std::array values{value, -value};
      clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr, nullptr);
      clFinish(queue);  // A blocking write may return before other queues can see its data.
      EXPECT_EQ(request.infer({wrapped})[0], floats({2}, {1 + value, 1 - value})) << device;
    }
  }
  EXPECT_TRUE(
      fails_with([&] { opencl::wrap(*core.device("MINE"), buffer, f32, {3}); }, {"f32{3}", "8 bytes"}));
  EXPECT_TRUE(fails_with([&] { opencl::wrap(*gpu, buffer, f32, {2}); }, {"another OpenCL context"}));
  EXPECT_TRUE(fails_with([&] { opencl::wrap(*core.device("CPU"), buffer, f32, {2}); }, {"an OpenCL device"}));
  clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}

}  // namespace
}  // namespace ocellus::test
