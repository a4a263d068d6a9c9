// Tests many streams that share a model, and the asynchronous base class's handling of events and queries.
#include <gmock/gmock.h>
#include <gst/video/video.h>

#include <atomic>
#include <barrier>
#include <deque>
#include <random>
#include <thread>

#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"
#include "tests/support/worker_blocker.hpp"

namespace ocellus::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// With a timeout of an hour, a test hangs unless each batch fills up or is flushed.
constexpr const char* full_batches = " batch-timeout=3600000";

class Streams : public testing::Test {
 protected:
  static std::string classify(const std::string& model, int batch_size = 0) {
    return message("ocellusclassify name=model inference-region=full-frame model={} batch-size={}", model,
                   batch_size);
  }
  static Harness play(const std::string& launch, bool live = false) {
    return {launch, video_caps(8, 8), live};
  }
  static float next_value(Harness& harness) {
    return values_of(find_results(harness.pull().get())->description).at(0);
  }

  /// Stream n is frames of n + 1, n + 2 and so on, each pushed by a thread of its own. They keep in step, as
  /// cameras do: on a busy machine one could otherwise begin after the others had ended.
  static void run_side_by_side(std::deque<Harness>& streams, int frames, bool summed) {
    std::barrier step(std::ssize(streams));
    std::vector<std::jthread> threads;
    for (int n = 0; n < std::ssize(streams); ++n) {
      threads.emplace_back([&harness = streams[n], &step, n, frames, summed] {
        std::vector<float> expected;
        for (int shade = n + 1; shade <= n + frames; ++shade) {
          step.arrive_and_wait();
          EXPECT_EQ(harness.push(harness.frame(static_cast<std::uint8_t>(shade))), GST_FLOW_OK);
          expected.push_back(static_cast<float>(shade) + (summed && !expected.empty() ? expected.back() : 0));
        }
        EXPECT_EQ(first_values(harness.finish()), expected) << "stream " << n;
      });
    }
  }

  Toys toys;
};

TEST_F(Streams, EverySlotOfABatchGivesTheSameResult) {
  for (const int declared : {-1, 1, 3, 4, 8}) {
    for (const int size : {1, 3, 4, 8}) {
      std::deque<Harness> streams;
      streams.emplace_back(classify(toys.brightness(declared), size) + full_batches, video_caps(8, 8));
      run_side_by_side(streams, 2 * size + 1, false);
      EXPECT_EQ(statistic(streams[0].element("model"), "largest-batch"), size);
    }
  }
}

TEST_F(Streams, TwentyFiveStreamsEachMatchTheirSoloRun) {
  for (const bool summed : {false, true}) {
    const std::string model = summed ? toys.running_sum() : toys.brightness();
    std::deque<Harness> streams;
    for (int n = 0; n < 25; ++n) streams.emplace_back(classify(model), video_caps(8, 8));
    run_side_by_side(streams, 40, summed);
  }
}

TEST_F(Streams, EightStatefulStreamsFormBatchesOfFour) {
  for (const bool with_variable : {false, true}) {
    const std::string launch = classify(toys.running_sum(with_variable), 4) + " batch-timeout=200";
    std::deque<Harness> streams;
    for (int n = 0; n < 8; ++n) streams.emplace_back(launch, video_caps(8, 8));
    run_side_by_side(streams, 60, true);
    // A stream has one job in flight, so the others in its batches are other streams'.
    for (const Harness& stream : streams) {
      EXPECT_EQ(statistic(stream.element("model"), "largest-batch"), 4);
      EXPECT_GT(statistic(stream.element("model"), "mean-batch"), 2);
    }
  }
}

TEST_F(Streams, NeitherPrerollNorEosNeedsAFullBatch) {
  const std::string element = classify(toys.brightness(), 8) + full_batches;
  for (const int frames : {0, 1, 7, 9}) {
    EXPECT_EQ(results_of(message("videotestsrc num-buffers={} ! {}", frames, element)).size(), frames);
  }
  Harness harness = play(element);
  harness.push(harness.frame(5));
  EXPECT_EQ(next_value(harness), 5);
}

TEST_F(Streams, AResultLeavesWithoutWaitingForTheNextFrame) {
  Harness harness = play(classify(toys.brightness(), 8) + " batch-timeout=2");
  for (std::uint8_t shade = 0; shade < 3; ++shade) {
    harness.push(harness.frame(shade));
    EXPECT_EQ(next_value(harness), shade);
  }
}

