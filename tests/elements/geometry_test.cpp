// Results must stay on their pixels. So these tests paint an object, let GStreamer's own elements move the
// picture, and compare the results with where the paint has gone.
#include <gmock/gmock.h>
#include <gst/video/video.h>

#include <algorithm>
#include <cmath>

#include "elements/meta/geometry.hpp"
#include "tests/elements/harness.hpp"

namespace ocellus::test {
namespace {

class Positions : public testing::Test {
 protected:
  static constexpr Box painted{20, 12, 60, 36};
  /// The object's top left quarter is brighter than the rest. Its keypoint and its mask mark that quarter.
  static constexpr Box quarter{20, 12, 40, 24};
  const std::string caps = video_caps(160, 96) + ",pixel-aspect-ratio=1/1";

  static FrameResults marked() {
    FrameResults results{.searched = true};
    Object& object = results.add({.box = painted, .label = "thing"});
    object.description.keypoints = {{quarter.center()}};
    object.description.mask = {
        painted, 4, 2,
        std::make_shared<const std::vector<std::uint8_t>>(std::vector<std::uint8_t>{1, 1, 0, 0, 0, 0, 0, 0})};
    // Looking right along this line, the object is on the right-hand side.
    results.zones.push_back({.name = "gate", .kind = Zone::Kind::line, .points = {{20, 8}, {60, 8}}});
    return results;
  }

  static Buffer painted_frame(Harness& harness) {
    Buffer frame = harness.frame();
    for (const auto& [box, level] : {std::pair(painted, 160), {quarter, 255}}) {
      const PixelRect rect = box.rounded();
      for (int y = rect.y; y < rect.y + rect.height; ++y)
        gst_buffer_memset(frame.get(), y * 160 + rect.x, static_cast<guint8>(level), rect.width);
    }
    return with_results(std::move(frame), marked());
  }

  /// The box around the pixels that are brighter than `level`.
  static Box brighter_than(int level, GstBuffer* buffer) {
    const FrameResults& results = *find_results(buffer);
    const std::vector<std::uint8_t> bytes = bytes_of(buffer);
    Box box{1e6, 1e6, 0, 0};
    for (int y = 0; y < results.height; ++y) {
      for (int x = 0; x < results.width; ++x) {
        if (bytes.at(y * GST_ROUND_UP_4(results.width) + x) <= level) continue;
        const Box pixel = Box::of({x, y, 1, 1});
        box = {std::min(box.x0, pixel.x0), std::min(box.y0, pixel.y0), std::max(box.x1, pixel.x1),
               std::max(box.y1, pixel.y1)};
      }
    }
    return box;
  }

  static void expect_near(const Box& a, const Box& b, float pixels) {
    EXPECT_THAT((std::vector{a.x0, a.y0, a.x1, a.y1}),
                testing::Pointwise(testing::FloatNear(pixels), std::vector{b.x0, b.y0, b.x1, b.y1}));
  }

  static void expect_on_the_paint(GstBuffer* buffer) {
    const FrameResults& results = *find_results(buffer);
    const Object& object = results.objects.at(0);
    expect_near(object.box, brighter_than(80, buffer), 1);
    const Point bright = brighter_than(208, buffer).center();
    const Point keypoint = object.description.keypoints.at(0).position;
    EXPECT_LE(std::hypot(keypoint.x - bright.x, keypoint.y - bright.y), 1.5);

    const Mask& mask = object.description.mask;
    const auto column =
        static_cast<int>((bright.x - mask.area.x0) / mask.area.width() * static_cast<float>(mask.width));
    const auto row =
        static_cast<int>((bright.y - mask.area.y0) / mask.area.height() * static_cast<float>(mask.height));
    EXPECT_EQ(mask.cells->at(row * mask.width + column), 1);

    const Point from = results.zones.at(0).points.at(0);
    const Point to = results.zones.at(0).points.at(1);
    EXPECT_GT((to.x - from.x) * (bright.y - from.y) - (to.y - from.y) * (bright.x - from.x), 0);
  }

  static void expect_as_in_the_source(GstBuffer* buffer) {
    const FrameResults source = results_in_source_pixels(buffer);
    EXPECT_EQ(std::pair(source.width, source.height), std::pair(160, 96));
    expect_near(source.objects.at(0).box, painted, 0.01F);
    EXPECT_EQ(*source.objects[0].description.mask.cells, *marked().objects[0].description.mask.cells);
    const std::vector<Point>& line = source.zones.at(0).points;
    expect_near({line[0].x, line[0].y, line[1].x, line[1].y}, {20, 8, 60, 8}, 0.01F);
  }

