// Tests of ocellus::Pipeline, the API that runs a pipeline file from an application.
#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <thread>

#include "ocellus/pipeline.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/toys.hpp"
#include "tests/support/worker_blocker.hpp"

namespace ocellus::test {
namespace embedding {

using namespace std::chrono_literals;
using ocellus::Pipeline;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum SourceStatus::State;

constexpr const char* recorded = "a: {push: recorded}";
constexpr const char* endless = "a: {gst: 'videotestsrc ! video/x-raw,format=GRAY8,width=16,height=16'}";

/// A grey image whose rows are padded with white.
struct GreyImage {
  GreyImage(int width, int height, std::uint8_t fill)
      : bytes(static_cast<std::size_t>(width + 5) * height, 255),
        view{PixelFormat::gray8, width, height, {{{bytes.data(), width + 5}}}} {
    paint({0, 0, width, height}, fill);
  }
  void paint(const PixelRect& rect, std::uint8_t value) {
    for (int y = rect.y; y < rect.y + rect.height; ++y)
      std::fill_n(&bytes[y * view.planes[0].stride + rect.x], rect.width, value);
  }

  std::vector<std::uint8_t> bytes;
  ImageView view;
};

Ref<GstSample> sample_of(const std::string& caps, const Buffer& buffer, const GstSegment* segment = nullptr) {
  const Ref<GstCaps> parsed(gst_caps_from_string(caps.c_str()));
  return Ref<GstSample>(gst_sample_new(buffer.get(), parsed.get(), segment, nullptr));
}

class EmbeddingThreads : public testing::Test {
 protected:
  std::filesystem::path write_config(const std::string& sources, const std::string& steps = "",
                                     const std::string& outputs = "") const {
    return toys.folder().write(
        "site.yaml", message("sources: {{{}}}\npipeline: [{}]\noutputs: [{}]", sources, steps, outputs));
  }
  static std::string classify_step(const std::string& model) {
    return message("{{classify: {{model: '{}', inference-region: full-frame}}}}", model);
  }
  /// Options that collect frames and messages. They take no lock, so only one source may use them at a time.
  PipelineOptions collecting_options() {
    return {.on_frame = [this](const AnalysedFrame& frame) { frames.push_back(frame); },
            .on_message = [this](const std::string& line) { messages.push_back(line); }};
  }
  std::vector<float> values() const {
    std::vector<float> all;
    for (const AnalysedFrame& frame : frames) all.push_back(values_of(frame.results().description).at(0));
    return all;
  }

