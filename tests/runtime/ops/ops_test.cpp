// What ONNX's conformance cases do not cover: shape inference on partly known shapes, invalid inputs, and op
// variants that only OpenVINO IR has.
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/sampling.hpp"
#include "runtime/ops/selection.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using op::BinaryKind;

Port floats_of_shape(const PartialShape& shape) { return parameter(ElementType::f32, shape); }
Port node(const Op& op, Ports inputs) { return make_node(op, std::move(inputs))->output(); }
Tensor list(const Shape& values) { return Tensor::of({std::ssize(values)}, values); }

TEST(ShapeRules, KeepWhatIsKnownOfDynamicShapes) {
  const Port image = floats_of_shape({-1, 4, 9, -1});
  const Port anything = floats_of_shape(PartialShape::dynamic());
  const std::vector<std::pair<Port, std::string>> cases{
      {node(op::Convolution{{.strides = {2, 2}}, 2}, {image, floats_of_shape({6, 2, 3, 3})}), "{?,6,4,?}"},
      {node(op::Convolution{}, {anything, floats_of_shape({6, 2, 3})}), "{?,6,?}"},
      {node(op::TransposedConvolution{{.strides = {2, 2}}}, {image, floats_of_shape({4, 5, 3, 3})}),
       "{?,5,19,?}"},
      {node(op::MaxPool{{.kernel = {2, 2}, .strides = {2, 2}, .ceil = true}}, {image}), "{?,4,5,?}"},
      {node(op::Resize{.axes = {2, 3}}, {image, Operand(std::vector{2.0F, 2.0F}).port()}), "{?,4,18,?}"},
      {node(op::Resize{}, {image, shape_of(floats_of_shape({-1, 4, 5, 7}))}), "{?,4,5,7}"},
      {node(op::MatMul{.transpose_b = true}, {image, floats_of_shape({5, 3})}), "{?,4,9,5}"},
      {node(op::Split{1, 2}, {image, integers({-1, 1})}), "{?,3,9,?}"},
      {node(op::Pad{}, {anything, integers({1, 1}), integers({0, 2})}), "{?,?}"},
      {node(op::TopK{2}, {image, integers({3})}), "{?,4,3,?}"},
      {reshape(floats_of_shape({-1, 4, 6}), {0, -1}), "{?,24}"},
      {reshape(anything, {2, -1}), "{2,?}"},
      {concat({image, floats_of_shape({2, 1, -1, -1})}, 1), "{2,5,9,?}"},
      {concat({image, anything}, 1), "{?,?,9,?}"},
      {slice(image, 2, -2, INT64_MIN, -3), "{?,4,3,?}"},
      {transpose(anything, {1, 0}), "{?,?}"},
      {reduce(op::ReduceKind::mean, image, {0, -1}, false), "{4,9}"},
      {depth_to_space(image, 2, true), "{?,1,18,?}"},
      // The known sizes propagate through arithmetic, Convert and Select.
      {broadcast_to(1, select(less(convert(shape_of(image), ElementType::i32), 5), shape_of(image) * 3, 2)),
       "{?,12,2,?}"},
  };
  for (const auto& [port, shape] : cases)
    EXPECT_EQ(to_string(port.shape()), shape) << to_string(*port.node());
}

