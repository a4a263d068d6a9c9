// Tests which frames and regions the inference elements run on, and the results that they attach.
#include <gmock/gmock.h>

#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

testing::AssertionResult within_a_pixel(const Box& found, const Box& expected) {
  const float error = std::max({std::abs(found.x0 - expected.x0), std::abs(found.y0 - expected.y0),
                                std::abs(found.x1 - expected.x1), std::abs(found.y1 - expected.y1)});
  if (error <= 1) return testing::AssertionSuccess();
  return testing::AssertionFailure() << message("found [{}, {}, {}, {}]", found.x0, found.y0, found.x1,
                                                found.y1);
}

class Inference : public testing::Test {
 protected:
  static constexpr int width = 192;
  static constexpr int height = 128;

  struct Patch {
    PixelRect rect;
    std::uint8_t value = 255;
    /// If the label is set, the input frame already has an object for this patch.
    std::string label;
    std::int64_t track_id = 0;
  };

  static Harness play(const std::string& launch) { return {launch, video_caps(width, height)}; }

  /// Processes a black frame with the patches painted on it.
  static FrameResults show(Harness& harness, const std::vector<Patch>& patches) {
    Buffer frame = harness.frame();
    for (const auto& [rect, value, label, track_id] : patches) {
      paint(frame.get(), width, rect, value);
      if (label.empty()) continue;
      edit_results(frame.get())
          .add({.box = Box::of(rect),
                .label = label,
                .confidence = static_cast<float>(value) / 255,
                .track_id = track_id});
    }
    return harness.process(std::move(frame));
  }

  /// The first value of each object, or -1.
  static std::vector<float> object_values(const FrameResults& results) {
    std::vector<float> values;
    for (const Object& object : results.objects) {
      values.push_back(object.description.empty() ? -1 : values_of(object.description).at(0));
    }
    return values;
  }

  Toys toys;
};

TEST_F(Inference, ABoxIsInFramePixelsForEveryResizeMode) {
  for (const std::string& model :
       {toys.spot(128), toys.spot(128, "letterbox"), toys.spot(128, "crop"), toys.spot(-1, "letterbox")}) {
    Harness harness = play("ocellusdetect model=" + model);
    // The spot touches the bottom edge, so it is next to the padding.
    const FrameResults results = show(harness, {{{60, 98, 45, 30}}});
    ASSERT_EQ(results.objects.size(), 1);
    EXPECT_TRUE(within_a_pixel(results.objects[0].box, {60, 98, 105, 128}));
    EXPECT_EQ(results.objects[0].label, "spot");
    const FrameResults nothing = show(harness, {});
    EXPECT_TRUE(nothing.analysed && nothing.objects.empty());
  }
}

TEST_F(Inference, SecondStageBoxesAndKeypointsLandWithinAPixel) {
  Harness harness =
      play(message("ocellusclassify model={} margin=0.1 ! ocellusdetect model={} inference-region=roi-list "
                   "object-class=car",
                   toys.peak(), toys.spot(64, "letterbox")));
  const FrameResults results = show(harness, {{{130, 20, 50, 30}, 60, "car"},
                                              {{160, 35, 12, 6}, 200},
                                              {{163, 37, 2, 2}, 255},
                                              {{10, 70, 20, 40}, 255, "person"}});
  ASSERT_EQ(results.objects.size(), 3);
  EXPECT_TRUE(within_a_pixel(results.objects[2].box, {160, 35, 172, 41}));
  EXPECT_EQ(results.objects[2].parent_id, results.objects[0].region_id);
  const Point peak = results.objects[0].description.keypoints.at(0).position;
  EXPECT_NEAR(peak.x, 164, 1);
  EXPECT_NEAR(peak.y, 38, 1);
}

TEST_F(Inference, AnObjectOnATileSeamGivesOneBox) {
  Harness harness = play("ocellusdetect name=detect tiles=2x2 model=" + toys.spot(128));
  // Tiles share x from 85 to 107 and y from 56 to 72: inside that, across one seam, and across both.
  for (const PixelRect rect :
       {PixelRect{90, 60, 10, 8}, {50, 10, 100, 20}, {80, 10, 20, 20}, {40, 30, 120, 80}}) {
    const FrameResults results = show(harness, {{rect}});
    ASSERT_EQ(results.objects.size(), 1);
    EXPECT_TRUE(within_a_pixel(results.objects[0].box, Box::of(rect)));
  }
  EXPECT_EQ(show(harness, {{{10, 10, 60, 20}}, {{120, 10, 60, 20}}}).objects.size(), 2);
  EXPECT_EQ(statistic(harness.element("detect"), "inferences"), 5 * 4);
}

