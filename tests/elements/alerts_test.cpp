#include <gmock/gmock.h>

#include "runtime/core/check.hpp"
#include "tests/elements/street.hpp"

namespace ocellus::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string with_rule(const std::string& rule, const std::string& zones = "") {
  return message(R"(ocelluszones {}{} ! ocellusalerts timezone=Europe/London rules="{{rule: {{{}}}}}")",
                 floor_and_gate, zones, rule);
}

TEST(Alerts, AStayRaisesOneEventThatNamesItsCause) {
  Street street(with_rule("zone: floor, object-class: person, for: 2"));
  street.show(1, {walker(7, 50), walker(3, 180, 70, "dog")}).show(1, {walker(7, 120)});
  street.show(20, {walker(8, 160), walker(7, 120)});
  ASSERT_THAT(street.alert_times, ElementsAre(3));
  Event alert = street.alerts[0];
  EXPECT_EQ(std::exchange(alert.id, "").size(), 36);
  EXPECT_EQ(alert, (Event{.type = "alert",
                          .label = "rule",
                          .start = 1'000'000'000,
                          .end = 3'000'000'000,
                          .region_id = 2,
                          .track_id = 7,
                          .object_label = "person",
                          .zone = "floor",
                          .count = 2}));
}

TEST(Alerts, AGlimpseIsNoStayAlthoughTheZoneWaitsForItsReturn) {
  EXPECT_THAT(Street(with_rule("zone: floor, for: 2")).show(0.5, {walker(1, 120)}).show(9, {}).alerts,
              IsEmpty());
}

TEST(Alerts, PassersByDoNotAddUpUnlessTheRuleCountsThem) {
  for (const auto& [key, alerts] : {std::pair("", 0), {", at-least: 1", 1}}) {
    Street street(with_rule(std::string("zone: floor, for: 3") + key));
    for (int track = 1; track < 8; ++track)
      street.show(1,
                  {walker(track, 50), walker(track + 1, 120), walker(track + 2, 120), walker(track + 3, 50)});
    EXPECT_EQ(street.alerts.size(), alerts) << key;
  }
}

TEST(Alerts, AnObjectKeepsItsTimeAndItsIncidentWhileItsTrackFlickers) {
  for (const char* zones : {"", "max-age=0.1"}) {
    Street street(with_rule("zone: floor, for: 5", zones));
    for (int track = 1; track < 12; ++track) street.show(1, {walker(track, 120)}).show(1.5, {});
    EXPECT_THAT(street.alert_times, ElementsAre(5)) << zones;
  }
}

TEST(Alerts, AnObjectThatIsBrieflyGivenAnotherClassIsOneIncident) {
  Street street(with_rule("zone: floor, object-class: car"));
  street.show(1, {walker(1, 120, 70, "car")}).show(9, {walker(1, 120, 70, "truck")});
  EXPECT_THAT(street.show(1, {walker(1, 120, 70, "car")}).alert_times, ElementsAre(0));
}

TEST(Alerts, AVisitAfterTheAreaWasEmptyIsANewIncident) {
  Street street(with_rule("zone: floor"));
  street.show(1, {walker(1, 120)})
      .show(1, {walker(1, 50)})
      .show(1, {walker(1, 120)})
      .show(4, {walker(1, 50)});
  street.show(1, {walker(1, 120)}).show(4, {}).show(1, {walker(2, 120)});
  EXPECT_THAT(street.alert_times, ElementsAre(0, 7, 12));
}

TEST(Alerts, AHiddenObjectKeepsItsIncidentAsLongAsItsZoneWaits) {
  Street street(with_rule("zone: floor", "max-age=30"));
  EXPECT_THAT(street.show(1, {walker(1, 120)}).show(20, {}).show(1, {walker(1, 120)}).alert_times,
              ElementsAre(0));
}

