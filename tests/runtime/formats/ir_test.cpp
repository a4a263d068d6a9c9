#include <filesystem>

#include "ocellus/runtime/control_flow.hpp"
#include "ocellus/runtime/ir.hpp"
#include "ocellus/runtime/processor.hpp"
#include "runtime/core/check.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "tests/runtime/devices.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;

// x + {1, 2}, all in half precision, with its layers out of order.
constexpr std::string_view half_precision_sum = R"(<net name="sum" version="10"><layers>
<layer id="7" name="out" type="Result" version="opset1"><input><port id="0" precision="FP16"/></input></layer>
<layer id="5" name="sum" type="Add" version="opset1">
  <input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="0" name="x" type="Parameter" version="opset1">
  <data element_type="f16" shape="2"/><output><port id="0"/></output></layer>
<layer id="1" name="bias" type="Const" version="opset1">
  <data element_type="f16" shape="2" offset="0" size="4"/><output><port id="0"/></output></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="5" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="5" to-port="1"/>
<edge from-layer="5" from-port="2" to-layer="7" to-port="0"/>
</edges><rt_info><model_info><labels value="cat dog"/></model_info></rt_info></net>)";
constexpr std::string_view one_and_two("\x00\x3c\x00\x40", 4);

class Ir : public testing::Test {
 protected:
  /// Reads the sum above, with the first `from` in it changed to `to`.
  Model read_changed(std::string_view from, std::string_view to,
                     std::string_view weights = one_and_two) const {
    std::string text(half_precision_sum);
    text.replace(text.find(from), from.size(), to);
    folder.write("sum.bin", weights);
    return read_ir(folder.write("sum.xml", text));
  }
  Model round_trip(const Model& model) const {
    write_ir(model, folder / "model.xml");
    return Core::read_model(folder / "model.xml");
  }

  TemporaryFolder folder;
};

TEST_F(Ir, HalfPrecisionComputesInF32AndVersion11KeepsF16Ports) {
  const Model old = read_changed("", "");
  EXPECT_EQ(to_string(old), "Model 'sum': inputs 'x' f32{2}; outputs 'sum' f32{2}");
  EXPECT_EQ(old.runtime_info().at("model_info/labels"), "cat dog");
  EXPECT_TRUE(gives(old, {floats({2}, {4096, 1e6})}, {floats({2}, {4097, 1000002})}, 0));
  const Model current = read_changed("\"10\"", "\"11\"");
  EXPECT_TRUE(gives(current, {floats({2}, {5, 7}).as(f16)}, {floats({2}, {6, 9}).as(f16)}));
}

TEST_F(Ir, FourBitWeightsAreUnpacked) {
  const auto text = [](std::string_view type) {
    return message(R"(<net version="11"><layers>
      <layer id="0" type="Const"><data element_type="{}" shape="3" offset="0" size="2"/><output><port id="0"/></output></layer>
      <layer id="1" type="Result"><input><port id="0"/></input></layer></layers>
      <edges><edge from-layer="0" from-port="0" to-layer="1" to-port="0"/></edges></net>)",
                   type);
  };
  folder.write("a.bin", "\xe1\x07");
  EXPECT_EQ(evaluate(read_ir(folder.write("a.xml", text("i4"))), {})[0],
            Tensor::of<std::int8_t>({3}, {1, -2, 7}));
  EXPECT_EQ(evaluate(read_ir(folder.write("a.xml", text("u4"))), {})[0],
            Tensor::of<std::uint8_t>({3}, {1, 14, 7}));
}