TEST_F(Streams, FiveHundredStopsAtRandomMomentsAndReuseAfterNull) {
  const std::string model = toys.running_sum();
  Pipeline neighbour(message("videotestsrc is-live=true ! {} ! {} ! fakesink", video_caps(8, 8),
                             classify(model, 4) + " batch-timeout=1"));
  gst_element_set_state(neighbour.get(), GST_STATE_PLAYING);
  Pipeline pipeline(
      message("videotestsrc name=source pattern=white ! {} ! {} batch-timeout=1 ! fakesink name=end",
              video_caps(8, 8, "RGB"), classify(model, 4)));
  std::vector<FrameResults> results;
  pipeline.collect("end", results);
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  for (int stop = 0; stop < 500; ++stop) {
    gst_element_set_state(pipeline.get(), random() % 4 == 0 ? GST_STATE_PAUSED : GST_STATE_PLAYING);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
    ASSERT_EQ(pipeline.log().errors(), "");
    gst_element_set_state(pipeline.get(), GST_STATE_READY);
    // videotestsrc sometimes reports an error if it is stopped while it negotiates, with stock elements too.
    while (const Ref<GstMessage> error{gst_bus_pop_filtered(pipeline.log().bus(), GST_MESSAGE_ERROR)}) {
      ASSERT_STREQ(GST_OBJECT_NAME(error->src), "source");
    }
    if (random() % 2 == 0) gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  }
  results.clear();
  g_object_set(pipeline.element("source"), "num-buffers", 2, nullptr);
  ASSERT_EQ(pipeline.run(), "");
  EXPECT_THAT(first_values(results), ElementsAre(255, 510));
  EXPECT_EQ(neighbour.log().errors(), "");
}

/// Checks that each frame after a segment is the next of that segment, and that state began with it.
struct SeekWatcher {
  std::atomic<int> frames = 0;
  std::atomic<int> wrong = 0;
  GstClockTime start = 0;
  int since_segment = 0;

  static GstPadProbeReturn probe(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    auto& self = *static_cast<SeekWatcher*>(data);
    if (GST_IS_BUFFER(info->data)) {
      GstBuffer* const buffer = GST_PAD_PROBE_INFO_BUFFER(info);
      const auto count = std::lround(values_of(find_results(buffer)->description).at(0) / 255);
      const bool in_place = buffer->pts == self.start + self.since_segment * frame_duration;
      if (count != ++self.since_segment || !in_place) ++self.wrong;
      ++self.frames;
    } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) {
      const GstSegment* segment = nullptr;
      gst_event_parse_segment(GST_PAD_PROBE_INFO_EVENT(info), &segment);
      self.start = segment->start;
      self.since_segment = 0;
    }
    return GST_PAD_PROBE_OK;
  }
};

TEST_F(Streams, TwoHundredSeeksLeaveNoStaleFrameOrState) {
  SeekWatcher watcher;
  // The second element's batch of eight never fills in a segment of four frames.
  Pipeline pipeline(message(
      "videotestsrc pattern=white ! {} ! {} ! ocellusdetect batch-size=8 {} model={} ! fakesink name=end",
      video_caps(8, 8, "RGB"), classify(toys.running_sum()), full_batches, toys.spot(8)));
  gst_pad_add_probe(Ref<GstPad>(gst_element_get_static_pad(pipeline.element("end"), "sink")).get(),
                    GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, SeekWatcher::probe, &watcher, nullptr);
  const auto seek = [&](std::int64_t frame, int flags) {
    ASSERT_TRUE(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME,
                                 static_cast<GstSeekFlags>(flags | GST_SEEK_FLAG_SEGMENT), GST_SEEK_TYPE_SET,
                                 frame * frame_duration, GST_SEEK_TYPE_SET, (frame + 4) * frame_duration));
  };
  const auto settle = [&] {
    ASSERT_EQ(gst_element_get_state(pipeline.get(), nullptr, nullptr, 300 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
  };
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  settle();
  std::mt19937 random(2);  // NOLINT(cert-msc51-cpp)
  for (int round = 0; round < 200; ++round) {
    const bool flushes = round % 4 != 3;
    seek(static_cast<std::int64_t>(random() % 1000), flushes ? GST_SEEK_FLAG_FLUSH : GST_SEEK_FLAG_NONE);
    if (round % 2 == 0) settle();
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 1000));
  }
  ASSERT_TRUE(gst_element_seek(pipeline.get(), 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0,
                               GST_SEEK_TYPE_SET, 4 * frame_duration));
  EXPECT_TRUE(pipeline.log().wait_for_end()) << pipeline.log().errors();
  EXPECT_GE(watcher.frames, 100);
  EXPECT_EQ(watcher.wrong, 0);
}

