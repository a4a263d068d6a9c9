// Runs the zones and alerts of a live stream several times with one state folder.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "elements/base/step_state.hpp"
#include "elements/support/delivery/database.hpp"
#include "elements/support/delivery/state_store.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/street.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

class LastingState : public testing::Test {
 protected:
  /// Ends the previous run, and starts one at this time of day.
  Street& run(const std::string& time, const std::string& zones = floor_and_gate,
              const std::string& rules = "", bool live = true) {
    const std::string state = message(" state-key=camera state={}", folder.string());
    std::string launch = "ocelluszones " + zones + state;
    if (!rules.empty()) launch += message(R"( ! ocellusalerts rules="{}" {})", rules, state);
    street.reset();
    street = std::make_unique<Street>(launch, "2026-03-02T" + time + "Z", live);
    return *street;
  }

  /// The totals of the last frame's zones, as "in/out" each.
  std::string totals() const {
    std::vector<std::string> each;
    for (const Zone& zone : street->last.zones)
      each.push_back(message("{}/{}", zone.total().in, zone.total().out));
    return join(each, " ");
  }

  /// Someone goes in through the gate, onto the floor and off it.
  static void visit(Street& scene) {
    for (const Point feet : {Point{40, 30}, {40, 70}, {120, 70}, {60, 70}})
      scene.show(0.25, {walker(1, feet.x, feet.y)});
  }

  /// Starts a run from a copy of the state folder, as if the process had been killed now.
  Street& run_after_a_kill(const std::string& time, const std::string& zones, const std::string& rules) {
    const std::filesystem::path copy = folder.string() + "+";
    StateStore::of(folder)->run([&] { std::filesystem::copy(folder, copy); });
    folder = copy;
    return run(time, zones, rules);
  }

  /// Keeps a copy of each frame, as an output's queue does.
  void hold_frames() {
    const auto hold = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer frames) {
      static_cast<std::vector<Buffer>*>(frames)->emplace_back(
          gst_buffer_copy(GST_PAD_PROBE_INFO_BUFFER(info)));
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(street->harness.get()->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, hold, &held, nullptr);
  }

  std::set<std::string> ids_of_alerts_and_dwells() const {
    std::set<std::string> ids;
    for (const Event& alert : street->alerts) ids.insert(alert.id);
    for (const Event& event : street->others) {
      if (event.type == "dwell") ids.insert(event.id);
    }
    return ids;
  }

  std::vector<Buffer> held;
  TemporaryFolder temporary;
  std::filesystem::path folder = temporary.path() / "state";
  std::unique_ptr<Street> street;
};

TEST_F(LastingState, CountsGoOnFromTheFirstFrame) {
  visit(run("08:00"));
  run("09:00").show(0.25, {});
  EXPECT_EQ(totals(), "1/1 1/0");
  visit(*street);
  EXPECT_EQ(totals(), "2/2 2/0");
}

TEST_F(LastingState, ARecordingNeitherReadsNorWritesThem) {
  visit(run("07:00", floor_and_gate, "", false));
  street.reset();
  EXPECT_FALSE(exists(folder));
  visit(run("08:00"));
  run("09:00", floor_and_gate, "", false).show(1, {walker(1, 120)});
  EXPECT_EQ(totals(), "1/0 0/0");
  run("10:00").show(1, {});
  EXPECT_EQ(totals(), "1/1 1/0");
}

TEST_F(LastingState, WhoeverIsStillInsideIsNotCountedAgainAndTheRestLeave) {
  run("08:00").show(1, {walker(1, 120), walker(2, 150), walker(3, 180, 70, "car")});
  run("08:01").show(0.5, {walker(9, 50)}).show(0.5, {walker(1, 190, 30), walker(9, 110)});
  EXPECT_EQ(totals(), "4/0 0/0");
  // A second restart comes while two are still awaited.
  run("08:02").show(5, {walker(5, 190, 30), walker(6, 110)});
  EXPECT_EQ(street->summary(), "exit exit");
  EXPECT_EQ(street->last.zones[0].counts,
            (std::map<std::string, Zone::Count>{{"car", {1, 1}}, {"person", {3, 1}}}));
  street->show(4, {});
  EXPECT_EQ(totals(), "4/4 0/0");
}

