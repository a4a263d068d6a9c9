// Trained models on real recordings.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "models/support/yaml.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace {

using Objects = std::vector<Object>;

std::string clip(const std::string& name) {
  return message("filesrc location=\"{}\" ! decodebin", data_file("clips/" + name).string());
}

std::string model(const std::string& name) { return message("\"{}\"", data_file("models/" + name).string()); }

std::vector<Objects> expected_objects() {
  std::vector<Objects> frames;
  std::ifstream lines(data_file("expected/yolox_nano-vtest.jsonl"));
  for (std::string line; std::getline(lines, line);) {
    const Yaml frame = Yaml::parse(line, "expected");
    frames.emplace_back();
    for (const Yaml& row : frame.at("boxes").list()) {
      const auto at = [&](std::size_t column) { return static_cast<float>(row.list().at(column).number()); };
      frames.back().push_back(
          {.box = {at(0), at(1), at(2), at(3)}, .label_id = static_cast<int>(at(5)), .confidence = at(4)});
    }
  }
  return frames;
}

/// The fraction of the confident objects in `sought` that are also in `among`.
double fraction_found(const std::vector<Objects>& sought, const std::vector<Objects>& among) {
  double confident = 0;
  double found = 0;
  for (std::size_t frame = 0; frame < sought.size(); ++frame) {
    for (const Object& object : sought[frame]) {
      if (object.confidence <= 0.5F) continue;
      const auto same = [&](const Object& other) {
        return other.label_id == object.label_id && iou(other.box, object.box) >= 0.9F;
      };
      ++confident;
      if (std::ranges::any_of(among.at(frame), same)) ++found;
    }
  }
  return found / confident;
}

TEST(RealModels, YoloxFindsWhatOnnxRuntimeFinds) {
  SKIP_WITHOUT_DATA();
  std::vector<Objects> ours;
  for (FrameResults& frame :
       results_of(clip("vtest.avi") + " ! ocellusdetect threshold=0.3 model=" + model("yolox_nano.onnx"))) {
    ours.push_back(std::move(frame.objects));
  }
  const std::vector<Objects> theirs = expected_objects();
  ASSERT_EQ(ours.size(), 795);
  ASSERT_EQ(theirs.size(), 795);
  const double recall = fraction_found(theirs, ours);
  const double precision = fraction_found(ours, theirs);
  std::cout << message("we find {:.2f}% of their boxes, and they find {:.2f}% of ours\n", 100 * recall,
                       100 * precision);
  EXPECT_GE(recall, 0.97);
  EXPECT_GE(precision, 0.97);
}

TEST(RealModels, TheThreeStagesGiveWhatDetectGives) {
  SKIP_WITHOUT_DATA();
  for (const std::string& name : {model("yolox_nano.onnx"), std::string("motion")}) {
    const std::string source = clip("vtest.avi") + " ! identity eos-after=21 ! ";
    const auto whole = results_of(source + "ocellusdetect model=" + name);
    const auto staged = results_of(
        source +
        message("ocelluspreprocess model={0} ! ocellusinfer model={0} ! ocellusdecode model={0}", name));
    ASSERT_GE(std::min(whole.size(), staged.size()), 20);
    EXPECT_FALSE(whole[19].objects.empty());
    EXPECT_TRUE(std::equal(whole.begin(), whole.begin() + 20, staged.begin(), same_results)) << name;
  }
}

std::vector<Event> events_of(const std::vector<FrameResults>& buffers) {
  std::vector<Event> events;
  for (const FrameResults& results : buffers) std::ranges::copy(results.events, std::back_inserter(events));
  return events;
}

TEST(RealModels, EightRecordingsInBatchesOfFourMatchTheirSoloRuns) {
  SKIP_WITHOUT_DATA();
  // Each is the same recording at another volume.
  const auto stream = [](std::size_t n, const std::string& settings) {
    return message("{} ! audioconvert ! volume volume={} ! ocellusaudio name=model{} model={} {}",
                   clip("silero_test.wav"), 1.0 / static_cast<double>(1 + n * n), n, model("silero_vad.onnx"),
                   settings);
  };
  std::array<std::vector<FrameResults>, 8> batched;
  std::string launch;
  for (std::size_t n = 0; n < batched.size(); ++n) {
    launch += message("{} ! fakesink name=end{} ", stream(n, "batch-size=4 batch-timeout=20"), n);
  }
  Pipeline pipeline(launch);
  for (std::size_t n = 0; n < batched.size(); ++n) pipeline.collect(message("end{}", n), batched.at(n));
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_GT(statistic(pipeline.element("model0"), "mean-batch"), 2);

  const auto same = [](const Event& a, const Event& b) {
    return a.start == b.start && a.end == b.end &&
           std::abs(a.confidence.value_or(0) - b.confidence.value_or(9)) < 1e-4F;
  };
  for (std::size_t n = 0; n < batched.size(); ++n) {
    const std::vector<Event> solo = events_of(results_of(stream(n, "batch-size=1")));
    EXPECT_FALSE(solo.empty());
    EXPECT_TRUE(std::ranges::equal(events_of(batched.at(n)), solo, same)) << n;
  }
}

}  // namespace
}  // namespace ocellus::test
