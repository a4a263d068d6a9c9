#include "ocellus/runtime/core.hpp"
#include "ocellus/runtime/passes.hpp"
#include "runtime/ops/builder.hpp"
#include "tests/runtime/formats/onnx_text.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;
using Strings = std::vector<std::string>;

TEST(OnnxReader, KeepsNamesMetadataAndSymbolicSizes) {
  onnx::ModelProto proto = parse_onnx(R"(
      net (float[batch, 3] x, float[3] bias) => (float[batch, 3] y, float[batch, 3] again) <float[3] bias = {1, 2, 3}> {
        alias = Identity (x)
        sum = Add (alias, bias)
        y = Relu (sum)
        again = Identity (y)
      })");
  proto.mutable_graph()->mutable_node(1)->set_name("adder");
  auto* entry = proto.add_metadata_props();
  entry->set_key("task");
  entry->set_value("detect");
  Model model = read_proto(proto);

  EXPECT_EQ(to_string(model), "Model 'net': inputs 'x' f32{?,3}; outputs 'y' f32{?,3}, 'again' f32{?,3}");
  EXPECT_EQ(model.runtime_info().at("onnx/task"), "detect");
  EXPECT_EQ(model.add_output("sum").node()->input(0).node()->name(), "adder");
  EXPECT_TRUE(
      close_to(evaluate(model, std::array{floats({1, 3}, {1, -5, 1})})[1], floats({1, 3}, {2, 0, 4})));
}

TEST(OnnxReader, AnExportedModelCanBeReshaped) {
  Model model = read_text(R"(
      net (float[1, 8, 4, 4] x) => (float[] y) {
        spread = DepthToSpace <blocksize = 2> (x)
        pooled = GlobalAveragePool (spread)
        centred = Sub (spread, pooled)
        sizes = Shape <end = 2> (centred)
        rest = Constant <value_ints = [-1]> ()
        shape = Concat <axis = 0> (sizes, rest)
        y = Reshape (centred, shape)
      })");
  EXPECT_EQ(model.output().shape(), (PartialShape{1, 2, 64}));
  model.reshape({5, 8, 3, 2});
  EXPECT_EQ(model.output().shape(), (PartialShape{5, 2, 24}));
  model.reshape({-1, 8, 3, 2});
  EXPECT_EQ(model.output().shape(), (PartialShape{-1, 2, -1}));
}

TEST(OnnxReader, SortsALongChainThatIsListedBackwards) {
  constexpr int length = 50'000;
  onnx::ModelProto proto = parse_onnx("net (float[1] t0) => (float[1] t50000) {}");
  for (int i = length; i > 0; --i) {
    onnx::NodeProto* node = proto.mutable_graph()->add_node();
    node->set_op_type("Add");
    node->add_input("t" + std::to_string(i - 1));
    node->add_input("t0");
    node->add_output("t" + std::to_string(i));
  }
  InferRequest request = Core().compile_model(read_proto(proto)).create_infer_request();
  EXPECT_EQ(request.infer({floats({1}, {1})})[0].item<int>(), length + 1);
}

TEST(OnnxReader, ReadsSparseInitializersAndF16StoredAsInt32) {
  onnx::ModelProto proto = parse_onnx("net () => (float16[2, 2] sparse) {}");
  onnx::SparseTensorProto* sparse = proto.mutable_graph()->add_sparse_initializer();
  sparse->add_dims(2);
  sparse->add_dims(2);
  sparse->mutable_values()->set_name("sparse");
  sparse->mutable_values()->set_data_type(onnx::TensorProto::FLOAT16);
  sparse->mutable_values()->add_dims(1);
  sparse->mutable_values()->add_int32_data(0xc100);  // -2.5
  sparse->mutable_indices()->set_data_type(onnx::TensorProto::INT64);
  sparse->mutable_indices()->add_dims(1);
  sparse->mutable_indices()->add_int64_data(2);
  EXPECT_EQ(evaluate(read_proto(proto), {})[0], floats({2, 2}, {0, 0, -2.5, 0}).as(f16));
}