TEST_F(LastingState, AParkedCarKeepsItsTimeOverAShortGapOnly) {
  const std::string zones = floor_and_gate + "dwell-time=70";
  const std::vector car{walker(1, 120, 70, "car")};
  run("08:00", zones).show(5, car);
  EXPECT_EQ(run("08:01", zones).show(9, car).summary(), "");
  EXPECT_EQ(street->show(2, car).summary(), "dwell");
  EXPECT_EQ(run("08:02", zones).show(5, car).summary(), "");
  EXPECT_NEAR(street->last.objects.at(0).stays.at(0).seconds, 124.75, 0.1);
  EXPECT_EQ(run("09:00", zones).show(5, car).summary(), "");
  EXPECT_NEAR(street->last.objects.at(0).stays.at(0).seconds, 4.75, 0.1);
  EXPECT_EQ(totals(), "1/0 0/0");
}

TEST_F(LastingState, CountsBelongToAZonesNameUntilItIsReset) {
  const auto totals_with = [&](const std::string& zones) {
    run("09:00", zones).show(0.25, {});
    return totals();
  };
  const std::string square = "[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]";
  const std::string gate = R"( lines="{gate: [[0, 0.4], [0.3, 0.6]]}")";
  visit(run("08:00"));
  EXPECT_EQ(totals_with("areas=\"{hall: " + square + "}\"" + gate), "0/0 1/0");
  EXPECT_EQ(totals_with(floor_and_gate), "1/1 1/0");
  EXPECT_EQ(totals_with("areas=\"{floor: {reset: a, points: " + square + "}}\"" + gate), "0/0 1/0");
  visit(run("08:00"));
  EXPECT_EQ(totals_with("areas=\"{floor: {reset: a, points: " + square + "}}\"" + gate), "1/1 2/0");
  EXPECT_EQ(totals_with("areas=\"{gate: " + square + "}\""), "0/0");
  EXPECT_EQ(totals_with(floor_and_gate + "reset=monday"), "0/0 0/0");
  EXPECT_EQ(totals_with(floor_and_gate), "0/0 0/0");
}

TEST_F(LastingState, NothingIsWrittenWhileNothingChanges) {
  run("08:00", floor_and_gate, "{r: {zone: floor}}").show(1, {walker(1, 50)});
  EXPECT_FALSE(exists(folder));
  visit(*street);
  street->show(5, {});
  StepState::wait_for_saves();
  // A rule's and a zone's last saves are both done once another has been.
  run("09:00", floor_and_gate, "{r: {zone: floor}}").show(1, {});
  Database reader(folder / "state.db", Database::Access::read);
  const auto version = reader.integer("PRAGMA data_version");
  street->period = 1;
  street->show(130, {walker(1, 50)});
  StepState::wait_for_saves();
  EXPECT_EQ(reader.integer("PRAGMA data_version"), version);
}

TEST_F(LastingState, FramesDoNotWaitForALockedDatabase) {
  visit(run("08:00"));
  run("09:00").show(1, {});
  {
    Database other(folder / "state.db");
    other.transaction([&] { visit(*street); });
  }
  EXPECT_EQ(street->harness.warnings(), "");
  run("10:00").show(1, {});
  EXPECT_EQ(totals(), "2/2 2/0");
}

TEST_F(LastingState, CountsAreAddedUpOnceTheFolderCanBeReadAgain) {
  visit(run("08:00"));
  street.reset();
  std::filesystem::rename(folder / "state.db", temporary.path() / "good");
  std::ofstream(folder / "state.db") << std::string(4096, 'x');
  visit(run("09:00"));
  EXPECT_EQ(totals(), "1/1 1/0");
  EXPECT_THAT(street->harness.warnings(), testing::HasSubstr("cannot be read"));
  std::filesystem::rename(temporary.path() / "good", folder / "state.db");
  for (int attempt = 0; attempt < 600 && totals() == "1/1 1/0"; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    street->show(0.25, {});
  }
  run("10:00").show(1, {});
  EXPECT_EQ(totals(), "2/2 2/0");
}

