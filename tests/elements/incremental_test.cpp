// Tests `incremental` on models whose results are known: the box of a bright spot, or the mean of the frame.
#include <gmock/gmock.h>

#include <deque>
#include <random>
#include <thread>

#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace {

class IncrementalStreams : public testing::Test {
 protected:
  static constexpr int side = 256;

  static std::string detect(const std::string& model, const std::string& properties = "") {
    return message("ocellusdetect name=model incremental=true model={} {}", model, properties);
  }
  static std::string classify(const std::string& model) {
    return "ocellusclassify name=model incremental=true inference-region=full-frame model=" + model;
  }

  static Buffer with_spot(Harness& harness, const PixelRect& spot, int width = side) {
    Buffer frame = harness.frame(40);
    paint(frame.get(), width, spot, 204);
    return frame;
  }

  static void expect_spot(const FrameResults& results, const PixelRect& spot) {
    EXPECT_TRUE(results.analysed);
    ASSERT_EQ(results.objects.size(), 1) << "frame " << results.frame;
    EXPECT_EQ(results.objects[0].box.rounded(), spot) << "frame " << results.frame;
  }

  /// Moves a spot along a path of its own, with pauses and jumps.
  static void follow_spot(Harness& harness, int frames, int seed = 0, int width = side) {
    for (int i = 0; i < frames; ++i) {
      const int step = i / 8 % 2 == 0 ? i : i / 8 * 8;
      const PixelRect spot{(7 * step + 23 * seed) % 100, (i / 20 * 50 + 11 * seed) % 100, 12, 20};
      expect_spot(harness.process(with_spot(harness, spot, width)), spot);
    }
  }

  static double computed(const Harness& harness) { return statistic(harness.element("model"), "computed"); }

  Toys toys;
};

TEST_F(IncrementalStreams, AMovingSpotIsFoundForAFractionOfTheWork) {
  Harness harness(detect(toys.convolved_spot()), video_caps(side, side));
  follow_spot(harness, 60);
  EXPECT_EQ(statistic(harness.element("model"), "inferences"), 60);
  EXPECT_LT(computed(harness), 15);
}

TEST_F(IncrementalStreams, AStillFrameIsAnalysedForNothingButTheRefresh) {
  Harness harness(detect(toys.convolved_spot()), video_caps(side, side));
  const PixelRect spot{30, 40, 12, 20};
  for (int i = 0; i < 5; ++i) harness.process(with_spot(harness, spot));
  // At 25 frames a second, the refresh takes 125 frames for the 8 stripes.
  int idle_frames = 0;
  float area = 0;
  for (int i = 0; i < 125; ++i) {
    const double before = computed(harness);
    const FrameResults results = harness.process(with_spot(harness, spot));
    expect_spot(results, spot);
    idle_frames += computed(harness) == before ? 1 : 0;
    for (const Box& block : results.computed_blocks) area += block.width() * block.height();
  }
  EXPECT_EQ(idle_frames, 125 - 8);
  EXPECT_EQ(area, side * side);
}

TEST_F(IncrementalStreams, AChangeTooFaintToNoticeArrivesWithTheRefresh) {
  Harness harness(classify(toys.convolved_brightness()), video_caps(side, side));
  const auto mean = [&](std::uint8_t shade) {
    return values_of(harness.process(harness.frame(shade)).description).at(0);
  };
  for (int i = 0; i < 5; ++i) EXPECT_EQ(mean(100), 100);
  EXPECT_LT(mean(101), 100.2);
  for (int i = 0; i < 125; ++i) mean(101);
  EXPECT_EQ(mean(101), 101);
}

TEST_F(IncrementalStreams, ResultsStayRightWhileEverythingChangesAndAfterwards) {
  Harness harness(classify(toys.convolved_brightness()), video_caps(side, side));
  for (const int shade :
       {50, 50, 50, 50, 50, 90, 50, 50, 90, 130, 170, 210, 20, 20, 20, 20, 20, 20, 70, 70}) {
    const FrameResults results = harness.process(harness.frame(static_cast<std::uint8_t>(shade)));
    EXPECT_EQ(values_of(results.description).at(0), shade);
  }
}

TEST_F(IncrementalStreams, ALocalChangeThatScalesTheWholeImageIsFollowedAtOnce) {
  Harness harness(classify(toys.squared_brightness()), video_caps(side, side));
  // A sixteenth of the frame at 200 raises the mean from 40 to 50. It blinks for long enough to need a rest.
  for (int i = 0; i < 70; ++i) {
    const bool is_lit = i > 5 && (i < 12 || i % 2 == 0);
    Buffer frame = harness.frame(40);
    if (is_lit) paint(frame.get(), side, {0, 0, 64, 64}, 200);
    EXPECT_EQ(values_of(harness.process(std::move(frame)).description).at(0), is_lit ? 25 : 16) << i;
  }
  EXPECT_LT(computed(harness), 70);
}