TEST_F(Streams, AFlushDropsAHalfFullBatchButKeepsTheCaps) {
  Harness harness = play(classify(toys.brightness(), 8) + full_batches);
  harness.process(harness.frame(1));
  for (int frame = 0; frame < 4; ++frame) harness.push(harness.frame(2));
  harness.set_caps(video_caps(16, 4));
  harness.flush();
  harness.push(harness.frame(3));
  EXPECT_THAT(first_values(harness.finish()), ElementsAre(3));
  const Ref<GstCaps> caps(gst_pad_get_current_caps(harness.get()->sinkpad));
  EXPECT_THAT(Ref<gchar>(gst_caps_to_string(caps.get())).get(), HasSubstr("width=(int)16"));
}

TEST_F(Streams, StateSurvivesBadTimestampsButNotANewStream) {
  Harness harness = play(classify(toys.running_sum()));
  for (const GstClockTime time :
       {GstClockTime{5 * GST_SECOND}, GstClockTime{5 * GST_SECOND}, GstClockTime{0}, GST_CLOCK_TIME_NONE}) {
    Buffer frame = harness.frame(1);
    frame->pts = time;
    harness.push(std::move(frame));
  }
  harness.push(gst_event_new_stream_start("another"));
  harness.push(harness.frame(1));
  EXPECT_THAT(first_values(harness.finish()), ElementsAre(1, 2, 3, 4, 1));
}

TEST_F(Streams, EventsKeepTheirPlaceAndFramesTheirCaps) {
  Harness harness = play(classify(toys.brightness(), 8) + full_batches);
  harness.process(harness.frame(1));
  std::string order;
  const auto note = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer text) {
    *static_cast<std::string*>(text) +=
        GST_IS_BUFFER(info->data) ? "frame " : GST_EVENT_TYPE_NAME(info->data) + std::string(" ");
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(harness.get()->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note, &order, nullptr);
  harness.push(harness.frame(2));
  harness.push(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty("note")));
  harness.push(harness.frame(3));
  harness.set_caps(video_caps(4, 4, "BGRx"));
  harness.push(harness.frame(4));
  const std::vector<FrameResults> frames = harness.finish();
  EXPECT_EQ(order, "frame custom-downstream frame caps frame eos ");
  EXPECT_THAT(first_values(frames), ElementsAre(2, 3, 4));
  EXPECT_EQ(frames.at(2).width, 4);
}

TEST_F(Streams, BranchesOfATeeShareThePixelsButNotTheResults) {
  Pipeline pipeline(
      message("videotestsrc num-buffers=20 pattern=white ! {} ! {} ! tee name=tee "
              "tee. ! queue ! ocellusdetect model={} ! fakesink name=more "
              "tee. ! queue ! fakesink name=less",
              video_caps(8, 8), classify(toys.brightness()), toys.spot(8)));
  std::array<std::vector<Buffer>, 2> seen;
  pipeline.watch("more", [&](GstBuffer* buffer) { seen[0].emplace_back(gst_buffer_ref(buffer)); });
  pipeline.watch("less", [&](GstBuffer* buffer) { seen[1].emplace_back(gst_buffer_ref(buffer)); });
  ASSERT_EQ(pipeline.run(), "");
  for (std::size_t frame = 0; frame < 20; ++frame) {
    GstBuffer* const more = seen[0].at(frame).get();
    GstBuffer* const less = seen[1].at(frame).get();
    EXPECT_EQ(std::pair(find_results(more)->objects.size(), find_results(less)->objects.size()),
              std::pair(1UL, 0UL));
    EXPECT_EQ(find_results(more)->description.attributes, find_results(less)->description.attributes);
    EXPECT_EQ(gst_buffer_peek_memory(more, 0), gst_buffer_peek_memory(less, 0));
  }
}

TEST_F(Streams, LatencyIncludesTheDeadlineAndTheProcessing) {
  Harness harness = play(classify(toys.brightness(), 4) + " batch-timeout=500", true);
  gst_harness_set_upstream_latency(harness.get(), 7 * GST_MSECOND);
  EXPECT_EQ(gst_harness_query_latency(harness.get()), (7 + 500 + 40) * GST_MSECOND);
  WorkerBlocker blocker;
  harness.push(harness.frame());
  std::this_thread::sleep_for(600ms);
  blocker.open();
  harness.pull();
  EXPECT_GT(gst_harness_query_latency(harness.get()), 607 * GST_MSECOND);
}

