// Tests ocellusexport and ocellusimport against GStreamer's analytics library and its elements.
#include <gst/analytics/analytics.h>

#include <algorithm>

#include "tests/elements/standard_metas.hpp"

namespace ocellus::test {
namespace {

class Analytics : public testing::Test {
 protected:
  using Mtd = GstAnalyticsMtd;

  Buffer exported(FrameResults results) {
    return passed_through(exporter, with_results(exporter.frame(), std::move(results)));
  }

  static std::vector<Mtd> all(const Buffer& buffer, GstAnalyticsMtdType type) {
    std::vector<Mtd> found;
    GstAnalyticsRelationMeta* const meta = gst_buffer_get_analytics_relation_meta(buffer.get());
    gpointer state = nullptr;
    for (Mtd mtd{};
         meta != nullptr && gst_analytics_relation_meta_iterate(meta, &state, type, &mtd) != FALSE;) {
      found.push_back(mtd);
    }
    return found;
  }
  static std::vector<Mtd> related(Mtd from, GstAnalyticsRelTypes how, GstAnalyticsMtdType type) {
    std::vector<Mtd> found;
    gpointer state = nullptr;
    for (Mtd mtd{}; gst_analytics_relation_meta_get_direct_related(from.meta, from.id, how, type, &state,
                                                                   &mtd) != FALSE;) {
      found.push_back(mtd);
    }
    return found;
  }
  /// A track's id, and when it was first and last seen.
  std::array<guint64, 3> track_of(Mtd detection) const {
    std::vector<Mtd> tracks = related(detection, GST_ANALYTICS_REL_TYPE_RELATE_TO, tracking);
    EXPECT_EQ(tracks.size(), 1);
    std::array<guint64, 3> info{};
    gboolean lost = FALSE;
    gst_analytics_tracking_mtd_get_info(&tracks.at(0), info.data(), &info[1], &info[2], &lost);
    return info;
  }

  static Mtd detect(const Buffer& buffer, const char* label, const PixelRect& rect, float confidence) {
    Mtd mtd{};
    gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(buffer.get()),
                                           g_quark_from_string(label), rect.x, rect.y, rect.width,
                                           rect.height, confidence, &mtd);
    return mtd;
  }
  static Mtd classify(const Buffer& buffer, const std::vector<const char*>& labels,
                      std::vector<float> levels) {
    std::vector<GQuark> quarks(labels.size());
    std::ranges::transform(labels, quarks.begin(), g_quark_from_string);
    Mtd mtd{};
    gst_analytics_relation_meta_add_cls_mtd(gst_buffer_add_analytics_relation_meta(buffer.get()),
                                            quarks.size(), levels.data(), quarks.data(), &mtd);
    return mtd;
  }
  static Mtd track(Mtd detection, guint64 id) {
    Mtd mtd{};
    gst_analytics_relation_meta_add_tracking_mtd(detection.meta, id, 0, &mtd);
    link(detection, GST_ANALYTICS_REL_TYPE_RELATE_TO, mtd);
    return mtd;
  }
  static void link(Mtd from, GstAnalyticsRelTypes how, Mtd to) {
    gst_analytics_relation_meta_set_relation(from.meta, how, from.id, to.id);
  }
  static Attribute unnamed(const char* label, float confidence) {
    return {.name = "classification", .label = label, .confidence = confidence};
  }

