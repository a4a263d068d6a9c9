// Tests the meta, the property table and the synchronous base class, with an element defined here.
#include <gmock/gmock.h>

#include "elements/base/sync_element.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/harness.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Adds an object for each of its labels, whose id counts the frames since the last restart.
class Marker : public SyncElement {
 public:
  static constexpr ElementInfo info{"marker", "Marker", "Marks frames", Media::mapped_video};
  enum class Mood : std::uint8_t { calm, angry };
  struct Settings {
    std::vector<std::string> labels{"mark"};
    std::optional<double> confidence;
    int size = 10;
    Mood mood = Mood::calm;
    std::filesystem::path file;
    Yaml extra;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("labels", &Settings::labels, "Labels");
    table.add("confidence", &Settings::confidence, "Confidence").range(0, 1);
    table.add("size", &Settings::size, "Size").range(1, 99).while_playing();
    table.add("mood", &Settings::mood, "Mood").one_of({"calm", "angry"});
    table.add("file", &Settings::file, "File");
    table.add("extra", &Settings::extra, "Extra");
  }
  static Settings prepare(Settings settings) {
    check(settings.size != 13, "13 is unlucky");
    return settings;
  }
  explicit Marker(Settings settings) : settings_(std::move(settings)) {}
  void update(Settings settings) { settings_ = std::move(settings); }

  void process(const Frame& frame) override {
    check(settings_.mood == Mood::calm, "the marker is angry");
    count_ = frame.restarts ? 0 : count_ + 1;
    const auto size = static_cast<float>(settings_.size);
    for (const std::string& label : settings_.labels) {
      frame.edit_results().add({.box = {0, 0, size, size},
                                .label = label,
                                .label_id = count_,
                                .confidence = static_cast<float>(settings_.confidence.value_or(0.25))});
    }
  }

 private:
  Settings settings_;
  int count_ = 0;
};

class Base : public testing::Test {
 protected:
  static void SetUpTestSuite() { register_element(nullptr, describe_element<Marker>()); }

  static PropertyValue read(const std::string& property, const std::string& yaml) {
    return find_element_class("marker")->property(property)->read(Yaml::parse(yaml, "site.yaml"), "/site");
  }
};

TEST_F(Base, PropertiesReachTheSettings) {
  Harness harness("ocellusmarker labels=\"a, b c\" confidence=0.5 size=4", video_caps(16, 8));
  const FrameResults results = harness.process(harness.frame());
  ASSERT_EQ(results.objects.size(), 2);
  EXPECT_EQ(results.objects[1].label, "b c");
  EXPECT_EQ(results.objects[1].confidence, 0.5F);
  EXPECT_EQ(results.objects[1].box.x1, 4);
  EXPECT_EQ(std::tuple(results.frame, results.width, results.height), std::tuple(0, 16, 8));
}

TEST_F(Base, YamlIsCheckedByTheSameTable) {
  EXPECT_EQ(value_text(read("labels", "[a, b]")), "a,b");
  EXPECT_EQ(value_text(read("file", "out/a.json")), "/site/out/a.json");
  EXPECT_EQ(value_text(read("file", "'-'")), "-");
  EXPECT_EQ(value_text(read("extra", "a:\n  - 1\n  - 2")), "{a: [1, 2]}");
  EXPECT_TRUE(fails_with([] { read("size", "100"); }, {"site.yaml:1", "1 to 99", "size", "100"}));
  EXPECT_TRUE(fails_with([] { read("mood", "angy"); }, {"site.yaml:1", "angry"}));
  EXPECT_TRUE(fails_with([] { find_element_class("marker")->check({{"size", 13}}); }, {"unlucky"}));
}

TEST_F(Base, AListKeepsCommasInsideItsItems) {
  Pipeline pipeline("videotestsrc num-buffers=1 ! ocellusmarker name=marker ! fakesink name=end");
  g_object_set(pipeline.element("marker"), "labels",
               value_text(read("labels", "['tench, Tinca tinca', '[x]']")).c_str(), nullptr);
  std::vector<FrameResults> results;
  pipeline.collect("end", results);
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_EQ(results.at(0).objects.at(0).label, "tench, Tinca tinca");
  EXPECT_EQ(results.at(0).objects.at(1).label, "[x]");
}

TEST_F(Base, ExceptionsBecomeBusErrors) {
  EXPECT_THAT(errors_of("ocellusmarker size=13"), HasSubstr("13 is unlucky"));
  EXPECT_THAT(errors_of("ocellusmarker mood=angry"), HasSubstr("the marker is angry"));
  EXPECT_THAT(errors_of("ocellusmarker extra=\"{a: \""), HasSubstr("extra"));
}

