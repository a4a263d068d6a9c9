#include "ocellus/runtime/processor.hpp"

#include "runtime/passes/image_fusion.hpp"
#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;

Model identity(const PartialShape& shape, const Layout& layout = {}, ElementType type = f32) {
  const NodePtr x = parameter(type, shape, "x");
  x->output().set_layout(layout);
  const Port y = x + 0;
  y.add_name("y");
  return {{y}, {x}};
}

Tensor bytes(Shape shape, const std::vector<float>& values) {
  return floats(std::move(shape), values).as(u8);
}

TEST(PrePost, InputsAreSetUpInAnyOrderAndConvertedBack) {
  const Nodes x{parameter(i32, {2, 2}), parameter(i32, {2, 2})};
  PrePostProcessor processor(Model({x[0], x[1]}, x));
  processor.input(1).preprocess().convert_element_type(f32).mean(1).scale(2);
  processor.input(0).preprocess().convert_element_type(f32).mean(1).custom(
      [](const Port& port) { return abs(port); });
  const auto matrix = [](const std::vector<int>& values) { return Tensor::of({2, 2}, values); };
  EXPECT_TRUE(gives(processor.build(), {matrix({0, 1, 2, -2}), matrix({1, 3, 5, 7})},
                    {matrix({1, 0, 1, 3}), matrix({0, 1, 2, 3})}));
  EXPECT_TRUE(fails_with([&] { processor.input(); }, {"2 inputs"}));
  EXPECT_TRUE(fails_with([&] { processor.output(2); }, {"no output 2"}));
}

TEST(PrePost, StepsRunInOrderWithAValueForEachChannel) {
  const Model model = identity({1, 2, 1, 2}, "NCHW");
  PrePostProcessor processor(model);
  processor.input("x").preprocess().scale({2, 4}).mean({1, 2});
  EXPECT_TRUE(
      gives(processor.build(), {floats({1, 2, 1, 2}, {2, 4, 8, 16})}, {floats({1, 2, 1, 2}, {0, 1, 0, 2})}));
  EXPECT_EQ(model.count("Divide"), 0);
}

TEST(PrePost, TheTensorComesFromASampleAndACustomStepMayChangeItsShape) {
  const Tensor sample = counting({3, 3, 3}).as(i32);
  PrePostProcessor processor(identity({1, 1, 1}));
  processor.input().tensor().set_from(sample);
  processor.input().preprocess().convert_element_type().custom([](const Port& x) {
    EXPECT_EQ(x.type(), f32);
    return slice(slice(slice(x, 0, 1, 2), 1, 1, 2), 2, 1, 2);
  });
  const Model built = processor.build();
  EXPECT_EQ(to_string(built.input("x").info()), "i32{3,3,3}");
  EXPECT_TRUE(gives(built, {sample}, {filled({1, 1, 1}, 13)}));
}

TEST(PrePost, LayoutsChangeOnBothSides) {
  PrePostProcessor processor(identity({1, 1, 3, 3}));
  processor.input().tensor().set_layout("NCWH");
  processor.input().preprocess().mean(1).convert_layout("NCHW").reverse_channels();
  processor.output().postprocess().permute_axes({0, 1, 2, 3});
  EXPECT_TRUE(gives(processor.build(), {counting({1, 1, 3, 3}, 1)},
                    {floats({1, 1, 3, 3}, {0, 3, 6, 1, 4, 7, 2, 5, 8})}));
}