TEST_F(Inference, AnObjectKeepsOneIdWhileItCrossesASeam) {
  Harness harness = play("ocellusdetect tiles=2x1 model=" + toys.spot(128) + " ! ocellustrack");
  std::set<std::int64_t> ids;
  for (int x = 20; x < 140; x += 4) {
    const FrameResults results = show(harness, {{{x, 40, 40, 40}}});
    ASSERT_EQ(results.objects.size(), 1);
    if (x > 40) ids.insert(results.objects[0].track_id);
  }
  EXPECT_THAT(ids, ElementsAre(1));
}

TEST_F(Inference, FramesBetweenIntervalsAreNotAnalysed) {
  Harness harness = play("ocellusdetect inference-interval=3 model=" + toys.spot());
  for (int frame = 0; frame < 7; ++frame) {
    const FrameResults results = show(harness, {{{30, 30, 30, 30}}});
    EXPECT_EQ(results.analysed, frame % 3 == 0);
    EXPECT_EQ(results.objects.size(), frame % 3 == 0 ? 1 : 0);
  }
}

TEST_F(Inference, AGateOpensOnlyForItsClasses) {
  Harness harness = play("ocellusdetect gated=true object-class=motion model=" + toys.spot());
  EXPECT_FALSE(show(harness, {{{30, 30, 30, 30}}}).analysed);
  EXPECT_FALSE(show(harness, {{{30, 30, 30, 30}, 255, "cat"}}).analysed);
  const FrameResults open = show(harness, {{{30, 30, 30, 30}}, {{0, 0, 4, 4}, 0, "motion"}});
  EXPECT_TRUE(open.analysed);
  EXPECT_TRUE(within_a_pixel(open.objects.at(1).box, {30, 30, 60, 60}));
}

TEST_F(Inference, AClosedGateStillLetsAFrameThroughNowAndThen) {
  for (const auto& [timeout, expected] :
       {std::pair("", std::vector{50}), {"gate-timeout=1", {25, 50}}, {"gate-timeout=0", {}}}) {
    Harness harness = play(message("ocellusdetect gated=true {} model={}", timeout, toys.spot()));
    std::vector<int> analysed;
    for (int frame = 0; frame < 60; ++frame) {
      if (!show(harness, {{{30, 30, 30, 30}}}).objects.empty()) analysed.push_back(frame);
    }
    EXPECT_EQ(analysed, expected) << timeout;
  }
}

TEST_F(Inference, MaxObjectsKeepsTheMostConfidentOfAllTiles) {
  Harness harness = play("ocellusdetect tiles=2x2 max-objects=2 model=" + toys.spot());
  const FrameResults results =
      show(harness, {{{10, 10, 30, 30}, 153}, {{150, 10, 30, 30}, 255}, {{10, 90, 30, 30}, 204}});
  ASSERT_EQ(results.objects.size(), 2);
  EXPECT_NEAR(results.objects[0].confidence, 1, 1e-5);
  EXPECT_NEAR(results.objects[1].confidence, 0.8, 1e-5);
}

TEST_F(Inference, MaxObjectsIsRefusedWhereThereAreNoObjectsToLimit) {
  for (const std::string element : {"ocellusclassify inference-region=full-frame", "ocelluspreprocess"}) {
    EXPECT_THAT(errors_of(element + " max-objects=2 model=" + toys.brightness()),
                testing::HasSubstr("max-objects limits the earlier objects"));
  }
}

TEST_F(Inference, TheThresholdCanChangeWhilePlaying) {
  Harness harness = play("ocellusdetect name=detect threshold=0.9 classes=spot model=" + toys.spot());
  EXPECT_THAT(show(harness, {{{30, 30, 30, 30}, 204}}).objects, IsEmpty());
  g_object_set(harness.element("detect"), "threshold", 0.7, nullptr);
  EXPECT_NEAR(show(harness, {{{30, 30, 30, 30}, 204}}).objects.at(0).confidence, 0.8, 1e-5);
}

