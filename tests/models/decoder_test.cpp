#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ocellus/runtime/error.hpp"
#include "tests/models/decoding.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

const float ln2 = std::numbers::ln2_v<float>;

/// At 64x64, the grids of strides 8, 16 and 32 have 64, 16 and 4 cells.
NamedTensors yunet_outputs() {
  NamedTensors outputs;
  for (const std::int64_t stride : {8, 16, 32}) {
    const auto add = [&](const std::string& kind, const std::vector<float>& values) {
      const Shape shape{1, 4096 / stride / stride, std::ssize(values)};
      outputs.push_back({kind + std::to_string(stride),
                         with_rows(shape, {{1, stride == 32 ? values : std::vector<float>()}})});
    };
    add("cls_", {0.64F});
    add("obj_", {1});
    add("bbox_", {0, 0.5F, 0, -ln2});
    add("kps_", {-0.25F, 0.25F, 0, 0, 0, 0, 0, 0, 0.25F, 0.75F});
  }
  return outputs;
}

/// Each case encodes the same detection: class 1 (or the only class), confidence 0.8, from (16, 8) to (48,
/// 24).
struct DetectorCase {
  std::string section;
  NamedTensors outputs;
};

std::vector<DetectorCase> detector_cases() {
  Tensor blob(ElementType::f32, {1, 1, 8, 8});
  for (const std::size_t cell : {10, 11, 12, 21}) blob.values<float>()[cell] = 0.8F;
  // Cell 1 of a 2x2 grid, whose corner is at (32, 0), and an anchor of 16x16.
  const auto grid = [](const std::vector<float>& values) {
    return with_columns(7, 4, {{1, values}}).reshaped({1, 7, 2, 2});
  };
  return {
      {"{type: yolox, labels: [a, b]}",
       {{"out", with_rows({1, 84, 7}, {{65, {1, 1, ln2, 0, 0.9F, 0.1F, 0.8F / 0.9F}}})}}},
      {"{type: yunet, labels: [b]}", yunet_outputs()},
      {"{type: yolov3, labels: [a, b], anchors: [9, 9, 16, 16], masks: [1]}",
       {{"out", grid({0, 0.5F, ln2, 0, 1, 0, 0.8F})}}},
      {"{type: yolov5-grids, labels: [a, b], anchors: [32, 64], masks: [0]}",
       {{"out", grid({0.25F, 0.5F, 0.5F, 0.25F, 1, 0, 0.8F})}}},
      {"{type: yolov5, labels: [a, b]}",
       {{"out", with_rows({1, 252, 7}, {{9, {32, 16, 32, 16, 0.8F, 0.2F, 1}}})}}},
      {"{type: yolo, labels: [a, b]}", {{"out", with_columns(6, 84, {{83, {32, 16, 32, 16, 0.3F, 0.8F}}})}}},
      {"{type: yolo, labels: [a, b]}", {{"out", with_rows({1, 300, 6}, {{0, {16, 8, 48, 24, 0.8F, 1}}})}}},
      {"{type: ssd, labels: [a, b]}",
       {{"out", with_rows({1, 1, 3, 7}, {{0, {0, 1, 0.8F, 0.25F, 0.125F, 0.75F, 0.375F}},
                                         {1, {-1}},
                                         {2, {0, 0, 1, 0, 0, 1, 1}}})}}},
      {"{type: boxes-labels, labels: [a, b]}",
       {{"boxes", floats({1, 5}, {16, 8, 48, 24, 0.8F})}, {"labels", Tensor::of<std::int64_t>({1}, {1})}}},
      {"{type: boxes-labels, labels: [a, b], coordinates: normalized}",
       {{"labels", Tensor::of<std::int32_t>({1, 2}, {0, 1})},
        {"boxes", floats({1, 2, 4}, {0, 0, 1, 1, 0.25F, 0.125F, 0.75F, 0.375F})},
        {"scores", floats({1, 2}, {0.1F, 0.8F})}}},
      {"{type: ultraface, labels: [b]}",
       {{"scores", with_rows({1, 9, 2}, {{0, {1, 0}}, {3, {0.2F, 0.8F}}})},
        {"boxes", with_rows({1, 9, 4}, {{3, {0.25F, 0.125F, 0.75F, 0.375F}}})}}},
      // The softmax of (0, ln 8, 0) is (0.1, 0.8, 0.1), and the sigmoid of ln 4 is 0.8.
      {"{type: detr, labels: [a, b]}",
       {{"logits", floats({1, 2, 3}, {0, 0, 9, 0, 3 * ln2, 0})},
        {"pred_boxes", floats({1, 2, 4}, {0.5F, 0.5F, 1, 1, 0.5F, 0.25F, 0.5F, 0.25F})}}},
      {"{type: detr, labels: [a, b]}",
       {{"logits", floats({1, 2, 2}, {-9, -9, -1, 2 * ln2})},
        {"pred_boxes", floats({1, 2, 4}, {0.5F, 0.5F, 1, 1, 0.5F, 0.25F, 0.5F, 0.25F})}}},
      {"{type: rt-detr, labels: [a, b]}",
       {{"out", with_rows({1, 9, 6}, {{4, {0.5F, 0.25F, 0.5F, 0.25F, 0.8F, 1}}})}}},
      {"{type: rt-detr, labels: [a, b]}",
       {{"out", with_rows({1, 9, 6}, {{4, {0.5F, 0.25F, 0.5F, 0.25F, 0, 0.8F}}})}}},
      {"{type: blobs, labels: [b]}", {{"out", blob}}},
      {"{type: yolov2, labels: [a, b], anchors: [0.5, 0.5]}",
       {{"out", grid({0, 0.5F, ln2, 0, 1, 0, 0.8F}).reshaped({1, 28})}}},
      {"{type: yolov7, labels: [a, b]}", {{"out", floats({1, 7}, {0, 16, 8, 48, 24, 1, 0.8F})}}},
      {"{type: boxes-scores, labels: [a, b]}",
       {{"x", floats({1, 1, 2}, {0.1F, 0.8F})}, {"y", floats({1, 1, 4}, {16, 8, 48, 24})}}},
      {"{type: mask-rcnn, labels: [a, b], class-offset: 1}",
       {{"x", floats({1, 5}, {16, 8, 48, 24, 0.8F})},
        {"y", Tensor::of<std::int64_t>({1}, {0})},
        {"z", blob.reshaped({1, 8, 8})}}},
  };
}

