// Building, inspecting, editing and evaluating models.
#include "ocellus/runtime/passes.hpp"
#include "runtime/ops/movement.hpp"
#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;

Port named(Port port, const std::string& node_name, const std::string& tensor_name = {}) {
  port.node()->set_name(node_name);
  if (!tensor_name.empty()) port.add_name(tensor_name);
  return port;
}

Model two_relus() {
  const NodePtr x = input({1, 10}, "x");
  return {{named(relu(named(relu(x), "relu1", "relu_t1")), "relu2", "relu_t2")}, {x}, {}, "relus"};
}

Model sum_model(const PartialShape& a_shape = {2, 1}, const PartialShape& b_shape = {2, 1}) {
  const NodePtr a = input(a_shape, "a");
  const NodePtr b = input(b_shape, "b");
  return {{a + b}, {a, b}};
}

TEST(Building, ParametersHaveATypeAShapeAndAnOptionalName) {
  EXPECT_EQ(to_string(parameter(i8, {2, 3})->output_info()), "i8{2,3}");
  EXPECT_EQ(to_string(parameter(f32, {-1, 3})->output_info()), "f32{?,3}");
  EXPECT_EQ(Port(parameter(f64, {})).shape().rank(), 0);
  EXPECT_EQ(parameter(f32, {})->name(), "");
  EXPECT_EQ(parameter(f32, {}, "x")->name(), "x");
}

TEST(Building, ModelsComeFromNodesOrResults) {
  const NodePtr x = input({2});
  const NodePtr halves = make_node(op::Split{0, 2}, {x});
  const NodePtr result = make_node(op::Result{}, {relu(x)});
  EXPECT_EQ(Model({relu(x)}, {x}).count("Result"), 1);
  EXPECT_EQ(Model::from_nodes({halves, relu(x).node()}, {x}).count("Result"), 3);
  const Model model({result}, {x}, {}, "given");
  EXPECT_EQ(model.results(), Nodes{result});
  EXPECT_EQ(model.name(), "given");
}

TEST(Building, AParameterCanBeAnOutputAndParametersAreOptional) {
  const NodePtr x = input({2});
  EXPECT_TRUE(gives(Model({x}, {x}), {floats({2}, {1, -2})}, {floats({2}, {1, -2})}));
  EXPECT_TRUE(gives(Model({abs(floats({2}, {1, -2}))}, {}), {}, {floats({2}, {1, 2})}));
}

TEST(Building, PlainOperandsBecomeConstantsThatCanBeReadBack) {
  const Port sum = add(std::vector{1, 2, 3}, std::vector{3, 2, 1});
  const auto values_of = [&](std::size_t i) {
    return sum.node()->input(i).node()->as<op::Constant>()->value.to_vector<int>();
  };
  EXPECT_EQ(values_of(0), (std::vector{1, 2, 3}));
  EXPECT_EQ(values_of(1), (std::vector{3, 2, 1}));
  const NodePtr x = input({2});
  EXPECT_TRUE(gives(Model({2 * x - 1}, {x}), {floats({2}, {1, 4})}, {floats({2}, {1, 7})}));
}

TEST(Building, BinaryOpsTakeParametersOrConstants) {
  const auto flags = [](const std::vector<bool>& values) { return Tensor::of({3}, values); };
  const std::vector<std::pair<Port (*)(const Operand&, const Operand&), Tensor>> rows{
      {add, floats({3}, {3, 4, 5})},
      {subtract, floats({3}, {-1, 0, 1})},
      {multiply, floats({3}, {2, 4, 6})},
      {divide, floats({3}, {0.5, 1, 1.5})},
      {power, floats({3}, {1, 4, 9})},
      {minimum, floats({3}, {1, 2, 2})},
      {maximum, floats({3}, {2, 2, 3})},
      {equal, flags({false, true, false})},
      {not_equal, flags({true, false, true})},
      {less, flags({true, false, false})},
      {less_equal, flags({true, true, false})},
      {greater, flags({false, false, true})},
      {greater_equal, flags({false, true, true})}};
  const Tensor left = counting({3}, 1);
  const Tensor right = Tensor::scalar(2.0F);
  const NodePtr a = input({3});
  const NodePtr b = input({});
  for (const auto& [op, expected] : rows) {
    EXPECT_TRUE(gives(Model({op(a, b)}, {a, b}), {left, right}, {expected})) << op(a, b).node()->type_name();
    EXPECT_TRUE(gives(Model({op(left, right)}, {}), {}, {expected})) << op(a, b).node()->type_name();
  }
  EXPECT_TRUE(gives(Model({a + b, a - b, a * b, a / b}, {a, b}), {left, right},
                    {rows[0].second, rows[1].second, rows[2].second, rows[3].second}));
}

