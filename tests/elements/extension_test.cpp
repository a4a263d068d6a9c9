// Tests the extension points for applications: custom decoders, and reading results through the C header.
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "ocellus/decoder.hpp"
#include "ocellus/results.h"
#include "ocellus/runtime/builder.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace extension {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// A decoder that echoes its configuration in its results, or fails in the way that its `fault` key selects.
class Echo final : public Decoder {
 public:
  explicit Echo(const DecoderContext& context) : fault_(context.text("fault").value_or("")) {
    if (fault_ == "refuses") throw std::invalid_argument("not this model");
    const DecoderContext::ModelOutput output = context.outputs().at(0);
    made_from_ = message("{} {} {} {} {}", output.type, output.shape, context.labels().at(1),
                         context.number("gain").value_or(-1), context.numbers("anchors").size());
  }

  bool finds_objects() const override { return fault_ != "denies"; }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    if (fault_ == "throws") throw 7;
    Object object{.box = to_frame(sample.placement, Box{1, 1, 2, 9}),
                  .label = made_from_,
                  .confidence = thresholds.confidence.value_or(1)};
    if (fault_ == "mask")
      object.description.mask = {object.box, 2, 2, std::make_shared<std::vector<std::uint8_t>>(3)};
    if (fault_ == "limb") object.description.skeleton = std::make_shared<Skeleton>(Skeleton{.limbs{{0, 1}}});
    return {{object, {.box{0, 0, NAN, 1}}, {.box{0, 0, 1, 1}, .confidence = INFINITY}}};
  }

 private:
  std::string fault_;
  std::string made_from_;
};

class RegisteredDecoder : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    [[maybe_unused]] static const bool once =
        (register_decoder("echo", {"fault", "gain", "anchors"}, make), true);
  }
  static std::unique_ptr<Decoder> make(const DecoderContext& context) {
    return std::make_unique<Echo>(context);
  }

  std::string card_with(const std::string& keys) {
    const NodePtr x = parameter(ElementType::f32, {-1, 1, 4, 4}, "picture");
    const std::string card =
        message("input: {{resize: stretch, mean: 0}}\ndecoder: {{type: echo, labels: [a, b], {}}}\n", keys);
    return toys.write({{relu(x)}, {x}}, card);
  }
  std::string detector(const std::string& keys) {
    return "ocellusdetect threshold=0.25 model=" + card_with(keys);
  }

  Toys toys;
};

TEST_F(RegisteredDecoder, ReadsItsCardAndHasInvalidBoxesDropped) {
  Harness harness(detector("gain: 2.5, anchors: [1, 2, 3]"), video_caps(40, 20));
  const FrameResults results = harness.process(harness.frame());
  ASSERT_EQ(results.objects.size(), 1);
  EXPECT_EQ(results.objects[0].label, "f32 {1,1,4,4} b 2.5 3");
  EXPECT_EQ(results.objects[0].box, (Box{10, 5, 20, 20}));
  EXPECT_EQ(results.objects[0].confidence, 0.25F);
  EXPECT_EQ(results.objects[0].region_id, 1);
}

TEST_F(RegisteredDecoder, ErrorsNameTheirCause) {
  const std::map<std::string, std::string> errors{
      {"gian: 1", "did you mean 'gain'"},
      {"gain: much", ".yaml:4:45: expected a number"},
      {"fault: refuses", "the echo decoder: not this model"},
      {"fault: throws", "the echo decoder threw"},
      {"fault: mask", "expected a mask with 2x2 cells, found 3"},
      {"fault: limb", "a limb joins the keypoints 0 and 1, but there are 0"},
  };
  for (const auto& [keys, error] : errors) EXPECT_THAT(errors_of(detector(keys)), HasSubstr(error));
  EXPECT_THAT(errors_of("ocellusclassify inference-region=full-frame model=" + card_with("fault: denies")),
              HasSubstr("finds_objects() is false"));
}

TEST_F(RegisteredDecoder, ATypeIsNeverReplaced) {
  for (const char* type : {"echo", "yolox"})
    EXPECT_THAT([&] { register_decoder(type, {}, make); }, ThrowsMessage<Error>(HasSubstr("already")));
  EXPECT_THROW(register_decoder("YOLOX", {}, make), Error);
  EXPECT_THROW(register_decoder("nothing", {}, nullptr), Error);
}

