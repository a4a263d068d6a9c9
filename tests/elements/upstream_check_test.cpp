// The start-up check in an application's own pipeline. tests/tools/test_step_checks.py has the rules.
#include <gmock/gmock.h>

#include "tests/elements/harness.hpp"

namespace ocellus::test {
namespace {

using testing::HasSubstr;

constexpr const char* counting =
    "videotestsrc num-buffers=3 ! identity name=application ! ocellustrack name=track object-class=bee ! "
    "fakesink";

void add_bee(GstBuffer* buffer) { edit_results(buffer).add({.box = {0, 0, 9, 9}, .label = "bee"}); }

TEST(UpstreamCheck, FailsWhenNothingCanGiveTheClass) {
  EXPECT_THAT(Pipeline(counting).run(), HasSubstr("nothing before this finds the class 'bee'"));
}

TEST(UpstreamCheck, AllowsForAPadProbe) {
  for (const char* element : {"application", "track"}) {
    Pipeline pipeline(counting);
    pipeline.watch(element, add_bee);
    EXPECT_EQ(pipeline.run(), "");
    EXPECT_EQ(pipeline.log().warnings(), "");
  }
}

TEST(UpstreamCheck, AllowsForAHandoffAndWarnsIfItGivesNothing) {
  Pipeline pipeline(counting);
  g_signal_connect(pipeline.element("application"), "handoff", [] {}, nullptr);
  EXPECT_EQ(pipeline.run(), "");
  EXPECT_THAT(pipeline.log().warnings(), HasSubstr("no frame has come with a detector's results"));
}

TEST(UpstreamCheck, LooksIntoBinsAndAtEveryInputOfAMixer) {
  const std::string mixed =
      "videotestsrc num-buffers=0 ! funnel name=mixer  "
      "videotestsrc num-buffers=3 ! bin.( queue ! ocellusdetect model=motion ) ! mixer.  "
      "mixer. ! ocellustrack object-class=";
  EXPECT_EQ(Pipeline(mixed + "motion ! fakesink").run(), "");
  EXPECT_THAT(Pipeline(mixed + "notion ! fakesink").run(), HasSubstr("did you mean 'motion'?"));
}

TEST(UpstreamCheck, AnIgnoredPropertyMayBeSetToItsDefault) {
  EXPECT_EQ(errors_of("ocellusdetect model=motion tile-overlap=0.2"), "");
  EXPECT_THAT(errors_of("ocellusdetect model=motion tile-overlap=0.3"), HasSubstr("has no effect"));
}

}  // namespace
}  // namespace ocellus::test
