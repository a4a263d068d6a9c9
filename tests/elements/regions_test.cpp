// The names and types of params are those of DL Streamer's gvadetect, gvatrack and gvaclassify.
#include <algorithm>
#include <cmath>

#include "elements/meta/geometry.hpp"
#include "tests/elements/standard_metas.hpp"

namespace ocellus::test {
namespace {

class Regions : public testing::Test {
 protected:
  Buffer exported(FrameResults results) {
    return passed_through(exporter, with_results(exporter.frame(), std::move(results)));
  }
  /// Exports the results, and imports them again from the standard metas alone, as another program would.
  FrameResults round_trip(FrameResults results) {
    return importer.process(with_only_standard_metas(exported(std::move(results))));
  }

  const std::string caps = video_caps(256, 128);
  Harness exporter{"ocellusexport", caps};
  Harness importer{"ocellusimport", caps};
};

TEST_F(Regions, AreWrittenWithDlStreamersParams) {
  const Buffer buffer = exported(car_and_plate());
  const std::vector<Region*> regions = regions_of(buffer.get());
  ASSERT_EQ(regions.size(), 2);
  EXPECT_STREQ(g_quark_to_string(regions[0]->roi_type), "car");
  EXPECT_EQ(rect_of(regions[0]), (PixelRect{32, 16, 128, 80}));
  EXPECT_TRUE(has_params(regions[0], {"detection, x_min=0.125, x_max=0.625, y_min=0.125, y_max=0.75, "
                                      "rotation=0.0, confidence=0.75, label_id=2",
                                      "object_id, id=7",
                                      "color, attribute_name=color, label=red, label_id=4, confidence=0.5, "
                                      "model_name=m, type=classification_result"}));
  EXPECT_TRUE(has_params(
      regions[1],
      {"detection, x_min=0.25, x_max=0.375, y_min=0.5, y_max=0.625, rotation=0.0, confidence=0.5, label_id=0",
       R"(text, attribute_name=text, label=(string) "AB 123", model_name=ocr)"}));
  EXPECT_NE(regions[0]->id, regions[1]->id);
  EXPECT_EQ(regions[0]->parent_id, -1);
  EXPECT_EQ(regions[1]->parent_id, regions[0]->id);
}

TEST_F(Regions, AreReadAsDlStreamerWritesThem) {
  Buffer frame = importer.frame();
  add_region(frame.get(), "face", {40, 20, 10, 12}, 9002,
             {"detection, confidence=0.5, label_id=1",
              "classification_layer_name:age, attribute_name=age, label=(string)31, model_name=age-gender",
              "emotion, label=happy, label_id=3, confidence=0.25, model_name=e",
              "keypoints, confidence=<0.5, 0.5>, model_name=k"})
      ->parent_id = 9001;
  add_region(frame.get(), "person", {30, 10, 40, 100}, 9001,
             {"detection, x_min=0.117, x_max=0.273, y_min=0.078, y_max=0.859, confidence=0.75, label_id=5",
              "object_id, id=12"});
  const FrameResults results = importer.process(std::move(frame));
  ASSERT_EQ(results.objects.size(), 2);
  const Object& face = results.objects[0];
  const Object& person = results.objects[1];
  EXPECT_EQ(person.box, (Box{30, 10, 70, 110}));
  EXPECT_EQ(std::tie(person.label, person.label_id, person.confidence, person.track_id, person.parent_id),
            std::tuple("person", 5, 0.75F, 12, 0));
  EXPECT_EQ(face.parent_id, person.region_id);
  EXPECT_EQ(face.description.attributes,
            (std::vector<Attribute>{
                {.name = "age", .label = "31", .model = "age-gender"},
                {.name = "emotion", .label = "happy", .label_id = 3, .confidence = 0.25F, .model = "e"}}));
  EXPECT_EQ(importer.warnings(), "");
}

TEST_F(Regions, NeedNoParamsIdsOrLabel) {
  Buffer frame = importer.frame();
  add_region(frame.get(), "face", {1, 2, 3, 4});
  add_region(frame.get(), nullptr, {1, 2, 30, 40}, 0, {"roi/vaapi, delta-qp=-5"});
  const FrameResults results = importer.process(std::move(frame));
  ASSERT_EQ(results.objects.size(), 2);
  EXPECT_EQ(results.objects[0].box, (Box{1, 2, 4, 6}));
  EXPECT_EQ(results.objects[1].label, "");
  for (const Object& object : results.objects) {
    EXPECT_TRUE(object.confidence == 1 && object.parent_id == 0 && object.description.empty());
  }
}

TEST_F(Regions, KeepTheirBoxWhenAParamIsMalformedAndWarnOnce) {
  for (const char* const param :
       {"detection, confidence=high",
        "detection, confidence=(double)nan, rotation=(double)inf, label_id=<1, 2>",
        "detection, confidence=-1.0, label_id=2.5, rotation=1e300", "object_id, id=(guint64)99999999999",
        "object_id, id=-1", "object_id", "color, label=7", "color, label=(string)NULL"}) {
    Buffer frame = importer.frame();
    add_region(frame.get(), "car", {10, 10, 20, 20}, 1, {param});
    const Object car = importer.process(std::move(frame)).objects.at(0);
    EXPECT_EQ(car.bounds(), (Box{10, 10, 30, 30})) << param;
    EXPECT_TRUE(car.confidence == 1 && car.label_id == 0 && car.track_id == 0 && car.description.empty())
        << param;
  }
  EXPECT_EQ(
      importer.warnings(),
      "in the param 'detection' of a region meta, expected a number for 'confidence', found \"high\"; such "
      "values are left out\n");
}

TEST_F(Regions, MayHaveNumbersOfAnyType) {
  Buffer frame = importer.frame();
  add_region(frame.get(), "car", {1, 1, 9, 9}, 1,
             {"detection, confidence=(float)0.5, label_id=(uint)3", "object_id, id=(guint64)8"});
  const Object car = importer.process(std::move(frame)).objects.at(0);
  EXPECT_EQ(std::tie(car.confidence, car.label_id, car.track_id), std::tuple(0.5F, 3, 8));
}

TEST_F(Regions, HaveParentCyclesRemoved) {
  Buffer frame = importer.frame();
  for (const auto& [id, parent] : {std::pair(1, 2), {2, 1}, {3, 3}, {4, 99}}) {
    add_region(frame.get(), "box", {1, 1, 9, 9}, id)->parent_id = parent;
  }
  std::vector<int> parents;
  for (const Object& object : importer.process(std::move(frame)).objects) parents.push_back(object.parent_id);
  EXPECT_EQ(parents, (std::vector{2, 0, 0, 0}));
}

TEST_F(Regions, AreClippedToTheFrameOnImportAndExport) {
  Buffer frame = importer.frame();
  for (const PixelRect& rect : {PixelRect{-10, 100, 30, 100},
                                {300, 0, 5, 5},
                                {5, 5, 0, 5},
                                {9, 9, -5, -5},
                                {250, 0, G_MAXINT, G_MAXINT}}) {
    add_region(frame.get(), "box", rect);
  }
  const FrameResults read = importer.process(std::move(frame));
  ASSERT_EQ(read.objects.size(), 2);
  EXPECT_EQ(read.objects[0].box, (Box{0, 100, 20, 128}));
  EXPECT_EQ(read.objects[1].box, (Box{250, 0, 256, 128}));

  FrameResults results;
  for (const Box& box : {Box{300, 0, 310, 9}, {NAN, 0, 9, 9}, {1, 1, 1.2F, 9}, {-1e30F, 64, 64, 1e30F}}) {
    results.add({.box = box, .confidence = 1, .parent_id = static_cast<int>(results.objects.size())});
  }
  const Buffer buffer = exported(results);
  const std::vector<Region*> regions = regions_of(buffer.get());
  ASSERT_EQ(regions.size(), 1);
  EXPECT_EQ(rect_of(regions[0]), (PixelRect{0, 64, 64, 64}));
  EXPECT_EQ(regions[0]->parent_id, -1);
  EXPECT_TRUE(has_params(
      regions[0],
      {"detection, x_min=0.0, x_max=0.25, y_min=0.5, y_max=1.0, rotation=0.0, confidence=1.0, label_id=0"}));
}

TEST_F(Regions, KeepARotationUnlessTheBoxWouldBeClipped) {
  FrameResults results;
  results.add({.box = {100, 50, 140, 60}, .rotation = 0.5F, .label = "inside"});
  results.add({.box = {-10, 50, 30, 60}, .rotation = G_PI_2, .label = "at the edge"});
  const Buffer buffer = exported(results);
  EXPECT_EQ(rect_of(regions_of(buffer.get()).at(0)), (PixelRect{100, 50, 40, 10}));
  EXPECT_EQ(rect_of(regions_of(buffer.get()).at(1)), (PixelRect{5, 35, 10, 40}));
  const FrameResults read = round_trip(results);
  ASSERT_EQ(read.objects.size(), 2);
  EXPECT_EQ(read.objects[0].rotation, 0.5F);
  EXPECT_EQ(read.objects[1].bounds().rounded(), (PixelRect{5, 35, 10, 40}));
}

TEST_F(Regions, AreInTheWholeBufferUnderACropMeta) {
  const auto cropped = [](Buffer frame) {
    GstVideoCropMeta* const crop = gst_buffer_add_video_crop_meta(frame.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(20, 10, 100, 50);
    return frame;
  };
  FrameResults results;
  results.add({.box = {0, 0, 200, 20}, .label = "box"});
  Buffer buffer = passed_through(exporter, with_results(cropped(exporter.frame()), results));
  EXPECT_EQ(rect_of(regions_of(buffer.get()).at(0)), (PixelRect{20, 10, 100, 20}));
  EXPECT_EQ(importer.process(with_only_standard_metas(std::move(buffer))).objects.at(0).box,
            (Box{0, 0, 100, 20}));
}

TEST_F(Regions, CarryLabelsAndNamesInAnyScript) {
  const std::vector<Attribute> attributes{{.name = "颜色", .label = "красный", .label_id = 1, .model = "مدل"},
                                          {.name = "颜色", .label = "a, \"b\"; c=d", .label_id = 2},
                                          {.name = "detection", .label = "x"},
                                          {.name = "object_id", .label = "y"},
                                          {.name = "1 st", .label = "z"}};
  FrameResults results;
  results.add({.box = {1, 1, 9, 9}, .label = "自動車 🚗", .description = {attributes}});
  results.add(
      {.box = {1, 1, 9, 9}, .label = "caf\xE9", .description = {{{.name = "\xFF", .label = "\xFE"}}}});
  const FrameResults read = round_trip(results);
  ASSERT_EQ(read.objects.size(), 2);
  EXPECT_EQ(read.objects[0].label, "自動車 🚗");
  EXPECT_EQ(read.objects[0].description.attributes, attributes);
  EXPECT_EQ(read.objects[1].label, "caf\uFFFD");
  EXPECT_EQ(read.objects[1].description.attributes.at(0).label, "\uFFFD");
}

TEST_F(Regions, GiveAnotherProgramEachObjectOnce) {
  const FrameResults read = round_trip(car_and_plate());
  const FrameResults sent = car_and_plate();
  ASSERT_EQ(read.objects.size(), 2);
  const auto facts = [](const Object& each) {
    return std::tie(each.box, each.label, each.label_id, each.confidence, each.parent_id, each.track_id);
  };
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(facts(read.objects[i]), facts(sent.objects[i]));
    EXPECT_EQ(read.objects[i].description.attributes, std::vector{sent.objects[i].description.attributes[0]});
  }
}

TEST_F(Regions, AreNotDoubledInAnyOrderOfElements) {
  for (const char* const launch :
       {"ocellusexport ! ocellusexport", "ocellusexport ! ocellusimport ! ocellusimport",
        "ocellusimport ! ocellusexport ! ocellusimport ! ocellustrack ! ocellusexport ! ocellusimport",
        "ocellusexport ! videoconvert ! video/x-raw,format=RGB ! ocellusimport ! ocellusexport",
        "ocellusexport ! videoscale ! video/x-raw,width=90,height=45 ! ocellusimport ! ocellusexport"}) {
    Harness harness(launch + std::string(" ! identity"), caps);
    const Buffer buffer = passed_through(harness, with_results(harness.frame(), car_and_plate()));
    const std::vector<Object>& objects = find_results(buffer.get())->objects;
    ASSERT_EQ(objects.size(), 2) << launch;
    EXPECT_EQ(objects[0].description.attributes, car_and_plate().objects[0].description.attributes) << launch;
    ASSERT_EQ(regions_of(buffer.get()).size(), 2) << launch;
    EXPECT_EQ(g_list_length(regions_of(buffer.get())[0]->params), 3) << launch;
  }
}

TEST_F(Regions, FollowAScaler) {
  Harness harness("videoscale ! video/x-raw,width=128,height=64 ! ocellusimport", caps);
  const FrameResults read = harness.process(with_only_standard_metas(exported(car_and_plate())));
  ASSERT_EQ(read.objects.size(), 2);
  EXPECT_EQ(read.objects[0].box, (Box{16, 8, 80, 48}));
  EXPECT_EQ(read.objects[0].track_id, 7);
  EXPECT_EQ(read.objects[1].parent_id, read.objects[0].region_id);
}

TEST_F(Regions, KeepTheirParamsThroughAConverter) {
  Harness harness("videoconvert ! video/x-raw,format=RGB ! ocellusimport", caps);
  Buffer frame = harness.frame();
  add_region(frame.get(), "car", {32, 16, 128, 80}, 1, {"detection, confidence=0.25", "object_id, id=7"});
  const Object car = harness.process(std::move(frame)).objects.at(0);
  EXPECT_EQ(std::pair(car.confidence, car.track_id), std::pair(0.25F, std::int64_t{7}));
}

TEST_F(Regions, ThatAnElementLeavesBehindAreNotTrusted) {
  const auto is_distrusted = [&](const std::string& launch) {
    Harness harness(launch, caps);
    Buffer frame = harness.frame();
    add_region(frame.get(), "face", {32, 16, 128, 80});
    return geometry_of(passed_through(harness, std::move(frame)).get()).has_lost_objects;
  };
  EXPECT_TRUE(is_distrusted("rotate angle=1 ! videoflip video-direction=90r ! ocellusimport"));
  EXPECT_TRUE(is_distrusted("gdppay ! gdpdepay ! ocellusimport"));
  EXPECT_FALSE(is_distrusted("jpegenc ! jpegdec ! ocellusimport"));
  EXPECT_FALSE(is_distrusted("videoflip video-direction=90r ! ocellusimport"));
  EXPECT_FALSE(is_distrusted("rotate angle=1 ! ocellusdetect model=motion"));
}

TEST_F(Regions, FromOtherProgramsAreUnchangedAndKeepTheirIds) {
  Buffer frame = with_results(exporter.frame(), car_and_plate());
  for (const int id : {0, 1})
    add_region(frame.get(), "car", {32, 16, 128, 80}, id, {"roi/vaapi, delta-qp=-5"});
  const Buffer buffer = passed_through(exporter, std::move(frame));
  const std::vector<Region*> regions = regions_of(buffer.get());
  ASSERT_EQ(regions.size(), 4);
  for (const int id : {0, 1}) {
    EXPECT_TRUE(has_params(regions[id], {"roi/vaapi, delta-qp=-5"}));
    EXPECT_EQ(std::ranges::count(regions, id, &Region::id), 1);
  }
  EXPECT_EQ(regions[3]->parent_id, regions[2]->id);
}

TEST_F(Regions, ThatWereImportedAreUpdatedOnExport) {
  Buffer frame = importer.frame();
  add_region(frame.get(), "car", {10, 10, 20, 20}, 0, {"detection, confidence=0.9, layer_name=out"});
  add_region(
      frame.get(), "car", {50, 10, 20, 20}, 0,
      {"detection, confidence=0.8", "object_id, id=40", "color, label=red", "make, label=Saab, rank=2"});
  frame = passed_through(importer, std::move(frame));
  Object& second = edit_results(frame.get()).objects.at(1);
  second.track_id = 2;
  second.box.x0 += 3;
  second.description.attributes.at(0).label = "blue";
  frame = passed_through(exporter, std::move(frame));

  const std::vector<Region*> regions = regions_of(frame.get());
  ASSERT_EQ(regions.size(), 2);
  EXPECT_TRUE(has_params(regions[0], {"detection, confidence=0.9, layer_name=out"}));
  EXPECT_EQ(rect_of(regions[1]), (PixelRect{50, 10, 20, 20}));
  EXPECT_TRUE(
      has_params(regions[1], {"detection, confidence=0.8", "object_id, id=2", "make, label=Saab, rank=2",
                              R"(color, attribute_name=color, label=blue, model_name=(string) "")"}));
}

TEST_F(Regions, ThatWereExportedBringBackChangesByOtherPrograms) {
  Buffer frame = exported(car_and_plate());
  Region* const plate = regions_of(frame.get()).at(1);
  for (const char* const param : {"object_id, id=3", "country, label=SE"}) {
    gst_video_region_of_interest_meta_add_param(plate, gst_structure_new_from_string(param));
  }
  // Another region takes the car's place and id.
  Region* const car = regions_of(frame.get())[0];
  const int id = car->id;
  gst_buffer_remove_meta(frame.get(), &car->meta);
  add_region(frame.get(), "bird", {200, 0, 10, 10}, id, {"wings, label=spread"});

  const FrameResults read = importer.process(std::move(frame));
  ASSERT_EQ(read.objects.size(), 3);
  EXPECT_EQ(read.objects[0].description.attribute("wings"), nullptr);
  EXPECT_EQ(read.objects[1].track_id, 3);
  EXPECT_EQ(read.objects[1].description.attributes.at(1), (Attribute{.name = "country", .label = "SE"}));
  EXPECT_EQ(read.objects[2].label, "bird");
}

TEST_F(Regions, CostNoCopyOfASharedFrame) {
  Harness harness("ocellusexport ! ocellusimport", caps);
  const Buffer shared = with_results(harness.frame(), car_and_plate());
  const Buffer out = passed_through(harness, Buffer(gst_buffer_ref(shared.get())));
  EXPECT_EQ(gst_buffer_peek_memory(out.get(), 0), gst_buffer_peek_memory(shared.get(), 0));
  EXPECT_EQ(regions_of(out.get()).size(), 2);
  EXPECT_TRUE(regions_of(shared.get()).empty());
}

TEST_F(Regions, AreTrackedAndRedacted) {
  Harness harness("ocellusimport ! ocellustrack ! ocellusredact cells=1 margin=0 hold=0", caps);
  const auto spotted = [&] {
    Buffer frame = harness.frame();
    for (const int x : {20, 200}) gst_buffer_memset(frame.get(), 20 * 256 + x, 255, 1);
    return frame;
  };
  const std::vector<std::uint8_t> plain = bytes_of(spotted().get());
  EXPECT_EQ(bytes_of(passed_through(harness, spotted()).get()), plain) << "no meta means nobody there";
  for (int i = 0; i < 3; ++i) {
    Buffer frame = spotted();
    add_region(frame.get(), "face", {10 + i, 10, 20, 20});
    frame = passed_through(harness, std::move(frame));
    EXPECT_EQ(find_results(frame.get())->objects.at(0).track_id, 1);
    EXPECT_LT(bytes_of(frame.get())[20 * 256 + 20], 10);
    EXPECT_EQ(bytes_of(frame.get())[20 * 256 + 200], 255);
  }
}

TEST_F(Regions, LeaveASkippedFrameSkipped) {
  FrameResults skipped = car_and_plate();
  skipped.analysed = false;
  skipped.objects[0].predicted = true;
  const FrameResults read = importer.process(exported(skipped));
  EXPECT_FALSE(read.analysed);
  EXPECT_TRUE(read.objects.at(0).predicted);
}

TEST_F(Regions, ThatNeverArriveCauseAWarning) {
  for (int i = 0; i < 60; ++i) importer.process(importer.frame());
  EXPECT_NE(importer.warnings().find("put a detector before this, or set 'file'"), std::string::npos);
}

TEST_F(Regions, InvalidSettingsAndInputsAreErrors) {
  EXPECT_NE(errors_of("ocellusimport stream=gate").find("set 'file' too"), std::string::npos);
  EXPECT_NE(
      Pipeline("audiotestsrc num-buffers=1 ! ocellusimport ! fakesink").run().find("expected raw video"),
      std::string::npos);
  FrameResults results = car_and_plate();
  results.objects[1].region_id = 1;
  EXPECT_EQ(exporter.push(with_results(exporter.frame(), results)), GST_FLOW_ERROR);
  EXPECT_NE(exporter.errors().find("a region_id of its own, from 1 up, found 1 for 'plate'"),
            std::string::npos);
}

}  // namespace
}  // namespace ocellus::test
