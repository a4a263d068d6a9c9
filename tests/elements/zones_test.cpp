#include <random>

#include "models/support/text.hpp"
#include "tests/elements/harness.hpp"

namespace ocellus::test {
namespace {

/// A frame of 200x100, in which the door runs from (40, 50) to (160, 50) and the bay is the lower right.
const std::string door = R"(lines="{door: [[0.2, 0.5], [0.8, 0.5]]}" )";
const std::string bay = R"(areas="{bay: [[0.5, 0.5], [1, 0.5], [1, 1], [0.5, 1]]}" )";

/// An object of 10x20 pixels, for which the default margin is 3 pixels.
Object standing_at(Point feet, std::int64_t track = 1, const std::string& label = "person") {
  return {.box = {feet.x - 5, feet.y - 20, feet.x + 5, feet.y},
          .label = label,
          .confidence = 0.9F,
          .track_id = track};
}

class ZoneScene {
 public:
  explicit ZoneScene(const std::string& properties, const std::string& before = "")
      : harness(before + "ocelluszones " + properties, video_caps(200, 100)) {}

  FrameResults show(const std::vector<Object>& objects, bool analysed = true) {
    FrameResults results{.analysed = analysed};
    for (const Object& object : objects) results.add(object);
    Buffer frame = with_results(harness.frame(), std::move(results));
    GST_BUFFER_PTS(frame.get()) += lost_seconds * GST_SECOND;
    results = harness.process(std::move(frame));
    // Ids are random, so no test could expect them.
    for (Event& event : results.events) event.id.clear();
    events.insert(events.end(), results.events.begin(), results.events.end());
    return results;
  }

  ZoneScene& walk(const std::vector<Point>& path) {
    for (const Point feet : path) show({standing_at(feet)});
    return *this;
  }

  ZoneScene& wait(int frames, bool analysed = true) {
    for (int frame = 0; frame < frames; ++frame) show({}, analysed);
    return *this;
  }

  /// Each event's direction, or its type if it has none, joined with spaces.
  std::string event_summary() const {
    std::vector<std::string> words;
    for (const Event& event : events) words.push_back(event.direction.empty() ? event.type : event.direction);
    return join(words, " ");
  }