TEST(SuppressOverlaps, KeepsTheStrongestOfEachClass) {
  // The first two overlap by 80 / 120, and the first and the last by 20 / 180.
  std::vector<Object> objects{{.box{0, 0, 10, 10}, .label = "best", .confidence = 0.9F},
                              {.box{2, 0, 12, 10}, .label = "hidden", .confidence = 0.8F},
                              {.box{0, 0, 10, 10}, .label = "other", .label_id = 1, .confidence = 0.95F},
                              {.box{8, 0, 18, 10}, .label = "apart", .confidence = 0.7F}};
  suppress_overlaps(objects, 0.5F);
  Labels kept;
  for (const Object& object : objects) kept.push_back(object.label);
  EXPECT_EQ(kept, (Labels{"other", "best", "apart"}));
}

TEST(CHeader, ReadsObjectsAttributesAndEvents) {
  const Object turned{.box{10, 20, 30, 60},
                      .rotation = std::numbers::pi_v<float> / 2,
                      .label = "bee",
                      .confidence = 0.5F,
                      .region_id = 2,
                      .parent_id = 1,
                      .track_id = 9,
                      .description{{{.name = "look", .embedding{0.6F, 0.8F}}}}};
  const Buffer buffer = with_results(
      make_frame(video_caps(64, 64), 0),
      {.stream = "hive",
       .frame = 4,
       .objects{turned},
       .description{{{.name = "light", .label = "3", .confidence = 0.75F, .value = 3}}},
       .events{{.type = "cross", .label = "door", .start = 5, .end = 6, .track_id = 9, .direction = "in"}}});

  const OcellusResults* const results = ocellus_find_results(buffer.get());
  EXPECT_STREQ(ocellus_results_stream(results), "hive");
  EXPECT_EQ(ocellus_results_frame(results), 4);
  EXPECT_TRUE(ocellus_results_analysed(results));
  EXPECT_EQ(ocellus_results_object(results, 1), nullptr);

  const OcellusObject* const object = ocellus_results_object(results, 0);
  const auto [x, y, width, height] = ocellus_object_box(object);
  EXPECT_THAT((std::vector{x, y, width, height}),
              testing::Pointwise(testing::FloatNear(1e-4F), {0, 30, 40, 20}));
  EXPECT_STREQ(ocellus_object_label(object), "bee");
  EXPECT_EQ(ocellus_object_confidence(object), 0.5F);
  EXPECT_EQ(ocellus_object_region_id(object), 2);
  EXPECT_EQ(ocellus_object_parent_id(object), 1);
  EXPECT_EQ(ocellus_object_track_id(object), 9);

  const OcellusAttribute* const look = ocellus_object_attribute(object, 0);
  std::size_t length = 0;
  EXPECT_EQ(ocellus_attribute_embedding(look, &length)[1], 0.8F);
  EXPECT_EQ(length, 2);
  EXPECT_TRUE(std::isnan(ocellus_attribute_confidence(look)) && std::isnan(ocellus_attribute_value(look)));
  const OcellusAttribute* const light = ocellus_results_attribute(results, 0);
  EXPECT_STREQ(ocellus_attribute_name(light), "light");
  EXPECT_STREQ(ocellus_attribute_label(light), "3");
  EXPECT_EQ(ocellus_attribute_confidence(light), 0.75F);
  EXPECT_EQ(ocellus_attribute_value(light), 3);
  EXPECT_EQ(ocellus_attribute_embedding(light, nullptr), nullptr);

  const OcellusEvent* const event = ocellus_results_event(results, 0);
  EXPECT_STREQ(ocellus_event_type(event), "cross");
  EXPECT_STREQ(ocellus_event_label(event), "door");
  EXPECT_STREQ(ocellus_event_direction(event), "in");
  EXPECT_EQ(ocellus_event_track_id(event), 9);
  EXPECT_EQ(ocellus_event_start(event), 5);
  EXPECT_EQ(ocellus_event_end(event), 6);
}

}  // namespace extension
}  // namespace ocellus::test