TEST(Alerts, TheCooldownDropsAShortIncidentAndDelaysALongOne) {
  Street street(with_rule("zone: floor, cooldown: 0.5m"));
  street.show(1, {walker(1, 120)})
      .show(9, {})
      .show(1, {walker(2, 120)})
      .show(9, {})
      .show(45, {walker(3, 120)});
  EXPECT_THAT(street.alert_times, ElementsAre(0, 30));
}

TEST(Alerts, SkippedFramesNeitherDelayNorEndAnIncident) {
  Street street(with_rule("zone: floor, for: 2"));
  for (int look = 0; look < 4; ++look) street.show(0.25, {walker(1, 120)}).show(7.75, {}, false);
  EXPECT_THAT(street.alert_times, ElementsAre(2));
}

TEST(Alerts, AnIncidentOutlastsAReconnectionOfUpToFiveMinutes) {
  for (const char* rule : {"zone: floor, for: 6", "zone: floor, for: 6, at-least: 1"}) {
    Street street(with_rule(rule));
    street.show(7, {walker(1, 120)}).lose_camera(200).show(1, {}).show(10, {walker(2, 180)});
    street.lose_camera(400).show(10, {walker(3, 180)});
    EXPECT_THAT(street.alert_times, ElementsAre(6, 624)) << rule;
  }
}

TEST(Alerts, AnObjectThatHasNotMovedKeepsItsTimeOverAReconnection) {
  Street street(with_rule("zone: floor, for: 30"));
  street.show(5, {walker(1, 120)}).lose_camera(20).show(10, {walker(2, 120)});
  EXPECT_THAT(street.alert_times, ElementsAre(30));
}

TEST(Alerts, ACrowdIsTimedWhileItsMembersChange) {
  Street street(with_rule("zone: floor, at-least: 3, for: 4"));
  const auto crowd = [](float first_x, float last_x) {
    return std::vector{walker(1, first_x), walker(2, 140), walker(3, 160), walker(4, last_x)};
  };
  street.show(3, crowd(120, 50)).show(1, crowd(50, 50)).show(2, crowd(120, 50)).show(6, crowd(50, 180));
  // The number hovers around the limit.
  for (int dip = 0; dip < 5; ++dip) street.show(2, crowd(50, 50)).show(5, crowd(50, 180));
  ASSERT_THAT(street.alert_times, ElementsAre(8));
  EXPECT_EQ(street.alerts[0].count, 3);
  EXPECT_EQ(street.alerts[0].track_id, 4);
}

TEST(Alerts, OneObjectWithManyIdsIsNoCrowd) {
  Street street(with_rule("zone: floor, at-least: 2"));
  for (int track = 1; track < 9; ++track)
    street.show(0.5, {walker(track, 110 + 10.0F * static_cast<float>(track))});
  EXPECT_THAT(street.alerts, IsEmpty());
}

TEST(Alerts, ALineRaisesOneEventForEachCrossingThatMatches) {
  for (const auto& [keys, times] : std::vector<std::pair<std::string, std::vector<double>>>{
           {"", {1, 2, 3, 4}},
           {", direction: in", {1, 3}},
           {", direction: OUT", {2, 4}},
           {", cooldown: 3s", {1, 4}},
           {", object-class: [car, bus]", {}},
           {", during: Sun", {}},
       }) {
    Street street(with_rule("zone: gate" + keys));
    for (const float y : {30.0F, 70.0F, 30.0F, 70.0F, 30.0F}) street.show(1, {walker(1, 40, y)});
    EXPECT_EQ(street.alert_times, times) << keys;
  }
}