  const GstAnalyticsMtdType detection = gst_analytics_od_mtd_get_mtd_type();
  const GstAnalyticsMtdType classification = gst_analytics_cls_mtd_get_mtd_type();
  const GstAnalyticsMtdType tracking = gst_analytics_tracking_mtd_get_mtd_type();
  const std::string caps = video_caps(256, 128);
  Harness exporter{"ocellusexport", caps};
  Harness importer{"ocellusimport", caps};
};

TEST_F(Analytics, LibraryReadsOurObjects) {
  FrameResults results = car_and_plate();
  results.objects[0].description.attributes.push_back(
      {.name = "color", .label = "粉色", .label_id = 1, .confidence = 0.25F});
  results.description.attributes.push_back(
      {.name = "scene", .label = "street", .label_id = 0, .confidence = 0.875F});
  const Buffer buffer = exported(results);
  std::vector<Mtd> objects = all(buffer, detection);
  ASSERT_EQ(objects.size(), 2);
  Mtd& car = objects[0];
  PixelRect rect;
  float confidence = 0;
  gst_analytics_od_mtd_get_location(&car, &rect.x, &rect.y, &rect.width, &rect.height, &confidence);
  EXPECT_EQ(rect, (PixelRect{32, 16, 128, 80}));
  EXPECT_EQ(confidence, 0.75F);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&car)), "car");
  EXPECT_EQ(track_of(car)[0], 7);
  EXPECT_EQ(related(car, GST_ANALYTICS_REL_TYPE_CONTAIN, detection).at(0).id, objects[1].id);
  EXPECT_EQ(related(objects[1], GST_ANALYTICS_REL_TYPE_IS_PART_OF, detection).at(0).id, car.id);

  Mtd color = related(car, GST_ANALYTICS_REL_TYPE_CONTAIN, classification).at(0);
  ASSERT_EQ(gst_analytics_cls_mtd_get_length(&color), 2);
  EXPECT_EQ(gst_analytics_cls_mtd_get_level(&color, 0), 0.5F);
  EXPECT_EQ(gst_analytics_cls_mtd_get_index_by_quark(&color, g_quark_from_string("粉色")), 1);
  std::vector<Mtd> classes = all(buffer, classification);
  ASSERT_EQ(classes.size(), 2) << "the plate's text is no class";
  EXPECT_STREQ(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&classes[1], 0)), "street");

  // DL Streamer finds a detection's region by its id.
  for (Mtd& each : objects) {
    const Region* const region =
        gst_buffer_get_video_region_of_interest_meta_id(buffer.get(), static_cast<int>(each.id));
    ASSERT_NE(region, nullptr);
    EXPECT_EQ(region->roi_type, gst_analytics_od_mtd_get_obj_type(&each));
  }
}

TEST_F(Analytics, WeReadWhatTheLibraryWrote) {
  Buffer frame = importer.frame();
  const Mtd face = detect(frame, "лицо", {40, 20, 10, 12}, 0.5F);
  const Mtd person = detect(frame, "person", {-10, 10, 80, 100}, 0.75F);
  detect(frame, "gone", {256, 0, 10, 10}, 0.75F);
  link(person, GST_ANALYTICS_REL_TYPE_CONTAIN, face);
  track(person, 1ULL << 40U);
  link(classify(frame, {"sad", "happy", "calm"}, {0.125F, 0.375F, 0.25F}), GST_ANALYTICS_REL_TYPE_IS_PART_OF,
       face);
  link(person, GST_ANALYTICS_REL_TYPE_CONTAIN, classify(frame, {"hat", "bag", "coat"}, {0.5F, 0.25F, 0.75F}));
  link(detect(frame, nullptr, {100, 0, 10, 10}, -1), GST_ANALYTICS_REL_TYPE_RELATE_TO,
       classify(frame, {"dog"}, {0.625F}));
  classify(frame, {"street"}, {0.875F});

  const FrameResults read = importer.process(std::move(frame));
  ASSERT_EQ(read.objects.size(), 3);
  const auto facts = [&](std::size_t i) {
    const Object& each = read.objects[i];
    return std::tuple(each.label, each.box, each.confidence, each.parent_id, each.track_id);
  };
  EXPECT_EQ(facts(0), std::tuple("лицо", Box{40, 20, 50, 32}, 0.5F, 2, 0));
  EXPECT_EQ(facts(1), std::tuple("person", Box{0, 10, 70, 110}, 0.75F, 0, 1LL << 40U));
  EXPECT_EQ(facts(2), std::tuple("dog", Box{100, 0, 110, 10}, 0.625F, 0, 0));
  EXPECT_EQ(read.objects[0].description.attributes, std::vector{unnamed("happy", 0.375F)});
  EXPECT_EQ(read.objects[1].description.attributes,
            (std::vector{unnamed("coat", 0.75F), unnamed("hat", 0.5F)}));
  EXPECT_TRUE(read.objects[2].description.empty());
  EXPECT_EQ(read.description.attributes, std::vector{unnamed("street", 0.875F)});
}