TEST_F(Inference, OnlyTheChosenClassesAreReported) {
  Harness harness = play(
      "ocellusclassify inference-region=full-frame scale=255 classes=a,c decoder=\"{type: multi-label, "
      "activation: none}\" model=" +
      toys.clip());
  for (int frame = 0; frame < 2; ++frame) harness.process(harness.frame(200));
  EXPECT_THAT(harness.process(harness.frame(190)).description.attributes,
              ElementsAre(testing::Field(&Attribute::label, "a"), testing::Field(&Attribute::label, "c")));
}

TEST_F(Inference, ClassifyDescribesObjectsOfItsClassWithTheirMargin) {
  Harness harness =
      play("ocellusclassify object-class=car,bus attribute-name=shade model=" + toys.brightness());
  const FrameResults results = show(
      harness, {{{0, 0, 20, 20}, 10, "car"}, {{40, 0, 20, 20}, 20, "cat"}, {{80, 0, 20, 20}, 30, "bus"}});
  EXPECT_THAT(object_values(results), ElementsAre(10, -1, 30));
  EXPECT_NE(results.objects[0].description.attribute("shade"), nullptr);

  // With a margin of half its size on each side, the object fills a quarter of the model's input.
  Harness wider = play("ocellusclassify margin=0.5 model=" + toys.brightness());
  EXPECT_THAT(object_values(show(wider, {{{40, 40, 20, 20}, 200, "car"}})), ElementsAre(50));
}

TEST_F(Inference, ObjectsOutsideTheFrameOrWithoutAreaAreLeftAlone) {
  Harness harness = play("ocellusclassify model=" + toys.brightness());
  FrameResults given;
  for (const Box box : {Box{-50, -50, -10, -10}, {5, 5, 5, 9}, {NAN, 0, 9, 9}, {-1e30F, 100, 1e30F, 500}}) {
    given.add({.box = box});
  }
  EXPECT_THAT(object_values(harness.process(with_results(harness.frame(7), given))),
              ElementsAre(-1, -1, -1, 7));
}

TEST_F(Inference, MaxObjectsPrefersTheMostConfidentAndRotatesAmongTracks) {
  Harness harness = play("ocellusclassify max-objects=1 model=" + toys.brightness());
  EXPECT_THAT(object_values(show(harness, {{{0, 0, 20, 20}, 10, "car"}, {{40, 0, 20, 20}, 20, "car"}})),
              ElementsAre(-1, 20));
  const auto tracks = [&](std::uint8_t a, std::uint8_t b) {
    return object_values(show(harness, {{{0, 0, 20, 20}, a, "car", 1}, {{40, 0, 20, 20}, b, "car", 2}}));
  };
  EXPECT_THAT(tracks(10, 20), ElementsAre(-1, 20));
  EXPECT_THAT(tracks(11, 21), ElementsAre(11, 20));
  EXPECT_THAT(tracks(12, 22), ElementsAre(11, 22));
}

TEST_F(Inference, ATrackRepeatsItsResultUntilItIsClassifiedAgain) {
  const std::map<int, std::vector<float>> expected{{3, {1, 1, 1, 4, 4}}, {0, {1, 1, 1, 1, 1}}};
  for (const auto& [interval, values] : expected) {
    Harness harness =
        play(message("ocellusclassify reclassify-interval={} model={}", interval, toys.brightness()));
    for (std::uint8_t shade = 1; shade <= 5; ++shade) {
      EXPECT_THAT(
          object_values(show(harness, {{{0, 0, 20, 20}, shade, "car", 7}, {{40, 0, 20, 20}, shade, "car"}})),
          ElementsAre(values[shade - 1], shade));
    }
  }
}

TEST_F(Inference, TwoTracksShareBatchesButNotState) {
  Harness harness = play("ocellusclassify name=classify batch-size=4 model=" + toys.running_sum());
  for (int step = 1; step <= 5; ++step) {
    // The order of the objects must not matter.
    std::vector<Patch> patches{{{0, 0, 20, 20}, 3, "car", 1}, {{40, 0, 20, 20}, 50, "car", 2}};
    if (step % 2 == 0) std::ranges::reverse(patches);
    const std::vector<float> sums = object_values(show(harness, patches));
    EXPECT_EQ(sums.at(step % 2 == 0 ? 1 : 0), 3 * step);
    EXPECT_EQ(sums.at(step % 2 == 0 ? 0 : 1), 50 * step);
  }
  EXPECT_EQ(statistic(harness.element("classify"), "mean-batch"), 2);
}

