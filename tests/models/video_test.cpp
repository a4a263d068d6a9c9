// Runs models on real and generated images directly through the runtime, without Ocellus's elements.
#include <gst/app/gstappsink.h>
#include <gst/video/video.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "elements/support/video/mapped_frame.hpp"
#include "models/resolve.hpp"
#include "models/support/text.hpp"
#include "ocellus/runtime/core.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "tests/models/decoding.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

class Runner {
 public:
  explicit Runner(const ModelRequest& request)
      : model_(resolve_model(request)),
        request_(Core().compile_model(model_.model, "CPU", {.threads = 1}).create_infer_request()) {}

  /// `tone_curve`, if given, is applied to each value of the input tensor.
  Decoded run(const ImageView& image, std::optional<PixelRect> region = {},
              const std::function<float(float)>& tone_curve = {}) {
    const auto [format, placement, shape] =
        model_.image.get().plan(region.value_or(PixelRect{0, 0, image.width, image.height}));
    const Tensor input(ElementType::f32, shape);
    image_to_tensor(image, placement, format, input.data<float>());
    if (tone_curve) std::ranges::transform(input.values<float>(), input.data<float>(), tone_curve);
    const std::vector<Tensor> outputs = request_.infer(std::vector{input});
    return model_.decoder.get().decode({outputs, placement, format.width, format.height}, {});
  }

 private:
  ResolvedModel model_;
  InferRequest request_;
};

void for_each_frame(const std::string& clip, const std::function<void(const ImageView&)>& on_frame) {
  gst_init(nullptr, nullptr);
  const std::string launch = "filesrc location=\"" + data_file("clips/" + clip).string() +
                             "\" ! decodebin ! appsink name=sink sync=false max-buffers=2";
  GstElement* pipeline = gst_parse_launch(launch.c_str(), nullptr);
  GstElement* sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  while (GstSample* sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 60 * GST_SECOND)) {
    GstVideoInfo info;
    gst_video_info_from_caps(&info, gst_sample_get_caps(sample));
    on_frame(MappedFrame(gst_sample_get_buffer(sample), info).view());
    gst_sample_unref(sample);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(sink);
  gst_object_unref(pipeline);
}

bool covers(const Decoded& decoded, Point point) {
  return std::ranges::any_of(decoded.objects, [&](const Object& object) {
    return point.x >= object.box.x0 && point.x < object.box.x1 && point.y >= object.box.y0 &&
           point.y < object.box.y1;
  });
}

/// Returns the fraction of the image that the boxes cover. Overlaps count twice, so this is an upper bound.
float covered_fraction(const Decoded& decoded, const ImageView& image) {
  float area = 0;
  for (const Object& object : decoded.objects) area += object.box.area();
  return area / static_cast<float>(image.width * image.height);
}

TEST(Motion, FollowsASquareThroughNoiseAndAChangeOfLight) {
  constexpr int width = 320;
  constexpr int height = 240;
  std::minstd_rand noise(1);
  std::vector<std::uint8_t> pixels;
  Runner motion({"motion"});
  for (int frame = 0; frame < 60; ++frame) {
    const int left = frame < 30 ? width : (frame - 30) * 8;
    pixels.clear();
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        const bool square = x >= left && x < left + 40 && y >= 100 && y < 140;
        const int level = square ? 10 : 70 + (x / 20 + y / 20) % 2 * 50;
        pixels.push_back(
            static_cast<std::uint8_t>(level * (frame < 45 ? 1 : 2) + static_cast<int>(noise() % 9)));
      }
    }
    const Decoded found = motion.run({PixelFormat::gray8, width, height, {{{pixels.data(), width}}}});
    ASSERT_EQ(found.objects.size(), frame < 30 ? 0 : 1) << frame;
    if (frame < 30) continue;
    EXPECT_TRUE(near(found.objects[0].box, Box::of({left, 100, 40, 40}), 10)) << frame;
    EXPECT_EQ(found.objects[0].label, "motion");
  }
}

TEST(Motion, LeavesNoTrailAndAbsorbsAStoppedObject) {
  constexpr int width = 160;
  constexpr int height = 120;
  Runner motion({"motion"});
  for (int frame = 0; frame < 200; ++frame) {
    // The square enters while the background is still new, and stops at frame 39.
    const int right = std::clamp((frame - 5) * 4, 0, 136);
    std::vector<std::uint8_t> pixels(std::size_t{width} * height, 70);
    for (std::ptrdiff_t y = 48; y < 72; ++y) {
      std::fill(pixels.begin() + y * width + std::max(right - 24, 0), pixels.begin() + y * width + right,
                235);
    }
    const Decoded found = motion.run({PixelFormat::gray8, width, height, {{{pixels.data(), width}}}});
    if (frame == 39 || frame == 60) {
      ASSERT_EQ(found.objects.size(), 1);
      EXPECT_TRUE(near(found.objects[0].box, {112, 48, 136, 72}, 2));
    }
    EXPECT_TRUE(frame < 199 || found.objects.empty());
  }
}

struct Score {
  int pedestrians = 0;
  int found = 0;
  std::vector<float> covered_fractions;
};

