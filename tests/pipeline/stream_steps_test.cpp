// What Tracker and Zones refuse. tests/python/test_stream_steps.py compares their results with the elements'.
#include <gmock/gmock.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ocellus/tracker.hpp"

namespace ocellus::test {
namespace stream_steps {

const StepProperties middle{{"lines", "{middle: [[0.5, 1], [0.5, 0]]}"}};

/// Has an object for each label and id.
FrameResults results_with(const std::vector<std::pair<std::string, int>>& classes,
                          const std::string& stream = "") {
  FrameResults results{.stream = stream, .width = 64, .height = 32};
  results.analysed = true;
  for (const auto& [label, id] : classes) {
    const auto x = static_cast<float>(16 * results.objects.size());
    results.add({.box = {x, 4, x + 8, 12}, .label = label, .label_id = id, .confidence = 0.9F});
  }
  return results;
}

/// Returns the error's text, or "accepted".
template <class Step>
std::string outcome(Step& step, FrameResults results, std::optional<std::int64_t> timestamp = {}) try {
  step(results, timestamp);
  return "accepted";
} catch (const Error& error) {
  return error.what();
}

template <class Step>
void expect_only_nanoseconds(Step step) {
  const FrameResults cat = results_with({{"cat", 1}});
  EXPECT_EQ(outcome(step, cat, 1'000'000), "accepted");
  for (const int gap : {0, 1, 40, 40'000, 99'999})
    EXPECT_THAT(outcome(step, cat, 1'000'000 + gap), testing::HasSubstr("in nanoseconds")) << gap;
  EXPECT_EQ(outcome(step, cat, 1'100'000), "accepted");
  EXPECT_EQ(outcome(step, cat, 0), "accepted");
}

TEST(StreamSteps, TimestampsInAnotherUnitAreRefused) {
  expect_only_nanoseconds(Tracker());
  expect_only_nanoseconds(Zones(middle));
}

TEST(StreamSteps, ANamedStreamMayRepeatAFewTimestampsButNotAll) {
  Tracker tracker;
  const FrameResults cat = results_with({{"cat", 1}}, "gate");
  for (int frame = 0; frame < 90; ++frame)
    ASSERT_EQ(outcome(tracker, cat, frame / 3 * 40'000'000LL), "accepted");
  for (int frame = 0; frame <= 25; ++frame) ASSERT_EQ(outcome(tracker, cat, frame * 40), "accepted");
  EXPECT_THAT(outcome(tracker, cat, 26 * 40), testing::HasSubstr("in nanoseconds"));
}

TEST(StreamSteps, NegativeIdsAndClassesWithOnlyIdsAreRefused) {
  Tracker tracker;
  EXPECT_THAT(outcome(tracker, results_with({{"cat", -1}})), testing::HasSubstr("0 or more, found -1"));
  EXPECT_THAT(outcome(tracker, results_with({{"", 0}, {"", 2}})),
              testing::HasSubstr("0 and 2 have no label"));
  EXPECT_EQ(outcome(tracker, results_with({{"", 3}, {"", 3}, {"cat", 1}})), "accepted");
  EXPECT_THAT(outcome(tracker, results_with({{"", 4}})), testing::HasSubstr("3 and 4 have no label"));
}

TEST(StreamSteps, AnIdInObjectClassIsRefusedUnlessItIsALabel) {
  Tracker tracker(StepProperties{{"object-class", "[0]"}});
  Zones zones(StepProperties{{"lines", "{middle: {points: [[0.5, 1], [0.5, 0]], object-class: [0]}}"}});
  const auto refusal = testing::HasSubstr("0 is the label_id of an object with the label 'person'");
  EXPECT_THAT(outcome(tracker, results_with({{"person", 0}})), refusal);
  EXPECT_THAT(outcome(zones, results_with({{"person", 0}})), refusal);
  EXPECT_EQ(outcome(tracker, results_with({{"1", 0}})), "accepted");
  EXPECT_EQ(outcome(tracker, results_with({{"minus", 0}, {"0", 1}})), "accepted");
}

}  // namespace stream_steps
}  // namespace ocellus::test