TEST(Detectors, ReturnBoxesInFramePixels) {
  for (const auto& [section, outputs] : detector_cases()) {
    SCOPED_TRACE(section);
    const Decoded whole = decode(section, outputs);
    ASSERT_EQ(whole.objects.size(), 1);
    EXPECT_TRUE(near(whole.objects[0].box, {16, 8, 48, 24}));
    EXPECT_EQ(whole.objects[0].label, "b");
    EXPECT_NEAR(whole.objects[0].confidence, 0.8, 1e-5);
    EXPECT_TRUE(decode(section, outputs, {}, {.confidence = 0.85F}).objects.empty());

    // An off-centre object that is not square: twice as wide and half as high as the tensor.
    const Decoded inner = decode(section, outputs, {.region = {101, 53, 128, 32}});
    ASSERT_EQ(inner.objects.size(), 1);
    EXPECT_TRUE(near(inner.objects[0].box, {133, 57, 197, 65}));
  }
}

TEST(Detectors, KeepABoxThatTouchesThePadding) {
  const Tensor rows =
      with_rows({1, 300, 6}, {{0, {308.4F, 376.3F, 463.9F, 500.4F, 0.9F, 0}}, {1, {9, 9, 99, 99, 0.8F, 0}}});
  const Decoded decoded =
      decode("{type: yolo}", {{"out", rows}}, {640, 640, {0, 0, 1920, 1080}, Fit::letterbox});
  ASSERT_EQ(decoded.objects.size(), 1) << "a box that is all padding is dropped";
  EXPECT_TRUE(near(decoded.objects[0].box, {925, 709, 1392, 1080}, 0.5F));
  EXPECT_EQ(decoded.objects[0].label, "0");
}

TEST(Detectors, SuppressOverlapsWithinAClass) {
  // The first two overlap by 360 / 440.
  const NamedTensors outputs{{"out", with_columns(6, 84,
                                                  {{0, {20, 20, 20, 20, 0.6F, 0}},
                                                   {1, {22, 20, 20, 20, 0.9F, 0}},
                                                   {2, {20, 20, 20, 20, 0, 0.7F}}})}};
  const Decoded decoded = decode("{type: yolo}", outputs);
  ASSERT_EQ(decoded.objects.size(), 2);
  EXPECT_EQ(decoded.objects[0].confidence, 0.9F);
  EXPECT_EQ(decoded.objects[1].label_id, 1);
  EXPECT_EQ(decode("{type: yolo}", outputs, {}, {.iou = 0.83F}).objects.size(), 3);
  EXPECT_EQ(decode("{type: yolo, iou-threshold: 0.81}", outputs).objects.size(), 2);
  EXPECT_EQ(decode("{type: yolo, max-objects: 1}", outputs).objects.size(), 1);
}