TEST(Alerts, SchedulesAreReadAsPeopleTypeThem) {
  // 2026-03-02 is a Monday, and London then keeps UTC. Each time is a day of March and a time of day.
  struct Case {
    const char* schedule;
    std::vector<std::string> inside;
    std::vector<std::string> outside;
  };
  for (const Case& each : std::vector<Case>{
           {"Mon-Fri 18:00-08:00",
            {"02T18:00", "03T07:59:59", "07T07:00"},
            {"02T07:00", "03T08:00", "07T18:00"}},
           {"Sat-Sun", {"07T00:00", "08T23:59:59"}, {"06T23:59:59", "09T00:00"}},
           {"22:00-06:00", {"02T00:00", "08T22:00"}, {"04T06:00", "04T21:59"}},
           {"fri-MON", {"06T00:00", "08T12:00", "02T23:00"}, {"03T00:00", "05T23:00"}},
           {"Sunday 23:00 – 1:30", {"02T01:00", "08T23:00"}, {"08T01:00", "02T01:30"}},
           {"'Tuesday to Thurs: 18:00-24:00'", {"03T18:00", "05T23:59:59"}, {"06T00:00", "02T19:00"}},
           {"'Mon, Wed 9am-12 p.m., 1:30pm-5pm'", {"02T09:00", "04T13:30"}, {"02T12:00", "03T10:00"}},
           {"[weekdays 00:00-23:59, Sun]", {"06T23:59:30", "08T05:00"}, {"07T00:00"}},
           {"'Mon-Fri 18:00-08:00, weekends'", {"07T12:00", "03T19:00"}, {"03T12:00"}},
           {"18:00-20:00 Tue", {"03T19:00"}, {"03T12:00", "04T19:00"}},
           {"Fri 18:00-Mon 08:00", {"06T18:00", "08T12:00", "02T07:59"}, {"02T08:00", "06T17:00"}},
           {"every day 12am-12:00:30am", {"04T00:00:29"}, {"04T00:00:30", "04T12:00"}},
       }) {
    for (const auto& [times, alerts] : {std::pair(each.inside, 1), {each.outside, 0}}) {
      for (const std::string& time : times) {
        Street street(with_rule(message("zone: floor, during: {}", each.schedule)), "2026-03-" + time + "Z");
        EXPECT_EQ(street.show(0.25, {walker(1, 120)}).alerts.size(), alerts)
            << each.schedule << " at " << time;
      }
    }
  }
}

/// The hours after `start` at which someone who never leaves raises an alert, in steps of a quarter.
std::vector<double> hours_of_alerts(const std::string& schedule, const std::string& start, double hours) {
  Street street(with_rule("zone: floor, during: " + schedule, "max-age=3600"), start);
  // The frame rate falls gradually, or the first long step would be an outage.
  street.period = 1;
  street.show(4, {walker(1, 120)}).period = 8;
  street.show(56, {walker(1, 120)}).period = 60;
  street.show(240, {walker(1, 120)}).period = 300;
  street.show(hours * 3600 - 300, {walker(1, 120)});
  for (double& time : street.alert_times) time /= 3600;
  return street.alert_times;
}

TEST(Alerts, SomeoneWhoIsAlreadyThereRaisesOneEventInEachPeriod) {
  // From Thursday noon: that evening, Friday evening with its weekend, and Monday evening.
  EXPECT_THAT(hours_of_alerts("[Mon-Fri 18:00-08:00, Sat-Sun]", "2026-03-05T12:00Z", 110),
              ElementsAre(6, 30, 102));
  EXPECT_THAT(hours_of_alerts("Mon-Sun", "2026-03-08T22:00Z", 4), ElementsAre(0));
}

TEST(Alerts, SchedulesFollowTheClocksWhenTheyChange) {
  // London's clocks go from 01:00 to 02:00 at 01:00 UTC on 29 March 2026.
  EXPECT_THAT(hours_of_alerts("01:30-06:00", "2026-03-29T00:00Z", 6), ElementsAre(1));
  EXPECT_THAT(hours_of_alerts("01:15-01:45", "2026-03-29T00:00Z", 6), IsEmpty());
  EXPECT_THAT(hours_of_alerts("03:00-04:00", "2026-03-29T00:00Z", 6), ElementsAre(2));
  // They go from 02:00 back to 01:00 at 01:00 UTC on 25 October.
  EXPECT_THAT(hours_of_alerts("22:00-01:30", "2026-10-24T20:00Z", 8), ElementsAre(1));
  EXPECT_THAT(hours_of_alerts("01:30-06:00", "2026-10-24T23:00Z", 8), ElementsAre(1.5));
  EXPECT_THAT(hours_of_alerts("01:15-01:45", "2026-10-25T01:00Z", 2), ElementsAre(0.25));
  EXPECT_THAT(hours_of_alerts("03:00-04:00", "2026-10-24T23:00Z", 6), ElementsAre(4));
}

