// Drives the threads that write recordings and stores, and that delete old files, from several others.
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <iterator>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "elements/meta/provenance.hpp"
#include "elements/packets/recorder.hpp"
#include "elements/support/delivery/state_store.hpp"
#include "elements/support/file_marks.hpp"
#include "elements/support/files/retention.hpp"
#include "runtime/core/check.hpp"
#include "tests/elements/harness.hpp"
#include "tests/support/files.hpp"

namespace ocellus::test {
namespace {

/// Runs `work` for each number below `count`, each in a thread of its own.
void in_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  for (int number = 0; number < count; ++number) threads.emplace_back(work, number);
}

/// The contents of each file in the folder or below it.
std::vector<std::string> contents_below(const std::filesystem::path& folder) {
  std::vector<std::string> all;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    all.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return all;
}

class RecorderThreads : public testing::TestWithParam<bool> {
 protected:
  static constexpr int frames = 200;
  static constexpr int event_frame = 100;

  std::shared_ptr<Recorder> start(const std::string& name, double segment) {
    CopySettings settings;
    settings.path = folder.path() / name / "{time}.mkv";
    settings.segment = segment;
    settings.before = settings.after = 1;
    settings.max_size = 1e9;
    // A recording's packets then have to wait for the thread several times.
    if (!GetParam()) settings.buffer_size = 1e6;
    auto recorder = std::make_shared<Recorder>(CopyPlan(settings), "a", name);
    recorder->start(feed);
    return recorder;
  }

  void publish(int number) {
    const std::int64_t time = number * frame_duration;
    feed->publish({.data = message("<frame {}>{}", number, std::string(4000, '.')),
                   .format = format,
                   .time = time,
                   .duration = frame_duration,
                   .utc = start_time + time,
                   .is_key = true,
                   .is_live = GetParam()},
                  {});
  }

  Buffer analysed(int number) const {
    FrameResults results{.capture_time = start_time + (number * frame_duration),
                         .run = GetParam() ? "live" : ""};
    if (number == event_frame) results.events.push_back({.type = "alert"});
    Buffer frame = with_results(Buffer(gst_buffer_new()), results);
    set_packet_time(frame.get(), number * frame_duration);
    return frame;
  }

  /// How many of that output's files have the frame.
  static std::ptrdiff_t copies_of(int number, const std::vector<std::string>& files) {
    return std::ranges::count_if(files, [&](const std::string& file) {
      return file.find(message("<frame {}>", number)) != std::string::npos;
    });
  }

  TemporaryFolder folder;
  const std::int64_t start_time = utc_now();
  const std::shared_ptr<PacketFeed> feed = std::make_shared<PacketFeed>();
  const std::shared_ptr<const PacketFormat> format =
      std::make_shared<const PacketFormat>(PacketFormat{.picture = {.width = 16, .height = 16}});
};

TEST_P(RecorderThreads, WriteEachPacketOnceWhileFramesAndPollsCome) {
  const std::vector recorders{start("record", 2), start("clip", 0)};
  std::atomic<int> published = 0;
  std::atomic<int> finished = 0;
  std::int64_t lost = 0;
  in_threads(3, [&](int role) {
    for (int number = 0; role == 0 && number < frames; ++number) {
      publish(number);
      ++published;
    }
    for (int number = 0; role == 1 && number < frames; ++number) {
      while (published <= number) std::this_thread::yield();
      for (const auto& recorder : recorders) recorder->on_frame(analysed(number).get(), std::nullopt);
      recorders[1]->wait_for_clips();
    }
    ++finished;
    for (; role == 2 && finished < 3; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      for (const auto& recorder : recorders) lost += recorder->poll().lost;
    }
  });
  for (const auto& recorder : recorders) {
    recorder->close();
    ASSERT_TRUE(recorder->wait_until(Recorder::Clock::now() + std::chrono::minutes(1)));
    const Recorder::Report report = recorder->poll();
    EXPECT_EQ(report.status.state, OutputStatus::State::ended) << report.status.error;
    EXPECT_EQ(lost + report.lost, 0);
  }
  const std::vector<std::string> segments = contents_below(folder.path() / "record");
  EXPECT_EQ(segments.size(), 4U);
  for (int number = 0; number < frames; ++number) ASSERT_EQ(copies_of(number, segments), 1) << number;
  const std::vector<std::string> clips = contents_below(folder.path() / "clip");
  for (const int number : {event_frame - 24, event_frame, event_frame + 24})
    EXPECT_EQ(copies_of(number, clips), 1) << number;
  EXPECT_EQ(copies_of(event_frame + 50, clips), 0);
}

INSTANTIATE_TEST_SUITE_P(LiveOrNot, RecorderThreads, testing::Bool());

TEST(RetentionThreads, StreamsShareOneLimitAndAnOpenFileStays) {
  const TemporaryFolder folder;
  const FilePattern pattern(folder.path() / "{stream}-{frame}.jpg");
  const RetentionLimits limits{.max_size = 5000};
  const auto write = [&](const std::string& stream, int frame) {
    std::filesystem::path path = pattern.fill({.stream = stream, .frame = frame});
    std::ofstream(path) << (live_mark + std::string(1000, ' ')).substr(0, 1000);
    return path;
  };
  const std::filesystem::path oldest = write("open", 0);
  {
    const Retention first(pattern, "open", limits, true);
    const Retention::Hold hold = first.hold(oldest);
    in_threads(3, [&](int number) {
      const std::string stream = message("camera{}", number);
      const Retention retention(pattern, stream, limits, true);
      // The thread begins after a second.
      for (int frame = 0; frame < 60; ++frame) {
        const std::filesystem::path path = write(stream, frame);
        if (frame % 2 == 0) retention.add(path);
        const Retention::Hold growing = frame % 2 == 1 ? retention.hold(path) : nullptr;
        EXPECT_THAT(retention.take_warnings(), testing::IsEmpty());
        std::this_thread::sleep_for(std::chrono::milliseconds(25));
      }
    });
    for (int attempt = 0; attempt < 6000 && exists(pattern.fill({.stream = "camera0"})); ++attempt)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_TRUE(exists(oldest));
  }
  EXPECT_EQ(contents_below(folder.path()).size(), 5U);
}

class StoreThreads : public testing::Test {
 protected:
  static constexpr int crossings = 20;

