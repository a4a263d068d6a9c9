#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "elements/track/box_grid.hpp"
#include "models/support/assignment.hpp"
#include "tests/elements/harness.hpp"

namespace ocellus::test {
namespace {

using Ids = std::vector<std::int64_t>;

Object square(float x, float y, float confidence = 0.9F, const std::string& label = "square") {
  return {.box = Box::around({x, y}, 30, 30), .label = label, .confidence = confidence};
}

Object with_embedding(Object object, std::vector<float> embedding) {
  object.description.attributes.push_back({.name = "look", .embedding = std::move(embedding)});
  return object;
}

Ids ids_of(const FrameResults& results) {
  Ids ids;
  for (const Object& object : results.objects) ids.push_back(object.track_id);
  return ids;
}

/// A tracker on frames of 640x480 at 25 fps.
class Scene {
 public:
  explicit Scene(const std::string& properties = "")
      : harness("ocellustrack " + properties, video_caps(640, 480)) {}

  FrameResults show(const std::vector<Object>& objects, bool analysed = true) {
    FrameResults results{.width = 640, .height = 480, .analysed = analysed};
    for (const Object& object : objects) results.add(object);
    Buffer frame = with_results(harness.frame(), results);
    if (retime) GST_BUFFER_PTS(frame.get()) = retime(GST_BUFFER_PTS(frame.get()));
    return harness.process(std::move(frame));
  }
  FrameResults skip() { return show({}, false); }
  void hold(const std::vector<Object>& objects, int frames) {
    for (int i = 0; i < frames; ++i) show(objects);
  }
  /// From now on, frames come this much later, as after a reconnection.
  void lose_frames(int seconds) {
    retime = [seconds](GstClockTime time) { return time + seconds * GST_SECOND; };
  }
  void show_nothing(int frames) {
    for (int i = 0; i < frames; ++i) EXPECT_EQ(ids_of(show({})), Ids());
  }