TEST(Building, UnaryOpsConcatAndSlice) {
  const NodePtr x = input({2});
  const auto bound = [](int value) { return Operand(std::vector{value}).port(); };
  const Port joined = concat({relu(x), abs(x), floor(x), ceiling(x)}, 0);
  const Port sliced = make_node(op::Slice{}, {joined, bound(1), bound(7), bound(2), bound(0)});
  EXPECT_TRUE(gives(Model({joined, sliced}, {x}), {floats({2}, {-1.5, 2.5})},
                    {floats({8}, {0, 2.5, 1.5, 2.5, -2, 2, -1, 3}), floats({3}, {2.5, 2.5, 2})}));
}

TEST(Building, OperandsBroadcastButKeepTheirDescriptors) {
  const Model model = sum_model({2, 3}, {3});
  const Node& sum = *model.output().node()->input(0).node();
  ASSERT_EQ(sum.inputs().size(), 2);
  EXPECT_EQ(sum.input(0).node(), model.parameters()[0]);
  EXPECT_EQ(sum.input(0).shape(), (PartialShape{2, 3}));
  EXPECT_EQ(sum.inputs()[1].descriptor().info.shape, PartialShape{3});
  EXPECT_TRUE(gives(model, {counting({2, 3}), floats({3}, {10, 20, 30})},
                    {floats({2, 3}, {10, 21, 32, 13, 24, 35})}));
  EXPECT_TRUE(gives(sum_model({4, 2, 2, 2}, {1}), {counting({4, 2, 2, 2}), floats({1}, {5})},
                    {counting({4, 2, 2, 2}, 5)}));
}

TEST(Building, ANodeReportsItsTypeNameAndOutputs) {
  const NodePtr sum =
      make_node(op::Binary{op::BinaryKind::add}, {parameter(i8, {2, 2}), parameter(i8, {2, 2})}, "total");
  EXPECT_EQ(sum->type_name(), "Add");
  EXPECT_EQ(sum->output_count(), 1);
  EXPECT_EQ(to_string(sum->output_info()), "i8{2,2}");
  EXPECT_EQ(sum->name(), "total");
}

TEST(Building, TensorNamesAreSeparateFromTheNodeName) {
  const Port port = named(relu(input({1})), "node", "first");
  port.add_name("second");
  EXPECT_EQ(port.descriptor().names.size(), 2);
  EXPECT_TRUE(port.has_name(port.any_name()));
  EXPECT_FALSE(port.has_name("node"));
}

TEST(Building, OpsAreEnumeratedAndCounted) {
  const Model model = two_relus();
  EXPECT_EQ(model.ordered_nodes().size(), 4);
  EXPECT_EQ(model.count("Relu"), 2);
  EXPECT_EQ(model.count("Add"), 0);
}

TEST(Editing, PortsOfOtherModelsHaveIndexMinusOne) {
  const Model model = two_relus();
  EXPECT_EQ(model.result_index(model.output()), 0);
  EXPECT_EQ(model.result_index(two_relus().output()), -1);
  EXPECT_EQ(model.parameter_index(model.parameters()[0]), 0);
  EXPECT_EQ(model.parameter_index(input({1, 10})), -1);
}

TEST(Editing, AShapeIsACopyUntilTheModelIsReshaped) {
  Model model = two_relus();
  PartialShape shape = model.input().shape();
  shape[0] = 3;
  EXPECT_EQ(model.input().shape(), (PartialShape{1, 10}));
  model.reshape(shape);
  for (const char* device : device_names())
    EXPECT_EQ(Core().compile_model(model, device).input().shape(), (PartialShape{3, 10}));
}

TEST(Editing, OutputsAreAddedByPortNameOrNode) {
  for (std::size_t way = 0; way < 3; ++way) {
    Model model = two_relus();
    const Port inner = model.output().node()->input(0).node()->input(0);
    const std::vector<TensorRef> ways{inner, "relu_t1", std::pair<std::string, std::size_t>("relu1", 0)};
    const Ports added = model.add_outputs({ways[way]});
    ASSERT_EQ(model.results().size(), 2);
    EXPECT_EQ(added, Ports{model.output(1)});
    EXPECT_EQ(added[0].node()->input(0), inner);
  }
  Model model = two_relus();
  const Ports added = model.add_outputs({"relu_t1", "x", "relu_t2"});
  EXPECT_EQ(added, (Ports{model.output(1), model.output(2), model.output(0)}));
  EXPECT_TRUE(
      gives(model, {filled({1, 10}, -1)}, {filled({1, 10}, 0), filled({1, 10}, 0), filled({1, 10}, -1)}));
}