  /// Raises `crossings` events, and calls `midway` after half of them.
  void run_source(const std::string& stream, bool is_live, const std::function<void()>& midway) const {
    Harness harness(message("ocellusstore path={} state={} stream={} keep=86400 max-size=1e7", store.string(),
                            state.string(), stream),
                    video_caps(16, 16), is_live);
    for (int number = 0; number < crossings; ++number) {
      if (number == crossings / 2) midway();
      const Event crossing{.type = "cross", .label = "door", .direction = "in"};
      harness.process(with_results(harness.frame(), {.events = {crossing}}));
    }
    harness.finish();
    EXPECT_EQ(harness.errors(), "");
  }

  std::int64_t counted() const {
    return Database(store).integer(R"(SELECT sum("in") FROM counts)").value_or(0);
  }

  TemporaryFolder folder;
  const std::filesystem::path store = folder.path() / "disk/site.db";
  const std::filesystem::path state = folder.path() / "state";
};

TEST_F(StoreThreads, CamerasAndRecordingsShareAWriter) {
  in_threads(4, [&](int number) { run_source(message("source{}", number), number % 2 == 0, [] {}); });
  EXPECT_EQ(counted(), 4 * crossings);
  EXPECT_EQ(Database(state / "state.db").integer("SELECT count(*) FROM unstored_events"), 0);
}

TEST_F(StoreThreads, EventsWaitInTheStateFolderUntilTheStoreWorks) {
  std::ofstream(store.parent_path()) << "This file is in the folder's way.";
  std::atomic<int> halfway = 0;
  in_threads(3, [&](int number) {
    run_source(message("camera{}", number), true, [&] {
      if (++halfway == 3) remove(store.parent_path());
      while (halfway < 3) std::this_thread::yield();
    });
  });
  EXPECT_EQ(counted(), 3 * crossings);
  EXPECT_EQ(Database(state / "state.db").integer("SELECT count(*) FROM unstored_events"), 0);
}

TEST_F(StoreThreads, NoCameraWaitsForAHungStateFolder) {
  std::ofstream(store.parent_path()) << "This file is in the folder's way.";
  const std::shared_ptr<StateStore> hung = StateStore::of(state);
  std::promise<void> repair;
  hung->post([repaired = repair.get_future().share()] { repaired.wait(); });
  run_source("camera", true, [&] {
    remove(store.parent_path());
    repair.set_value();
  });
  EXPECT_EQ(counted(), crossings);
}

}  // namespace
}  // namespace ocellus::test
