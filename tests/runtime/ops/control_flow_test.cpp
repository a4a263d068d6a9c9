#include "ocellus/runtime/control_flow.hpp"

#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;
using op::Feed;
using op::Yield;
using Branch = op::If::Branch;

const Tensor yes = Tensor::scalar(true);
const Tensor no = Tensor::scalar(false);

Tensor trips(std::int64_t count) { return Tensor::scalar(count); }

Body binary_body(op::BinaryKind kind) {
  const Nodes x{input({2}), input({2})};
  return body_of({binary(kind, x[0], x[1])}, x);
}

Branch one_to_one(const Body& body) { return Branch::bound(body, {{1, 0}}, {{0, 0}}); }

TEST(If, IsBoundBySettersOrByPairs) {
  op::If by_setters{{binary_body(op::BinaryKind::multiply)}, {binary_body(op::BinaryKind::add)}};
  for (Branch* branch : {&by_setters.then_branch, &by_setters.else_branch}) {
    branch->bind_input(2, 1);
    branch->bind_input(1, 0);
    branch->bind_output(0, 0);
  }
  const op::If by_pairs{Branch::bound(binary_body(op::BinaryKind::multiply), {{1, 0}, {2, 1}}, {{0, 0}}),
                        Branch::bound(binary_body(op::BinaryKind::add), {{1, 0}, {2, 1}}, {{0, 0}})};
  EXPECT_EQ(Op(by_setters), Op(by_pairs));

  const Nodes x{parameter(boolean, {}), input({2}), input({2})};
  const Model model({relu(make_node(by_setters, {x.begin(), x.end()}))}, x);
  EXPECT_TRUE(gives(model, {yes, floats({2}, {3, 4}), floats({2}, {2, 1})}, {floats({2}, {6, 4})}));
  EXPECT_TRUE(gives(model, {no, floats({2}, {3, 4}), floats({2}, {2, 1})}, {floats({2}, {5, 5})}));
}

TEST(If, BranchesReadDifferentInputsAndGiveSeveralOutputs) {
  const Nodes a{input({}), input({}), input({})};
  const Nodes b{input({}), input({}), input({})};
  const op::If choice{
      Branch::bound(body_of({a[0] + a[1], a[1] * a[2]}, a), {{1, 0}, {2, 1}, {3, 2}}, {{0, 0}, {1, 1}}),
      Branch::bound(body_of({power(b[2], b[1]), b[0] + b[2]}, b), {{1, 0}, {3, 1}, {4, 2}},
                    {{1, 0}, {0, 1}})};
  const auto number = [](float value) { return Tensor::scalar(value); };
  const NodePtr condition = parameter(boolean, {});
  const NodePtr node = make_node(choice, {condition, constant(number(15)), constant(number(-5)),
                                          constant(number(4)), constant(number(2))});
  const Model model(node->outputs(), {condition});
  EXPECT_TRUE(gives(model, {yes}, {number(10), number(-20)}));
  EXPECT_TRUE(gives(model, {no}, {number(17), number(16)}));
  EXPECT_TRUE(gives(Model(choice.inline_branch(false, node->inputs()), {}), {}, {number(17), number(16)}));
}

TEST(If, ABranchThatDoesNotFitIsAnErrorOnlyWhenTaken) {
  const NodePtr any_length = input({-1});
  const NodePtr condition = parameter(boolean, {});
  const NodePtr x = input({3});
  const op::If choice{one_to_one(body_of({relu(any_length)}, {any_length})),
                      one_to_one(body_of({reshape(any_length, {2, 2})}, {any_length}))};
  const Model model({make_node(choice, {condition, x})}, {condition, x});
  EXPECT_EQ(model.output().shape(), PartialShape{3});
  EXPECT_TRUE(gives(model, {yes, counting({3})}, {counting({3})}));
  for (const char* device : device_names())
    EXPECT_TRUE(fails_with([&] { run(model, {no, counting({3})}, device); }, {"Reshape"}));
}

TEST(If, BranchesMayGiveDifferentShapes) {
  const NodePtr any_length = input({-1});
  const NodePtr condition = parameter(boolean, {1});
  const NodePtr x = input({2});
  const op::If choice{one_to_one(body_of({any_length}, {any_length})),
                      one_to_one(body_of({concat({any_length, any_length}, 0)}, {any_length}))};
  const Model model({make_node(choice, {condition, x}) + 1}, {condition, x});
  EXPECT_EQ(model.output().shape(), PartialShape{-1});
  EXPECT_TRUE(gives(model, {no.reshaped({1}), counting({2})}, {floats({4}, {1, 2, 1, 2})}));
}