  static std::vector<std::string> movers() {
    const auto sized = [](const std::string& element, const std::string& size) {
      return element + " ! capsfilter caps=video/x-raw," + size;
    };
    std::vector<std::string> all{
        "videocrop left=10 top=4 right=30",
        "videocrop left=4 ! videocrop left=6 top=2",
        sized("videocrop left=-1 right=-1 top=-1 bottom=10", "width=131,height=80"),
        "capsfilter caps=video/x-raw,format=GRAY8,width=160,height=96 ! aspectratiocrop aspect-ratio=4/3",
        "videobox left=-16 top=6 right=20 bottom=-1",
        sized("videobox autocrop=true", "width=200,height=84"),
        sized("videoscale", "width=120,height=120,pixel-aspect-ratio=1/1"),
        sized("videoconvertscale", "width=400,height=96,pixel-aspect-ratio=1/1"),
        sized("videoscale", "width=160,height=96,pixel-aspect-ratio=2/1"),
        sized("videoscale", "width=120,height=120"),
        sized("videoscale add-borders=false", "width=120,height=120,pixel-aspect-ratio=1/1"),
        ("videoflip video-direction=90r ! queue ! videocrop top=8 ! videoflip video-direction=vert ! "
         "videobox left=-8"),
        ("videoflip video-direction=horiz ! tee ! videoconvert ! gamma gamma=1.01 ! videoconvert ! "
         "capsfilter caps=video/x-raw,format=GRAY8")};
    for (int direction = 0; direction < 8; ++direction)
      all.push_back("videoflip video-direction=" + std::to_string(direction));
    return all;
  }
};

TEST_F(Positions, ResultsStayOnTheirPixelsAndMapBackToTheSource) {
  for (const std::string& mover : movers()) {
    // Our element comes before the move, as for an appsink, or only after it, as in an output.
    for (const std::string& launch :
         {"ocellusexport ! " + mover + " ! identity", mover + " ! ocellusexport"}) {
      SCOPED_TRACE(launch);
      Harness harness(launch, caps);
      harness.push(painted_frame(harness));
      const Buffer moved = harness.pull();
      expect_on_the_paint(moved.get());
      expect_as_in_the_source(moved.get());
      EXPECT_EQ(harness.warnings(), "");
    }
  }
}

TEST_F(Positions, ResultsAreRestoredAfterPacketsThatDropThem) {
  for (const std::string& mover : movers()) {
    SCOPED_TRACE(mover);
    Harness harness(mover + " ! gdppay ! queue ! gdpdepay ! videoflip video-direction=vert ! ocellusexport",
                    caps);
    for (int i = 0; i < 3; ++i) {
      harness.push(painted_frame(harness));
      const Buffer moved = harness.pull();
      expect_on_the_paint(moved.get());
      expect_as_in_the_source(moved.get());
    }
    EXPECT_EQ(harness.warnings(), "");
  }
}

/// Changes the timestamps of the buffers that leave the element called "packets" by one frame.
void shift_packets(Harness& harness) {
  const Ref<GstPad> pad(gst_element_get_static_pad(harness.element("packets"), "src"));
  const auto shift = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
    info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
    GST_PAD_PROBE_INFO_BUFFER(info)->pts += frame_duration;
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, shift, nullptr, nullptr);
}

TEST_F(Positions, OnlyTheGeometryIsRestoredIfTimestampsShift) {
  Harness harness("videocrop left=10 ! gdppay ! queue ! gdpdepay name=packets ! ocellusexport", caps);
  shift_packets(harness);
  for (int i = 0; i < 3; ++i) harness.push(painted_frame(harness));
  for (int i = 0; i < 3; ++i) {
    const Buffer moved = harness.pull();
    EXPECT_TRUE(find_results(moved.get())->objects.empty());
    const Geometry geometry = geometry_of(moved.get());
    EXPECT_TRUE(geometry.is_known && geometry.has_lost_objects);
    EXPECT_EQ(geometry.to_normalised(Point{70, 48}), (Point{0.5F, 0.5F}));
  }
  EXPECT_THAT(harness.warnings(), testing::HasSubstr("frames lose their results after gdppay"));
}

TEST_F(Positions, AFlipThatChangesWhileUnmatchedFramesAreOnTheirWayIsNotGuessed) {
  Harness harness("videoflip name=flip ! gdppay ! queue name=hold ! gdpdepay name=packets ! ocellusexport",
                  caps);
  shift_packets(harness);
  harness.process(painted_frame(harness));
  const Ref<GstPad> exit(gst_element_get_static_pad(harness.element("hold"), "src"));
  const auto hold = [](GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer /*unused*/) {
    return GST_PAD_PROBE_OK;
  };
  const gulong block =
      gst_pad_add_probe(exit.get(), GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, hold, nullptr, nullptr);
  harness.push(painted_frame(harness));
  g_object_set(harness.element("flip"), "video-direction", GST_VIDEO_ORIENTATION_HORIZ, nullptr);
  harness.push(painted_frame(harness));
  gst_pad_remove_probe(exit.get(), block);
  EXPECT_FALSE(geometry_of(harness.pull().get()).is_known);
  const Geometry after = geometry_of(harness.pull().get());
  EXPECT_TRUE(after.is_known && after.to_buffer.mirrors());
}

TEST_F(Positions, RegionMetasMoveTooSoThatNoObjectIsImportedTwice) {
  for (const std::string& mover : movers()) {
    Harness harness("ocellusexport ! " + mover + " ! ocellusimport", caps);
    EXPECT_EQ(harness.process(painted_frame(harness)).objects.size(), 1) << mover;
  }
}

TEST_F(Positions, AnAutomaticFlipFollowsTheOrientationTag) {
  for (const char* orientation : {"rotate-90", "rotate-180", "flip-rotate-0", "flip-rotate-270"}) {
    SCOPED_TRACE(orientation);
    Harness harness("videoflip video-direction=auto ! ocellusexport", caps);
    harness.push(gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, orientation, nullptr)));
    harness.push(painted_frame(harness));
    const Buffer moved = harness.pull();
    EXPECT_NE(find_results(moved.get())->objects.at(0).box, painted);
    expect_on_the_paint(moved.get());
  }
}