TEST_F(Analytics, ARegionAndADetectionFromDlStreamerBecomeOneObject) {
  // videoconvert drops the regions' params.
  for (const std::string converter : {"", "videoconvert ! video/x-raw,format=RGB ! "}) {
    Harness harness(converter + "ocellusimport ! ocellusexport", caps);
    Buffer frame = harness.frame();
    const Mtd labels = classify(frame, {"bike", "car"}, {0, 0});
    const Mtd colors = classify(frame, {"red", "blue"}, {0, 0});
    const Mtd car = detect(frame, "car", {10, 10, 40, 20}, 0.75F);
    const Mtd color = classify(frame, {"blue"}, {0.5F});
    link(car, GST_ANALYTICS_REL_TYPE_RELATE_TO, labels);
    link(car, GST_ANALYTICS_REL_TYPE_CONTAIN, color);
    link(color, GST_ANALYTICS_REL_TYPE_RELATE_TO, colors);
    track(car, 5);
    add_region(frame.get(), "car", {10, 10, 40, 20}, static_cast<int>(car.id),
               {"detection, confidence=0.75, label_id=1", "color, label=blue, label_id=1, confidence=0.5"});

    frame = passed_through(harness, std::move(frame));
    const FrameResults& read = *find_results(frame.get());
    ASSERT_EQ(read.objects.size(), 1) << converter;
    const Object& object = read.objects[0];
    EXPECT_EQ(std::tie(object.confidence, object.label_id, object.track_id), std::tuple(0.75F, 1, 5))
        << converter;
    ASSERT_EQ(object.description.attributes.size(), 1) << converter;
    EXPECT_EQ(object.description.attributes[0].label, "blue");
    EXPECT_TRUE(read.description.empty());
    EXPECT_EQ(all(frame, GST_ANALYTICS_MTD_TYPE_ANY).size(), 5);
    EXPECT_EQ(regions_of(frame.get()).size(), 1);
  }
}

TEST_F(Analytics, RegionsAndDetectionsWithDifferentIdsArePairedByBox) {
  Buffer frame = importer.frame();
  for (const int x : {10, 14}) detect(frame, "car", {x, 10, 40, 20}, static_cast<float>(x) / 16);
  for (const int x : {14, 10, 100}) add_region(frame.get(), "car", {x, 10, 40, 20});
  std::vector<float> confidences;
  for (const Object& each : importer.process(std::move(frame)).objects)
    confidences.push_back(each.confidence);
  EXPECT_EQ(confidences, (std::vector{0.875F, 0.625F, 1.0F}));
}

TEST_F(Analytics, DetectionsOfASharedBufferArriveOrTheirLossIsReported) {
  const Buffer shared = importer.frame();
  detect(shared, "car", {10, 10, 40, 20}, 0.75F);
  const bool gstreamer_keeps_them = all(Buffer(gst_buffer_copy(shared.get())), detection).size() == 1;
  const FrameResults read = importer.process(Buffer(gst_buffer_ref(shared.get())));
  EXPECT_EQ(read.objects.size(), gstreamer_keeps_them ? 1 : 0);
  EXPECT_EQ(importer.warnings().find("loses detections") == std::string::npos, gstreamer_keeps_them);
}

TEST_F(Analytics, ASecondExportAddsOnlyWhatIsNew) {
  Buffer frame = with_results(exporter.frame(), car_and_plate());
  detect(frame, "theirs", {0, 0, 8, 8}, 0.5F);
  frame = passed_through(exporter, passed_through(exporter, std::move(frame)));
  EXPECT_EQ(all(frame, GST_ANALYTICS_MTD_TYPE_ANY).size(), 5) << "three detections, a track and a colour";
  EXPECT_EQ(regions_of(frame.get()).size(), 2);

  Object& car = edit_results(frame.get()).objects[0];
  car.track_id = 8;
  car.description.attributes.push_back({.name = "type", .label = "van", .label_id = 1});
  frame = passed_through(exporter, std::move(frame));
  const std::vector<Mtd> objects = all(frame, detection);
  ASSERT_EQ(objects.size(), 3);
  EXPECT_EQ(track_of(objects[1])[0], 8);
  EXPECT_EQ(related(objects[1], GST_ANALYTICS_REL_TYPE_CONTAIN, classification).size(), 2);
}