TEST_F(Ir, BadFilesGetErrorsThatSayWhereAndWhy) {
  const std::vector<std::array<std::string_view, 3>> rows{
      {"offset=\"0\"", "offset=\"2\"", "line 7: layer 'bias' (Const)"},
      {"offset=\"0\"", "offset=\"9223372036854775807\"", "has only 4"},
      {"offset=\"0\"", "offset=\"-4\"", "offset -4 is negative"},
      {"offset=\"0\"", "offset=\"99999999999999999999\"", "attribute 'offset': expected a 64-bit integer"},
      {"size=\"4\"", "size=\"2\"", "takes 4 bytes"},
      {"shape=\"2\" offset", "shape=\"4294967296,4294967296\" offset", "overflows"},
      {"shape=\"2\"", "shape=\"65536,65536\"", "limit of 4 GiB"},
      {"shape=\"2\"", "shape=\"-7\"", "negative"},
      {"shape=\"2\"", "shape=\"3\"", "line 3: layer 'sum' (Add)"},
      {"element_type=\"f16\"", "element_type=\"f8e4m3\"", "'f8e4m3' is not one of"},
      {"element_type=\"f16\"", "", "'element_type' is missing"},
      {"from-layer=\"1\" from-port=\"0\"", "from-layer=\"5\" from-port=\"2\"",
       "layer 'sum' (Add): the graph has a cycle"},
      {"from-layer=\"1\"", "from-layer=\"9\"", "line 11: an edge has from-layer 9"},
      {"to-port=\"1\"", "to-port=\"0\"", "two edges"},
      {"<port id=\"1\"/>", "<port id=\"1\"/><port id=\"3\"/>", "no edge leads to its input 2"},
      {"id=\"7\"", "id=\"5\"", "two layers have id 5"},
      {"type=\"Add\"", "type=\"Convolution\"", "layer 'sum' (Convolution)"},
      {"type=\"Add\"", "type=\"Loop\"", "<layers>"},
      {"<layers>", "<layers><layer type=\"PSROIPooling\"/><layer type=\"Bucketize\"/>",
       "not supported: Bucketize, PSROIPooling"},
      {"\"10\"", "\"7\"", "version 10 or 11, found 7"},
      {"</edges>", "", "not well-formed XML"}};
  for (const auto& row : rows)
    EXPECT_TRUE(fails_with([&] { read_changed(row[0], row[1]); }, {"sum.xml", row[2]}));
  EXPECT_TRUE(fails_with([&] { read_changed("", "", one_and_two.substr(0, 3)); }, {"sum.bin", "truncated"}));
  std::filesystem::remove(folder / "sum.bin");
  EXPECT_TRUE(fails_with([&] { read_ir(folder / "sum.xml"); }, {"sum.bin", "No such file"}));
  EXPECT_TRUE(fails_with([&] { read_ir(folder.write("page.xml", "<html/>")); }, {"<net>", "<html>"}));
}

TEST_F(Ir, BodiesAreRejectedBeyondTheNestingLimit) {
  std::string text = R"(<net version="11">)";
  for (int i = 0; i < 10000; ++i) text += R"(<layers><layer id="0" type="Loop"><body>)";
  for (int i = 0; i < 10000; ++i) text += "</body></layer></layers>";
  EXPECT_TRUE(fails_with([&] { read_ir(folder.write("deep.xml", text + "</net>")); },
                         {"nested over the limit of 32"}));
}

TEST_F(Ir, RoundTripWithASeparateWeightsPath) {
  const Nodes x{input({100, 100, 2}, "A"), input({100, 100, 2}, "B"), input({100, 100, 2}, "C")};
  const Model model({floor(minimum(abs(x[0]), x[1] * x[2])) + 1}, x, {}, "floor");
  write_ir(model, folder / "graph.xml", folder / "weights.data");
  EXPECT_NE(read_file(folder / "graph.xml").find(R"(version="11")"), std::string::npos);
  const Model back = read_ir(folder / "graph.xml", folder / "weights.data");
  EXPECT_TRUE(same_graph(back, model));
  for (std::size_t i = 0; i < x.size(); ++i) EXPECT_EQ(to_string(*back.parameters()[i]), to_string(*x[i]));
  EXPECT_EQ(back.name(), "floor");
}

TEST_F(Ir, NamesLayoutsAndMetadataSurviveARoundTrip) {
  const NodePtr x = input({-1, 3, 2}, "in, \"put\" <é>");
  Model model({relu(x), x}, {x});
  model.input().set_layout("N...C");
  model.input().descriptor().runtime_info["memory_type"] = "SURFACE";
  model.output(0).set_layout("N?W");
  model.output(0).add_name("out");
  model.runtime_info() = {{"model_info/labels", "a b"}, {"model_info/iou threshold", "0.5"}, {"1st", "x\ny"}};
  const Model back = round_trip(model);
  EXPECT_EQ(back.input(x->name()).layout(), Layout("N...C"));
  EXPECT_EQ(back.input().shape(), (PartialShape{-1, 3, 2}));
  EXPECT_EQ(back.input().descriptor().runtime_info, model.input().descriptor().runtime_info);
  EXPECT_EQ(back.output("out").layout(), Layout("N?W"));
  EXPECT_EQ(back.runtime_info(), model.runtime_info());
}