TEST_F(Base, OnlyValidChangesToLivePropertiesTakeEffect) {
  Harness harness("ocellusmarker name=marker", video_caps(16, 8));
  g_object_set(harness.element("marker"), "size", 5, "size", 13, "labels", "other", nullptr);
  const Object object = harness.process(harness.frame()).objects.at(0);
  EXPECT_EQ(object.box.x1, 5);
  EXPECT_EQ(object.label, "mark");
  EXPECT_THAT(harness.warnings(), HasSubstr("size stays '5': 13 is unlucky"));
  EXPECT_THAT(harness.warnings(), HasSubstr("labels stays 'mark'"));
}

TEST_F(Base, OnlySeeksAndLongGapsRestartAStream) {
  Harness harness("ocellusmarker", video_caps(16, 8));
  std::vector<int> counts;
  const auto send = [&](GstClockTime time) {
    Buffer frame = harness.frame();
    frame->pts = time;
    GST_BUFFER_FLAG_SET(frame.get(), GST_BUFFER_FLAG_DISCONT);
    counts.push_back(harness.process(std::move(frame)).objects.at(0).label_id);
  };
  const GstClockTime second = GST_SECOND;
  for (const GstClockTime time :
       {20 * second, 20 * second, second, GST_CLOCK_TIME_NONE, 21 * second, 99 * second, 100 * second}) {
    send(time);
  }
  harness.flush();
  send(0);
  EXPECT_THAT(counts, ElementsAre(0, 1, 2, 3, 4, 0, 1, 0));
}

TEST_F(Base, ResultsFollowConversionAndScaling) {
  Harness harness(
      "ocellusmarker ! videoconvert ! videoscale ! capsfilter caps=video/x-raw,format=RGB,width=32,height=40",
      video_caps(16, 10));
  harness.push(harness.frame());
  const Buffer scaled = harness.pull();
  EXPECT_EQ(find_results(scaled.get())->objects.at(0).box, (Box{0, 0, 20, 40}));
  const FrameResults original = results_in_source_pixels(scaled.get());
  EXPECT_EQ(original.objects.at(0).box, (Box{0, 0, 10, 10}));
  EXPECT_EQ(original.width, 16);
}

TEST_F(Base, CopiesShareResultsUntilOneIsEdited) {
  const Buffer original = with_results(make_frame(video_caps(4, 4), 0), {.stream = "gate"});
  const Buffer copy(gst_buffer_copy(original.get()));
  EXPECT_EQ(find_results(copy.get()), find_results(original.get()));
  edit_results(copy.get()).stream = "yard";
  EXPECT_EQ(find_results(original.get())->stream, "gate");
}

TEST_F(Base, NamesNumbersAndSizesAreThoseOfTheSource) {
  Pipeline pipeline(
      "videotestsrc name=source num-buffers=6 ! video/x-raw,width=64,height=32,framerate=30/1 ! videoscale ! "
      "videorate drop-only=true ! video/x-raw,width=32,height=16,framerate=10/1 ! ocellusmarker ! fakesink "
      "name=end");
  name_stream(pipeline.get(), "gate");
  attach_results_at(Ref<GstPad>(gst_element_get_static_pad(pipeline.element("source"), "src")).get(), 100);
  FrameResults last;
  pipeline.watch("end", [&](GstBuffer* buffer) { last = results_in_source_pixels(buffer); });
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_EQ(last.stream, "gate");
  EXPECT_GT(last.frame, 102);
  EXPECT_EQ(last.objects.at(0).box, (Box{0, 0, 20, 20}));
}

TEST_F(Base, AMappedFrameHonoursStridesCropAndColorimetry) {
  GstVideoInfo info;
  const std::string caps = video_caps(4, 2, "YV12") + ",colorimetry=1:3:5:1";
  ASSERT_TRUE(gst_video_info_from_caps(&info, Ref<GstCaps>(gst_caps_from_string(caps.c_str())).get()));
  const Buffer buffer = make_frame(video_caps(32, 32), 0);
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{0, 200, 300};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{20, 10, 12};
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_YV12, 12, 8, 3,
                                 offsets.data(), strides.data());
  GstVideoCropMeta* const crop = gst_buffer_add_video_crop_meta(buffer.get());
  std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(6, 4, 4, 2);

  const ImageView view = MappedFrame(buffer.get(), info).view();
  EXPECT_EQ(std::tuple(view.width, view.height, view.matrix, view.range),
            std::tuple(4, 2, ColorMatrix::bt709, ColorRange::full));
  // Y starts at 4 * 20 + 6, U (the third plane) at 300 + 2 * 12 + 3, and V at 200 + 2 * 10 + 3.
  EXPECT_EQ(view.planes[1].data - view.planes[0].data, 327 - 86);
  EXPECT_EQ(view.planes[2].data - view.planes[0].data, 223 - 86);
  crop->x = 9;
  EXPECT_TRUE(fails_with([&] { MappedFrame(buffer.get(), info).view(); }, {"4x2 at (9, 4)", "12x8"}));
}

}  // namespace
}  // namespace ocellus::test