TEST_F(Inference, ATracksStateIsFreedWhenItEnds) {
  Harness harness = play("ocellusclassify name=classify model=" + toys.running_sum());
  const Patch staying{{0, 0, 20, 20}, 1, "car", 1};
  const Patch leaving{{40, 0, 20, 20}, 5, "car", 2};
  show(harness, {staying, leaving});
  show(harness, {staying});
  EXPECT_THAT(object_values(show(harness, {staying, leaving})), ElementsAre(3, 10));
  EXPECT_EQ(statistic(harness.element("classify"), "states"), 2);
  for (int frame = 0; frame < 300; ++frame) show(harness, {staying});
  EXPECT_EQ(statistic(harness.element("classify"), "states"), 1);
  EXPECT_THAT(object_values(show(harness, {staying, leaving})), ElementsAre(304, 5));
}

TEST_F(Inference, AMissingTrackerOrPreprocessorIsReported) {
  for (const auto& [element, missing] :
       {std::pair("ocellusclassify", "ocellustrack"), {"ocellusinfer", "ocelluspreprocess"}}) {
    Harness harness = play(message("{} model={}", element, toys.running_sum()));
    for (int frame = 0; frame < 50; ++frame) {
      EXPECT_THAT(object_values(show(harness, {{{0, 0, 20, 20}, 1, "car"}})), ElementsAre(-1));
    }
    EXPECT_THAT(harness.warnings(), HasSubstr(missing));
  }
}

TEST_F(Inference, AClipIsTheLastFramesOfItsStreamOrTrack) {
  Harness harness = play(message(
      "ocellusclassify model={0} ! ocellusclassify inference-region=full-frame model={0}", toys.clip()));
  const auto step = [&](std::uint8_t shade) {
    const auto twice = static_cast<std::uint8_t>(2 * shade);
    return show(harness, {{{0, 0, 96, 128}, shade, "car", 1}, {{96, 0, 96, 128}, twice, "car", 2}});
  };
  step(2);
  const FrameResults early = step(4);
  EXPECT_TRUE(!early.analysed && early.description.empty() && early.objects[0].description.empty());
  step(6);
  const FrameResults full = step(8);
  EXPECT_THAT(values_of(full.objects[0].description), ElementsAre(4, 6, 8));
  EXPECT_THAT(values_of(full.objects[1].description), ElementsAre(8, 12, 16));
  EXPECT_THAT(values_of(full.description), ElementsAre(6, 9, 12));
  harness.flush();
  EXPECT_TRUE(step(10).description.empty());
}

TEST_F(Inference, TheThreeStagesGiveWhatOneElementGives) {
  struct Case {
    std::string element, model, regions;
  };
  const std::vector<Case> cases{{"detect", toys.spot(64, "letterbox"), "tiles=3x2 inference-interval=2"},
                                {"detect", toys.spot(), "inference-region=roi-list margin=0.3"},
                                {"classify", toys.running_sum(false), "inference-region=roi-list"},
                                {"classify", toys.clip(), "inference-region=full-frame"}};
  for (const auto& [element, model, regions] : cases) {
    Harness whole = play(message("ocellus{} model={} {}", element, model, regions));
    Harness staged =
        play(message("ocelluspreprocess model={0} {1} ! ocellusinfer model={0} ! ocellusdecode model={0}",
                     model, regions));
    bool found = false;
    for (int x = 10; x < 150; x += 20) {
      const std::vector<Patch> patches{{{x, 40, 35, 50}, 230, "car", 4}};
      const FrameResults expected = show(whole, patches);
      EXPECT_TRUE(same_results(show(staged, patches), expected)) << element << " " << regions;
      found |= expected.objects.size() > 1 || !expected.description.empty() ||
               !expected.objects[0].description.empty();
    }
    EXPECT_TRUE(found);
  }
}

TEST_F(Inference, PropertiesSetEachStepOfPreprocessing) {
  Harness harness(
      "ocelluspreprocess resize=letterbox align=top-left pad=30 mean=10 scale=4 width=4 height=4 model=" +
          toys.spot(-1),
      video_caps(8, 4));
  const RegionTensors region = harness.process(harness.frame(50)).tensors.at(0);
  EXPECT_EQ(region.inputs.at(0).name, "picture");
  EXPECT_TRUE(close_to(region.inputs[0].tensor,
                       floats({1, 1, 4, 4}, {10, 10, 10, 10, 10, 10, 10, 10, 5, 5, 5, 5, 5, 5, 5, 5})));
  EXPECT_EQ(region.placement, (Placement{{0, 0, 8, 4}, {0, 0, 4, 2}}));
}