TEST(PrePost, TheTensorsShapeFollowsFromTheModels) {
  const std::vector<std::pair<std::function<void(InputInfo&)>, std::string>> rows{
      {[](InputInfo& in) { in.tensor().set_layout("NHWC"); }, "{1,4,6,3} NHWC"},
      {[](InputInfo& in) { in.tensor().set_layout("HWC"); }, "{4,6,3} HWC"},
      {[](InputInfo& in) { in.tensor().set_layout("N...C"); }, "{1,4,6,3} N...C"},
      {[](InputInfo& in) { in.preprocess().permute_axes({0, 3, 1, 2}); }, "{1,4,6,3} NHWC"},
      {[](InputInfo& in) {
         in.tensor().set_color_format(ColorFormat::bgrx), in.preprocess().convert_color(ColorFormat::rgb);
       },
       "{1,4,4,6} NCHW"},
      {[](InputInfo& in) {
         in.tensor().set_color_format(ColorFormat::i420_single_plane),
             in.preprocess().convert_color(ColorFormat::rgb);
       },
       "{1,6,6,1} NHWC"}};
  for (const auto& [set_up, expected] : rows) {
    PrePostProcessor processor(identity({1, 3, 4, 6}, "NCHW"));
    set_up(processor.input());
    const Model built = processor.build();
    EXPECT_EQ(to_string(built.input().shape()) + " " + to_string(built.input().layout()), expected);
    EXPECT_EQ(built.output().shape(), (PartialShape{1, 3, 4, 6}));
  }
}

TEST(PrePost, OutputsKeepTheirNamesAndTakeTheTensorsTypeAndLayout) {
  PrePostProcessor processor(identity({2, 3}));
  processor.output("y").model().set_layout("HW");
  processor.output().tensor().set_element_type(i32).set_layout("WH");
  const Model built = processor.build();
  EXPECT_EQ(built.output("y").layout(), Layout("WH"));
  EXPECT_TRUE(gives(built, {counting({2, 3})}, {Tensor::of<int>({3, 2}, {0, 3, 1, 4, 2, 5})}));
}

TEST(PrePost, AMemoryTypeIsRecordedOnTheInput) {
  PrePostProcessor processor(identity({1}));
  processor.input().tensor().set_memory_type("GPU_SURFACE");
  EXPECT_EQ(processor.build().input().descriptor().runtime_info.at("memory_type"), "GPU_SURFACE");
}

TEST(PrePost, ResizesAnImageOfAnySizeToTheModelSize) {
  const std::vector<std::tuple<ResizeMode, std::vector<float>, std::vector<float>>> rows{
      {ResizeMode::linear, {0, 8}, {0, 2, 6, 8}},
      {ResizeMode::nearest, {0, 8}, {0, 0, 8, 8}},
      // Keys' kernel with -0.75 weighs a neighbour at 1.25 with -27/256, and one at 0.75 with 67/256.
      {ResizeMode::cubic, {0, 256}, {-27, 58, 198, 283}},
      {ResizeMode::area, {0, 3, 6, 9, 12, 15}, {1, 5, 10, 14}}};
  for (const auto& [mode, given, expected] : rows) {
    PrePostProcessor processor(identity({1, 1, 1, 4}, "NCHW"));
    processor.input().tensor().set_spatial_dynamic_shape();
    processor.input().preprocess().resize(mode);
    const Model built = processor.build();
    EXPECT_EQ(built.input().shape(), (PartialShape{1, 1, -1, -1}));
    EXPECT_TRUE(
        gives(built, {floats({1, 1, 1, std::ssize(given)}, given)}, {floats({1, 1, 1, 4}, expected)}));
  }
}

TEST(PrePost, CropsAndPads) {
  PrePostProcessor processor(identity({2, 3}));
  processor.input().tensor().set_shape({3, 3});
  processor.input().preprocess().crop({1, 0}, {3, -1}).pad({0, 1}, {0, 0}, 9);
  EXPECT_TRUE(gives(processor.build(), {counting({3, 3})}, {floats({2, 3}, {9, 3, 4, 9, 6, 7})}));
}