TEST(Detectors, AcceptAnOutputWithNoRows) {
  const auto decoder = decoder_for("{type: boxes-labels}", detector_cases()[8].outputs, 64, 64);
  EXPECT_TRUE(
      decode(*decoder, {{"boxes", Tensor("f32", {0, 5})}, {"labels", Tensor("i64", {0})}}).objects.empty());
  EXPECT_TRUE(decode("{type: ssd}", {{"out", Tensor("f32", {1, 1, 0, 7})}}).objects.empty());
  EXPECT_TRUE(decode("{type: yolo}", {{"out", Tensor("f32", {1, 0, 6})}}).objects.empty());
}

TEST(Detectors, PlaceKeypointsOnAnObject) {
  const View object{.region = {101, 53, 128, 32}};
  const Description face = decode("{type: yunet}", yunet_outputs(), object).objects.at(0).description;
  ASSERT_EQ(face.keypoints.size(), 5);
  EXPECT_TRUE(near(face.keypoints[0].position, {101 + 24 * 2, 53 + 8 / 2.0F}));
  EXPECT_TRUE(near(face.keypoints[4].position, {101 + 40 * 2, 53 + 24 / 2.0F}));
  EXPECT_EQ(face.skeleton->names[2], "nose");

  for (const Tensor& output :
       {with_columns(11, 84, {{5, {32, 16, 32, 16, 0.8F, 20, 10, 0.9F, 40, 22, 0.1F}}}),
        with_rows({1, 300, 12}, {{0, {16, 8, 48, 24, 0.8F, 0, 20, 10, 0.9F, 40, 22, 0.1F}}})}) {
    const Description pose =
        decode("{type: yolo-pose, keypoints: [head, tail], limbs: [[0, 1]]}", {{"out", output}}, object)
            .objects.at(0)
            .description;
    ASSERT_EQ(pose.keypoints.size(), 2);
    EXPECT_TRUE(near(pose.keypoints[1].position, {181, 64}));
    EXPECT_EQ(pose.keypoints[1].confidence, 0.1F);
    EXPECT_EQ(pose.skeleton->limbs.size(), 1);
  }
}

/// The first prototype is 1 left of x = 32 and -1 right of it.
NamedTensors segment_outputs(float weight) {
  Tensor prototypes(ElementType::f32, {1, 2, 16, 16});
  for (std::size_t i = 0; i < 256; ++i) prototypes.values<float>()[i] = i % 16 < 8 ? 1 : -1;
  return {{"prototypes", prototypes}, {"out", with_columns(7, 84, {{3, {32, 16, 32, 16, 0.8F, weight, 5}}})}};
}

TEST(Detectors, ComputeMasksFromPrototypes) {
  const Mask mask = decode("{type: yolo-segment}", segment_outputs(2), {.region = {0, 0, 128, 128}})
                        .objects.at(0)
                        .description.mask;
  EXPECT_TRUE(near(mask.area, {32, 16, 96, 48}));
  ASSERT_EQ(mask.cells->size(), 32 * 16);
  for (std::size_t i = 0; i < mask.cells->size(); ++i) ASSERT_EQ((*mask.cells)[i], i % 32 < 16 ? 1 : 0) << i;
  EXPECT_TRUE(decode("{type: yolo-segment}", segment_outputs(0)).objects.empty());
}

NamedTensors oriented_outputs() {
  const float eighth_turn = std::numbers::pi_v<float> / 4;
  return {{"out", with_columns(6, 84,
                               {{0, {32, 32, 40, 4, 0.9F, eighth_turn}},
                                {1, {32, 32, 40, 4, 0.8F, -eighth_turn}},
                                {2, {33, 33, 40, 4, 0.7F, eighth_turn}}})}};
}

TEST(Detectors, KeepCrossingRotatedBoxes) {
  const Decoded decoded = decode("{type: yolo-oriented}", oriented_outputs(), {.region = {0, 0, 128, 128}});
  ASSERT_EQ(decoded.objects.size(), 2);
  EXPECT_TRUE(near(decoded.objects[0].box, {24, 60, 104, 68}));
  EXPECT_NEAR(decoded.objects[1].rotation, -0.7854, 1e-4);
}