/// Runs the motion model on a clip of pedestrians. `exposure`, if given, changes each pixel value of each
/// frame.
Score score_motion(const std::function<float(int frame, float value)>& exposure) {
  std::multimap<int, Point> pedestrians;
  for (const std::string& line : split(trimmed(read_file(data_file("mot/PETS09-S2L1/gt.txt"))), '\n')) {
    const std::vector<std::string> row = split(line, ',');
    pedestrians.emplace(std::stoi(row[0]) - 1, Point{std::stof(row[2]) + std::stof(row[4]) / 2,
                                                     std::stof(row[3]) + std::stof(row[5]) / 2});
  }
  Runner motion({"motion"});
  Score score;
  for_each_frame("vtest.avi", [&](const ImageView& image) {
    const auto frame = static_cast<int>(score.covered_fractions.size());
    std::function<float(float)> tone_curve;
    if (exposure) tone_curve = [&](float value) { return std::min(exposure(frame, value), 255.0F); };
    const Decoded found = motion.run(image, {}, tone_curve);
    for (auto [pedestrian, end] = pedestrians.equal_range(frame); pedestrian != end; ++pedestrian) {
      ++score.pedestrians;
      score.found += covers(found, pedestrian->second) ? 1 : 0;
    }
    score.covered_fractions.push_back(covered_fraction(found, image));
  });
  return score;
}

void expect_good_score(const Score& score) {
  ASSERT_EQ(score.covered_fractions.size(), 795);
  const double found = static_cast<double>(score.found) / score.pedestrians;
  const double mean =
      std::accumulate(score.covered_fractions.begin(), score.covered_fractions.end(), 0.0) / 795;
  testing::Test::RecordProperty("walkers_found", std::to_string(found));
  testing::Test::RecordProperty("mean_share", std::to_string(mean));
  testing::Test::RecordProperty("largest_share", std::to_string(std::ranges::max(score.covered_fractions)));
  EXPECT_GE(found, 0.95);
  EXPECT_LT(mean, 0.1);
  EXPECT_LT(std::ranges::max(score.covered_fractions), 0.3);
}

TEST(Motion, CoversThePedestriansAndLittleElse) {
  SKIP_WITHOUT_DATA();
  expect_good_score(score_motion({}));
}

TEST(Motion, ToleratesJumpsInExposure) {
  SKIP_WITHOUT_DATA();
  // Four changes of 50 frames each: brighter until the sky clips, darker, a steeper tone curve, and a ramp.
  expect_good_score(score_motion([](int frame, float value) {
    switch (frame / 50) {
      case 3: return value * 1.7F;
      case 6: return value * 0.5F;
      case 9: return value * value / 255;
      case 12: return value * (1 + static_cast<float>(frame % 50) * 0.02F);
      default: return value;
    }
  }));
}

const Box astronauts_face{181, 54, 274, 178};

TEST(Faces, AreFoundWithoutACard) {
  SKIP_WITHOUT_DATA();
  for_each_frame("astronaut.png", [](const ImageView& image) {
    for (const char* file :
         {"yunet_s_640_640.onnx", "yunet_n_dynamic.onnx", "yunet_s_640_qdq.onnx", "ultraface-RFB-320.onnx"}) {
      Runner detector({data_file("models") / file});
      // Try the whole image, and an off-centre region that is not square.
      for (const PixelRect& region : {PixelRect{0, 0, 512, 512}, PixelRect{101, 11, 333, 250}}) {
        const Decoded found = detector.run(image, region);
        ASSERT_EQ(found.objects.size(), 1) << file;
        EXPECT_GT(iou(found.objects[0].box, astronauts_face), 0.7) << file;
      }
    }
    const Decoded found =
        Runner({data_file("ir/face-detection-retail-0004/FP16/face-detection-retail-0004.xml")}).run(image);
    EXPECT_GT(iou(found.objects.at(0).box, astronauts_face), 0.7);
  });
}

TEST(Faces, GetTheSameLandmarksFromTwoModels) {
  SKIP_WITHOUT_DATA();
  for_each_frame("astronaut.png", [](const ImageView& image) {
    const auto five =
        Runner({data_file("models/yunet_s_640_640.onnx")}).run(image).objects.at(0).description.keypoints;
    const auto many = Runner({.model = data_file("models/openseeface_lm_model0_opt.onnx"),
                              .overrides = {{"input.color", "RGB"},
                                            {"input.resize", "stretch"},
                                            {"input.mean", "123.675, 116.28, 103.53"},
                                            {"input.scale", "58.395, 57.12, 57.375"},
                                            {"decoder.type", "openseeface"}}})
                          .run(image, PixelRect{172, 42, 112, 149})
                          .description.keypoints;
    // The tip of the nose and the corners of the mouth, within the customary tenth of the face's size.
    for (const auto& [index, same] : {std::pair{2, 30}, {3, 58}, {4, 62}}) {
      EXPECT_TRUE(near(many.at(same).position, five.at(index).position, astronauts_face.width() / 10))
          << index;
    }
  });
}

}  // namespace
}  // namespace ocellus::test