// In BT.601, red is (81, 90, 240) and blue (41, 240, 110), to the nearest level.
TEST(PrePost, DecodesEachFormOfNv12AndI420) {
  const std::vector<float> luma{81, 81, 41, 41, 81, 81, 41, 41};
  const auto with = [&](const std::vector<float>& chroma) {
    std::vector<float> all = luma;
    all.insert(all.end(), chroma.begin(), chroma.end());
    return bytes({1, 3, 4, 1}, all);
  };
  const std::vector<std::pair<ColorFormat, std::vector<Tensor>>> rows{
      {ColorFormat::nv12_single_plane, {with({90, 240, 240, 110})}},
      {ColorFormat::i420_single_plane, {with({90, 240, 240, 110})}},
      {ColorFormat::nv12_two_planes, {bytes({1, 2, 4, 1}, luma), bytes({1, 1, 2, 2}, {90, 240, 240, 110})}},
      {ColorFormat::i420_three_planes,
       {bytes({1, 2, 4, 1}, luma), bytes({1, 1, 2, 1}, {90, 240}), bytes({1, 1, 2, 1}, {240, 110})}}};
  const Tensor expected = bytes(
      {1, 3, 2, 4}, {0, 0, 255, 255, 0, 0, 255, 255, 0, 0, 0, 0, 0, 0, 0, 0, 254, 254, 0, 0, 254, 254, 0, 0});
  for (const auto& [format, planes] : rows) {
    PrePostProcessor processor(identity({1, 3, 2, 4}, "NCHW", u8));
    processor.input().tensor().set_color_format(format);
    processor.input().preprocess().convert_color(ColorFormat::bgr);
    const Model built = processor.build();
    EXPECT_EQ(built.input(0).any_name(), planes.size() == 1 ? "x" : "x/y");
    EXPECT_TRUE(gives(built, planes, {expected}));
  }
}

TEST(PrePost, PrintsItsStepsBeforeItIsBuilt) {
  PrePostProcessor processor(identity({1, 3, 224, 224}));
  processor.input().tensor().set_element_type(u8).set_layout("NHWC").set_spatial_dynamic_shape();
  processor.input()
      .preprocess()
      .convert_element_type(f32)
      .reverse_channels()
      .mean({1, 2, 3})
      .scale({4, 5, 6})
      .resize(ResizeMode::linear);
  processor.input().model().set_layout("NCHW");
  EXPECT_EQ(to_string(processor), R"(Input 'x':
  tensor: u8{1,?,?,3} NHWC
  model: f32{1,3,224,224} NCHW
  pre-processing steps (5):
    convert type (f32) -> f32{1,?,?,3} NHWC
    reverse channels -> f32{1,?,?,3} NHWC
    mean (1,2,3) -> f32{1,?,?,3} NHWC
    scale (4,5,6) -> f32{1,?,?,3} NHWC
    resize to the model's size (linear) -> f32{1,224,224,3} NHWC
  implicit pre-processing steps (1):
    convert layout (NCHW) -> f32{1,3,224,224} NCHW
)");
}

TEST(PrePost, AnInvalidStepFailsWithTheReason) {
  const std::vector<std::pair<std::function<void(InputInfo&)>, std::string_view>> rows{
      {[](InputInfo& in) { in.preprocess().mean({1, 2, 3}); }, "layout that names axis C"},
      {[](InputInfo& in) { in.model().set_layout("NCHW"), in.preprocess().mean({1, 2}); }, "2 values"},
      {[](InputInfo& in) { in.tensor().set_element_type(u8), in.preprocess().scale(2); }, "needs floats"},
      {[](InputInfo& in) { in.tensor().set_shape({1, 3, 9, 9}); }, "the model takes f32{1,3,4,5}"},
      {[](InputInfo& in) { in.preprocess().convert_color(ColorFormat::rgb); }, "colour format is not set"},
      {[](InputInfo& in) {
         in.model().set_layout("NCHW"), in.tensor().set_color_format(ColorFormat::nv12_two_planes);
       },
       "even size"}};
  for (const auto& row : rows) {
    PrePostProcessor processor(identity({1, 3, 4, 5}));
    row.first(processor.input());
    EXPECT_TRUE(fails_with([&] { processor.build(); }, {"input 'x'", row.second}));
  }
}

struct FusionCase {
  ColorFormat from;
  ColorFormat to;
  const char* layout;
  /// Whether it crops, resizes and pads, rather than only resizes.
  bool letterbox;
};