TEST_F(Positions, EachQueuedFrameKeepsTheCropThatItHad) {
  Harness harness("videocrop name=crop left=2 ! queue ! ocellusexport", caps);
  for (int left = 2; left < 20; left += 2) {
    g_object_set(harness.element("crop"), "left", left, nullptr);
    harness.push(painted_frame(harness));
  }
  for (int left = 2; left < 20; left += 2) {
    const Buffer moved = harness.pull();
    EXPECT_EQ(find_results(moved.get())->objects.at(0).box.x0, 20 - left);
    expect_on_the_paint(moved.get());
  }
}

TEST_F(Positions, ARotatedBoxIsMirroredAndComesBack) {
  Harness harness("videoflip video-direction=horiz ! ocellusexport", caps);
  FrameResults results;
  results.add({.box = painted, .rotation = 0.4F});
  harness.push(with_results(harness.frame(), results));
  const Buffer moved = harness.pull();
  expect_near(find_results(moved.get())->objects.at(0).box, {100, 12, 140, 36}, 0.01F);
  EXPECT_NEAR(find_results(moved.get())->objects[0].rotation, -0.4, 1e-4);
  EXPECT_NEAR(results_in_source_pixels(moved.get()).objects.at(0).rotation, 0.4, 1e-4);
}

TEST_F(Positions, InALaunchLineTheSourcesPictureIsThatOfOcellussrcUnlessANewOneIsMade) {
  const auto source_width_after = [&](const std::string& elements) {
    Pipeline pipeline("ocellussrc launch=\"videotestsrc num-buffers=1 ! " + caps + "\" ! " + elements +
                      " ! ocellusexport ! fakesink name=end");
    int width = 0;
    pipeline.watch("end", [&](GstBuffer* buffer) { width = results_in_source_pixels(buffer).width; });
    EXPECT_EQ(pipeline.run(), "");
    EXPECT_EQ(pipeline.log().warnings(), "");
    return width;
  };
  EXPECT_EQ(source_width_after("videocrop left=60 ! queue"), 160);
  EXPECT_EQ(source_width_after("videocrop left=60 ! gdppay ! gdpdepay"), 160);
  EXPECT_EQ(source_width_after("videocrop left=60 ! fisheye"), 100);
}

TEST_F(Positions, ADeinterlacerLosesNoGeometry) {
  Harness harness("videocrop left=10 ! deinterlace mode=interlaced fields=top ! ocellusexport",
                  video_caps(160, 96, "I420"));
  for (int i = 0; i < 4; ++i) harness.push(with_results(harness.frame(), {}));
  EXPECT_EQ(results_in_source_pixels(harness.pull().get()).width, 160);
}

TEST_F(Positions, AnUnknownElementIsNamedOnceAndOnlyIfResultsAreReadAfterIt) {
  const auto warnings_of = [&](const std::string& launch) {
    Harness harness(launch, caps);
    for (int i = 0; i < 3; ++i) harness.process(painted_frame(harness));
    return harness.warnings();
  };
  const std::string warnings = warnings_of("rotate angle=1 ! ocellusexport ! ocellusoverlay");
  EXPECT_THAT(warnings, testing::HasSubstr("it is not known how rotate moves the pixels"));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  EXPECT_EQ(warnings_of("ocellusoverlay ! rotate angle=1"), "");
}

}  // namespace
}  // namespace ocellus::test
