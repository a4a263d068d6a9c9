#include <numbers>

#include "models/results/editing.hpp"
#include "tests/models/decoding.hpp"

namespace ocellus::test {
namespace {

TEST(Results, NumberRegionsWithoutReuse) {
  FrameResults results;
  results.add({});
  results.add({.label = "second"});
  results.objects.erase(results.objects.begin());
  EXPECT_EQ(results.add({}).region_id, 3);
  EXPECT_EQ(results.find(2)->label, "second");
  EXPECT_EQ(results.find(1), nullptr);
}

TEST(Results, ScaleToANewFrameSize) {
  FrameResults results{.width = 100, .height = 100};
  results.add(
      {.box = {10, 20, 30, 40}, .description = {.keypoints = {{{20, 30}}}, .mask = {{10, 20, 30, 40}}}});
  results.add({.box = {30, 45, 70, 55}, .rotation = std::numbers::pi_v<float> / 2});
  results.tensors.push_back({.placement = {{10, 20, 20, 20}, {0, 0, 8, 8}}});
  results.scale_to(200, 50);

  EXPECT_TRUE(near(results.objects[0].box, {20, 10, 60, 20}));
  EXPECT_TRUE(near(results.objects[0].description.keypoints[0].position, {40, 15}));
  EXPECT_TRUE(near(results.objects[0].description.mask.area, {20, 10, 60, 20}));
  // Before scaling, the rotated box's bounds were 10 wide and 40 high.
  EXPECT_TRUE(near(results.objects[1].bounds(), {90, 15, 110, 35}));
  EXPECT_EQ(results.tensors[0].placement.source, (PixelRect{20, 10, 40, 10}));
}

TEST(Results, RotateClockwiseOnTheScreen) {
  const Object object{.box = {0, 0, 20, 10}, .rotation = std::numbers::pi_v<float> / 2};
  EXPECT_TRUE(near(object.corners()[0], {15, -5}));
  EXPECT_FLOAT_EQ(iou({0, 0, 2, 2}, {1, 0, 3, 2}), 1.0F / 3);
  EXPECT_EQ(iou({0, 0, 1, 1}, {2, 2, 3, 3}), 0);
}

TEST(Results, ReplaceOnlyAttributesOfTheSameName) {
  Description description{.attributes = {{"color", "red"}, {"color", "pink"}, {"type", "van"}},
                          .keypoints = {{}}};
  update(description, {.attributes = {{"color", "blue"}}});
  EXPECT_EQ(description.attributes, (std::vector<Attribute>{{"type", "van"}, {"color", "blue"}}));
  EXPECT_EQ(description.keypoints.size(), 1);
}

}  // namespace
}  // namespace ocellus::test