TEST(OnnxReader, ComputesF16InF32UntilACast) {
  Model model = read_text(R"(
      net (float16[1] big, float16[1] small) => (float16[1] kept, float[1] rounded) {
        sum = Add (big, small)
        kept = Sub (sum, big)
        rounded = Cast <to = 1> (sum)
      })");
  // In f16 the next number after 2048 is 2050.
  const auto outputs = evaluate(model, std::array{floats({1}, {2048}).as(f16), floats({1}, {0.5}).as(f16)});
  EXPECT_EQ(outputs, (std::vector{floats({1}, {0.5}).as(f16), floats({1}, {2048})}));
  EXPECT_EQ(model.add_output("sum").node()->input(0).node()->type_name(), "Add");
}

TEST(OnnxReader, ALoopCarriesF16Values) {
  const Model model = read_text(R"(
      net (int64 trips, float16 x) => (float16 y) {
        y = Loop (trips, , x) <body = step (int64 i, bool go, float16 a) => (bool go, float16 b) {
          wide = Cast <to = 1> (a)
          same = Cast <to = 10> (wide)
          b = Add (same, x)
        }>
      })");
  const std::array inputs{Tensor::scalar<std::int64_t>(3), Tensor::scalar(1.5).as(f16)};
  EXPECT_EQ(evaluate(model, inputs)[0], Tensor::scalar(6).as(f16));
}

TEST(OnnxReader, ToleratesABranchThatIsMeantForAnotherRank) {
  const Model model = read_text(R"(
      net (float[2] x, bool is_matrix) => (float[] y) {
        y = If (is_matrix) <then_branch = wide () => (float[] a) { a = Transpose <perm = [1, 0]> (x) },
                           else_branch = flat () => (float[] b) { b = Neg (x) }>
      })");
  EXPECT_EQ(evaluate(model, std::array{floats({2}, {1, 2}), Tensor::scalar(false)})[0],
            floats({2}, {-1, -2}));
}

TEST(OnnxExtensions, AConverterReadsInputsByIndexAndGivesOutputs) {
  const OnnxConverters extensions{
      {"test.SumAndDifference",
       [](const OnnxNode& node) {
         return Ports{node.input(0) + node.input(1), node.input(0) - node.input(1)};
       }},
      {"Relu", [](const OnnxNode& node) { return Ports{clamp(node.input(0), 0, 6)}; }}};
  const Model model = read_text(R"(
      net (float[2] a, float[2] b) => (float[2] y, float[2] difference) {
        sum, difference = test.SumAndDifference (a, b)
        y = Relu (sum)
      })",
                                extensions);
  const auto outputs = evaluate(model, std::array{floats({2}, {1, 5}), floats({2}, {3, 4})});
  EXPECT_EQ(outputs, (std::vector{floats({2}, {4, 6}), floats({2}, {-2, 1})}));
}

/// Calls `inspect` with a node that has an attribute of every kind.
void with_attributes(const std::function<void(const OnnxNode&)>& inspect) {
  int calls = 0;
  const auto converter = [&](const OnnxNode& node) {
    ++calls;
    inspect(node);
    return node.inputs();
  };
  read_text(R"(
      net (float x) => (float y) {
        y = test.Probe <count = 10, amount = 10.0, word = "string", flag = 1, type = 6, counts = [1, 2, 3],
                        amounts = [1.0, 2.0, 3.0], words = ["a", "b", "c"], flags = [1, 0, 1], types = [6, 1]> (x)
      })",
            {{"test.Probe", converter}});
  EXPECT_EQ(calls, 1);
}

TEST(OnnxExtensions, AttributesAreReadAsStored) {
  with_attributes([](const OnnxNode& node) {
    const std::map<std::string, OnnxAttribute> expected{{"count", std::int64_t{10}},
                                                        {"amount", 10.0F},
                                                        {"word", "string"},
                                                        {"flag", std::int64_t{1}},
                                                        {"type", std::int64_t{6}},
                                                        {"counts", Shape{1, 2, 3}},
                                                        {"amounts", std::vector{1.0F, 2.0F, 3.0F}},
                                                        {"words", Strings{"a", "b", "c"}},
                                                        {"flags", Shape{1, 0, 1}},
                                                        {"types", Shape{6, 1}}};
    for (const auto& [name, value] : expected) EXPECT_TRUE(node.attribute(name) == value) << name;
  });
}