TEST_F(LastingState, AnAlertOrADwellOnItsWayToTheOutputsKeepsItsIdThroughKills) {
  const std::string zones = floor_and_gate + "dwell-time=1";
  const std::string rules = "{stay: {zone: floor, for: 1}, entry: {zone: gate}}";
  const std::vector stayer{walker(1, 120)};
  run("08:00", zones, rules);
  hold_frames();
  street->show(1, {stayer[0], walker(2, 40, 30)}).show(0.25, {stayer[0], walker(2, 40, 70)});
  const std::set<std::string> ids = ids_of_alerts_and_dwells();
  ASSERT_EQ(ids.size(), 3U);

  // They come with the first frame, even if the objects have gone.
  run_after_a_kill("08:01", zones, rules);
  hold_frames();
  street->show(0.25, {});
  EXPECT_EQ(ids_of_alerts_and_dwells(), ids);
  const Event stay = street->alerts.at(0);
  EXPECT_EQ(message("{} {} {} {}", stay.label, stay.zone, stay.object_label, stay.track_id),
            "stay floor person 0");
  EXPECT_EQ(stay.start, -60'000'000'000);
  EXPECT_EQ(stay.end, -59'000'000'000);

  run_after_a_kill("08:02", zones, rules).show(3, stayer);
  EXPECT_EQ(ids_of_alerts_and_dwells(), ids);
  EXPECT_EQ(street->alerts.size(), 2U);

  // Nothing has held the last run's frames, so its outputs have had them.
  run_after_a_kill("08:03", zones, rules).show(3, stayer);
  EXPECT_THAT(ids_of_alerts_and_dwells(), testing::IsEmpty());
}

TEST_F(LastingState, ACrowdKeepsItsTimeIfItIsStillThereAfterAShortGap) {
  const auto rules = [](int count) {
    return message("{{r: {{zone: floor, at-least: {}, for: 70}}}}", count);
  };
  const std::vector two{walker(8, 120), walker(9, 180)};
  // Each of them is replaced, so no stay is as old as the crowd.
  const auto gather = [&](const std::string& time) -> Street& {
    return run(time, floor_and_gate, rules(2))
        .show(5, {walker(1, 105), walker(2, 150, 30)})
        .show(5, {walker(1, 105), walker(2, 150, 30), two[0], two[1]})
        .show(5, two);
  };
  const auto alert_times_at = [&](const std::string& time, int count, double empty_seconds) {
    return run(time, floor_and_gate, rules(count)).show(empty_seconds, {}).show(75, two).alert_times;
  };
  using testing::ElementsAre;
  gather("08:00");
  EXPECT_THAT(alert_times_at("08:01", 2, 0.5), ElementsAre(10));
  gather("09:00");
  EXPECT_THAT(alert_times_at("09:06", 2, 0), ElementsAre(70));
  gather("10:00");
  EXPECT_THAT(alert_times_at("10:01", 2, 10), ElementsAre(80));
  gather("11:00").show(5, {});
  EXPECT_THAT(alert_times_at("11:01", 2, 0), ElementsAre(70));
  gather("12:00");
  EXPECT_THAT(alert_times_at("12:01", 1, 0), ElementsAre(70));
}

TEST_F(LastingState, ACrashLoopRepeatsNoAlert) {
  const std::string rules = "{stay: {zone: floor, for: 5}, entry: {zone: gate, cooldown: 10m}}";
  const auto alerts_at = [&](const std::string& time, float x) {
    Street& scene = run(time, floor_and_gate, rules);
    scene.show(1, {walker(1, x), walker(2, 40, 30)}).show(9, {walker(1, x), walker(2, 40, 70)});
    std::vector<std::string> names;
    for (const Event& alert : scene.alerts) names.push_back(alert.label);
    return join(names, " ");
  };
  EXPECT_EQ(alerts_at("08:00", 120), "entry stay");
  for (const char* time : {"08:01", "08:04", "08:08"})
    EXPECT_EQ(alerts_at(time, time[4] == '4' ? 180 : 120), "");
  EXPECT_EQ(alerts_at("08:11", 120), "entry");
  EXPECT_EQ(alerts_at("08:12", 50), "");
  EXPECT_EQ(alerts_at("08:13", 120), "stay");
  EXPECT_EQ(alerts_at("08:30", 120), "entry stay");
}

}  // namespace
}  // namespace ocellus::test
