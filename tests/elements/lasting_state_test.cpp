// Runs the zones and alerts of a live stream several times with one state folder.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <memory>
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
  const auto size = file_size(folder / "state.db-wal");
  street->period = 1;
  street->show(130, {walker(1, 50)});
  StepState::wait_for_saves();
  EXPECT_EQ(file_size(folder / "state.db-wal"), size);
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

TEST_F(LastingState, AKillLosesNoAlertOrDwellThatIsOnItsWayToTheOutputs) {
  const std::string zones = floor_and_gate + "dwell-time=1";
  const std::string rules = "{stay: {zone: floor, for: 1, cooldown: 1h}}";
  const std::vector walkers{walker(1, 120)};
  // The events of a next run, if the process were killed now.
  auto events_after_a_kill = [&, kills = 0]() mutable {
    const std::filesystem::path copy = temporary.path() / std::to_string(++kills);
    StateStore::of(folder)->run([&] { std::filesystem::copy(folder, copy); });
    Street next(
        message(
            R"(ocelluszones {0} state-key=camera state={1} ! ocellusalerts rules="{2}" state-key=camera state={1})",
            zones, copy.string(), rules),
        "2026-03-02T08:01:00Z", true);
    next.show(3, walkers);
    return message("{} alert, '{}'", next.alerts.size(), next.summary());
  };
  // An output's queue holds copies of the frames.
  std::vector<Buffer> queue;
  const auto hold = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer frames) {
    static_cast<std::vector<Buffer>*>(frames)->emplace_back(gst_buffer_copy(GST_PAD_PROBE_INFO_BUFFER(info)));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(run("08:00", zones, rules).harness.get()->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, hold,
                    &queue, nullptr);
  street->show(2, walkers);
  ASSERT_EQ(street->alerts.size(), 1U);
  ASSERT_EQ(street->summary(), "enter dwell");
  EXPECT_EQ(events_after_a_kill(), "1 alert, 'dwell'");
  queue.clear();
  EXPECT_EQ(events_after_a_kill(), "0 alert, ''");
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
