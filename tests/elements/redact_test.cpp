#include <gst/video/video.h>

#include <algorithm>
#include <set>

#include "tests/elements/harness.hpp"

namespace ocellus::test {
namespace {

constexpr int width = 161;
constexpr int height = 97;
const Box whole{0, 0, width, height};

FrameResults found(const std::vector<Object>& objects) {
  FrameResults results{.searched = true};
  for (const Object& object : objects) results.add(object);
  return results;
}

const FrameResults skipped{.analysed = false};
const Object face{.box = {40, 20, 80, 60}, .label = "face"};

/// Feeds the element a checkerboard of 0 and 255 in every channel. Any mean of it is grey, so each sample
/// tells whether it was covered.
class Redaction {
 public:
  explicit Redaction(const std::string& properties, const std::string& format = "GRAY8",
                     const std::string& before = "")
      : harness(before + "ocellusredact " + properties, video_caps(width, height, format)) {
    gst_video_info_set_format(&info_, gst_video_format_from_string(format.c_str()), width, height);
  }

  Redaction& show(const FrameResults& results, int times = 1) {
    for (int frame = 0; frame < times; ++frame) {
      const Buffer original = harness.frame();
      bytes_ = bytes_of(original.get());
      each_sample(
          [&](std::size_t offset, const Box& /*pixels*/, std::uint8_t level) { bytes_[offset] = level; });
      gst_buffer_fill(original.get(), 0, bytes_.data(), bytes_.size());
      const std::vector<std::uint8_t> before = bytes_;
      harness.push(with_results(Buffer(gst_buffer_copy(original.get())), results));
      bytes_ = bytes_of(harness.pull().get());
      EXPECT_TRUE(bytes_of(original.get()) == before) << "another branch's copy of the frame has changed";
    }
    return *this;
  }

  /// How many of the samples that touch the box are unchanged.
  int left_in(const Box& box) const {
    int count = 0;
    each_sample([&](std::size_t offset, const Box& pixels, std::uint8_t level) {
      count += int{!intersection(pixels, box).empty() && std::abs(bytes_[offset] - level) < 64};
    });
    return count;
  }

  int changed_outside(const Box& box) const {
    int count = 0;
    each_sample([&](std::size_t offset, const Box& pixels, std::uint8_t level) {
      count += int{intersection(pixels, box).empty() && bytes_[offset] != level};
    });
    return count;
  }

  bool covers_only(const Box& box) const { return left_in(box) == 0 && changed_outside(box) == 0; }
  bool covers_nothing() const { return changed_outside({}) == 0; }

  Harness harness;

 private:
  void each_sample(const std::function<void(std::size_t, const Box&, std::uint8_t)>& visit) const {
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS(&info_); ++c) {
      const int wide = 1 << info_.finfo->w_sub[c];
      const int high = 1 << info_.finfo->h_sub[c];
      for (int y = 0; y * high < height; ++y) {
        for (int x = 0; x * wide < width; ++x) {
          const int place =
              y * GST_VIDEO_INFO_COMP_STRIDE(&info_, c) + x * GST_VIDEO_INFO_COMP_PSTRIDE(&info_, c);
          visit(GST_VIDEO_INFO_COMP_OFFSET(&info_, c) + static_cast<std::size_t>(place),
                Box::of({x * wide, y * high, wide, high}), (x + y) % 2 == 0 ? 0 : 255);
        }
      }
    }
  }