TEST(OnnxExtensions, AttributesConvertToARequestedType) {
  with_attributes([](const OnnxNode& node) {
    EXPECT_EQ(node.attribute<float>("count"), 10.0F);
    EXPECT_EQ(node.attribute<int>("amount"), 10);
    EXPECT_TRUE(node.attribute<bool>("flag"));
    EXPECT_EQ(node.attribute<ElementType>("type"), i32);
    EXPECT_EQ(node.attribute<std::string>("word"), "string");
    EXPECT_EQ(node.attribute<std::vector<float>>("counts"), (std::vector<float>{1, 2, 3}));
    EXPECT_EQ(node.attribute<std::vector<int>>("amounts"), (std::vector{1, 2, 3}));
    EXPECT_EQ(node.attribute<std::vector<bool>>("flags"), (std::vector{true, false, true}));
    EXPECT_EQ(node.attribute<std::vector<ElementType>>("types"), (std::vector{i32, f32}));
    EXPECT_TRUE(fails_with([&] { node.attribute<int>("words"); }, {"'words'", "a list of strings"}));
  });
}

TEST(OnnxExtensions, AnAbsentAttributeGivesItsDefault) {
  with_attributes([](const OnnxNode& node) {
    EXPECT_TRUE(node.has_attribute("count"));
    EXPECT_FALSE(node.has_attribute("absent"));
    EXPECT_EQ(node.attribute("count", 5), 10);
    EXPECT_EQ(node.attribute("absent", 5), 5);
    EXPECT_EQ(node.attribute("absent", 2.5F), 2.5F);
    EXPECT_TRUE(node.attribute("absent", true));
    EXPECT_EQ(node.attribute("absent", f16), f16);
    EXPECT_EQ(node.attribute<std::string>("absent", "abc"), "abc");
    EXPECT_EQ(node.attribute("absent", Shape{4, 5}), (Shape{4, 5}));
    EXPECT_EQ(node.attribute("absent", Strings{"d", "e"}), (Strings{"d", "e"}));
    EXPECT_EQ(node.attribute("absent", std::vector{u8, i8}), (std::vector{u8, i8}));
    EXPECT_TRUE(fails_with([&] { node.attribute("absent"); }, {"'absent'", "missing"}));
  });
}

/// Checks that the output is the last input + 1, repeated over the leading dimensions `counts`, on each
/// device and with both f32 and compressed weights.
void expect_repeats(const Model& model, const std::vector<Tensor>& inputs, Shape counts) {
  std::vector<float> expected;
  for (std::int64_t i = 0; i < element_count(counts); ++i) {
    for (const float value : inputs.back().values<float>()) expected.push_back(value + 1);
  }
  counts.insert(counts.end(), {1, 4, 64, 54});
  EXPECT_EQ(model.output().shape(), PartialShape(counts));
  Model compressed = model.clone();
  CompressToF16()(compressed);
  for (const std::string& device : Core().available_devices()) {
    for (const Model& variant : {model, compressed}) {
      InferRequest request = Core().compile_model(variant, device).create_infer_request();
      EXPECT_TRUE(request.infer(inputs)[0] == floats(counts, expected)) << device;
    }
  }
}

// Both loops are as untidy as exporters leave them: names that repeat those outside, undeclared shapes, dead
// nodes, unused outputs, chains of Identity, and constants whose tensors share a name.
TEST(OnnxLoops, ALoopStacksItsScanOutputs) {
  const Model model = read_text(R"(
      net (float[1, 4, 64, 54] x) => (float[] y) {
        trips = Constant <value = int64[1] same {10}> ()
        go = Constant <value = bool[1] same {1}> ()
        dead = Neg (x)
        unused, y = Loop (trips, go, x) <
          body = step (int64[1] trips, bool[1] go, float[] x) => (bool[] more, float[] carried, float[] y) {
            one = Constant <value = float[1] same {1}> ()
            more = Identity (go)
            passed = Identity (x)
            carried = Identity (passed)
            dead = test.NeverNeeded (x)
            y = Add (carried, one)
          }>
      })");
  expect_repeats(model, {random_tensor({1, 4, 64, 54}, 1)}, {10});
}

