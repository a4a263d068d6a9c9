// Tests a detector's ignore, min-size and max-size on a model that finds the box of a bright spot.
#include <gmock/gmock.h>

#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace {

class ObjectFilters : public testing::Test {
 protected:
  static constexpr int side = 256;
  /// From x = 128 to the right edge.
  static constexpr const char* right_half = R"(ignore="{screen: [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}")";

  std::string detect(const std::string& properties) {
    return message("ocellusdetect name=model model={} {}", toys.convolved_spot(-1), properties);
  }

  /// The right half flickers by `flicker`, but stays darker than a spot.
  static std::vector<PixelRect> find(Harness& harness, const PixelRect& spot, int flicker = 0) {
    Buffer frame = harness.frame(40);
    paint(frame.get(), side, {side / 2, 0, side / 2, side}, static_cast<std::uint8_t>(40 + flicker));
    paint(frame.get(), side, spot, 204);
    std::vector<PixelRect> boxes;
    for (const Object& object : harness.process(std::move(frame)).objects)
      boxes.push_back(object.box.rounded());
    return boxes;
  }

  Toys toys;
};

TEST_F(ObjectFilters, AnObjectIsDroppedIfMostOfItIsInThePolygons) {
  Harness harness(
      detect(R"(ignore="{a: [[0.5, 0], [1, 0], [1, 0.5], [0.5, 0.5]], b: [[0.5, 0.25], [1, 1], [0.5, 1]]}")"),
      video_caps(side, side));
  for (const auto& [spot, found] : std::vector<std::pair<PixelRect, std::size_t>>{
           {{100, 20, 20, 20}, 1},
           {{117, 20, 20, 20}, 1},
           {{119, 20, 20, 20}, 0},
           // 45% of this one is in both polygons, which does not count twice.
           {{117, 100, 20, 20}, 1},
           {{140, 200, 20, 20}, 0},
           {{230, 140, 20, 20}, 1},
       }) {
    EXPECT_EQ(find(harness, spot).size(), found) << spot.x << ", " << spot.y;
  }
}

TEST_F(ObjectFilters, SizesGoByTheLongerSide) {
  Harness harness(detect("min-size=0.125 max-size=0.5"), video_caps(side, side));
  for (const auto& [width, height, found] : std::vector<std::array<int, 3>>{
           {31, 31, 0}, {4, 32, 1}, {32, 4, 1}, {128, 128, 1}, {8, 129, 0}, {129, 8, 0}}) {
    EXPECT_EQ(find(harness, {10, 10, width, height}).size(), found) << width << "x" << height;
  }
  EXPECT_THAT(errors_of(detect("min-size=0.5 max-size=0.2")),
              testing::HasSubstr("a max-size above min-size"));
}

TEST_F(ObjectFilters, PolygonsAndSizesReferToTheSourcesPicture) {
  // An earlier element attaches the results, so that the picture before the crop and the flip is the
  // source's.
  Harness harness("ocellustrack ! videocrop bottom=128 ! videoflip video-direction=horiz ! " +
                      detect(std::string(right_half) + " min-size=0.1"),
                  video_caps(side, side));
  EXPECT_EQ(find(harness, {20, 20, 10, 30}).size(), 1);
  EXPECT_EQ(find(harness, {200, 20, 10, 30}).size(), 0);
  EXPECT_EQ(find(harness, {20, 20, 10, 20}).size(), 0);
}

TEST_F(ObjectFilters, AnIgnoredChangeCostsNothingWithIncremental) {
  const auto work = [&](const std::string& properties, int flicker) {
    Harness harness(detect("incremental=true " + properties), video_caps(side, side));
    const PixelRect spot{30, 40, 12, 20};
    for (int i = 0; i < 40; ++i) EXPECT_EQ(find(harness, spot, i % 2 * flicker), std::vector{spot});
    return statistic(harness.element("model"), "computed");
  };
  const double still = work("", 0);
  EXPECT_EQ(work(right_half, 60), still);
  EXPECT_GT(work("", 60), 4 * still);
}

TEST_F(ObjectFilters, AnObjectAtThePolygonsEdgeStaysRightWithIncremental) {
  for (const int flicker : {0, 60}) {
    Harness harness(detect(std::string("incremental=true ") + right_half), video_caps(side, side));
    // It goes in until it is hidden and comes out again, a pixel or two at a time.
    for (int i = 0; i < 120; ++i) {
      const PixelRect spot{140 - std::abs(i - 60) * 3 / 2, 100, 61, 24};
      const bool is_kept = 2 * (side / 2 - spot.x) > spot.width;
      EXPECT_EQ(find(harness, spot, i % 2 * flicker), std::vector(is_kept ? 1 : 0, spot)) << i;
    }
    // These appear at once: a small one that touches the edge, and one that reaches in.
    for (const PixelRect& spot : {PixelRect{120, 20, 8, 8}, {96, 180, 60, 40}, {10, 10, 8, 8}})
      EXPECT_EQ(find(harness, spot), std::vector{spot});
  }
}

TEST_F(ObjectFilters, WhatWasIgnoredIsFoundAtOnceWhenThePolygonGoes) {
  Harness harness(detect(std::string("incremental=true ") + right_half), video_caps(side, side));
  for (int i = 0; i < 6; ++i) EXPECT_THAT(find(harness, {160 + 8 * i, 40, 12, 20}), testing::IsEmpty());
  g_object_set(harness.element("model"), "ignore", "", nullptr);
  const PixelRect spot{200, 40, 12, 20};
  EXPECT_EQ(find(harness, spot), std::vector{spot});
}

}  // namespace
}  // namespace ocellus::test