TEST_F(Inference, AnApplicationCanReadAndReplaceTensorsBetweenStages) {
  const std::string model = toys.brightness(1, 2);
  Harness before = play("ocelluspreprocess model=" + model);
  Harness infer = play("ocellusinfer model=" + model);
  Harness after = play("ocellusdecode model=" + model);
  before.push(before.frame(9));
  Buffer frame = before.pull();
  edit_results(frame.get()).tensors.at(0).inputs.at(0).tensor =
      floats({1, 1, 4, 4}, std::vector<float>(16, 21));
  infer.push(std::move(frame));
  frame = infer.pull();
  Tensor& output = edit_results(frame.get()).tensors.at(0).outputs.at(0).tensor;
  EXPECT_EQ(output.item<float>(), 42);
  output = floats({1, 1}, {5});
  EXPECT_THAT(values_of(after.process(std::move(frame)).description), ElementsAre(5));

  infer.push(with_results(infer.frame(), {.tensors = {{.inputs = {{"picture", floats({1, 2}, {1, 2})}}}}}));
  infer.finish();
  EXPECT_THAT(infer.errors(), AllOf(HasSubstr("{1,2}"), HasSubstr("1,4,4}")));
}

TEST_F(Inference, WrongSettingsAreErrorsThatNameTheCause) {
  const std::string spot = " model=" + toys.spot();
  const std::string labels = toys.folder().write("labels.txt", "a\nb\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ocellusdetect", "'model' is not set"},
      {"ocellusdetect model=yolox-nanno", "did you mean 'yolox-nano'"},
      {"ocellusdetect model=missing.onnx", "missing.onnx"},
      {"ocellusdetect device=TPU" + spot, "TPU"},
      {"ocellusdetect classes=spott" + spot, "did you mean 'spot'"},
      {"ocellusdetect tiles=3" + spot, "such as 3x2, found '3'"},
      {"ocellusdetect object-class=spot" + spot, "set 'classes'"},
      {"ocellusdetect decoder=ssd" + spot, "{1,1,5}"},
      {"ocellusdetect resize=squash" + spot, "squash"},
      {"ocellusclassify labels-file=" + labels + " model=" + toys.clip(), "{1,3}"},
      {"ocellusclassify" + spot, "use ocellusdetect"},
      {"ocellusdetect model=" + toys.brightness(), "use ocellusclassify"},
      {"ocellusdetect model=" + toys.loudness(), "is for sound"},
      {"ocelluspreprocess" + spot + " ! ocellusdecode" + spot, "put ocellusinfer before"}};
  for (const auto& [launch, cause] : cases) EXPECT_THAT(errors_of(launch), HasSubstr(cause)) << launch;
}

TEST_F(Inference, AFrameThatIsTooShortIsAnError) {
  Harness harness = play("ocellusdetect model=" + toys.spot());
  harness.push(make_frame(video_caps(8, 8), 0));
  EXPECT_THAT(harness.finish(), IsEmpty());
  EXPECT_THAT(harness.errors(), HasSubstr("192x128 GRAY8 frame of 64 bytes"));
}

TEST_F(Inference, EveryPixelFormatGivesTheTensorOfItsColours) {
  // videotestsrc pads the rows of this width.
  for (const std::string format :
       {"I420", "YV12", "NV12", "YUY2", "RGB", "BGR", "RGBA", "BGRx", "ARGB", "xBGR"}) {
    for (const std::string matrix : {"bt601", "bt709"}) {
      const bool is_rgb = format.find('B') != std::string::npos;
      const std::vector<FrameResults> frames =
          results_of(message("videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc86432 ! "
                             "{}{} ! ocelluspreprocess model=motion",
                             video_caps(38, 23, format), is_rgb ? "" : ",colorimetry=" + matrix));
      const Tensor input = frames.at(0).tensors.at(0).inputs.at(0).tensor;
      const std::span<const float> values = input.values<float>();
      const std::size_t plane = values.size() / 3;
      for (const auto& [channel, expected] : {std::pair(0, 200), {1, 100}, {2, 50}}) {
        const auto [least, most] = std::ranges::minmax(values.subspan(channel * plane, plane));
        EXPECT_TRUE(least > expected - 3 && most < expected + 3)
            << format << " " << matrix << ": " << least << " to " << most;
      }
    }
  }
}

}  // namespace
}  // namespace ocellus::test