TEST(OnnxLoops, AnInnerLoopReadsAnInputOfTheModel) {
  const Model model = read_text(R"(
      net (float[1, 4, 64, 54] first, float[1, 4, 64, 54] second) => (float[] y) {
        trips = Constant <value = int64[1] same {10}> ()
        go = Constant <value = bool[1] same {1}> ()
        unused, y = Loop (trips, go, first) <
          body = outer (int64[1] i, bool[1] go, float[] x) => (bool[] more, float[] carried, float[] y) {
            more = Identity (go)
            carried = Identity (x)
            trips = Constant <value = int64[1] same {5}> ()
            still = Constant <value = bool[1] same {1}> ()
            unused, y = Loop (trips, still, second) <
              body = inner (int64[1] i, bool[1] go, float[] x) => (bool[] more, float[] carried, float[] y) {
                one = Constant <value = float[1] same {1}> ()
                more = Identity (go)
                carried = Identity (x)
                y = Add (x, one)
              }>
          }>
      })");
  expect_repeats(model, {random_tensor({1, 4, 64, 54}, 1), random_tensor({1, 4, 64, 54}, 2)}, {10, 5});
}

TEST(OnnxReader, UsesAConverterThatIsRegisteredForTheProcess) {
  const std::string text = "net (float[2] x) => (float[2] y) { y = test.Registered (x) }";
  const auto result = [&](const OnnxConverters& extensions) {
    return evaluate(read_text(text, extensions), std::array{floats({2}, {1, 2})}).front();
  };
  const auto times = [](int factor) {
    return [=](const OnnxNode& node) { return Ports{node.input(0) * factor}; };
  };
  register_onnx_converter("test.Registered", times(2));
  EXPECT_EQ(result({}), floats({2}, {2, 4}));
  EXPECT_EQ(result({{"test.Registered", times(3)}}), floats({2}, {3, 6}));
  EXPECT_TRUE(fails_with([&] { register_onnx_converter("test.Registered", times(4)); },
                         {"test.Registered", "already"}));
}

TEST(OnnxOp, BuildsAnOpByItsName) {
  const Port x = constant(floats({4}, {3, -1, 7, 2}));
  const Ports top = onnx_op("TopK", {x, integers({2})}, {{"largest", 0}}, 2);
  const Ports clipped = onnx_op("Clip", {x, Port(), constant(floats({}, {2.5}))});
  const std::vector<Tensor> values = evaluate(Model({top[0], top[1], clipped[0]}, {}), {});
  EXPECT_EQ(values[0], floats({2}, {-1, 2}));
  EXPECT_EQ(values[1].to_vector<int>(), (std::vector{1, 3}));
  EXPECT_EQ(values[2], floats({4}, {2.5, -1, 2.5, 2}));
  EXPECT_EQ(onnx_op("Exp", {parameter(f16, {2})}).front().type(), f16);
}

TEST(OnnxOp, ErrorsNameTheOpAndTheCause) {
  const Port x = parameter(f32, {4});
  EXPECT_TRUE(fails_with([&] { onnx_op("Blur", {x}); }, {"Blur", "not supported"}));
  EXPECT_TRUE(fails_with([&] { onnx_op("Loop", {x}); }, {"Loop", "subgraphs"}));
  EXPECT_TRUE(fails_with([&] { onnx_op("Add", {x}); }, {"Add", "2 inputs, found 1"}));
  EXPECT_TRUE(fails_with([&] { onnx_op("Relu", {x}, {{"slope", 1}}); }, {"Relu", "'slope'"}));
  EXPECT_TRUE(fails_with([&] { onnx_op("Relu", {x}, {}, 2); }, {"Relu", "2 are asked"}));
}

}  // namespace
}  // namespace ocellus::test
