// Built-in preprocessing from command-line options: precisions, layout guessing, mean and scale.
#include "runtime/prepost/builtin_processing.hpp"

#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

using enum ElementType;

/// A model that copies each input, such as x, to an output named x'.
Model model_of(const std::vector<std::pair<std::string, PartialShape>>& inputs) {
  Nodes parameters;
  Ports outputs;
  for (const auto& [name, shape] : inputs) {
    outputs.push_back(parameters.emplace_back(input(shape, name)) + 0);
    outputs.back().add_name(name + "'");
  }
  return {outputs, parameters};
}

std::string types_with(const Precisions& precisions) {
  const Model model = model_of({{"image", {1, 3, 8, 8}}, {"mask", {1, 3, 8, 8}}, {"info", {1, 3}}});
  model.output(2).add_name("mask");
  const Model built = add_builtin_processing(model, {.precisions = precisions}).model;
  std::string types;
  for (const Ports& ports : {built.inputs(), built.outputs()}) {
    for (const Port& port : ports) types += std::string(to_string(port.type())) + " ";
  }
  return types;
}

TEST(Precisions, PerNameOverridesTheDefaultsAndMatchesInputsFirst) {
  EXPECT_EQ(types_with({f16, i32}), "f16 f16 f16 i32 i32 i32 ");
  EXPECT_EQ(types_with({f16, i32, {{"mask", i8}, {"image'", f64}}}), "f16 i8 f16 f64 i32 i32 ");
  EXPECT_TRUE(
      fails_with([] { types_with({.by_name{{"nothing", u8}}}); }, {"'nothing'", "has no input or output"}));
}

TEST(Precisions, ImagesDefaultToU8) {
  EXPECT_EQ(types_with({}), "u8 u8 f32 f32 f32 f32 ");
  EXPECT_EQ(types_with({.by_name{{"mask", f32}}}), "u8 f32 f32 f32 f32 f32 ");
  EXPECT_EQ(add_builtin_processing(model_of({{"image", {1, 3, 8, 8}}}), {}).model.input().type(), f32);
}

TEST(Precisions, AKnownLayoutIsSetOnTheModelSide) {
  const ModelWithProcessing built = add_builtin_processing(
      model_of({{"x", {3, 8, 8}}}), {.layouts{{"x", {"CHW"}}}, .precisions = Precisions{}});
  EXPECT_EQ(built.model.input().layout(), Layout("CHW"));
  EXPECT_NE(built.summary.find("model: f32{3,8,8} CHW"), std::string::npos);
}

TEST(LayoutGuessing, PrefersTheParametersLayoutThenTheUsersThenAGuess) {
  const Model model = model_of({{"x", {1, 3, 3, 3}}, {"y", {1, 8, 8, 3}}});
  model.input(0).add_name("alias");
  const auto first_layout = [&](const UserLayouts& layouts) {
    return to_string(find_reversible_inputs(model, layouts).inputs[0].layout);
  };
  EXPECT_EQ(first_layout({}), "???C");
  EXPECT_EQ(first_layout({{"x", {"NCHW"}}}), "NCHW");
  EXPECT_EQ(first_layout({{"alias", {"NCHW", "NHWC"}}}), "NHWC");
  model.input(0).set_layout("NHCW");
  EXPECT_EQ(first_layout({{"x", {"NCHW", "NHWC"}}}), "NHCW");
}

TEST(LayoutGuessing, ReversibleMeansRankFourWithThreeChannels) {
  const Model model = model_of({{"image", {1, 3, 8, 8}},
                                {"flat", {1, 3}},
                                {"named", {-1, -1, 8, 8}},
                                {"free", {-1, -1, 8, 8}},
                                {"rgba", {1, 4, 3, 8}}});
  const ReversibleInputs found =
      find_reversible_inputs(model, {{"named", {"NCHW"}}, {"free", {"N?HW"}}, {"rgba", {"NCHW"}}});
  ASSERT_EQ(found.inputs.size(), 2);
  EXPECT_EQ(found.inputs[0].name, "image");
  EXPECT_EQ(found.inputs[0].shape, (PartialShape{1, 3, 8, 8}));
  EXPECT_EQ(
      found.warning,
      "2 of the model's 5 inputs are suitable: only inputs of rank 4 with 3 channels can have them reversed. "
      "Reversed: 'image' {1,3,8,8}, 'named' {?,?,8,8}. Left as they are: 'flat' {1,3}, 'free' {?,?,8,8}, "
      "'rgba' {1,4,3,8}");
  EXPECT_EQ(find_reversible_inputs(model_of({{"image", {1, 3, 8, 8}}})).warning, "");
  EXPECT_TRUE(fails_with([] { find_reversible_inputs(model_of({{"a", {1, 3}}, {"b", {1, 4, 8, 8}}})); },
                         {"2 inputs", "rank 4 with 3 channels", "'a' {1,3}", "'b' {1,4,8,8}"}));
}

TEST(LayoutGuessing, MeansAndScalesNeedAGuessOnlyForThreeValuesAndNoLayout) {
  const Port x = input({1, 3, 8, 8}, "x");
  const std::vector<float> three{1, 2, 3};
  EXPECT_EQ(guess_layout_for_values(x, {}, three, {2}), Layout("?C??"));
  EXPECT_TRUE(guess_layout_for_values(x, {}, {1}, {2}).empty());
  EXPECT_TRUE(guess_layout_for_values(x, {{"x", {"NCHW"}}}, {1, 2}, {}).empty());
  EXPECT_TRUE(
      fails_with([&] { guess_layout_for_values(x, {}, three, {1, 2}); }, {"'x'", "3 mean", "2 scale"}));
  EXPECT_TRUE(fails_with([&] { guess_layout_for_values(x, {}, {}, {1, 2, 3, 4}); },
                         {"'x'", "4 values", "give its layout"}));
  x.set_layout("NCHW");
  EXPECT_TRUE(guess_layout_for_values(x, {}, three, three).empty());
}

TEST(BuiltinProcessing, ReversesAndThenNormalisesInTheModelsOrder) {
  const Model model = model_of({{"x", {1, 3, 1, 2}}});
  BuiltinProcessingOptions options{.mean{{"x", {1, 2, 3}}}, .scale{{"x", {2}}}, .reverse_channels = true};
  const Tensor expected = floats({1, 3, 1, 2}, {2, 3, 1, 2, 0, 1});
  EXPECT_TRUE(gives(add_builtin_processing(model, options).model, {floats({1, 3, 1, 2}, {3, 5, 4, 6, 5, 7})},
                    {expected}));
  options.layouts["x"] = {"NCHW", "NHWC"};
  options.precisions = Precisions{};
  EXPECT_TRUE(gives(add_builtin_processing(model, options).model,
                    {floats({1, 1, 2, 3}, {3, 4, 5, 5, 6, 7}).as(u8)}, {expected}));
  EXPECT_TRUE(
      fails_with([&] { add_builtin_processing(model, {.mean{{"z", {1}}}}); }, {"no input named 'z'"}));
}

}  // namespace
}  // namespace ocellus::test
