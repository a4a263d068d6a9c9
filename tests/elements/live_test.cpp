// Tests live sources, which cannot wait for a slow model.
#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "elements/base/frame_queue.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"
#include "tests/support/worker_blocker.hpp"

namespace ocellus::test {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

Harness play_live(Toys& toys) {
  return {"ocellusclassify name=model inference-region=full-frame model=" + toys.brightness(),
          video_caps(8, 8), true};
}

TEST(LiveStreams, ALiveSourceSkipsInferenceRatherThanWaits) {
  Toys toys;
  Harness harness = play_live(toys);
  // At 25 frames a second, the workers are free only once in 10 frames.
  int analysed = 0;
  for (int round = 0; round < 3; ++round) {
    WorkerBlocker blocker;
    for (int frame = 0; frame < 10; ++frame) {
      ASSERT_EQ(harness.push(harness.frame(9)), GST_FLOW_OK);
      std::this_thread::sleep_for(40ms);
    }
    blocker.open();
    for (int frame = 0; frame < 10; ++frame) {
      const FrameResults results = *find_results(harness.pull().get());
      EXPECT_EQ(results.frame, 10 * round + frame);
      EXPECT_EQ(results.analysed, !results.description.empty());
      EXPECT_TRUE(frame == 0 ? results.analysed : frame < 3 || !results.analysed) << frame;
      analysed += results.analysed ? 1 : 0;
    }
  }
  EXPECT_EQ(statistic(harness.element("model"), "skipped"), 30 - analysed);
}

TEST(LiveStreams, WhatComesIntoViewOnASkippedFrameIsRedacted) {
  Toys toys;
  for (const char* detector :
       {"ocellusdetect model={0}",
        "ocelluspreprocess model={0} ! ocellusinfer model={0} ! ocellusdecode model={0}"}) {
    Harness harness(fmt::format(fmt::runtime(detector), toys.spot()) + " ! ocellusredact",
                    video_caps(128, 64), true);
    // The dim stripes at the right are always there, and the bright ones at the left come with the last
    // frame.
    const auto scene = [&](bool has_newcomer) {
      Buffer frame = harness.frame();
      for (int y = 16; y < 48; y += 2) {
        gst_buffer_memset(frame.get(), y * 128 + 96, 20, 24);
        if (has_newcomer) gst_buffer_memset(frame.get(), y * 128 + 16, 255, 24);
      }
      return frame;
    };
    ASSERT_TRUE(harness.process(scene(false)).objects.empty());
    WorkerBlocker blocker;
    for (int frame = 0; frame < 10; ++frame) {
      harness.push(scene(frame == 9));
      std::this_thread::sleep_for(40ms);
    }
    blocker.open();
    Buffer last;
    for (int frame = 0; frame < 10; ++frame) last = harness.pull();
    ASSERT_FALSE(find_results(last.get())->analysed);
    const std::vector<std::uint8_t> bytes = bytes_of(last.get());
    const auto contrast_at = [&](std::size_t x) {
      return bytes[std::size_t{32} * 128 + x] - bytes[std::size_t{33} * 128 + x];
    };
    EXPECT_LT(std::abs(contrast_at(28)), 16) << detector;
    EXPECT_EQ(contrast_at(108), 20) << detector;
  }
}

TEST(LiveStreams, ALiveSourceIsNotHeldUpEvenByAModelThatHasStalled) {
  Toys toys;
  Harness harness = play_live(toys);
  WorkerBlocker blocker;
  for (int frame = 0; frame < 200; ++frame) ASSERT_EQ(harness.push(harness.frame()), GST_FLOW_OK);
  blocker.open();
  EXPECT_EQ(harness.finish().size(), 64);
  EXPECT_GE(statistic(harness.element("model"), "skipped"), 200 - 64);
}

TEST(LiveStreams, AFullQueueThatStartsWithAnEventStillCountsAsWaitingForTheModel) {
  FrameQueue queue;
  queue.resume();
  ASSERT_TRUE(queue.push({.event = Ref<GstEvent>(gst_event_new_gap(0, 1))}));
  ASSERT_TRUE(
      queue.push({.buffer = Buffer(gst_buffer_new()), .progress = std::make_shared<FrameQueue::Progress>()}));
  const std::jthread sender([&] {
    std::this_thread::sleep_for(20ms);
    queue.take();
  });
  EXPECT_TRUE(queue.is_full_and_waiting(1));
}

TEST(LiveStreams, AFrameWithAnEventIsNeverDropped) {
  Toys toys;
  Harness harness = play_live(toys);
  WorkerBlocker blocker;
  for (int frame = 0; frame < 200; ++frame) {
    Buffer buffer = harness.frame();
    if (frame % 10 == 9) edit_results(buffer.get()).events.push_back({.type = "enter", .start = frame});
    ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  }
  blocker.open();
  int events = 0;
  int analysed = 0;
  for (const FrameResults& results : harness.finish()) {
    if (!results.events.empty()) {
      EXPECT_EQ(results.events[0].start, 10 * events++ + 9);
    }
    analysed += results.analysed ? 1 : 0;
  }
  EXPECT_EQ(events, 20);
  EXPECT_EQ(statistic(harness.element("model"), "skipped"), 200 - analysed);
}

/// Finds the smallest tile grid for which a frame takes over 0.2 s. Returns the detector and that time.
std::pair<std::string, Seconds> slow_detector(Toys& toys) {
  const std::string model = toys.spot(1280);
  for (int side = 1;; ++side) {
    const std::string element =
        message("ocellusdetect name=model device=REFERENCE tiles={0}x{0} model={1}", side, model);
    Harness harness(element, video_caps(320, 240));
    harness.process(harness.frame());
    const auto start = std::chrono::steady_clock::now();
    harness.process(harness.frame());
    const Seconds took = std::chrono::steady_clock::now() - start;
    if (took > 200ms || side == 16) return {element, took};
  }
}

TEST(LongLiveStreams, FrameAgeStaysBoundedOnAModelFiveTimesTooSlow) {
  Toys toys;
  const auto [element, took] = slow_detector(toys);
  Pipeline pipeline(message("videotestsrc is-live=true num-buffers=250 ! {} ! {} ! fakesink name=end",
                            video_caps(320, 240), element));
  Seconds oldest{};
  int unanalysed = 0;
  pipeline.watch("end", [&](GstBuffer* buffer) {
    const GstClockTimeDiff age =
        GST_CLOCK_DIFF(buffer->pts, gst_element_get_current_running_time(pipeline.get()));
    oldest = std::max<Seconds>(oldest, std::chrono::nanoseconds(age));
    unanalysed += find_results(buffer)->analysed ? 0 : 1;
  });
  ASSERT_EQ(pipeline.run(), "");
  const double skipped = statistic(pipeline.element("model"), "skipped");
  std::cout << message("a frame takes {:.2f} s, the oldest left after {:.2f} s, and {} of 250 were skipped\n",
                       took.count(), oldest.count(), skipped);
  // With no skipping, the last frame would be 200 inferences late.
  EXPECT_LT(oldest, 20 * took);
  EXPECT_GE(skipped, unanalysed);
  EXPECT_GT(unanalysed, 0);
}

}  // namespace
}  // namespace ocellus::test