Model image_model(const FusionCase& row, ResizeMode mode) {
  const std::int64_t channels = row.to == ColorFormat::gray ? 1 : 3;
  const Layout layout = row.layout;
  PrePostProcessor processor(
      identity(layout == "NCHW" ? Shape{2, channels, 13, 19} : Shape{2, 13, 19, channels}, layout));
  InputInfo& in = processor.input();
  in.tensor().set_element_type(u8).set_layout("NHWC").set_color_format(row.from, ColorMatrix::bt709,
                                                                       ColorRange::full);
  in.tensor().set_spatial_shape(row.letterbox ? 22 : -1, row.letterbox ? 34 : -1);
  in.preprocess().convert_color(row.to);
  if (row.letterbox) {
    in.preprocess()
        .crop({0, 3, 1, 0}, {2, 20, 30, 3})
        .resize(mode, 9, 18)
        .mean(7)
        .pad({0, 1, 0, 0}, {0, 3, 1, 0}, 114);
  } else {
    in.preprocess().resize(mode);
  }
  if (channels == 3) in.preprocess().mean({104, 117, 123}).reverse_channels().scale({58, 57, 59});
  in.preprocess().scale(2);
  return processor.build();
}

std::vector<Tensor> random_planes(const Model& model) {
  std::vector<Tensor> planes;
  for (const Port& port : model.inputs()) {
    PartialShape shape = port.shape();
    const bool chroma = !planes.empty();
    const bool stacked = shape[3] == 1 && model.inputs().size() == 1;
    if (!shape.is_static()) shape = {shape[0], chroma ? 11 : stacked ? 33 : 22, chroma ? 17 : 34, shape[3]};
    planes.push_back(random_tensor(shape.to_shape(), static_cast<unsigned>(planes.size()), 0, 256).as(u8));
  }
  return planes;
}

TEST(ImageFusion, FusedAndUnfusedAgreeOnEveryDevice) {
  using enum ColorFormat;
  for (const ColorFormat from :
       {nv12_single_plane, nv12_two_planes, i420_single_plane, i420_three_planes, rgb, bgr, bgrx}) {
    for (const FusionCase& row :
         {FusionCase{from, bgr, "NCHW", false}, {from, rgb, "NHWC", true}, {from, gray, "NCHW", true}}) {
      const Model steps = image_model(row, ResizeMode::linear);
      const Model fused = steps.clone();
      fuse_image_to_tensor(fused);
      SCOPED_TRACE(to_string(steps));
      // The inputs, the fused op and the Result.
      EXPECT_EQ(fused.count("ImageToTensor"), 1);
      EXPECT_EQ(fused.ordered_nodes().size(), steps.parameters().size() + 2);
      const std::vector<Tensor> planes = random_planes(steps);
      const std::vector<Tensor> expected = evaluate(steps, planes);
      EXPECT_TRUE(gives(steps, planes, expected, 1e-3));
      EXPECT_TRUE(gives(fused, planes, expected, 1e-3));
    }
  }
}

TEST(ImageFusion, LeavesOtherResizesToTheirOwnOp) {
  const Model steps =
      image_model({ColorFormat::nv12_two_planes, ColorFormat::rgb, "NCHW", true}, ResizeMode::cubic);
  const Model fused = steps.clone();
  fuse_image_to_tensor(fused);
  EXPECT_EQ(fused.count("Resize"), 1);
  const std::vector<Tensor> planes = random_planes(steps);
  EXPECT_TRUE(gives(fused, planes, evaluate(steps, planes), 1e-3));
}

TEST(ImageFusion, TheCpuRunsTheUsualChainAsOneKernel) {
  const Model model =
      image_model({ColorFormat::i420_three_planes, ColorFormat::bgr, "NCHW", false}, ResizeMode::linear);
  InferRequest request = Core().compile_model(model, "CPU", {.profile = true}).create_infer_request();
  request.infer(random_planes(model));
  ASSERT_EQ(request.profile().size(), 1);
  EXPECT_EQ(request.profile()[0].op, "ImageToTensor");
  EXPECT_NE(request.profile()[0].kernel, "reference");
}

}  // namespace
}  // namespace ocellus::test