TEST(ControlFlow, WrongBindingsAreNamedInTheError) {
  const NodePtr x = input({});
  const Body body = body_of({x + 1}, {x});
  const Ports inputs{constant(yes), input({4})};
  const std::vector<std::pair<Op, std::string_view>> rows{
      {op::If{one_to_one(body), {}}, "both bodies"},
      {op::If{one_to_one(body), {body, {5}, {0}}}, "input 5"},
      {op::If{one_to_one(body), {body, {0}, {0}}}, "input 0 is boolean"},
      {op::If{one_to_one(body), {body, {1}, {3}}}, "body result 3"},
      {op::If{one_to_one(body), {body, {1}, {0, 0}}}, "1 outputs, and the other 2"},
      {op::TensorIterator{body, {Feed::invariant(1)}, {Yield::last(0)}}, "sliced input"},
      {op::TensorIterator{body, {Feed::sliced(1, {.stride = 0})}, {Yield::last(0)}}, "stride 0"},
      {op::TensorIterator{body, {Feed::sliced(1, {.end = 4})}, {Yield::last(0)}}, "size 4 from 0 to 4"},
      {op::TensorIterator{body, {Feed::sliced(1, {.axis = 1})}, {Yield::last(0)}}, "axis 1"}};
  for (const auto& row : rows) EXPECT_TRUE(fails_with([&] { make_node(row.first, inputs); }, {row.second}));
}

TEST(TensorIterator, SlicesUpToAnInclusiveEnd) {
  const Nodes inner{input({32, 2, 10}), input({32, 2, 10}), input({32, 2, 10})};
  const Nodes outer{input({32, 40, 10}), input({32, 40, 10}), input({32, 2, 10})};
  const op::TensorIterator iterator{
      body_of({(inner[0] + inner[1]) * inner[2]}, inner),
      {Feed::sliced(0, {1, 0, 2, 2, 39}), Feed::sliced(1, {1, 0, 2, 2, -1}), Feed::invariant(2)},
      {Yield::last(0), Yield::joined(0, 1)}};
  EXPECT_EQ(iterator.feeds[0].slicing->count(40), 20);
  const NodePtr node = make_node(iterator, {outer.begin(), outer.end()});
  const Model model(node->outputs(), outer);
  for (const Ports& ports : {node->outputs(), model.outputs()}) {
    EXPECT_EQ(ports[0].shape(), (PartialShape{32, 2, 10}));
    EXPECT_EQ(ports[1].shape(), (PartialShape{32, 40, 10}));
  }
  const Tensor whole = counting({32, 40, 10}, 1);
  const Tensor last = evaluate(Model({slice(constant(whole), 1, 38, 40)}, {}), {})[0];
  EXPECT_TRUE(
      gives(model, {counting({32, 40, 10}), filled({32, 40, 10}, 1), filled({32, 2, 10}, 1)}, {last, whole}));
}

TEST(TensorIterator, RunsBackwardsWithANegativeStride) {
  const Nodes inner{input({}), input({})};
  const NodePtr x = input({-1});
  const op::TensorIterator iterator{body_of({inner[0] + inner[1]}, inner),
                                    {Feed::sliced(0, {0, -1, -1, 1, 0}), Feed::carried(1, 0)},
                                    {Yield::joined(0, 0), Yield::joined(0, 0, true)}};
  const Model model(make_node(iterator, {x, constant(filled({1}, 0))})->outputs(), {x});
  EXPECT_TRUE(gives(model, {counting({4}, 1)}, {floats({4}, {4, 7, 9, 10}), floats({4}, {10, 9, 7, 4})}));
}