TEST(Editing, AddingAMissingOutputNamesItInTheError) {
  using ByNode = std::pair<std::string, std::size_t>;
  Model model = two_relus();
  EXPECT_TRUE(fails_with([&] { model.add_output("relu_t"); }, {"relu_t", "not in the model"}));
  EXPECT_TRUE(fails_with([&] { model.add_output(ByNode("relu_1", 0)); }, {"relu_1"}));
  EXPECT_TRUE(
      fails_with([&] { model.add_output(ByNode("relu1", 10)); }, {"port 10", "relu1", "output count is 1"}));
  EXPECT_EQ(model.results().size(), 1);
  static_assert(!std::is_convertible_v<int, TensorRef>);
}

TEST(Editing, ReplacingAParameterLeavesValidationForLater) {
  Model model = sum_model();
  model.replace_parameter(0, input({3, 7}));
  EXPECT_EQ(model.input(0).shape(), (PartialShape{3, 7}));
  EXPECT_TRUE(fails_with([&] { model.validate(); }, {"Add", "{3,7}", "{2,1}", "disagree"}));
}

TEST(Editing, TextShowsKindsNamesAndShapes) {
  Model model = two_relus();
  model.reshape(PartialShape{-1, 2});
  EXPECT_EQ(to_string(Dimension::dynamic()), "?");
  EXPECT_EQ(to_string(model), "Model 'relus': inputs 'x' f32{?,2}; outputs 'relu_t2' f32{?,2}");
  for (const NodePtr& node : model.ordered_nodes()) EXPECT_TRUE(to_string(*node).ends_with("-> f32{?,2}"));
}

TEST(Batch, LayoutsAreEmptyUntilSet) {
  const Model model = sum_model();
  EXPECT_TRUE(model.input(0).layout().empty());
  model.input(0).set_layout("CH");
  model.input(1).set_layout("HW");
  model.output().set_layout("N...");
  EXPECT_EQ(model.input(0).layout(), Layout("CH"));
  EXPECT_NE(model.input(0).layout(), model.input(1).layout());
  EXPECT_EQ(model.output().layout().axis('N', 2), 0);
}

TEST(Batch, IsTheSizeOfAxisN) {
  const Model model = sum_model({3, 1, 3, 4}, {3, 1, 3, 4});
  EXPECT_TRUE(fails_with([&] { get_batch(model); }, {"layout", "N"}));
  model.input(0).set_layout("CHWN");
  EXPECT_EQ(get_batch(model), 4);
  model.input(1).set_layout("NCHW");
  EXPECT_TRUE(fails_with([&] { get_batch(model); }, {"'b'", "batch of 3", "4"}));
}

TEST(Batch, ChangesOnlyAnnotatedInputs) {
  Model model = sum_model();
  model.input(0).set_layout("NC");
  EXPECT_EQ(get_batch(model), 2);
  set_batch(model, 1);
  EXPECT_EQ(get_batch(model), 1);
  EXPECT_EQ(model.input(0).shape(), (PartialShape{1, 1}));
  EXPECT_EQ(model.input(1).shape(), (PartialShape{2, 1}));
  EXPECT_TRUE(fails_with([&] { set_batch(model, 5); }, {"batch to 5", "disagree"}));
  set_batch(model);
  EXPECT_FALSE(model.input(0).shape().is_static());
}

TEST(Evaluation, FillsTheCallersTensors) {
  const std::array inputs{floats({2, 1}, {2, 1}), floats({2, 1}, {3, 7})};
  const std::array outputs{Tensor("f32", {2, 1})};
  EXPECT_TRUE(evaluate(sum_model(), inputs, outputs));
  EXPECT_EQ(outputs[0], floats({2, 1}, {5, 8}));
  const std::array wrong{filled({3, 1}, 0), inputs[1]};
  EXPECT_TRUE(fails_with([&] { evaluate(sum_model(), wrong, outputs); }, {"incompatible", "{2,1}"}));
}

TEST(Evaluation, OneNodeWorksOnTheCallersMemory) {
  std::array<std::int64_t, 3> a{3, 2, 3};
  std::array<std::int64_t, 3> b{4, 2, 3};
  std::array<std::int64_t, 3> sum{};
  const auto wrap = [](auto& values) { return Tensor(i64, {3}, values.data()); };
  (parameter(i64, {3}) + parameter(i64, {3}))
      .node()
      ->evaluate(std::array{wrap(a), wrap(b)}, std::array{wrap(sum)});
  EXPECT_EQ(sum, (std::array<std::int64_t, 3>{7, 4, 6}));
}

TEST(Evaluation, TensorsCopyOrShareAnArray) {
  std::vector<float> values{1, 2};
  const Tensor copied = Tensor::of({2}, values);
  const Tensor shared(f32, {2}, values.data());
  values[0] = 9;
  EXPECT_EQ(copied, floats({2}, {1, 2}));
  EXPECT_EQ(shared, floats({2}, {9, 2}));
  EXPECT_EQ(to_string(Tensor("i16", {2, 3})), "i16{2,3}");
}

}  // namespace
}  // namespace ocellus::test