const NamedTensors three_scores{{"out", floats({1, 3, 1, 1}, {0, 3 * ln2, -ln2})}};

TEST(Classifiers, GiveTheTopClasses) {
  const auto top =
      decode("{type: classification, labels: [a, b, c], top-k: 2}", three_scores).description.attributes;
  ASSERT_EQ(top.size(), 2);
  EXPECT_EQ(top[0].name, "net");
  EXPECT_EQ(top[0].label, "b");
  EXPECT_NEAR(*top[0].confidence, 8 / 9.5, 1e-6);
  EXPECT_EQ(top[1].label_id, 0);

  const NamedTensors probabilities{{"out", floats({1, 2}, {0.3F, 0.7F})}};
  EXPECT_EQ(decode("{type: classification}", probabilities).description.attributes.at(0).confidence, 0.7F);
  EXPECT_TRUE(decode("{type: classification}", probabilities, {}, {.confidence = 0.8F}).description.empty());
}

TEST(Classifiers, ThresholdEachLabelIndependently) {
  const auto found =
      decode("{type: multi-label, labels: [a, b, c], threshold: 0.4}", three_scores).description.attributes;
  ASSERT_EQ(found.size(), 2);
  EXPECT_NEAR(*found[0].confidence, 8.0 / 9, 1e-6);
  EXPECT_EQ(found[1].label, "a");
  const auto paired = decode("{type: multi-label, labels: [hat, no hat], activation: none}",
                             {{"out", floats({1, 1}, {0.25F})}});
  EXPECT_EQ(paired.description.attributes.at(0).label, "no hat");
  EXPECT_EQ(paired.description.attributes.at(0).confidence, 0.75F);
}

TEST(Classifiers, ReadSeveralHeads) {
  const Description face =
      decode(
          "[{type: regression, output: age, scale: 100, decimals: 0}, {type: embedding, output: code, name: "
          "face}]",
          {{"code", floats({1, 2}, {3, -4}).as(ElementType::f16)}, {"age", floats({1, 1, 1, 1}, {0.316F})}})
          .description;
  EXPECT_EQ(face.attribute("age")->label, "32");
  EXPECT_FLOAT_EQ(*face.attribute("age")->value, 31.6F);
  EXPECT_EQ(face.attribute("face")->embedding, (std::vector{0.6F, -0.8F}));
}

/// With the blank as class 0, the steps are a, a, blank, a, class 3, b.
const NamedTensors steps{{"out", floats({1, 6, 4}, {0, 1, 0, 0, 0, 1, 0, 0, 1,    0, 0,    0,
                                                    0, 1, 0, 0, 0, 0, 0, 1, 0.4F, 0, 0.6F, 0})}};

TEST(Text, CollapsesRepeatsAndBlanks) {
  const Attribute text = decode("{type: ctc, labels: [a, b, 京]}", steps).description.attributes.at(0);
  EXPECT_EQ(text.name, "text");
  EXPECT_EQ(text.label, "aa京b");
  EXPECT_FLOAT_EQ(*text.confidence, 0.9F);
  EXPECT_EQ(decode("{type: ctc, labels: [a, b]}", steps).description.attributes.at(0).label, "aa b");
  EXPECT_EQ(decode("{type: ctc, labels: [a, b, c], blank: last}", steps).description.attributes.at(0).label,
            "babc");
  EXPECT_EQ(decode("{type: indices, labels: [a, b]}", {{"out", floats({1, 5, 1, 1}, {1, 1, 0, -1, 0})}})
                .description.attributes.at(0)
                .label,
            "bba");
}

TEST(Maps, FindKeypointsBetweenCells) {
  // The row samples 1 - (x - 1.25)^2 / 4, whose peak is a quarter of a cell right of the second cell's
  // centre.
  const Tensor map = with_rows({1, 1, 4, 4}, {{2, {0.609375F, 0.984375F, 0.859375F, 0.234375F}}});
  const Description found =
      decode("{type: heatmaps}", {{"out", map}}, {.region = {101, 53, 128, 32}}).description;
  EXPECT_TRUE(near(found.keypoints.at(0).position, {101 + 1.75F * 32, 53 + 2.5F * 8}));

  // The sigmoid of 1.6 is 0.832, so the point lies a tenth of the side below its cell.
  const Tensor offsets = with_rows({1, 3, 4, 4}, {{1, {0, 0, 1}}, {5, {0, 0, 0.83202F}}, {9, {0, 0, 0.5F}}});
  EXPECT_TRUE(near(decode("{type: openseeface}", {{"out", offsets}}).description.keypoints.at(0).position,
                   {42, 27.3F}));
}

