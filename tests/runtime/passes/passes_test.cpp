#include "ocellus/runtime/passes.hpp"
#include "ocellus/runtime/control_flow.hpp"
#include "runtime/ops/recurrent.hpp"
#include "runtime/ops/resize.hpp"
#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;
using op::Feed;
using op::Yield;
using Cell = op::Recurrent::Cell;

ON_EACH_DEVICE(StatefulModels);

/// y[t] = x[t] + y[t - 1] / 2, starting from 8, over `steps` steps.
Model decaying_sum(std::int64_t steps, bool as_loop) {
  const Nodes inner{input({1}), input({1})};
  const Body body = body_of({inner[0] + inner[1] / 2}, inner);
  const NodePtr x = input({steps});
  const Port first = constant(filled({1}, 8));
  const std::vector yields{Yield::joined(0, 0)};
  if (!as_loop)
    return {
        {make_node(op::TensorIterator{body, {Feed::sliced(0, {}), Feed::carried(1, 0)}, yields}, {x, first})},
        {x}};
  const op::Loop loop{body, {Feed::sliced(2, {}), Feed::carried(3, 0)}, yields};
  return {{make_node(loop, {Operand(steps).port(), Operand(true).port(), x, first})}, {x}};
}

Model recurrent_model(Cell cell, std::int64_t steps) {
  const std::int64_t rows = cell == Cell::lstm ? 12 : 9;
  const NodePtr x = input({1, steps, 2});
  Ports inputs{x,
               constant(random_tensor({1, rows, 2}, 1)),
               constant(random_tensor({1, rows, 3}, 2)),
               constant(random_tensor({1, 2 * rows}, 3)),
               integers({steps}),
               constant(random_tensor({1, 1, 3}, 4))};
  if (cell == Cell::lstm) inputs.emplace_back(constant(random_tensor({1, 1, 3}, 5)));
  return {{make_node(op::Recurrent{cell}, inputs)->output(0)}, {x}};
}

/// Runs the sequence one time step per inference, and concatenates the outputs.
Tensor step_through(InferRequest request, const Tensor& sequence) {
  const Tensor step = request.input_tensor();
  std::vector<float> outputs;
  for (std::size_t start = 0; start < sequence.size(); start += step.size()) {
    std::ranges::copy(sequence.values<float>().subspan(start, step.size()), step.data<float>());
    request.infer();
    std::ranges::copy(request.output_tensor().values<float>(), std::back_inserter(outputs));
  }
  return floats({std::ssize(outputs)}, outputs);
}

TEST(PassManager, TakesPassesAsObjectsOrByName) {
  Model model = decaying_sum(1, false);
  std::size_t sinks_seen = 0;
  PassManager()
      .add("LowLatency2", {{"use_const_initializer", "true"}})
      .add([&](const Model& edited) { sinks_seen = edited.sinks().size(); })
      .add("ConstantFolding")
      .add(CompressToF16{})
      .run(model);
  EXPECT_EQ(sinks_seen, 1);
  EXPECT_TRUE(gives(model, {filled({1}, 3)}, {filled({1}, 3)}));
  EXPECT_TRUE(fails_with([] { PassManager().add("LowLatency3"); }, {"LowLatency3", "LowLatency2"}));
  EXPECT_TRUE(
      fails_with([] { PassManager().add("CompressToF16", {{"level", "9"}}); }, {"no option 'level'"}));
  EXPECT_TRUE(fails_with([] { PassManager().add("LowLatency2", {{"use_const_initializer", "2"}}); },
                         {"true or false"}));
}

TEST(LowLatency2, LeavesAnIteratorWithNoBackEdge) {
  const NodePtr inner = input({1});
  const NodePtr x = input({1});
  Model model(
      {make_node(op::TensorIterator{body_of({relu(inner)}, {inner}), {Feed::sliced(0, {})}, {Yield::last(0)}},
                 {x})},
      {x});
  LowLatency2{}(model);
  EXPECT_EQ(model.count("TensorIterator"), 1);
  EXPECT_TRUE(model.sinks().empty());
}