  Toys toys;
  GreyImage grey{16, 16, 10};
  std::vector<AnalysedFrame> frames;
  std::vector<std::string> messages;
};

TEST_F(EmbeddingThreads, PushedFramesReachTheCallbackInOrderAndMatchTheJsonOutput) {
  Pipeline pipeline(write_config(recorded, classify_step(toys.brightness()), "{json: out.jsonl}"),
                    collecting_options());
  constexpr std::int64_t epoch = 1'700'000'000'000'000'000;
  for (int i = 0; i < 30; ++i) {
    grey.paint({0, 0, 16, 16}, i);
    ASSERT_TRUE(pipeline.push("a", grey.view, epoch + i * frame_duration));
  }
  pipeline.end("a");
  pipeline.wait();

  ASSERT_EQ(frames.size(), 30);
  std::string lines;
  for (int i = 0; i < 30; ++i) {
    EXPECT_EQ(frames[i].results().stream, "a");
    EXPECT_EQ(frames[i].results().frame, i);
    EXPECT_EQ(frames[i].timestamp(), epoch + i * frame_duration);
    EXPECT_EQ(values()[i], i);
    EXPECT_EQ(frames[i].pixels().planes[0].data[0], i);
    lines += to_json(frames[i].results(), frames[i].timestamp()) + "\n";
  }
  EXPECT_EQ(read_file(toys.folder() / "out.jsonl"), lines);
  EXPECT_EQ(pipeline.status().at(0).state, ended);
  EXPECT_THAT(messages, ElementsAre());
}

TEST_F(EmbeddingThreads, ACamerasOutagesReachTheirOwnCallback) {
  std::vector<std::string> calls;
  std::latch done(1);
  const auto note = [&](const std::string& call) {
    if (!calls.empty() && calls.back() == call) return;
    calls.push_back(call);
    if (calls.size() == 4) done.count_down();
  };
  {
    const Pipeline pipeline(
        write_config("a: {gst: 'videotestsrc is-live=true ! video/x-raw,width=16,height=16 ! identity "
                     "error-after=10'}"),
        {.on_frame = [&](const AnalysedFrame& /*frame*/) { note("frames"); },
         .on_message = [](const std::string& /*line*/) {},
         .on_camera_event =
             [&](const FrameResults& results) { note(results.stream + " " + results.events.at(0).type); }});
    done.wait();
  }
  calls.resize(4);
  EXPECT_THAT(calls, ElementsAre("frames", "a camera-down", "a camera-up", "frames"));
}

TEST_F(EmbeddingThreads, ResultsAreInTheSourcesPixelsThroughChangesOfSize) {
  const std::string steps = message(
      "{{gst: 'videoscale add-borders=false ! video/x-raw,width=64,height=64'}}, {{detect: {{model: '{}'}}}}",
      toys.spot());
  Pipeline pipeline(write_config(recorded, steps), collecting_options());
  for (const int scale : {1, 2, 1}) {
    GreyImage image(64 * scale, 64 * scale, 0);
    image.paint({8 * scale, 16 * scale, 8 * scale, 24 * scale}, 255);
    pipeline.push("a", image.view, 0);
  }
  pipeline.end("a");
  pipeline.wait();
  ASSERT_EQ(frames.size(), 3);
  EXPECT_EQ(frames[0].results().objects.at(0).box, (Box{8, 16, 16, 40}));
  EXPECT_EQ(frames[1].results().objects.at(0).box, (Box{16, 32, 32, 80}));
  EXPECT_EQ(frames[2].results().objects.at(0).box, (Box{8, 16, 16, 40}));
  EXPECT_EQ(frames[1].results().width, 128);
  EXPECT_EQ(frames[1].pixels().width, 64);
}

TEST_F(EmbeddingThreads, EveryFormatKeepsItsPixelsAndItsColours) {
  using enum PixelFormat;
  // The bytes in a row and the rows of each plane, at 5x3.
  const std::map<PixelFormat, std::vector<std::pair<int, int>>> layouts{{i420, {{5, 3}, {3, 2}, {3, 2}}},
                                                                        {nv12, {{5, 3}, {6, 2}}},
                                                                        {yuy2, {{12, 3}}},
                                                                        {gray8, {{5, 3}}},
                                                                        {rgb, {{15, 3}}},
                                                                        {bgr, {{15, 3}}},
                                                                        {rgbx, {{20, 3}}},
                                                                        {bgrx, {{20, 3}}},
                                                                        {xrgb, {{20, 3}}},
                                                                        {xbgr, {{20, 3}}}};
  std::vector<std::uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  // The last plane is stored from the bottom up.
  const std::array<ImageView::Plane, 3> planes{{{&bytes[0], 23}, {&bytes[100], 7}, {&bytes[200], -9}}};
  Pipeline pipeline(write_config(recorded), collecting_options());
  for (const auto& [format, layout] : layouts)
    pipeline.push("a", {format, 5, 3, planes, ColorMatrix::bt709, ColorRange::full}, 0);
  pipeline.end("a");
  pipeline.wait();

  ASSERT_EQ(frames.size(), layouts.size());
  auto frame = frames.begin();
  for (const auto& [format, layout] : layouts) {
    const ImageView view = frame++->pixels();
    ASSERT_EQ(view.format, format);
    EXPECT_TRUE(format > yuy2 || (view.matrix == ColorMatrix::bt709 && view.range == ColorRange::full));
    for (std::size_t i = 0; i < layout.size(); ++i) {
      for (int row = 0; row < layout[i].second; ++row) {
        const std::uint8_t* const given = planes[i].data + row * planes[i].stride;
        EXPECT_TRUE(
            std::equal(given, given + layout[i].first, view.planes[i].data + row * view.planes[i].stride));
      }
    }
  }
}

TEST_F(EmbeddingThreads, ABackwardTimestampResetsState) {
  Pipeline pipeline(write_config(recorded, classify_step(toys.running_sum())), collecting_options());
  for (const int second : {5, 6, 7, 2, 3}) pipeline.push("a", grey.view, second * GST_SECOND);
  pipeline.end("a");
  pipeline.wait();
  EXPECT_THAT(values(), ElementsAre(10, 20, 30, 10, 20));
  EXPECT_EQ(frames.at(3).timestamp(), 2 * GST_SECOND);
}

// A separate suite, which is not run under ThreadSanitizer because the encoder is not instrumented.
using EmbeddingVideo = EmbeddingThreads;

TEST_F(EmbeddingVideo, PushedFramesMakeAVideoWhateverTheirTimesAndSizes) {
  Pipeline pipeline(write_config(recorded, "", "{video: out.mp4}"), collecting_options());
  for (int i = 0; i < 20; ++i) {
    const GreyImage image(i < 15 ? 64 : 97, 48, 100);
    pipeline.push("a", image.view, 1'700'000'000 * GST_SECOND + i % 10 * frame_duration);
  }
  pipeline.end("a");
  pipeline.wait();

  frames.clear();
  Pipeline(write_config("a: out.mp4"), collecting_options()).wait();
  ASSERT_EQ(frames.size(), 20);
  EXPECT_EQ(frames.back().timestamp(), 19 * frame_duration);
}

TEST_F(EmbeddingThreads, ASampleKeepsItsMemoryItsStreamTimeAndItsObjects) {
  Pipeline pipeline(write_config(recorded), collecting_options());
  const std::string caps = video_caps(16, 16);
  const Buffer buffer =
      with_results(make_frame(caps, 10),
                   {.stream = "other", .frame = 77, .width = 16, .height = 16, .objects{{.label = "bee"}}});
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 4 * frame_duration;
  segment.stop = 11 * frame_duration;
  for (int i = 0; i < 2; ++i) pipeline.push("a", sample_of(caps, buffer, &segment).get());
  pipeline.end("a");
  pipeline.wait();

  ASSERT_EQ(frames.size(), 2);
  EXPECT_EQ(frames[1].timestamp(), 6 * frame_duration);
  EXPECT_EQ(frames[1].results().stream, "a");
  EXPECT_EQ(frames[1].results().frame, 1);
  EXPECT_EQ(frames[1].results().objects.at(0).label, "bee");
  EXPECT_EQ(gst_buffer_peek_memory(gst_sample_get_buffer(frames[1].sample()), 0),
            gst_buffer_peek_memory(buffer.get(), 0));
  EXPECT_EQ(find_results(buffer.get())->stream, "other");
}

TEST_F(EmbeddingThreads, AudioIsPushedAsSamples) {
  Pipeline pipeline(write_config(recorded, message("{{audio: {{model: '{}'}}}}", toys.loudness())),
                    collecting_options());
  const std::vector<float> loud(100, 0.9F);
  const Buffer buffer(gst_buffer_new_memdup(loud.data(), loud.size() * sizeof(float)));
  buffer->pts = 0;
  pipeline.push("a",
                sample_of("audio/x-raw,format=F32LE,rate=1000,channels=1,layout=interleaved", buffer).get());
  EXPECT_THAT([&] { pipeline.push("a", grey.view, 0); },
              ThrowsMessage<Error>(HasSubstr("expected audio/x-raw")));
  pipeline.end("a");
  pipeline.wait();
  ASSERT_FALSE(frames.empty());
  EXPECT_EQ(frames.back().results().events.at(0).label, "noise");
  EXPECT_THAT([&] { frames[0].pixels(); }, ThrowsMessage<Error>(HasSubstr("no pixels")));
}

TEST_F(EmbeddingThreads, AnInvalidPushIsRejectedAndTheSourceKeepsRunning) {
  Pipeline pipeline(write_config("gate: {push: recorded}"), collecting_options());
  const auto push_error = [&](const std::string& source, const auto&... arguments) {
    try {
      pipeline.push(source, arguments...);
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const auto planes = grey.view.planes;
  EXPECT_THAT(push_error("gat", grey.view, 0), HasSubstr("did you mean 'gate'"));
  EXPECT_THAT(push_error("gate", grey.view, -1), HasSubstr("cannot push to 'gate': expected a timestamp"));
  EXPECT_THAT(push_error("gate", ImageView{PixelFormat::gray8, 0, 16, planes}, 0), HasSubstr("found 0x16"));
  EXPECT_THAT(push_error("gate", ImageView{PixelFormat::gray8, 1, 16385, planes}, 0), HasSubstr("16384"));
  EXPECT_THAT(push_error("gate", ImageView{PixelFormat::rgb, 16, 16, planes}, 0),
              HasSubstr("at least 48 bytes"));
  EXPECT_THAT(push_error("gate", ImageView{PixelFormat::nv12, 16, 16, planes}, 0), HasSubstr("plane 1"));
  EXPECT_THAT(push_error("gate", nullptr), HasSubstr("a buffer and caps"));
  const Buffer small = make_frame(video_caps(4, 4), 0);
  EXPECT_THAT(push_error("gate", sample_of("image/jpeg", small).get()), HasSubstr("found image/jpeg"));
  EXPECT_THAT(push_error("gate", sample_of("ANY", small).get()), HasSubstr("found ANY"));
  EXPECT_THAT(push_error("gate", sample_of(video_caps(8, 8), small).get()), HasSubstr("expected 64 bytes"));

  EXPECT_TRUE(pipeline.push("gate", grey.view, 0));
  pipeline.end("gate");
  EXPECT_THAT(push_error("gate", grey.view, 0), HasSubstr("has been ended"));
  pipeline.wait();
  EXPECT_EQ(frames.size(), 1);
}

TEST_F(EmbeddingThreads, PushToARecordedSourceBlocksOnAFullQueueUntilStopped) {
  std::latch release(1);
  std::atomic<int> pushed = 0;
  Pipeline pipeline(write_config(recorded),
                    {.on_frame = [&](const AnalysedFrame& /*frame*/) { release.wait(); }});
  std::thread pusher([&] {
    while (pipeline.push("a", grey.view, 0)) ++pushed;
  });
  // One frame is in the callback, and four are queued.
  while (pushed < 5) std::this_thread::sleep_for(1ms);
  EXPECT_FALSE(pipeline.wait_for(50ms));
  pipeline.stop();
  pusher.join();
  EXPECT_EQ(pushed, 5);
  release.count_down();
  EXPECT_TRUE(pipeline.wait_for(std::chrono::milliseconds::max()));
}

TEST_F(EmbeddingThreads, ALiveSourceNeverWaitsAndKeepsTheLatestFrames) {
  std::latch held(1);
  std::latch release(1);
  std::vector<std::int64_t> times;
  const auto note = [&](const AnalysedFrame& frame) {
    times.push_back(frame.timestamp().value());
    if (times.size() == 1) held.count_down();
    release.wait();
  };
  Pipeline pipeline(write_config("a: {push: live}"), {.on_frame = note});
  for (int time = 0; time < 100; ++time) {
    EXPECT_TRUE(pipeline.push("a", grey.view, time));
    held.wait();
  }
  release.count_down();
  pipeline.end("a");
  pipeline.wait();
  EXPECT_THAT(times, ElementsAre(0, 96, 97, 98, 99));
}

TEST_F(EmbeddingThreads, ALiveSourcesFramesPassUnanalysedWhileTheModelIsBusy) {
  Pipeline pipeline(write_config("a: {push: live}", classify_step(toys.brightness())), collecting_options());
  pipeline.push("a", grey.view, 0);
  while (pipeline.status().at(0).frames == 0) std::this_thread::sleep_for(1ms);
  WorkerBlocker blocker;
  for (int frame = 1; frame <= 20; ++frame) {
    pipeline.push("a", grey.view, frame * frame_duration);
    std::this_thread::sleep_for(40ms);
  }
  blocker.open();
  pipeline.end("a");
  pipeline.wait();
  EXPECT_TRUE(frames.at(1).results().analysed);
  EXPECT_THAT(frames, testing::Contains(testing::Truly([](const AnalysedFrame& frame) {
                return !frame.results().analysed && frame.results().description.empty();
              })));
}

TEST_F(EmbeddingThreads, ASourceThatGetsNoFramesEndsOrStops) {
  for (const char* sources : {recorded, "a: {push: live}"}) {
    Pipeline pipeline(write_config(sources, "track"), collecting_options());
    pipeline.end("a");
    pipeline.wait();
    const Pipeline abandoned(write_config(sources, "track"));
  }
  EXPECT_THAT(messages, ElementsAre());
}

TEST_F(EmbeddingThreads, ARunWithNoFramesLeavesNoVideoFile) {
  Pipeline empty(write_config(recorded, "", "{video: out.mp4}"));
  empty.end("a");
  empty.wait();
  // A failure stops the pipeline at once, which would often crash a muxer that is writing an empty file.
  for (int run = 0; run < 30; ++run) {
    Pipeline failing(write_config(endless, "{gst: identity error-after=1}", "{video: out.mp4}"));
    EXPECT_THAT([&] { failing.wait(); }, ThrowsMessage<Error>(HasSubstr("a: identity")));
  }
  EXPECT_FALSE(exists(toys.folder() / "out.mp4"));
}

TEST_F(EmbeddingThreads, AFailureIsReportedByPushWaitAndOnMessage) {
  for (const char* sources : {recorded, "a: {push: live}"}) {
    messages.clear();
    Pipeline pipeline(write_config(sources, "{gst: identity error-after=3}"), collecting_options());
    const auto push_for_ever = [&] {
      while (pipeline.push("a", grey.view, 0)) std::this_thread::yield();
    };
    EXPECT_THAT(push_for_ever,
                ThrowsMessage<Error>(HasSubstr("cannot push to 'a': it has failed: identity")));
    EXPECT_THAT([&] { pipeline.wait(); }, ThrowsMessage<Error>(HasSubstr("a: identity")));
    EXPECT_THAT(messages, testing::Contains(HasSubstr("a: identity")).Times(1));
  }
}

TEST_F(EmbeddingThreads, AFailedSourceLeavesTheOthersToFinish) {
  PipelineOptions options = collecting_options();
  options.sources = {{"b", "missing.mp4"}};
  Pipeline pipeline(write_config("a: {gst: videotestsrc num-buffers=7}, b: {push: recorded}"), options);
  EXPECT_THAT([&] { pipeline.wait(); },
              ThrowsMessage<Error>(AllOf(HasSubstr("b: "), HasSubstr("missing.mp4"))));
  EXPECT_EQ(frames.size(), 7);
  EXPECT_EQ(pipeline.status().at(0).state, ended);
  EXPECT_EQ(pipeline.status().at(1).state, failed);
}

TEST_F(EmbeddingThreads, AnExceptionFromACallbackStopsThePipelineAndIsRethrown) {
  struct CustomException {};
  int calls = 0;
  const auto throw_at_third = [&](const AnalysedFrame& /*frame*/) {
    if (++calls == 3) throw CustomException();
  };
  Pipeline pipeline(write_config(endless), {.on_frame = throw_at_third});
  EXPECT_THROW(pipeline.wait(), CustomException);
  EXPECT_EQ(calls, 3);

  Pipeline other(write_config(endless),
                 {.sources{{"b", "missing.mp4"}},
                  .on_frame = [](const AnalysedFrame& /*frame*/) {},
                  .on_message = [](const std::string& /*line*/) { throw CustomException(); }});
  EXPECT_THROW(other.wait(), CustomException);
}

TEST_F(EmbeddingThreads, ACallbackMayStopItsPipelineButNotWaitForIt) {
  Pipeline pipeline(write_config(endless), {.on_frame = [&](const AnalysedFrame& /*frame*/) {
                      EXPECT_THAT([&] { pipeline.wait(); }, ThrowsMessage<Error>(HasSubstr("a callback")));
                      EXPECT_THAT([&] { pipeline.push("a", grey.view, 0); },
                                  ThrowsMessage<Error>(HasSubstr("a callback")));
                      EXPECT_GT(pipeline.status().at(0).frames, 0);
                      pipeline.stop();
                    }});
  pipeline.wait();
  EXPECT_EQ(pipeline.status().at(0).state, ended);
}

TEST_F(EmbeddingThreads, ASecondRunOverwritesTheJsonOutputOfTheFirst) {
  toys.folder().write("grey.pgm", "P5\n4 4\n255\n" + std::string(16, 'x'));
  const auto file =
      write_config("a: grey.pgm, b: grey.pgm", classify_step(toys.brightness()), "{json: out.jsonl}");
  for (int run = 0; run < 2; ++run) {
    Pipeline(file).wait();
    EXPECT_EQ(std::ranges::count(read_file(toys.folder() / "out.jsonl"), '\n'), 2);
  }
}

Object object_at(const Box& box, const std::string& label) {
  return {.box = box, .label = label, .confidence = 0.9F};
}

TEST_F(EmbeddingThreads, AFunctionReadsPixelsAndAddsObjectsThatAreTracked) {
  PipelineOptions options = collecting_options();
  options.functions["find"] = [](FrameResults& results, const AnalysedFrame& frame) {
    const auto left = static_cast<float>(frame.pixels().planes[0].data[0]);
    results.objects.push_back(object_at({left, 0, left + 10, 10}, "bright"));
    results.events.push_back({.type = "seen"});
  };
  Pipeline pipeline(Site::parse("{sources: {a: {push: recorded}}, pipeline: [function: find, track]}"),
                    options);
  for (int i = 0; i < 5; ++i) {
    grey.paint({0, 0, 16, 16}, i);
    pipeline.push("a", grey.view, i * frame_duration);
  }
  pipeline.finish();
  pipeline.wait();

  ASSERT_EQ(frames.size(), 5);
  const FrameResults& last = frames.back().results();
  ASSERT_EQ(last.objects.size(), 1);
  EXPECT_NEAR(last.objects[0].box.x0, 4, 1);
  EXPECT_EQ(last.objects[0].region_id, 1);
  EXPECT_EQ(last.objects[0].track_id, 1);
  EXPECT_EQ(last.events.at(0).start, 4 * frame_duration);
  EXPECT_EQ(last.events.at(0).id.size(), 36);
  EXPECT_THAT(messages, ElementsAre());
}

TEST_F(EmbeddingThreads, NothingRefersToAnObjectThatAFunctionDropped) {
  PipelineOptions options = collecting_options();
  options.functions["add"] = [](FrameResults& results, const AnalysedFrame& /*frame*/) {
    results.add(object_at({0, 0, 8, 8}, "car"));
    results.add(object_at({1, 1, 3, 3}, "plate")).parent_id = 1;
    results.events.push_back({.type = "seen", .region_id = 1});
  };
  options.functions["edit"] = [](FrameResults& results, const AnalysedFrame& /*frame*/) {
    results.objects = {results.objects[1], results.objects[1], object_at({5, 5, 5, 5}, "empty")};
  };
  Pipeline pipeline(write_config(recorded, "function: add, function: edit"), options);
  pipeline.push("a", grey.view, 0);
  pipeline.finish();
  pipeline.wait();

  const FrameResults& results = frames.at(0).results();
  ASSERT_EQ(results.objects.size(), 2);
  EXPECT_EQ(results.objects[0].region_id, 2);
  EXPECT_EQ(results.objects[1].region_id, 3);
  EXPECT_EQ(results.objects[0].parent_id, 0);
  EXPECT_EQ(results.events.at(0).region_id, 0);
}

TEST_F(EmbeddingThreads, AFunctionsExceptionFailsItsSourceAloneEvenACamera) {
  struct CustomException {};
  std::atomic<int> calls = 0;
  const auto fail_on_two = [&](FrameResults& results, const AnalysedFrame& /*frame*/) {
    if (results.stream == "c") return;
    ++calls;
    throw CustomException();
  };
  Pipeline pipeline(write_config("a: {gst: videotestsrc is-live=true}, b: {push: live}, c: {push: recorded}",
                                 "function: f"),
                    {.on_message = [](const std::string& /*line*/) {}, .functions{{"f", fail_on_two}}});
  const auto push_for_ever = [&] {
    while (pipeline.push("b", grey.view, 0)) std::this_thread::sleep_for(1ms);
  };
  EXPECT_THROW(push_for_ever(), CustomException);
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(pipeline.push("c", grey.view, i));
  pipeline.end("c");
  EXPECT_THROW(pipeline.wait(), CustomException);

  const std::vector<SourceStatus> status = pipeline.status();
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(status[0].state, failed);
  EXPECT_THAT(status[0].error, HasSubstr("the function 'f', on frame 0"));
  EXPECT_EQ(status[2].state, ended);
  EXPECT_EQ(status[2].frames, 10);
}

TEST_F(EmbeddingThreads, FunctionsAndTheirStepsMustMatch) {
  const auto start = [&](const std::string& steps, const std::string& outputs = "") {
    Pipeline(write_config(recorded, steps, outputs), {.functions{{"filter", [](auto&&...) {}}}});
  };
  EXPECT_THAT([&] { start("function: filtr"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("site.yaml:2:"), HasSubstr("'filter'"))));
  EXPECT_THAT([&] { start(""); }, ThrowsMessage<Error>(HasSubstr("no step calls the function 'filter'")));
  EXPECT_THAT([&] { start("", "{json: {path: out.jsonl, steps: [function: filter]}}"); },
              ThrowsMessage<Error>(HasSubstr("not of an output")));
}

TEST_F(EmbeddingThreads, ACopiedImageLinesUpWithTheResults) {
  Pipeline pipeline(write_config(recorded, "gst: videocrop left=4 ! videoflip method=clockwise"),
                    collecting_options());
  grey.paint({9, 2, 1, 1}, 200);
  pipeline.push("a", grey.view, 0);
  pipeline.finish();
  pipeline.wait();

  std::vector<std::uint8_t> expected;
  for (int pixel = 0; pixel < 16 * 16; ++pixel) {
    const int shade = pixel % 16 < 4 ? 0 : 10;
    expected.insert(expected.end(), 3, pixel == 2 * 16 + 9 ? 200 : shade);
  }
  std::vector<std::uint8_t> image(expected.size());
  frames.at(0).copy_image(image);
  EXPECT_EQ(image, expected);
  EXPECT_THAT([&] { frames[0].copy_image(std::span(image).first(3)); },
              ThrowsMessage<Error>(HasSubstr("expected 768 bytes")));
}

TEST_F(EmbeddingThreads, DetachedFramesGiveAPoolItsBuffersBack) {
  const std::string caps = "video/x-raw,format=GRAY8,width=16,height=16";
  Pipeline pipeline(write_config(recorded),
                    {.on_frame = [&](const AnalysedFrame& frame) { frames.push_back(frame.detached()); }});
  const Ref<GstBufferPool> pool(gst_buffer_pool_new());
  GstStructure* const config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, nullptr, 256, 2, 2);
  gst_buffer_pool_set_config(pool.get(), config);
  gst_buffer_pool_set_active(pool.get(), TRUE);
  for (std::uint8_t shade = 0; shade < 20; ++shade) {
    GstBuffer* buffer = nullptr;
    gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr);
    gst_buffer_memset(buffer, 0, shade, 256);
    // As a hardware decoder's frames do, this one holds the pool's buffer for as long as it lives.
    const Buffer pooled(buffer);
    const Buffer frame(gst_buffer_copy(buffer));
    gst_buffer_add_parent_buffer_meta(frame.get(), buffer);
    pipeline.push("a", sample_of(caps, frame).get());
  }
  pipeline.finish();
  pipeline.wait();
  gst_buffer_pool_set_active(pool.get(), FALSE);
  ASSERT_EQ(frames.size(), 20);
  for (std::size_t i = 0; i < frames.size(); ++i) EXPECT_EQ(frames[i].pixels().planes[0].data[0], i);
}

TEST_F(EmbeddingThreads, FinishingStopsCamerasAndWaitingForRoomTimesOut) {
  std::latch release(1);
  const auto hold = [&](const AnalysedFrame& frame) {
    if (frame.results().stream == "b") release.wait();
  };
  Pipeline pipeline(write_config("a: {gst: videotestsrc is-live=true}, b: {push: recorded}"),
                    {.on_frame = hold});
  // One frame is in the callback, and four are queued.
  for (int i = 0; i < 5; ++i) pipeline.push("b", grey.view, i);
  EXPECT_FALSE(pipeline.wait_for_room("b", 20ms));
  release.count_down();
  EXPECT_TRUE(pipeline.wait_for_room("b", std::chrono::milliseconds::max()));
  pipeline.finish();
  pipeline.wait();
  EXPECT_EQ(pipeline.status().at(1).frames, 5);
}

TEST_F(EmbeddingThreads, AnErrorInThePipelineFileNamesItsLine) {
  EXPECT_THAT([&] { Pipeline(write_config("a: {push: soon}", "trak")); },
              ThrowsMessage<Error>(AllOf(HasSubstr("site.yaml:1:"), HasSubstr("recorded"),
                                         HasSubstr("site.yaml:2:"), HasSubstr("'track'"))));
}

}  // namespace embedding
}  // namespace ocellus::test
