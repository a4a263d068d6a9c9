#include <algorithm>
#include <limits>

#include "tests/elements/harness.hpp"

namespace ocellus::test {
namespace {

using Rgb = std::array<int, 3>;

/// The colour that the overlay gives the first class.
constexpr Rgb cyan{64, 224, 255};
constexpr Rgb grey{100, 100, 100};
/// videoconvert rounds down on the way to YUV and again on the way back.
constexpr int conversion_error = 6;

/// A grey frame of 101x75 after the overlay has drawn on it in some format, converted back to RGB.
class Drawing {
 public:
  explicit Drawing(FrameResults results, const std::string& format = "RGBx",
                   const std::string& properties = "") {
    Harness harness("videoconvert dither=none ! video/x-raw,format=" + format + " ! ocellusoverlay " +
                        properties + " ! videoconvert dither=none ! capsfilter caps=video/x-raw,format=RGBx",
                    video_caps(width, height, "RGBx"));
    results.width = width;
    results.height = height;
    harness.push(with_results(harness.frame(grey[0]), std::move(results)));
    bytes_ = bytes_of(harness.pull().get());
  }

  testing::AssertionResult has(int x, int y, const Rgb& expected, int tolerance = conversion_error) const {
    const std::uint8_t* pixel = &bytes_.at(static_cast<std::size_t>(y * width + x) * 4);
    const auto close = [&](int wanted, int actual) { return std::abs(actual - wanted) <= tolerance; };
    if (std::equal(expected.begin(), expected.end(), pixel, close)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it is " << +pixel[0] << ", " << +pixel[1] << ", " << +pixel[2];
  }

  int count(const PixelRect& rect, const Rgb& color, int tolerance = conversion_error) const {
    int pixels = 0;
    for (int y = rect.y; y < rect.y + rect.height; ++y) {
      for (int x = rect.x; x < rect.x + rect.width; ++x) pixels += has(x, y, color, tolerance) ? 1 : 0;
    }
    return pixels;
  }
  int painted() const { return width * height - count({0, 0, width, height}, grey); }

 private:
  static constexpr int width = 101;
  static constexpr int height = 75;
  std::vector<std::uint8_t> bytes_;
};

FrameResults with_object(Object object) {
  FrameResults results;
  results.add(std::move(object));
  return results;
}

TEST(Overlay, DrawsZonesOnEmptyFramesWithAnArrowInward) {
  constexpr Rgb white{255, 255, 255};
  const FrameResults results{.zones = {{"bay", Zone::Kind::area, {{10, 50}, {40, 50}, {40, 70}, {10, 70}}},
                                       {"door", Zone::Kind::line, {{50, 30}, {90, 30}}}}};
  const Drawing drawing(results, "RGBx", "show-labels=false");
  EXPECT_TRUE(drawing.has(10, 60, white));
  EXPECT_TRUE(drawing.has(25, 60, grey));
  EXPECT_TRUE(drawing.has(55, 30, white));
  EXPECT_TRUE(drawing.has(70, 38, white));
  EXPECT_TRUE(drawing.has(70, 22, grey));
  EXPECT_GT(Drawing(results).painted(), drawing.painted() + 500);
}

TEST(Overlay, DrawsTheSameColoursInEveryFormat) {
  for (const char* format : {"I420,colorimetry=bt601", "I420,colorimetry=bt709", "I420,colorimetry=1:4:0:0",
                             "YV12", "NV12", "YUY2", "RGB", "BGR", "RGBA", "BGRx", "xRGB", "ABGR"}) {
    // With a label of spaces, the title's background starts with a patch of plain colour.
    const Drawing drawing(with_object({.box = {20, 30, 80, 70}, .label = "      "}), format);
    EXPECT_TRUE(drawing.has(26, 24, cyan)) << format;
    EXPECT_TRUE(drawing.has(50, 50, grey)) << format;
    EXPECT_TRUE(drawing.has(10, 50, grey)) << format;
    EXPECT_FALSE(drawing.has(79, 50, grey, 40)) << format;
  }
  // 0.299 * 64 + 0.587 * 224 + 0.114 * 255
  EXPECT_TRUE(Drawing(with_object({.box = {20, 30, 80, 70}}), "GRAY8").has(20, 50, {180, 180, 180}));
}

TEST(Overlay, UsesTheMatrixAndRangeOfTheCaps) {
  // Y, U and V of cyan, by the equations of BT.601 and BT.709.
  for (const auto& [colorimetry, expected] : std::vector<std::pair<std::string, Rgb>>{
           {"bt601", {170, 165, 56}}, {"bt709", {181, 158, 56}}, {"1:3:0:0", {192, 162, 47}}}) {
    Harness harness("ocellusoverlay show-labels=false",
                    video_caps(8, 8, "I420") + ",colorimetry=" + colorimetry);
    FrameResults results = with_object({.box = {0, 0, 8, 8}});
    results.width = results.height = 8;
    harness.push(with_results(harness.frame(), results));
    const std::vector<std::uint8_t> planes = bytes_of(harness.pull().get());
    EXPECT_EQ((Rgb{planes[0], planes[64], planes[80]}), expected) << colorimetry;
  }
}

TEST(Overlay, TouchesOnlyTheOutlineWithoutLabels) {
  EXPECT_EQ(Drawing({}).painted(), 0);
  const Drawing drawing(with_object({.box = {20, 30, 80, 70}, .label = "car"}), "RGBx", "show-labels=false");
  EXPECT_EQ(drawing.painted(), 60 * 40 - 56 * 36);
}

TEST(Overlay, WritesLabelsInAnyScript) {
  for (const char* label : {"door", "дверь", "דלת", "<b>&\xFF"}) {
    const Drawing drawing(with_object({.box = {20, 30, 80, 70}, .label = label}));
    EXPECT_GT(drawing.count({22, 17, 16, 12}, {16, 18, 24}, 110), 15) << label;
  }
}

TEST(Overlay, DrawsEveryKindOfResult) {
  const auto cells = std::make_shared<std::vector<std::uint8_t>>(std::vector<std::uint8_t>{0, 1});
  const Drawing masked(
      with_object({.box = {20, 30, 80, 70}, .description = {.mask = {{20, 30, 80, 70}, 2, 1, cells}}}));
  EXPECT_TRUE(masked.has(49, 50, grey));
  // 110 / 255 of the way from grey to cyan.
  EXPECT_TRUE(masked.has(50, 50, {84, 153, 167}));

  const Drawing scene(
      {.description =
           {.mask = {{0, 0, 101, 75}, 1, 2, cells, std::make_shared<Labels>(Labels{"background", "road"})}}},
      "NV12");
  EXPECT_TRUE(scene.has(95, 4, grey));
  EXPECT_TRUE(scene.has(95, 70, {167, 141, 78}));

  const Drawing pose(
      {.description = {.keypoints = {{{10, 10}}, {{90, 70}}, {{10, 70}, 0.1F}},
                       .skeleton = std::make_shared<Skeleton>(Skeleton{{}, {{0, 1}, {1, 2}}})}});
  EXPECT_TRUE(pose.has(10, 10, {255, 255, 255}));
  EXPECT_TRUE(pose.has(50, 40, cyan));
  EXPECT_EQ(pose.count({0, 66, 70, 8}, grey), 70 * 8) << "an unsure keypoint and its limb are left out";

  // A square of side 40 on its corner, whose sides pass 14.1 from its centre in x and in y.
  const Drawing turned(with_object({.box = {30, 20, 70, 60}, .rotation = 0.7854F}), "RGBx",
                       "show-labels=false");
  EXPECT_TRUE(turned.has(63, 54, cyan));
  EXPECT_TRUE(turned.has(30, 20, grey));

  const Description label{.attributes = {{"text", "AB 12"}}};
  const Description embedding{.attributes = {{.name = "embedding", .embedding = {1, 0}}}};
  for (const Description& description : {label, embedding}) {
    EXPECT_GT(Drawing({.description = description}).painted(), 30);
    EXPECT_FALSE(
        Drawing(with_object({.box = {20, 20, 80, 50}, .description = description})).has(20, 52, grey));
  }
  EXPECT_GT(Drawing({.events = {{"sound", "speech"}}}).painted(), 30);
}

TEST(Overlay, MovesATitleThatWouldHideAnother) {
  FrameResults results = with_object({.box = {30, 30, 90, 70}, .label = "      "});
  results.add({.box = {20, 30, 80, 70}, .label = "      ", .label_id = 1});
  const Drawing drawing(results);
  EXPECT_TRUE(drawing.has(34, 24, {255, 196, 48}));
  EXPECT_TRUE(drawing.has(34, 38, cyan));
}

TEST(Overlay, ClipsWhatLeavesTheFrame) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const auto cells = std::make_shared<std::vector<std::uint8_t>>(1, 1);
  for (const char* format : {"I420", "YUY2", "RGB"}) {
    FrameResults outside;
    FrameResults across;
    for (const float rotation : {0.0F, 0.1F}) {
      for (const Box& box : {Box{200, 200, 300, 300}, Box{-90, -90, -50, -50}, Box{nan, nan, nan, nan}}) {
        outside.add({.box = box,
                     .rotation = rotation,
                     .description = {.keypoints = {{{box.x0, box.y0}}}, .mask = {box, 1, 1, cells}}});
      }
      for (const Box& box : {Box{-1e30F, -1e30F, 1e30F, 1e30F}, Box{100, 74, 130, 99}, Box{-5, -5, 1, 1}}) {
        across.add({.box = box,
                    .rotation = rotation,
                    .label = std::string(999, 'W'),
                    .description = {.mask = {box, 1, 1, cells}}});
      }
    }
    EXPECT_EQ(Drawing(outside, format).painted(), 0) << format;
    EXPECT_FALSE(Drawing(across, format).has(100, 74, grey)) << format;
  }
}

}  // namespace
}  // namespace ocellus::test