  GstVideoInfo info_{};
  std::vector<std::uint8_t> bytes_;
};

TEST(Redact, CoversAnObjectAndNothingElseInEveryFormat) {
  const Object odd{.box = {41.5F, 21.25F, 80.5F, 60.75F}};
  for (const char* format : {"GRAY8", "I420", "YV12", "NV12", "YUY2", "RGB", "BGRx", "xRGB"}) {
    for (const std::string method : {"blur", "pixelate"}) {
      Redaction redaction("margin=0 hold=0 method=" + method, format);
      EXPECT_TRUE(redaction.show(found({odd})).covers_only(odd.box)) << format << " " << method;
      EXPECT_TRUE(redaction.show(found({{.box = {150, 90, 1e9, 1e9}}})).covers_only({150, 90, width, height}))
          << format;
      EXPECT_TRUE(redaction.show(skipped).covers_only(whole)) << format << " " << method;
    }
  }
}

TEST(Redact, CoversTheNamedClassesWithAMargin) {
  const Object car{.box = {100, 20, 140, 60}, .label = "car"};
  EXPECT_TRUE(Redaction("object-class=face").show(found({face, car})).covers_only({36, 16, 84, 64}));
  EXPECT_TRUE(Redaction("object-class=face").show(found({car})).covers_nothing());
  EXPECT_TRUE(Redaction("").show(found({{.box = {10, 10, 15, 15}}})).covers_only({9.5F, 9.5F, 15.5F, 15.5F}));
}

TEST(Redact, LeavesOnlyTheMeansOfCells) {
  // A ramp from 0 to 63 has cells of 16 pixels whose means are 7.5, 23.5, 39.5 and 55.5.
  const auto row_after = [](const std::string& method) {
    Harness harness("ocellusredact cells=4 method=" + method, video_caps(64, 8));
    Buffer frame = harness.frame();
    for (int i = 0; i < 64 * 8; ++i)
      gst_buffer_memset(frame.get(), static_cast<gsize>(i), static_cast<guint8>(i % 64), 1);
    harness.push(std::move(frame));
    return bytes_of(harness.pull().get());
  };
  const std::vector<std::uint8_t> blocks = row_after("pixelate");
  EXPECT_EQ(std::set(blocks.begin(), blocks.end()), (std::set<std::uint8_t>{8, 24, 40, 56}));
  const std::vector<std::uint8_t> smooth = row_after("blur");
  EXPECT_EQ((std::vector{smooth[0], smooth[7], smooth[20], smooth[40], smooth[63]}),
            (std::vector<std::uint8_t>{8, 8, 20, 40, 56}));
}

TEST(Redact, CoversAnAreaOnEveryFrameAndNeedsNoDetector) {
  Redaction redaction(R"(areas="{corner: [[0, 0], [0.5, 0], [0, 1]]}")", "I420");
  redaction.show(skipped);
  // The slanted side runs from (80.5, 0) to (0, 97).
  EXPECT_EQ(redaction.left_in({0, 0, 40, 48}) + redaction.left_in({0, 0, 8, 87}) +
                redaction.left_in({0, 0, 72, 10}),
            0);
  EXPECT_EQ(redaction.left_in({44, 52, 80, 96}), 36 * 44 * 3 / 2);
  EXPECT_EQ(redaction.show(found({{.box = {100, 20, 140, 60}}})).changed_outside({0, 0, 81, height}), 0);
}

TEST(Redact, HoldsAGrowingBoxOverSkippedAndMissedFrames) {
  for (const FrameResults& later : {skipped, found({})}) {
    Redaction redaction("margin=0");
    // In 0.2 s the object may have moved by a fifth of its length.
    redaction.show(found({face})).show(later, 5);
    EXPECT_EQ(redaction.left_in({32.5F, 12.5F, 87.5F, 67.5F}), 0);
    EXPECT_EQ(redaction.changed_outside({31, 11, 89, 69}), 0);
  }
  EXPECT_TRUE(Redaction("").show(found({face})).show(found({}), 26).covers_nothing());
}

TEST(Redact, KeepsUpWithAFastObjectAndLeavesNoTrail) {
  const auto at = [](float x) { return found({{.box = {x, 40, x + 10, 50}, .track_id = 1}}); };
  Redaction redaction("margin=0");
  EXPECT_TRUE(redaction.show(at(10)).show(at(20)).show(at(30)).covers_only({30, 40, 40, 50}));
  EXPECT_EQ(redaction.show(skipped, 3).left_in({60, 40, 70, 50}), 0);
}

TEST(Redact, CoversTheWholeFrameWhenNothingIsKnown) {
  Redaction redaction("object-class=face");
  EXPECT_TRUE(redaction.show(skipped).covers_only(whole));
  EXPECT_TRUE(redaction.show(found({})).covers_nothing());
  EXPECT_TRUE(redaction.show(skipped, 24).covers_nothing());
  EXPECT_TRUE(redaction.show(skipped, 2).covers_only(whole));
  redaction.show(found({})).harness.flush();
  EXPECT_TRUE(redaction.show(skipped).covers_only(whole));
}

TEST(Redact, CoversTheWholeFrameAndWarnsWithoutADetector) {
  Redaction redaction("object-class=face");
  EXPECT_TRUE(redaction.show({}, 50).covers_only(whole));
  EXPECT_NE(redaction.harness.warnings().find("put ocellusdetect before this"), std::string::npos);
}

TEST(Redact, TrustsADetectorThatFindsNothing) {
  EXPECT_TRUE(
      results_of("videotestsrc num-buffers=1 ! ocellusdetect model=motion ! ocellusredact").at(0).searched);
}

// A second flip puts the picture back, so that the samples can be compared with the input's.
TEST(Redact, CoversObjectsAndAreasThroughAFlipAndBorders) {
  const std::string there = "videoflip video-direction=90r ! videobox left=-20 top=-6 ! ";
  const std::string back = " ! videocrop left=20 top=6 ! videoflip video-direction=90l";
  EXPECT_TRUE(Redaction("margin=0" + back, "GRAY8", there).show(found({face})).covers_only(face.box));
  Redaction area(R"(areas="{corner: [[0, 0], [0.5, 0], [0.5, 0.5], [0, 0.5]]}")" + back, "GRAY8", there);
  EXPECT_TRUE(area.show(skipped).covers_only({0, 0, 80.5F, 48.5F}));
}

TEST(Redact, CoversEverythingAfterAnUnknownMove) {
  const std::string unknown = "perspective ! ";
  Redaction objects("", "GRAY8", unknown);
  EXPECT_TRUE(objects.show(found({face})).covers_only(whole));
  EXPECT_TRUE(objects.show(skipped).covers_only(whole));
  EXPECT_TRUE(Redaction(R"(areas="{a: [[0, 0], [0.1, 0], [0, 0.1]]}")", "GRAY8", unknown)
                  .show({})
                  .covers_only(whole));
}

TEST(Redact, TrustsADetectorAfterAnUnknownMove) {
  EXPECT_TRUE(Redaction("", "GRAY8", "perspective ! ocellusimport ! ").show({}).covers_nothing());
}

TEST(Redact, ForgetsHeldBoxesWhenThePictureMoves) {
  Redaction redaction("", "GRAY8", "videoflip name=flip ! ");
  redaction.show(found({face}));
  gst_util_set_object_arg(G_OBJECT(redaction.harness.element("flip")), "method", "horizontal-flip");
  EXPECT_TRUE(redaction.show(skipped).covers_only(whole));
}

/// The picture of a plate with this text, and with a child that is labelled with it too.
std::vector<std::uint8_t> plate_picture(const std::string& launch, const std::string& text) {
  const Description read{.attributes = {{.name = "text", .label = text}}};
  Harness harness(launch, video_caps(320, 240));
  harness.push(with_results(
      harness.frame(100),
      found({{.box = {60, 60, 220, 120}, .label = "plate", .description = read},
             {.box = {100, 90, 140, 110}, .label = text, .parent_id = 1, .description = read}})));
  return bytes_of(harness.pull().get());
}

TEST(Redact, KeepsALaterOverlayFromWritingWhatIsHidden) {
  const auto shows_text = [](const std::string& properties) {
    const std::string launch =
        "ocellusredact " + properties + " ! videoflip video-direction=180 ! ocellusoverlay";
    return plate_picture(launch, "KX51") != plate_picture(launch, "WM08");
  };
  EXPECT_FALSE(shows_text("object-class=plate"));
  EXPECT_FALSE(shows_text(""));
  EXPECT_FALSE(shows_text(R"(areas="{road: [[0, 0], [1, 0], [1, 0.6], [0, 0.6]]}")"));
  EXPECT_TRUE(shows_text("object-class=face"));
}

TEST(Redact, CoversWhatAnEarlierOverlayWrote) {
  // The text is white, and stands below the plate's box.
  const auto brightest_below = [](const std::string& hidden) {
    const std::vector<std::uint8_t> bytes =
        plate_picture("ocellusoverlay ! ocellusredact margin=0 object-class=" + hidden, "KX51");
    return *std::max_element(bytes.begin() + std::ptrdiff_t{120} * 320, bytes.end());
  };
  EXPECT_GT(brightest_below("face"), 200);
  EXPECT_LT(brightest_below("plate"), 140);
}

}  // namespace
}  // namespace ocellus::test
