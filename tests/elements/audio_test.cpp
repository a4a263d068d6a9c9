#include <gmock/gmock.h>

#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace {

using testing::ElementsAre;
using Span = std::pair<std::int64_t, std::int64_t>;

constexpr std::int64_t millisecond = 1'000'000;

/// Each event's start and end, in milliseconds.
std::vector<Span> spans_of(const std::vector<FrameResults>& buffers) {
  std::vector<Span> spans;
  for (const FrameResults& results : buffers) {
    for (const Event& event : results.events)
      spans.emplace_back(event.start / millisecond, event.end / millisecond);
  }
  return spans;
}

class SoundStreams : public testing::Test {
 protected:
  Harness play(const std::string& settings) {
    return {message("ocellusaudio model={} {}", toys.loudness(), settings),
            "audio/x-raw,format=F32LE,channels=1,layout=interleaved,rate=1000"};
  }

  /// Each sample lasts a millisecond. The signal is loud inside the spans, and silent elsewhere.
  static void send(Harness& harness, Span whole, std::int64_t buffer_size, const std::vector<Span>& loud) {
    for (std::int64_t start = whole.first; start < whole.second; start += buffer_size) {
      std::vector<float> samples;
      for (std::int64_t time = start; time < std::min(start + buffer_size, whole.second); ++time) {
        const auto contains_time = [&](const Span& span) { return time >= span.first && time < span.second; };
        samples.push_back(std::ranges::any_of(loud, contains_time) ? 0.75F : 0);
      }
      Buffer buffer(gst_buffer_new_memdup(samples.data(), samples.size() * sizeof(float)));
      buffer->pts = static_cast<GstClockTime>(start * millisecond);
      ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
    }
  }

  Toys toys;
};

TEST_F(SoundStreams, WindowsDoNotDependOnBufferSizes) {
  for (const std::int64_t buffer_size : {1, 7, 10, 1000}) {
    Harness harness = play("min-gap=0 min-duration=0");
    // The second event ends in the next window's context samples. The third ends at EOS, in mid-window.
    send(harness, {0, 205}, buffer_size, {{23, 45}, {100, 109}, {195, 205}});
    const std::vector<FrameResults> buffers = harness.finish();
    EXPECT_THAT(spans_of(buffers), ElementsAre(Span(20, 50), Span(100, 120), Span(190, 205))) << buffer_size;
    Event last = buffers.back().events.back();
    EXPECT_EQ(std::exchange(last.id, "").size(), 36);
    EXPECT_EQ(last, (Event{"sound", "noise", 0.75F, 190 * millisecond, 205 * millisecond}));
  }
}

TEST_F(SoundStreams, ShortPausesAreBridgedAndShortEventsDropped) {
  Harness harness = play("min-gap=0.05 min-duration=0.02");
  send(harness, {0, 500}, 25, {{10, 35}, {80, 95}, {200, 205}, {300, 335}});
  const std::vector<FrameResults> buffers = harness.finish();
  EXPECT_THAT(spans_of(buffers), ElementsAre(Span(10, 100), Span(300, 340)));
  EXPECT_EQ(buffers.size(), 20);
}

TEST_F(SoundStreams, AGapInTheRecordingEndsAnEvent) {
  Harness harness = play("min-gap=0.05 min-duration=0");
  send(harness, {0, 50}, 25, {{0, 50}});
  send(harness, {900, 950}, 25, {{900, 950}});
  EXPECT_THAT(spans_of(harness.finish()), ElementsAre(Span(0, 50), Span(900, 950)));
}

TEST_F(SoundStreams, ASeekDiscardsTheEventInProgress) {
  Harness harness = play("min-gap=0 min-duration=0");
  send(harness, {0, 45}, 45, {{0, 45}});
  harness.pull();
  harness.flush();
  send(harness, {5000, 5050}, 25, {{5020, 5025}});
  EXPECT_THAT(spans_of(harness.finish()), ElementsAre(Span(5020, 5030)));
}

TEST_F(SoundStreams, UpstreamIsAskedForTheModelsRate) {
  const std::string source =
      "audiotestsrc num-buffers=10 samplesperbuffer=800 freq=100 ! audio/x-raw,rate=8000";
  const std::string element = " ! ocellusaudio model=" + toys.loudness();
  EXPECT_THAT(spans_of(results_of(source + " ! audioconvert ! audioresample" + element)),
              ElementsAre(Span(0, 1000)));
  EXPECT_NE(Pipeline(source + element + " ! fakesink").run(), "");
  EXPECT_THAT(results_of("audiotestsrc num-buffers=0" + element), testing::IsEmpty());
}

}  // namespace
}  // namespace ocellus::test