TEST_F(Streams, AllocationAndDrainWaitForEarlierFramesAndPoolsGrow) {
  Harness harness = play(classify(toys.brightness(), 8) + full_batches);
  for (int frame = 0; frame < 3; ++frame) harness.push(harness.frame());
  gst_pad_peer_query(harness.get()->srcpad, Ref<GstQuery>(gst_query_new_drain()).get());
  EXPECT_EQ(gst_harness_buffers_received(harness.get()), 3);

  harness.push(harness.frame());
  const Ref<GstCaps> caps(gst_caps_from_string(video_caps(8, 8).c_str()));
  const Ref<GstQuery> allocation(gst_query_new_allocation(caps.get(), TRUE));
  ASSERT_TRUE(gst_pad_peer_query(harness.get()->srcpad, allocation.get()));
  EXPECT_EQ(gst_harness_buffers_received(harness.get()), 4);
  guint size = 0;
  guint least = 0;
  gst_query_parse_nth_allocation_pool(allocation.get(), 0, nullptr, &size, &least, nullptr);
  EXPECT_EQ(size, 64);
  EXPECT_GT(least, 8 * thread_budget());
}

TEST_F(Streams, AStoppedElementRejectsADrain) {
  const Ref<GstElement> element(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("ocellusdetect", nullptr))));
  const Ref<GstPad> sink(gst_element_get_static_pad(element.get(), "sink"));
  EXPECT_FALSE(gst_pad_query(sink.get(), Ref<GstQuery>(gst_query_new_drain()).get()));
}

TEST_F(Streams, AFlushInterruptsADrain) {
  Harness harness = play(classify(toys.brightness()));
  const WorkerBlocker blocker;
  harness.push(harness.frame());
  const std::jthread draining([&] {
    EXPECT_FALSE(gst_pad_peer_query(harness.get()->srcpad, Ref<GstQuery>(gst_query_new_drain()).get()));
  });
  std::this_thread::sleep_for(20ms);
  harness.push(gst_event_new_flush_start());
}

TEST_F(Streams, ADownstreamFlowErrorReachesUpstreamOrTheBus) {
  const std::string element = classify(toys.brightness());
  EXPECT_THAT(Pipeline("videotestsrc ! " + element + " videotestsrc is-live=true ! fakesink").run(),
              HasSubstr("stream error"));
  // An endless source stops when downstream returns EOS.
  EXPECT_EQ(results_of("videotestsrc ! " + element + " ! identity eos-after=5").size(), 4);
  // A stream of one frame has ended before the not-linked flow return can reach its source.
  EXPECT_NE(
      Pipeline("videotestsrc num-buffers=1 ! " + element + " videotestsrc is-live=true ! fakesink").run(),
      "");
}

TEST_F(Streams, SwappingTheModelLosesNoFrameAndABadOneChangesNothing) {
  const std::string doubling = toys.brightness(1, 2);
  Harness harness = play(classify(toys.brightness(), 8) + full_batches);
  const auto send_with = [&](const std::string& model) {
    if (!model.empty()) g_object_set(harness.element("model"), "model", model.c_str(), nullptr);
    for (int frame = 0; frame < 2; ++frame) harness.push(harness.frame(1));
  };
  for (const std::string& model :
       {std::string(), doubling, std::string("missing.onnx"), toys.spot(), toys.running_sum()}) {
    send_with(model);
  }
  EXPECT_THAT(first_values(harness.finish()), ElementsAre(1, 1, 2, 2, 2, 2, 2, 2, 1, 2));
  EXPECT_THAT(harness.warnings(), HasSubstr("model stays '" + doubling + "': missing.onnx"));
  EXPECT_EQ(harness.errors(), "");
}

TEST_F(Streams, AModelCanBeSwappedFromAnotherThreadWhileFramesFlow) {
  const std::array models{toys.brightness(), toys.brightness(-1)};
  std::deque<Harness> streams;
  streams.emplace_back(classify(models[0]), video_caps(8, 8));
  const std::jthread swapping([&](const std::stop_token& stop) {
    for (std::size_t swap = 0; !stop.stop_requested(); ++swap) {
      g_object_set(streams[0].element("model"), "model", models.at(swap % 2).c_str(), nullptr);
    }
  });
  run_side_by_side(streams, 250, false);
}

TEST_F(Streams, AFileThatWasRewrittenIsLoadedAgain) {
  const std::string card = toys.brightness();
  Harness harness = play(classify(card));
  EXPECT_THAT(values_of(harness.process(harness.frame(1)).description), ElementsAre(1));
  toys.brightness(1, 3);
  for (const std::string extension : {".xml", ".bin"}) {
    std::filesystem::rename(toys.folder() / ("toy1" + extension), toys.folder() / ("toy0" + extension));
  }
  std::filesystem::last_write_time(toys.folder() / "toy0.xml",
                                   std::filesystem::file_time_type::clock::now() + 1h);
  g_object_set(harness.element("model"), "model", card.c_str(), nullptr);
  EXPECT_THAT(values_of(harness.process(harness.frame(1)).description), ElementsAre(3));
}

}  // namespace
}  // namespace ocellus::test