TEST(ShapeRules, RejectIncompatibleInputs) {
  struct Case {
    Op op;
    Ports inputs;
    std::string words;
  };
  const Port image = floats_of_shape({1, 4, 5, 5});
  const std::vector<Case> cases{
      {op::Convolution{}, {image, floats_of_shape({2, 3, 1, 1})}, "take 3 channels"},
      {op::Convolution{},
       {image, floats_of_shape({2, 4, 1, 1}), floats_of_shape({3})},
       "expected shape {2} for the bias"},
      {op::Convolution{}, {image, floats_of_shape({2, 4, 7, 7})}, "does not fit"},
      {op::Convolution{{.strides = {0, 1}}},
       {image, floats_of_shape({2, 4, 1, 1})},
       "expected strides from 1"},
      {op::AvgPool{{.kernel = {2}}}, {image}, "expected shape {?,?,?}"},
      {op::MaxPool{{.kernel = {2, -1}}}, {image}, "positive kernel size"},
      {op::Transpose{{0, 1, 1, 2}}, {image}, "twice"},
      {op::Split{1, 2}, {image, integers({1, 2})}, "add up to 3"},
      {op::Binary{}, {image, integers({1})}, "one type"},
      {op::Pad{}, {floats_of_shape({2}), integers({-2}), integers({-1})}, "cuts more"},
      {op::Resize{.axes = {2}}, {image, Operand(std::vector{-1.0F}).port()}, "cannot be scaled by -1"},
      {op::TopK{1}, {image, integers({5})}, "cannot take 5"},
      {op::Gather{}, {integers({1, 2}), integers({2})}, "index 2 is out of range"},
      {op::Binary{BinaryKind::divide}, {integers({1}), integers({0})}, "by zero"},
      {op::Range{}, {integers({0}), integers({INT64_MAX}), integers({1})}, "too long"},
  };
  for (const Case& c : cases)
    EXPECT_TRUE(fails_with([&] { make_node(c.op, c.inputs); }, {c.op.name(), c.words}));
}

TEST(ReferenceImplementation, GivesKnownResults) {
  struct Case {
    Op op;
    std::vector<Tensor> inputs;
    Tensor expected;
  };
  const auto one = [](float value) { return Tensor::scalar(value); };
  const auto bytes = [](const Shape& values) { return list(values).as(ElementType::u8); };
  const Tensor square = floats({1, 1, 2, 2}, {0, 4, 8, 12});
  const std::vector<Case> cases{
      {op::Resize{op::Resize::Mode::area}, {floats({3}, {3, 6, 12}), list({2})}, floats({2}, {4, 10})},
      {op::Resize{}, {bytes({0, 10}), list({4})}, bytes({0, 2, 8, 10})},
      {op::Pad{op::Pad::Mode::symmetric},
       {list({1, 2, 3}), list({2}), list({4})},
       list({2, 1, 1, 2, 3, 3, 2, 1, 1})},
      {op::Gather{1, 1}, {floats({2, 3}, {1, 2, 3, 4, 5, 6}), list({2, -3})}, floats({2}, {3, 4})},
      {op::FakeQuantize{3},
       {floats({4}, {-1, 0.9F, 1.1F, 5}), one(0), one(4), one(10), one(30)},
       floats({4}, {10, 10, 20, 30})},
      {op::Quantize{}, {floats({4}, {-9, 1, 3, 999}), one(2), bytes({1})}, bytes({0, 1, 3, 255})},
      {op::RoiAlign{.sampling_ratio = 2, .mode = op::RoiAlign::Mode::maximum},
       {square, floats({1, 4}, {0, 0, 1, 1}), list({0})},
       floats({1, 1, 1, 1}, {9})},
      {op::TopK{}, {floats({3}, {1, -HUGE_VALF, HUGE_VALF}), list({2})}, floats({2}, {HUGE_VALF, 1})},
      {op::Binary{BinaryKind::divide}, {list({INT64_MIN, -7}), list({-1, 2})}, list({INT64_MIN, -3})},
      {op::Binary{BinaryKind::power},
       {list({3, 2, -1}), list({39, -1, -3})},
       list({4052555153018976267, 0, -1})},
      {op::Binary{BinaryKind::add}, {bytes({200}), bytes({100})}, bytes({44})},
      {op::MatMul{}, {floats({2, 0}, {}), floats({0, 1}, {})}, floats({2, 1}, {0, 0})},
  };
  for (const Case& c : cases) {
    // Fill the output with garbage, because an op must not depend on its output's old contents.
    const std::vector<Tensor> outputs = c.op.run(c.inputs);
    std::fill_n(outputs[0].bytes(), outputs[0].byte_size(), std::byte{0x55});
    c.op.evaluate(c.inputs, outputs);
    EXPECT_TRUE(outputs[0] == c.expected) << to_string(c.op) << close_to(outputs[0], c.expected).message();
  }
}

}  // namespace
}  // namespace ocellus::test