  Harness harness;
  std::function<GstClockTime(GstClockTime)> retime;
};

TEST(Assignment, HasTheLargestSumOfAnyPairing) {
  std::mt19937 engine(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const std::size_t rows = engine() % 6;
    const std::size_t columns = engine() % 6;
    std::array<std::array<double, 5>, 5> gains{};
    for (std::size_t i = 0; i < rows * columns; ++i) gains[i / columns][i % columns] = engine() % 15 - 5.0;

    double best = 0;
    std::array<std::size_t, 5> order{0, 1, 2, 3, 4};
    do {
      double sum = 0;
      for (std::size_t row = 0; row < 5; ++row) sum += std::max(0.0, gains[row][order[row]]);
      best = std::max(best, sum);
    } while (std::ranges::next_permutation(order).found);

    double sum = 0;
    std::set<std::size_t> used;
    std::vector<Pairing> allowed;
    for (std::size_t i = 0; i < rows * columns; ++i)
      allowed.push_back({i / columns, i % columns, gains[i / columns][i % columns]});
    for (const auto& [row, column] : best_pairs(allowed, columns)) {
      EXPECT_GT(gains[row][column], 0);
      EXPECT_TRUE(used.insert(row).second && used.insert(5 + column).second);
      sum += gains[row][column];
    }
    EXPECT_EQ(sum, best) << "trial " << trial;
  }
}

TEST(BoxGrid, FindsEachTouchingBoxOnce) {
  std::mt19937 engine(1);
  const auto random_box = [&](unsigned max_side) {
    const auto number = [&](unsigned limit) { return static_cast<float>(engine() % limit); };
    return Box::around({number(400), number(300)}, number(max_side), number(max_side));
  };
  for (unsigned trial = 0; trial < 200; ++trial) {
    std::vector<Box> boxes(trial);
    std::ranges::generate(boxes, [&] { return random_box(1 + trial % 5 * 30); });
    const Box region = random_box(500);
    std::multiset<std::size_t> expected;
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const Box shared = intersection(boxes[i], region);
      if (shared.width() >= 0 && shared.height() >= 0) expected.insert(i);
    }
    std::multiset<std::size_t> found;
    BoxGrid(boxes).for_each_touching(region, [&](std::size_t index) { found.insert(index); });
    EXPECT_EQ(found, expected) << "trial " << trial;
  }
}

TEST(Track, MovingSquaresKeepTheirIdsAtAnyInferenceInterval) {
  // At an interval of 10 the fastest moves by three times its side, and two of them cross.
  const auto at = [](int frame) {
    const auto t = static_cast<float>(frame);
    return std::vector{square(40 + 9 * t, 60), square(100 + 4 * t, 200 + 2 * t),
                       square(400 - 5 * t, 200 + 2 * t), square(560, 440 - 3 * t)};
  };
  for (const int interval : {1, 5, 10}) {
    Scene scene;
    for (int frame = 0; frame < 60; ++frame) {
      SCOPED_TRACE(testing::Message() << "interval " << interval << ", frame " << frame);
      const bool analysed = frame % interval == 0;
      const FrameResults results = analysed ? scene.show(at(frame)) : scene.skip();
      ASSERT_EQ(ids_of(results), Ids({1, 2, 3, 4}));
      EXPECT_EQ(results.analysed, analysed);
      for (std::size_t i = 0; i < 4; ++i) {
        EXPECT_EQ(results.objects[i].predicted, !analysed);
        EXPECT_GT(iou(results.objects[i].box, at(frame)[i].box), frame >= 2 * interval ? 0.7 : -1);
      }
    }
  }
}

TEST(Track, ASquareThatTurnsBackWhileFramesAreSkippedKeepsItsId) {
  Scene scene;
  for (int frame = 0; frame < 80; ++frame) {
    const auto x = static_cast<float>(300 - 4 * std::abs(frame - 40));
    EXPECT_EQ(ids_of(frame % 10 == 0 ? scene.show({square(x, 100)}) : scene.skip()), Ids{1}) << frame;
  }
}

TEST(Track, WeakDetectionsContinueATrackButStartNone) {
  Scene scene;
  EXPECT_EQ(ids_of(scene.show({square(100, 100)})), Ids{1});
  for (float x = 102; x < 200; x += 2) {
    EXPECT_EQ(ids_of(scene.show({square(x, 100, 0.15F), square(x, 300, 0.15F)})), Ids({1, 0}));
  }
}

TEST(Track, ALowConfidenceObjectGetsAnIdOnlyIfItMoves) {
  Scene scene;
  FrameResults last;
  for (float x = 100; x < 160; x += 2) last = scene.show({square(x, 100, 0.45F), square(400, 300, 0.45F)});
  EXPECT_EQ(ids_of(last), Ids({1, 0}));
  EXPECT_EQ(ids_of(Scene("threshold=0.05").show({square(400, 300, 0.45F)})), Ids{1});
}

TEST(Track, AHiddenObjectKeepsItsIdUntilTheMaximumAge) {
  for (const auto& [hidden, id] : {std::pair(20, 1), std::pair(30, 2)}) {
    Scene scene("max-age=1");
    for (int frame = 0; frame < 20; ++frame) scene.show({square(100.0F + 2.0F * frame, 100)});
    scene.show_nothing(hidden);
    EXPECT_EQ(ids_of(scene.skip()), Ids());
    EXPECT_EQ(ids_of(scene.show({square(142.0F + 2.0F * hidden, 100)})), Ids{id});
  }
}

TEST(Track, ParkedCarsKeepTheirOwnIdsUntilTheMaximumAge) {
  for (const auto& [seconds, ids] : {std::pair(4, Ids{1, 2}), {19, {1, 2}}, {21, {3, 4}}}) {
    Scene scene("max-age=20");
    for (int frame = 0; frame < 40; ++frame)
      scene.show({square(100.0F + frame % 3, 100), square(132, 101.0F - frame % 2)});
    scene.show_nothing(25 * seconds);
    EXPECT_EQ(ids_of(scene.show({square(102, 99), square(131, 102)})), ids) << seconds;
  }
}

TEST(Track, AParkedCarKeepsItsIdWhenItIsCoveredAndUncoveredGradually) {
  const auto part = [](float left, float right) {
    return Object{.box = {left, 200, right, 260}, .label = "car", .confidence = 0.9F};
  };
  Scene scene("max-age=20");
  scene.hold({part(20, 140)}, 40);
  for (float right = 136; right > 50; right -= 4) EXPECT_EQ(ids_of(scene.show({part(20, right)})), Ids{1});
  scene.show_nothing(300);
  for (float left = 110; left > 20; left -= 4) EXPECT_EQ(ids_of(scene.show({part(left, 140)})), Ids{1});
}

TEST(Track, NeitherAPasserByNorANewcomerTakesAHiddenCarsId) {
  Scene scene("max-age=20");
  scene.hold({square(300, 100)}, 40);
  scene.show_nothing(100);
  for (float x = 200; x < 400; x += 2) EXPECT_EQ(ids_of(scene.show({square(x, 100)})), Ids{2}) << x;
  EXPECT_EQ(ids_of(scene.show({square(400, 100), square(300, 100, 0.4F), square(300, 200)})), Ids({2, 1, 3}));
}

TEST(Track, AWalkerKeepsItsIdBehindALongObstacle) {
  Scene scene("max-age=10");
  for (int frame = 0; frame < 50; ++frame) scene.show({square(50.0F + 1.5F * frame, 100)});
  scene.show_nothing(200);
  for (int frame = 250; frame < 260; ++frame)
    EXPECT_EQ(ids_of(scene.show({square(40.0F + 1.5F * frame, 102)})), Ids{1});
}

TEST(Track, TracksOutlastAnOutageOnlyWithinTheMaximumAge) {
  for (const auto& [max_age, seconds, id] : {std::tuple(30, 6, 1), {30, 25, 1}, {30, 31, 2}, {3, 6, 2}}) {
    Scene scene("max-age=" + std::to_string(max_age));
    scene.hold({square(100, 100)}, 10);
    scene.lose_frames(seconds);
    EXPECT_EQ(ids_of(scene.show({square(101, 100)})), Ids{id}) << seconds;
  }
}

TEST(Track, ALowFrameRateIsNoOutage) {
  Scene scene;
  scene.retime = [](GstClockTime time) { return time * 125; };
  for (int frame = 0; frame < 5; ++frame) EXPECT_EQ(ids_of(scene.show({square(100, 100)})), Ids{1});
}

TEST(Track, TracksFollowAChangeOfFrameSize) {
  Harness harness("ocellustrack", video_caps(640, 480));
  for (int frame = 0; frame < 60; ++frame) {
    if (frame == 20) harness.set_caps(video_caps(320, 180));
    if (frame == 40) harness.set_caps(video_caps(1280, 720));
    FrameResults given{.width = 640, .height = 480};
    given.add(square(100.0F + 6.0F * frame, 400));
    if (frame >= 20) given.scale_to(frame < 40 ? 320 : 1280, frame < 40 ? 180 : 720);
    const FrameResults results = harness.process(with_results(harness.frame(), given));
    ASSERT_EQ(ids_of(results), Ids{1}) << frame;
    EXPECT_GT(iou(results.objects[0].box, given.objects[0].box), 0.85) << frame;
  }
}

TEST(Track, TwoClassesOnOneObjectGiveOneTrack) {
  // Each pair is the confidences of the car and the truck. They swap on every frame.
  for (auto [car, truck] : {std::pair(0.9F, 0.85F), {0.4F, 0.9F}, {0.66F, 0.62F}}) {
    Scene scene;
    Ids ids;
    for (float x = 100; x < 160; x += 2) {
      std::swap(car, truck);
      ids = ids_of(scene.show({square(x, 100, car, "car"), square(x + 1, 101, truck, "truck")}));
      EXPECT_LE(ids.at(0) + ids.at(1), 1) << x;
    }
    EXPECT_EQ(ids[0] + ids[1], 1);
  }
}

TEST(Track, ObjectsThatOverlapKeepSeparateTracks) {
  Scene riding;
  riding.hold({square(100, 100, 0.9F, "person"), square(100, 108, 0.8F, "bicycle")}, 2);
  EXPECT_EQ(ids_of(riding.show({square(100, 100, 0.9F, "person"), square(100, 108, 0.8F, "bicycle")})),
            Ids({1, 2}));
  Scene passing;
  for (float x = 40; x < 160; x += 2)
    EXPECT_EQ(ids_of(passing.show({square(x, 100, 0.9F, "car"), square(100, 100, 0.9F, "truck")})),
              Ids({1, 2}));
  EXPECT_EQ(ids_of(Scene().show({square(100, 100, 1, "motion"), square(100, 100, 0.9F, "cat")})),
            Ids({1, 2}));
}

TEST(Track, APersonNeverSharesATrackWithAnotherClass) {
  EXPECT_EQ(ids_of(Scene().show({square(100, 100, 0.9F, "person"), square(100, 101, 0.9F, "motorcycle")})),
            Ids({1, 2}));
  Scene scene;
  scene.hold({square(100, 100, 0.9F, "chair")}, 2);
  EXPECT_EQ(ids_of(scene.show({square(100, 100, 0.9F, "person")})), Ids{2});
}

TEST(Track, AFrameWithOnlyMotionPredictsTheOtherClasses) {
  Scene scene;
  scene.show({square(300, 300, 1, "motion"), square(100, 100)});
  const FrameResults results = scene.show({square(300, 300, 1, "motion")}, false);
  ASSERT_EQ(ids_of(results), Ids({1, 2}));
  EXPECT_TRUE(results.objects[1].predicted);
  EXPECT_EQ(results.objects[1].region_id, 2);
}

TEST(Track, TimeComesFromTimestamps) {
  Scene scene;
  for (int frame = 0; frame < 25; ++frame) scene.show({square(100.0F + 4.0F * frame, 100)});
  scene.retime = [](GstClockTime time) { return time + 9 * frame_duration; };
  EXPECT_NEAR(scene.skip().objects.at(0).box.center().x, 100 + 4 * 34, 3);
}

TEST(Track, SurvivesBadTimestamps) {
  const std::vector<std::function<GstClockTime(GstClockTime)>> faults{
      [](GstClockTime) { return GST_CLOCK_TIME_NONE; }, [](GstClockTime) { return GST_SECOND; },
      [](GstClockTime time) { return time % (7 * frame_duration); }};
  for (const auto& fault : faults) {
    Scene scene;
    scene.retime = fault;
    for (float x = 100; x < 300; x += 5) EXPECT_EQ(ids_of(scene.show({square(x, 100)})), Ids{1});
  }
}

TEST(Track, EmbeddingsDistinguishObjectsThatSwappedPlacesWhileHidden) {
  for (const bool has_embeddings : {false, true}) {
    const auto person = [&](float x, float look) {
      return has_embeddings ? with_embedding(square(x, 100), {look, 1 - look}) : square(x, 100);
    };
    Scene scene;
    for (int frame = 0; frame < 10; ++frame) scene.show({person(100, 0), person(125, 1)});
    scene.show_nothing(25);
    EXPECT_EQ(ids_of(scene.show({person(100, 1), person(125, 0)})),
              has_embeddings ? Ids({2, 1}) : Ids({1, 2}));
  }
}

TEST(Track, AnIdSurvivesAnUnstableLabelButDoesNotPassToAnotherClassNearby) {
  Scene scene;
  for (int frame = 0; frame < 5; ++frame) scene.show({square(100, 100, 0.9F, "car")});
  EXPECT_EQ(ids_of(scene.show({square(100, 100, 0.9F, "truck")})), Ids{1});
  scene.show_nothing(20);
  EXPECT_EQ(ids_of(scene.show({square(115, 100, 0.9F, "person")})), Ids{2});
}

TEST(Track, LeavesOtherClassesAndEmptyBoxesAlone) {
  const Object flat{.box = {10, 10, 10, 40}, .label = "car", .confidence = 1};
  EXPECT_EQ(ids_of(Scene("object-class=car").show({square(100, 100), flat, square(200, 100, 0.9F, "car")})),
            Ids({0, 0, 1}));
}

TEST(Track, APredictionKeepsItsParentAndItsAttributes) {
  Object plate{.box = {95, 105, 105, 110}, .label = "plate", .confidence = 0.9F, .parent_id = 2};
  plate.description.attributes.push_back({.name = "text", .label = "AB 123"});
  Scene scene;
  scene.show({square(400, 400, 0.1F), square(100, 100), plate});
  const FrameResults results = scene.skip();
  ASSERT_EQ(ids_of(results), Ids({1, 2}));
  EXPECT_EQ(results.objects[1].parent_id, results.objects[0].region_id);
  EXPECT_EQ(results.objects[1].description.attributes, plate.description.attributes);
}

TEST(Track, ASeekEndsEveryTrack) {
  Scene scene;
  scene.show({square(100, 100)});
  scene.harness.flush();
  EXPECT_EQ(ids_of(scene.show({square(100, 100)})), Ids{2});
}

}  // namespace
}  // namespace ocellus::test