TEST_F(Ir, BodiesAndVariablesSurviveARoundTrip) {
  using op::Feed;
  using op::Yield;
  const Nodes inner{input({1}), input({1})};
  const Body step = body_of({inner[0] + inner[1]}, inner);
  const NodePtr x = input({3});
  const Port kept = make_node(op::ReadValue{"kept", f32, {1}});
  const NodePtr sums = make_node(op::TensorIterator{step,
                                                    {Feed::sliced(0, {0, -1, -1, 1, 0}), Feed::carried(1, 0)},
                                                    {Yield::joined(0, 0, true), Yield::last(0)}},
                                 {x, kept});
  const op::Loop twice{step, {Feed::carried(2, 0), Feed::invariant(3)}, {Yield::last(0)}};
  const Port looped = make_node(twice, {integers({2}), Operand(true).port(), sums->output(1), kept});
  const op::If choice{{step, {1, 1}, {0}}, {step, {1, 2}, {0}}};
  const Model model({sums->output(0), make_node(choice, {less(kept, 1), looped, kept})}, {x},
                    {make_node(op::Assign{"kept"}, {sums->output(1)})});

  InferRequest request = Core().compile_model(round_trip(model)).create_infer_request();
  EXPECT_TRUE(
      all_close(request.infer({counting({3}, 1)}), std::array{floats({3}, {6, 5, 3}), filled({1}, 12)}));
  EXPECT_TRUE(
      all_close(request.infer({counting({3}, 1)}), std::array{floats({3}, {12, 11, 9}), filled({1}, 30)}));
}

TEST_F(Ir, EveryColourMatrixIsWritten) {
  using enum ColorFormat;
  for (const ColorFormat format :
       {nv12_single_plane, nv12_two_planes, i420_single_plane, i420_three_planes}) {
    for (const ColorMatrix matrix : {ColorMatrix::bt601, ColorMatrix::bt709}) {
      const NodePtr x = input({2, 6, 4, 3});
      PrePostProcessor processor(Model({x}, {x}));
      processor.input().tensor().set_element_type(u8).set_color_format(format, matrix);
      processor.input().preprocess().convert_color(format == nv12_two_planes ? rgb : bgr);
      const Model model = processor.build();
      std::vector<Tensor> planes;
      for (const Port& port : model.inputs())
        planes.push_back(random_tensor(port.shape().to_shape(), planes.size(), 0, 256).as(u8));
      EXPECT_TRUE(gives(round_trip(model), planes, evaluate(model, planes), 1e-3));
    }
  }
}

TEST_F(Ir, OpsWithNoLayerAreRejectedTogetherAndNothingIsWritten) {
  const NodePtr x = input({2, 2});
  const Model model({make_node(op::Determinant{}, {x}),
                     make_node(op::Pad{PadMode::wrap}, {x, integers({1, 1}), integers({0, 0})})},
                    {x});
  EXPECT_TRUE(fails_with([&] { round_trip(model); }, {"Determinant; Pad that wraps"}));
  EXPECT_TRUE(
      fails_with([&] { write_ir(Model({x}, {x}), folder / "no/a.xml"); }, {"no/a.xml", "No such file"}));
  EXPECT_TRUE(
      fails_with([&] { write_ir(Model({x}, {x}), folder / "a.xml", folder / "no/a.bin"); }, {"no/a.bin"}));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Ir, ALongChainNeedsNoRecursion) {
  const NodePtr x = input({1});
  const Port one = constant(filled({1}, 1));
  Port sum = x;
  for (int i = 0; i < 50000; ++i) sum = sum + one;
  EXPECT_EQ(run(round_trip(Model({sum}, {x})), {filled({1}, 0)}, "CPU")[0], filled({1}, 50000));
}

}  // namespace
}  // namespace ocellus::test