TEST_P(StatefulModels, BackEdgesBecomeVariables) {
  const Tensor sequence = floats({4}, {2, 1, 0, 7});
  const Tensor expected = floats({4}, {6, 4, 2, 8});
  for (const bool as_loop : {false, true}) {
    EXPECT_TRUE(gives(decaying_sum(4, as_loop), {sequence}, {expected}));
    for (const std::int64_t steps : {1, 2}) {
      Model model = decaying_sum(steps, as_loop);
      PassManager().add(LowLatency2{}).add(LowLatency2{}).run(model);
      EXPECT_EQ(model.count("ReadValue"), 1);
      EXPECT_EQ(model.count("TensorIterator") + model.count("Loop"), steps == 1 ? 0 : 1);
      EXPECT_EQ(step_through(request_for(model), sequence), expected);
    }
  }
}

TEST_P(StatefulModels, RecurrentStatesBecomeVariables) {
  const Tensor sequence = random_tensor({1, 5, 2}, 6);
  for (const Cell cell : {Cell::lstm, Cell::gru}) {
    Model model = recurrent_model(cell, 1);
    LowLatency2{}(model);
    EXPECT_EQ(model.sinks().size(), cell == Cell::lstm ? 2 : 1);
    EXPECT_TRUE(close_to(step_through(request_for(model), sequence),
                         run(recurrent_model(cell, 5), {sequence})[0].reshaped({15})));
  }
}

TEST_P(StatefulModels, NamedPairsBecomeVariables) {
  const NodePtr x = input({1}, "x");
  const NodePtr state = input({1}, "state");
  const Port next = state + x;
  next.add_name("next");
  Model model({next * 10, next}, {x, state});
  EXPECT_TRUE(fails_with([&] { MakeStateful{{{"state", "missing"}}}(model); }, {"missing"}));
  PassManager().add("MakeStateful", {{"state", "next"}}).run(model);
  EXPECT_TRUE(model.input().has_name("x"));
  EXPECT_EQ(model.outputs().size(), 1);
  EXPECT_EQ(step_through(request_for(model), floats({3}, {1, 2, 3})), floats({3}, {10, 30, 60}));
}

TEST(Compression, TurnsAConstantIntoF16InPlace) {
  const NodePtr values = constant(floats({4}, {0.1F, 1.5, -1.5, 3.2F}));
  Model model({ceiling(values)}, {});
  PassManager().add("CompressToF16").run(model);
  EXPECT_EQ(model.ordered_nodes().front(), values);
  EXPECT_EQ(values->output_info().type, f16);
  EXPECT_TRUE(gives(model, {}, {floats({4}, {1, 2, -1, 4})}));
}

TEST(Compression, KeepsPrecisionSensitiveConstantsInF32) {
  const NodePtr x = input({3000});
  const Nodes exact{constant(filled({1}, 1e-12F)), constant(floats({1}, {1e6})),
                    constant(filled({1}, 0.3337F)), constant(filled({1}, 0.3337F))};
  Model model({x + exact[0], x * exact[1], make_node(op::Resize{}, {x, exact[2]}),
               convert(convert(shape_of(x), f32) * exact[3], i64)},
              {x});
  CompressToF16{}(model);
  for (const NodePtr& node : exact) EXPECT_EQ(node->output_info().type, f32);
}

TEST(Compression, AppliesInsideBodies) {
  Model model = decaying_sum(4, true);
  CompressToF16{}(model);
  EXPECT_EQ(model.output().node()->input(0).node()->op().bodies()[0]->count("Convert"), 1);
  EXPECT_TRUE(gives(model, {floats({4}, {2, 1, 0, 7})}, {floats({4}, {6, 4, 2, 8})}));
}

}  // namespace
}  // namespace ocellus::test