TEST(Maps, GiveAClassForEachCellOutsideThePadding) {
  const View wide{.region = {0, 0, 200, 100}, .fit = Fit::letterbox};
  const Tensor ones = with_rows({1, 1, 4, 4}, {{0, {1, 1, 1, 1}}, {1, {0, 1, 0, 0}}, {2, {0, 0, 0, 1}}});
  const Tensor scores = with_rows({1, 2, 4, 4}, {{1, {1, -1, 1, 1}}, {6, {-1, -1, -1, 1}}});
  for (const Tensor& output : {scores, ones.as(ElementType::i64).reshaped({1, 4, 4}), ones}) {
    const Mask mask =
        decode("{type: semantic-mask, labels: [sky, road]}", {{"out", output}}, wide).description.mask;
    EXPECT_EQ(*mask.cells, (std::vector<std::uint8_t>{0, 1, 0, 0, 0, 0, 0, 1}));
    EXPECT_TRUE(near(mask.area, {0, 0, 200, 100}));
    EXPECT_EQ(mask.classes->at(1), "road");
  }
}

TEST(Decoders, RejectWrongSettingsOnCreation) {
  struct Case {
    std::string section;
    Shape shape;
    std::string expected;
    std::string found;
  };
  for (const Case& wrong : std::vector<Case>{
           {"{type: yolox, labels: [a, b]}",
            {1, 84, 85},
            "{1,?,7} for the 2 labels of card.yaml:1:",
            "{1,84,85}"},
           {"{type: yolox}", {1, 252, 85}, "{1,84,?} at 64x64", "{1,252,85}"},
           {"{type: yolox}", {1, 84, 5}, "at least 6", "{1,84,5}"},
           {"{type: yolo, labels: coco}", {1, 3549, 85}, "{1,84,?}", "{1,3549,85}"},
           {"{type: yolo}", {1, 3549, 85}, "at least 3549", "{1,3549,85}"},
           {"{type: yolo}", {1, 252, 6}, "yolov5", "'out'"},
           {"{type: yolov5}", {1, 84, 8400}, "at least 8400", "{1,84,8400}"},
           {"{type: yolo-pose, labels: [person]}", {1, 84, 8400}, "{1,56,?}", "{1,84,8400}"},
           {"{type: ssd}", {1, 84, 85}, "{1,?,7}", "{1,84,85}"},
           {"{type: yunet}", {1, 64, 1}, "'obj_8'", "'out' {1,64,1}"},
           {"{type: classification, labels: [a, b]}", {1, 3}, "{1,2}", "{1,3}"},
           {"{type: classification}", {1, 3, 7}, "{1,?}", "{1,3,7}"},
           {"{type: ctc, labels: [a]}", {1, 9, 5}, "{1,?,2}", "{1,9,5}"},
           {"{type: ctc}", {1, 9, 5}, "nothing gives", "decoder.labels"},
           {"{type: semantic-mask, labels: [a, b]}", {1, 3, 4, 4}, "{1,2,?,?}", "{1,3,4,4}"},
           {"{type: heatmaps, limbs: [[0, 3]]}", {1, 3, 4, 4}, "from 0 to 2", "'3'"},
           {"{type: yolx}", {1}, "card.yaml:1:17", "did you mean 'yolo"},
           {"{typ: yolo}", {1}, "card.yaml:1:11", "did you mean 'type'?"},
           {"{type: ssd, treshold: 0.1}", {1}, "card.yaml:1:22", "did you mean 'threshold'?"},
           {"{type: ssd, threshold: 50}", {1, 7}, "from 0 to 1", "'50'"},
           {"{type: ssd, output: ou}", {1, 7}, "no output 'ou'", "did you mean 'out'?"},
       }) {
    EXPECT_TRUE(fails_with([&] { decoder_for(wrong.section, {{"out", Tensor("f32", wrong.shape)}}, 64, 64); },
                           {wrong.expected, wrong.found}))
        << wrong.section;
  }
}