TEST_F(Analytics, TracksCarryFirstAndLastSeenTimes) {
  exported({});
  exported(car_and_plate());
  exported(car_and_plate());
  FrameResults skipped = car_and_plate();
  skipped.objects[0].predicted = true;
  EXPECT_EQ(track_of(all(exported(skipped), detection).at(0)),
            (std::array<guint64, 3>{7, 40'000'000, 80'000'000}));
}

TEST_F(Analytics, AnEmptyMetaMeansThatNothingWasFound) {
  const auto has_meta = [&](const FrameResults& results) {
    return gst_buffer_get_analytics_relation_meta(exported(results).get()) != nullptr;
  };
  EXPECT_TRUE(has_meta({.searched = true}));
  EXPECT_FALSE(has_meta({.analysed = false, .searched = true}));
  EXPECT_FALSE(has_meta({}));
}

TEST_F(Analytics, ManyObjectsFitAndPooledBuffersStartEmpty) {
  Pipeline pipeline("videotestsrc num-buffers=12 ! " + caps +
                    " ! ocellusexport name=export ! fakesink name=end");
  pipeline.watch("export", [](GstBuffer* buffer) {
    const auto count = static_cast<int>(1 + 40 * buffer->offset);
    for (int i = 0; i < count; ++i) edit_results(buffer).add(car_and_plate().objects[0]);
  });
  pipeline.watch("end", [&](GstBuffer* buffer) {
    EXPECT_EQ(all(Buffer(gst_buffer_ref(buffer)), detection).size(), 1 + 40 * buffer->offset);
  });
  EXPECT_EQ(pipeline.run(), "");
}

#if GST_CHECK_VERSION(1, 26, 0)
TEST_F(Analytics, OrientedBoxesAreExportedAndImported) {
  FrameResults results;
  results.add({.box = {-10, 50, 30, 60}, .rotation = 1.25F, .label = "ship"});
  Buffer buffer = exported(results);
  PixelRect rect;
  float rotation = 0;
  gst_analytics_od_mtd_get_oriented_location(&all(buffer, detection).at(0), &rect.x, &rect.y, &rect.width,
                                             &rect.height, &rotation, nullptr);
  EXPECT_EQ(rect, (PixelRect{-10, 50, 40, 10}));
  EXPECT_EQ(rotation, 1.25F);
  const FrameResults read = importer.process(with_only_standard_metas(std::move(buffer)));
  ASSERT_EQ(read.objects.size(), 1);
  EXPECT_EQ(read.objects[0].box, results.objects[0].box);
  EXPECT_EQ(read.objects[0].rotation, 1.25F);
}
#endif

#if GST_CHECK_VERSION(1, 28, 0)
TEST_F(Analytics, GstreamersTrackerFollowsOurObjects) {
  Harness harness("ocellusexport ! ioutracker ! ocellusimport", caps);
  for (const float x : {0.0F, 1.0F, 2.0F}) {
    FrameResults results;
    results.add({.box = {10 + x, 10, 50 + x, 50}, .label = "car"});
    results.add({.box = {100, 10 + x, 150, 50 + x}, .label = "car"});
    const FrameResults read = harness.process(with_results(harness.frame(), results));
    ASSERT_EQ(read.objects.size(), 2);
    // GStreamer's tracker numbers its tracks from 0.
    EXPECT_EQ(read.objects[0].track_id, 2147483647);
    EXPECT_EQ(read.objects[1].track_id, 1);
  }
}

TEST_F(Analytics, CarriesObjectsThroughACrop) {
  Harness harness("ocellusexport ! videocrop left=48 top=8 ! ocellusimport", caps);
  const FrameResults read = harness.process(with_results(harness.frame(), car_and_plate()));
  ASSERT_EQ(read.objects.size(), 2);
  const std::size_t car_index = read.objects[0].label == "car" ? 0 : 1;
  const Object& car = read.objects[car_index];
  const Object& plate = read.objects[1 - car_index];
  EXPECT_EQ(car.box, (Box{-16, 8, 112, 88}));
  EXPECT_EQ(car.track_id, 7);
  EXPECT_EQ(plate.box, (Box{16, 56, 48, 72}));
  EXPECT_EQ(plate.parent_id, car.region_id);
}
#endif

}  // namespace
}  // namespace ocellus::test