  Harness harness;
  std::vector<Event> events;
  /// The length of the outages so far.
  int lost_seconds = 0;
};

struct Walk {
  const char* name;
  std::string zones;
  std::vector<Point> path;
  const char* event_summary;
};

TEST(Zones, ReportsTheExpectedEventsForEachPath) {
  const std::string bent = R"(lines="{bent: [[0.2, 0.25], [0.5, 0.5], [0.8, 0.25]]}")";
  const std::string horseshoe =
      R"(areas="{u: [[0, 0], [.2, 0], [.2, .8], [.8, .8], [.8, 0], [1, 0], [1, 1], [0, 1]]}")";
  for (const Walk& walk : std::vector<Walk>{
           {"down", door, {{100, 30}, {100, 70}}, "in"},
           {"down and up", door, {{100, 30}, {100, 70}, {100, 30}}, "in out"},
           {"drawn the other way",
            R"(lines="{door: [[0.8, 0.5], [0.2, 0.5]]}")",
            {{100, 30}, {100, 70}},
            "out"},
           {"past its end", door, {{30, 30}, {30, 70}, {100, 70}}, ""},
           {"round and round",
            door,
            {{100, 30}, {100, 70}, {20, 70}, {20, 30}, {100, 30}, {100, 70}},
            "in in"},
           {"stopping right on it", door, {{100, 30}, {100, 50}, {100, 50}, {100, 70}}, "in"},
           {"a toe over and back", door, {{100, 30}, {100, 52}, {100, 30}}, ""},
           {"with no margin", door + "margin=0", {{100, 30}, {100, 52}, {100, 30}}, "in out"},
           {"only the feet", door + "anchor=center", {{100, 30}, {100, 58}}, ""},
           {"the centre too", door + "anchor=center", {{100, 30}, {100, 64}}, "in"},
           {"through a bend's corner", bent, {{100, 30}, {100, 70}}, "in"},
           {"in and out of a bend at once", bent, {{50, 45}, {150, 45}}, ""},
           {"through an area", bay, {{80, 70}, {120, 70}, {120, 30}}, "enter exit"},
           {"first seen inside", bay, {{120, 70}}, "enter"},
           {"feet cut off by the frame", bay, {{120, 100}, {120, 110}}, "enter"},
           {"a sliver of an area",
            R"(areas="{a: [[.5, 0], [.51, 0], [.51, 1], [.5, 1]]}")",
            {{101, 70}},
            "enter"},
           {"the hollow of an area", horseshoe, {{100, 50}, {20, 50}, {100, 50}}, "enter exit"},
           {"another class", door + "object-class=car", {{100, 30}, {100, 70}}, ""},
       }) {
    EXPECT_EQ(ZoneScene(walk.zones).walk(walk.path).event_summary(), walk.event_summary) << walk.name;
  }
}

TEST(Zones, IsSteadyAgainstJitterOnABoundary) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> jitter(-2.9F, 2.9F);
  std::vector<Point> path{{130, 30}};
  while (path.size() < 500) path.push_back({130 + jitter(random), 50 + jitter(random)});
  path.push_back({130, 70});
  EXPECT_EQ(ZoneScene(bay + door).walk(path).event_summary(), "enter in");
}

TEST(Zones, AnObjectStaysInAnAreaWhileItHasAClassThatIsNotCounted) {
  ZoneScene scene(bay + "object-class=car max-age=0.1");
  scene.show({standing_at({120, 70}, 1, "car"), standing_at({150, 70}, 2, "truck")});
  for (int frame = 0; frame < 10; ++frame) scene.show({standing_at({120, 70}, 1, "truck")});
  scene.show({standing_at({120, 70}, 1, "car")});
  EXPECT_EQ(scene.event_summary(), "enter");
  const FrameResults last = scene.show({standing_at({60, 70}, 1, "truck")});
  EXPECT_EQ(last.zones.at(0).counts, (std::map<std::string, Zone::Count>{{"car", {1, 1}}}));
}

TEST(Zones, CountsByClassAndHoldsOccupancy) {
  ZoneScene scene(bay + door);
  scene.show({standing_at({120, 30}), standing_at({140, 30}, 2, "car"), standing_at({150, 70}, 3),
              standing_at({180, 70}, 0)});
  // The detector's label may change, but an object that entered as a car is counted out as a car.
  scene.show({standing_at({120, 70}), standing_at({140, 70}, 2, "car"), standing_at({150, 30}, 3)});
  const FrameResults last = scene.show({standing_at({60, 70}, 2, "truck")});
  using Counts = std::map<std::string, Zone::Count>;
  ASSERT_EQ(last.zones.size(), 2);
  EXPECT_EQ(last.zones[0].counts, (Counts{{"car", {1, 1}}, {"person", {2, 1}}}));
  EXPECT_EQ(last.zones[1].counts, (Counts{{"car", {1, 0}}, {"person", {1, 1}}}));
  EXPECT_EQ(last.zones[1].points, (std::vector<Point>{{40, 50}, {160, 50}}));
  EXPECT_EQ(last.events,
            (std::vector<Event>{{"exit", "bay", {}, frame_duration, 2 * frame_duration, 1, 2, "car"}}));
}

TEST(Zones, MeasuresDwellTimeAndReportsALongStayOnce) {
  ZoneScene scene(bay + "dwell-time=1");
  scene.wait(5).walk(std::vector<Point>(50, {120, 70}));
  const std::vector<Stay> stays = scene.show({standing_at({120, 70})}).objects.at(0).stays;
  ASSERT_EQ(stays.size(), 1);
  EXPECT_EQ(stays[0].area, "bay");
  EXPECT_NEAR(stays[0].seconds, 2, 1e-9);
  ASSERT_EQ(scene.walk({{20, 70}}).event_summary(), "enter dwell exit");
  EXPECT_EQ(scene.events[1],
            (Event{"dwell", "bay", {}, 5 * frame_duration, 30 * frame_duration, 1, 1, "person"}));
  EXPECT_EQ(scene.events[2],
            (Event{"exit", "bay", {}, 5 * frame_duration, 56 * frame_duration, 1, 1, "person"}));
}

TEST(Zones, ReportsDwellOnTimeWhileFramesAreSkipped) {
  ZoneScene scene(bay + "dwell-time=4");
  ASSERT_EQ(scene.walk({{120, 70}}).wait(150, false).event_summary(), "enter dwell");
  EXPECT_EQ(scene.events[1], (Event{"dwell", "bay", {}, 0, 100 * frame_duration, 0, 1, "person"}));
}

TEST(Zones, ReportsNoDwellForAnObjectThatIsMissing) {
  ZoneScene scene(bay + "dwell-time=1");
  EXPECT_EQ(scene.walk({{120, 70}}).wait(1).wait(50, false).event_summary(), "enter");
  EXPECT_EQ(scene.walk({{120, 70}}).event_summary(), "enter dwell");
}

TEST(Zones, AStayOutlastsAnOutageOfUpToFiveMinutes) {
  for (const int id : {1, 2}) {
    for (const int seconds : {20, 40, 290, 310}) {
      ZoneScene scene(bay + "dwell-time=15 max-age=30");
      scene.walk({{120, 70}, {120, 70}}).lost_seconds = seconds;
      const FrameResults after = scene.show({standing_at({120, 70}, id)});
      EXPECT_EQ(scene.event_summary(), seconds < 300 ? "enter dwell" : "enter exit enter") << seconds;
      EXPECT_NEAR(after.objects.at(0).stays.at(0).seconds, seconds < 300 ? seconds + 0.08 : 0, 1e-3);
    }
  }
}

TEST(Zones, AnObjectThatLeftDuringAnOutageExitsWhenItWasLastSeen) {
  ZoneScene scene(bay);
  scene.walk({{120, 70}, {120, 70}}).lost_seconds = 20;
  EXPECT_EQ(scene.wait(70).event_summary(), "enter");
  ASSERT_EQ(scene.wait(10).event_summary(), "enter exit");
  EXPECT_EQ(scene.events[1], (Event{"exit", "bay", {}, 0, frame_duration, 0, 1, "person"}));
}

TEST(Zones, WaitsAsLongAsTheTrackerUnlessToldOtherwise) {
  for (const auto& [own, summary] : {std::pair("", "enter"), {"max-age=2", "enter exit enter"}}) {
    ZoneScene scene(bay + own, "ocellustrack max-age=10 ! queue ! ");
    EXPECT_EQ(scene.walk({{120, 70}}).wait(150).walk({{120, 70}}).event_summary(), summary);
  }
}

TEST(Zones, ReferToTheSourcesPictureAfterAFlip) {
  ZoneScene scene(bay + door, "ocellustrack ! videoflip video-direction=vert ! ");
  for (float y = 30; y < 70; y += 2) scene.walk({{120, y}});
  EXPECT_EQ(scene.event_summary(), "enter in");
}

TEST(Zones, ExpiresAMissingObjectOnlyOnAnalysedFrames) {
  ZoneScene scene(bay + "max-age=1");
  EXPECT_EQ(scene.walk({{120, 70}}).wait(20).walk({{120, 70}}).wait(100, false).event_summary(), "enter");
  ASSERT_EQ(scene.wait(1).event_summary(), "enter exit");
  EXPECT_EQ(scene.events[1], (Event{"exit", "bay", {}, 0, 21 * frame_duration, 0, 1, "person"}));
}

TEST(Zones, CountsAnObjectThatCrossesAndDisappears) {
  EXPECT_EQ(ZoneScene(door).walk({{100, 30}, {100, 51}}).wait(80).event_summary(), "in");
  EXPECT_EQ(ZoneScene(door).walk({{100, 49}, {100, 51}}).wait(80).event_summary(), "");
}

TEST(Zones, DoesNotCountAPredictionThatOvershoots) {
  ZoneScene scene(door);
  Object guess = standing_at({100, 60});
  guess.predicted = true;
  scene.walk({{100, 40}}).show({guess}, false);
  EXPECT_EQ(scene.walk({{100, 45}}).event_summary(), "");
}

TEST(Zones, EmptiesAreasAtASeekAndKeepsTheCounts) {
  ZoneScene scene(bay + door);
  scene.walk({{120, 70}}).harness.flush();
  const FrameResults after = scene.show({standing_at({120, 30})});
  EXPECT_EQ(scene.event_summary(), "enter exit");
  EXPECT_EQ(after.zones.at(0).total(), (Zone::Count{1, 1}));
}

TEST(Zones, WarnsOfAMissingTracker) {
  ZoneScene scene(door);
  for (int frame = 0; frame < 60; ++frame) scene.show({standing_at({100, 30}, 0)});
  EXPECT_NE(scene.harness.warnings().find("put ocellustrack before this"), std::string::npos);
}

TEST(Zones, NamesAnInvalidShape) {
  for (const auto& [properties, error] : std::vector<std::pair<std::string, std::string>>{
           {R"(lines="{a: [[0, 0], [640, 1]]}")", "from 0 to 1, in 'a', found '640'"},
           {R"(lines="{a: [[0, 0], [0, 0]]}")", "at least 2 different points for 'a', found 1"},
           {R"(lines="{a: [0, 0, 1, 1]}")", "expected [x, y] in 'a'"},
           {R"(lines="[[0, 0], [1, 1]]")", "expected a map from names to points"},
           {R"(areas="{a: [[0, 0], [1, 1]]}")", "at least 3 different points"},
           {R"(areas="{a: [[0, 0], [0.3, 0.3], [1, 1]]}")", "points in one straight line"},
           {bay + R"(lines="{bay: [[0, 0], [1, 1]]}")", "'bay' names both an area and a line"},
       }) {
    const std::string errors = errors_of("ocelluszones " + properties);
    EXPECT_NE(errors.find(error), std::string::npos) << errors;
  }
}

}  // namespace
}  // namespace ocellus::test