TEST(Decoders, RejectMismatchesFoundWhileDecoding) {
  EXPECT_TRUE(fails_with([] { decode("{type: ssd, labels: [a]}", detector_cases()[7].outputs); },
                         {"too few labels", "there are 1", "class 1"}));
  const DetectorCase yolox = detector_cases()[0];
  const auto decoder = decoder_for(yolox.section, yolox.outputs, 64, 64);
  EXPECT_TRUE(fails_with([&] { decode(*decoder, yolox.outputs, {96, 64}); }, {"{1,126,?}", "{1,84,7}"}));
  EXPECT_TRUE(fails_with([&] { decode(*decoder, {}); }, {"not given the output 'out'"}));
}

std::vector<DetectorCase> every_decoder() {
  std::vector<DetectorCase> cases = detector_cases();
  const NamedTensors maps{{"out", random_tensor({1, 3, 4, 4}, 1, 0, 1)}};
  cases.insert(cases.end(),
               {{"{type: yolo-segment}", segment_outputs(1)},
                {"{type: yolo-oriented}", oriented_outputs()},
                {"{type: yolo-pose}", {{"out", with_columns(56, 84, {{0, {9, 9, 9, 9, 1}}})}}},
                {"{type: classification}", three_scores},
                {"{type: multi-label}", three_scores},
                {"{type: regression}", three_scores},
                {"{type: embedding}", three_scores},
                {"{type: ctc, labels: [a, b, c]}", steps},
                {"{type: indices, labels: [a, b]}", {{"out", floats({3}, {1, 0, -1})}}},
                {"{type: hierarchical, groups: [[a, b], [c]], parents: [[c, b]]}", three_scores},
                {"{type: landmarks}", {{"out", floats({1, 4}, {0.1F, 0.2F, 0.3F, 0.4F})}}},
                {"{type: simcc}",
                 {{"x", random_tensor({1, 2, 8}, 1, 0, 1)}, {"y", random_tensor({1, 2, 8}, 2, 0, 1)}}},
                {"{type: heatmaps}", maps},
                {"{type: openseeface}", maps},
                {"{type: semantic-mask}", maps}});
  return cases;
}

bool is_finite(const Description& description) {
  const auto placed = [](const Keypoint& point) {
    return std::isfinite(point.position.x + point.position.y + point.confidence);
  };
  const auto scored = [](const Attribute& attribute) {
    return std::isfinite(attribute.confidence.value_or(0));
  };
  return std::ranges::all_of(description.keypoints, placed) &&
         std::ranges::all_of(description.attributes, scored);
}

TEST(Decoders, NeverReturnNonFiniteNumbers) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::array broken{std::numeric_limits<float>::quiet_NaN(), infinity, -infinity, 3e38F, -1.0F};
  for (const auto& [section, outputs] : every_decoder()) {
    const auto decoder = decoder_for(section, outputs, 64, 64);
    for (const auto& [name, tensor] : outputs) {
      if (tensor.type() != ElementType::f32) continue;
      for (float& value : tensor.values<float>()) {
        const float original = value;
        for (std::size_t i = 0; original != 0 && i < broken.size(); ++i) {
          value = broken.at(i);
          try {
            const Decoded decoded = decode(*decoder, outputs);
            EXPECT_TRUE(is_finite(decoded.description)) << section << " with " << value;
            for (const Object& object : decoded.objects) {
              EXPECT_TRUE(std::isfinite(object.bounds().area() + object.confidence) && !object.box.empty() &&
                          is_finite(object.description))
                  << section << " with " << value;
            }
          } catch (const Error& error) {
            EXPECT_NE(std::string(error.what()).find("class"), std::string::npos) << error.what();
          }
        }
        value = original;
      }
    }
  }
}

TEST(LongDecoders, DoNotGrowInMemory) {
  for (const auto& [section, outputs] : every_decoder()) {
    const auto decoder = decoder_for(section, outputs, 64, 64);
    std::size_t warm = 0;
    for (int frame = 0; frame < 100'000; ++frame) {
      const Decoded decoded = decode(*decoder, outputs);
      ASSERT_FALSE(decoded.objects.empty() && decoded.description.empty()) << section;
      if (frame == 1000) warm = mallinfo2().uordblks;
    }
    EXPECT_LE(mallinfo2().uordblks, warm + 4096) << section;
  }
}

}  // namespace
}  // namespace ocellus::test