TEST(Alerts, WarnsOfARuleThatCannotBeRaised) {
  Street undated(with_rule("zone: floor, during: Mon-Sun"), "");
  EXPECT_THAT(undated.show(1, {walker(1, 120)}).alerts, IsEmpty());
  EXPECT_THAT(undated.harness.warnings(), HasSubstr("give the recording a start-time"));
  EXPECT_THAT(Street(with_rule("zone: flor")).show(1, {}).harness.warnings(),
              HasSubstr("did you mean 'floor'?"));
}

TEST(Alerts, NamesAMistakeInARule) {
  for (const auto& [rule, error] : std::vector<std::pair<std::string, std::string>>{
           {"for: 2", "the key 'zone' is missing"},
           {"zone: a, cooldwon: 2", "did you mean 'cooldown'?"},
           {"zone: a, for: -1", "expected a duration from 0"},
           {"zone: a, for: soon", "found 'soon'"},
           {"zone: a, at-least: 0", "from 1 up for 'at-least'"},
           {"zone: a, direction: up", "unknown value 'up'"},
           {"zone: a, direction: in, for: 1", "`direction` is for a line, and `for` for an area"},
           {"zone: a, during: []", "an empty list"},
           {"zone: a, during: ''", "expected days or times"},
           {"zone: a, during: Mon-Fir", "expected a day such as Mon or Monday, found 'fir'"},
           {"zone: a, during: Mon-", "expected a day at the end"},
           {"zone: a, during: 9-5", "expected a time such as 18:00 or 6pm, found '9'"},
           {"zone: a, during: 18:00", "expected a range of times"},
           {"zone: a, during: 18:00-24:01", "there is no time '24:01'"},
           {"zone: a, during: 18:60-19:00", "there is no time '18:60'"},
           {"zone: a, during: 13pm-2pm", "there is no time '13pm'"},
           {"zone: a, during: 6:00-8:00pm", "am or pm after both"},
           {"zone: a, during: 'Sat-Sun, Mon-Fri 18:00-08:00'", "separate the parts with ;"},
           {"zone: a, during: Mon ü", "found 'ü'"},
       }) {
    EXPECT_THAT(errors_of("ocellusalerts rules=\"{late: {" + rule + "}}\""),
                testing::AllOf(HasSubstr("the rule 'late'"), HasSubstr(error)));
  }
}

TEST(Zones, EachZoneMayHaveItsOwnClassesAndDwellTime) {
  Street street(
      R"(ocelluszones object-class=person dwell-time=1 areas="{)"
      "floor: [[0.5, 0], [1, 0], [1, 1], [0.5, 1]], "
      "bay: {points: [[0.5, 0], [1, 0], [1, 1], [0.5, 1]], object-class: [car, bus], dwell-time: 0.05m}}\" "
      R"(lines="{gate: {points: [[0, 0.5], [1, 0.5]], object-class: bus}}")");
  street.show(1, {walker(1, 120, 30), walker(2, 160, 30, "car")})
      .show(4, {walker(1, 120), walker(2, 160, 70, "car")});
  std::vector<std::string> events;
  for (const Event& event : street.others)
    events.push_back(
        message("{} {} {} {}", event.type, event.label, event.object_label, event.end / 1'000'000'000));
  EXPECT_THAT(events, ElementsAre("enter floor person 0", "enter bay car 0", "dwell floor person 1",
                                  "dwell bay car 3"));
}

}  // namespace
}  // namespace ocellus::test