TEST(Loop, InfersBodyShapesFromItsInputs) {
  const Nodes inner{parameter(i64, {1}), input({}), input({}), input({})};
  const Nodes outer{input({32, 1, 10}), input({32, 1, 10}), input({32, 1, 10})};
  const op::Loop loop{.body = body_of({constant(yes.reshaped({1})), (inner[1] + inner[2]) * inner[3]}, inner),
                      .feeds = {{}, Feed::invariant(2), Feed::invariant(3), Feed::carried(4, 1)},
                      .yields = {Yield::last(0), Yield::last(1), Yield::joined(1, 1)},
                      .counter = -1,
                      .condition = 0};
  const Model model(
      make_node(loop, {constant(trips(10)), constant(yes), outer[0], outer[1], outer[2]})->outputs(), outer);
  EXPECT_EQ(model.output(0).shape(), PartialShape{1});
  EXPECT_EQ(model.output(1).shape(), (PartialShape{32, 1, 10}));
  EXPECT_EQ(model.output(2).shape(), (PartialShape{32, 10, 10}));
  const Tensor ones = filled({32, 1, 10}, 1);
  std::vector<float> powers;
  for (unsigned i = 0; i < 3200; ++i) powers.push_back(static_cast<float>(2U << (i / 10 % 10)));
  EXPECT_TRUE(gives(model, {ones, ones, ones},
                    {yes.reshaped({1}), filled({32, 1, 10}, 1024), floats({32, 10, 10}, powers)}));
}

TEST(Loop, StopsAtItsTripCountOrAFalseCondition) {
  const Nodes inner{parameter(i64, {}), input({1})};
  const Port sum = inner[1] + convert(inner[0], f32);
  const op::Loop loop{body_of({sum, less(sum, 15)}, inner),
                      {{}, Feed::carried(2, 0)},
                      {Yield::last(0), Yield::joined(0, 0)},
                      0,
                      1};
  const Nodes outer{parameter(i64, {}), parameter(boolean, {}), input({1})};
  const Model model(make_node(loop, {outer.begin(), outer.end()})->outputs(), outer);
  const Tensor ten = filled({1}, 10);
  EXPECT_TRUE(gives(model, {trips(3), yes, ten}, {filled({1}, 13), floats({3}, {10, 11, 13})}));
  for (const std::int64_t many : {100, -1}) {
    EXPECT_TRUE(gives(model, {trips(many), yes, ten}, {filled({1}, 16), floats({4}, {10, 11, 13, 16})}));
  }
  EXPECT_TRUE(gives(model, {trips(0), yes, ten}, {ten, floats({0}, {})}));
  EXPECT_TRUE(gives(model, {trips(3), no, ten}, {ten, floats({0}, {})}));
}

TEST(Loop, ACarriedValueMayGrow) {
  const NodePtr inner = input({1});
  const NodePtr x = input({1});
  const op::Loop loop{
      body_of({concat({inner, inner + 1}, 0)}, {inner}), {Feed::carried(2, 0)}, {Yield::last(0)}};
  const Model model({make_node(loop, {constant(trips(2)), constant(yes), x})}, {x});
  EXPECT_EQ(model.output().shape(), PartialShape{-1});
  EXPECT_TRUE(gives(model, {filled({1}, 0)}, {floats({4}, {0, 1, 1, 2})}));
}

/// Applies `wrap` `depth` times, starting with a body that adds 1.
Model nest(std::size_t depth, const std::function<Port(const Body&, const Port&)>& wrap) {
  NodePtr x = input({1});
  Body body = body_of({x + 1}, {x});
  for (std::size_t level = 0; level < depth; ++level) {
    x = input({1});
    body = body_of({wrap(body, x)}, {x});
  }
  return *body;
}

// Without BodyInference's cache and limit, each of these models would take 2^32 inference passes.
TEST(ControlFlow, DeepNestingIsQuickUpToTheLimit) {
  const auto both_branches = [](const Body& body, const Port& x) -> Port {
    return make_node(op::If{one_to_one(body), one_to_one(body)},
                     {less(reduce(op::ReduceKind::sum, x, {0}, false), 0), x});
  };
  const auto growing_loop = [](const Body& body, const Port& x) -> Port {
    const op::Loop loop{body, {Feed::carried(2, 0)}, {Yield::last(0)}};
    const Port result = make_node(loop, {constant(trips(1)), constant(yes), slice(x, 0, 0, 1)});
    return concat({result, x}, 0);
  };
  EXPECT_TRUE(gives(nest(Model::max_nesting, both_branches), {filled({1}, 4)}, {filled({1}, 5)}));
  Tensor expected = filled({Model::max_nesting + 1}, 4);
  expected.data<float>()[0] = 5;
  EXPECT_TRUE(gives(nest(Model::max_nesting, growing_loop), {filled({1}, 4)}, {expected}));
  EXPECT_TRUE(fails_with([&] { nest(Model::max_nesting + 1, both_branches); }, {"nested", "32"}));
  EXPECT_TRUE(fails_with([&] { nest(Model::max_nesting + 1, growing_loop); }, {"nested", "32"}));
}

}  // namespace
}  // namespace ocellus::test