TEST_F(IncrementalStreams, ASeekLeavesNothingOfTheEarlierFrames) {
  Harness harness(classify(toys.convolved_brightness()), video_caps(side, side));
  for (int i = 0; i < 5; ++i) harness.process(harness.frame(100));
  harness.flush();
  for (int i = 0; i < 5; ++i)
    EXPECT_EQ(values_of(harness.process(harness.frame(101)).description).at(0), 101);
}

TEST_F(IncrementalStreams, TheFrameSizeMayChangeWithAFreeOrALetterboxedInput) {
  for (const std::string& model : {toys.convolved_spot(-1), toys.convolved_spot(side, "letterbox")}) {
    Harness harness(detect(model), video_caps(side, side));
    follow_spot(harness, 12);
    harness.set_caps(video_caps(side, 128));
    follow_spot(harness, 12, 1);
    harness.set_caps(video_caps(128, side));
    follow_spot(harness, 12, 2, 128);
    EXPECT_LT(computed(harness), 24);
  }
}

TEST_F(IncrementalStreams, EachTileHasItsOwnCaches) {
  Harness harness(detect(toys.convolved_spot(-1), "tiles=2x1"), video_caps(576, side));
  follow_spot(harness, 30, 0, 576);
  EXPECT_EQ(statistic(harness.element("model"), "states"), 2);
  EXPECT_LT(computed(harness), 20);
}

TEST_F(IncrementalStreams, ANewThresholdAppliesToAStillFrame) {
  Harness harness(detect(toys.convolved_spot()), video_caps(side, side));
  const PixelRect spot{30, 40, 12, 20};
  for (int i = 0; i < 6; ++i) expect_spot(harness.process(with_spot(harness, spot)), spot);
  // The spot's confidence is 204 / 255 = 0.8.
  g_object_set(harness.element("model"), "threshold", 0.9, nullptr);
  EXPECT_THAT(harness.process(with_spot(harness, spot)).objects, testing::IsEmpty());
}

TEST_F(IncrementalStreams, ANewModelStartsAfresh) {
  Harness harness(detect(toys.convolved_spot()), video_caps(side, side));
  follow_spot(harness, 10);
  g_object_set(harness.element("model"), "model", toys.convolved_spot(-1).c_str(), nullptr);
  follow_spot(harness, 10, 3);
}

TEST_F(IncrementalStreams, EightStreamsEachMatchTheirSoloRun) {
  const std::string launch = detect(toys.convolved_spot());
  std::deque<Harness> streams;
  for (int n = 0; n < 8; ++n) streams.emplace_back(launch, video_caps(side, side));
  {
    std::vector<std::jthread> threads;
    for (int n = 0; n < 8; ++n) threads.emplace_back([&, n] { follow_spot(streams[n], 24, n); });
  }
  for (int n = 0; n < 8; ++n) {
    Harness solo(launch, video_caps(side, side));
    follow_spot(solo, 24, n);
    EXPECT_EQ(computed(streams[n]), computed(solo));
  }
}

TEST_F(IncrementalStreams, TheOrdinaryPlanRunsWhereAMaskCannotHelp) {
  for (const std::string& launch :
       {detect(toys.spot(side)), detect(toys.convolved_spot(), "device=REFERENCE")}) {
    Harness harness(launch, video_caps(side, side));
    follow_spot(harness, 6);
    EXPECT_EQ(computed(harness), 6);
  }
  Harness stateful(classify(toys.running_sum()), video_caps(8, 8));
  for (int i = 1; i <= 6; ++i)
    EXPECT_EQ(values_of(stateful.process(stateful.frame(5)).description).at(0), 5 * i);
}

TEST_F(IncrementalStreams, ObjectsCannotBeAnalysedIncrementally) {
  EXPECT_THAT(errors_of("ocellusclassify incremental=true model=" + toys.convolved_brightness()),
              testing::HasSubstr("needs inference-region=full-frame"));
}

TEST_F(IncrementalStreams, TheOverlayTintsTheComputedBlocks) {
  Harness harness(detect(toys.convolved_spot(), "threshold=0.9") + " ! ocellusoverlay show-blocks=true",
                  video_caps(side, side, "RGBx"));
  // The spot keeps the frame's maximum constant, which is a summary of the whole image.
  const PixelRect spot{0, 0, 4 * 8, 8};
  for (int i = 0; i < 5; ++i) harness.process(with_spot(harness, spot, 4 * side));
  Buffer frame = with_spot(harness, spot, 4 * side);
  paint(frame.get(), 4 * side, {4 * 100, 100, 4 * 8, 8}, 100);
  harness.push(std::move(frame));
  const std::vector<std::uint8_t> pixels = bytes_of(harness.pull().get());
  const auto green = [&](int x, int y) { return pixels.at(4 * (y * side + x) + 1); };
  EXPECT_GT(green(96, 96), 80);
  EXPECT_EQ(green(200, 200), 40);
}

}  // namespace
}  // namespace ocellus::test
