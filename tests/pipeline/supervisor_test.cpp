// The supervisor's life cycle, as an application drives it.
#include "pipeline/supervise/supervisor.hpp"

#include <gst/allocators/gstdmabuf.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "elements/support/launch/launch.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "pipeline/config/config.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/parallel.hpp"
#include "tests/elements/toys.hpp"

namespace ocellus::test {
namespace {

using namespace std::chrono_literals;
using pipeline::PipelineParts;
using pipeline::Supervisor;
using State = SourceStatus::State;
using Names = std::vector<std::string>;

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 5min;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(2ms);
  return condition();
}

std::string live_source(const std::string& pattern, const std::string& then = "identity", int rate = 50) {
  return message(
      "{{gst: 'videotestsrc is-live=true pattern={} ! "
      "video/x-raw,format=GRAY8,width=64,height=64,framerate={}/1 "
      "! {}', max-backoff: 0.001}}",
      pattern, rate, then);
}

/// The results of the frames that leave the steps, over all runs.
class Collector {
 public:
  void watch(const PipelineParts& parts) {
    const auto note = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer collector) {
      Collector& self = *static_cast<Collector*>(collector);
      const std::scoped_lock lock(self.mutex_);
      self.frames_.push_back(*find_results(GST_PAD_PROBE_INFO_BUFFER(info)));
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(parts.analysed, GST_PAD_PROBE_TYPE_BUFFER, note, this, nullptr);
  }
  std::vector<FrameResults> frames() {
    const std::scoped_lock lock(mutex_);
    return frames_;
  }

 private:
  std::mutex mutex_;
  std::vector<FrameResults> frames_;
};

class SupervisorThreads : public testing::Test {
 protected:
  pipeline::Config config(const std::string& sources, const std::string& steps = "",
                          const std::string& outputs = "{json: out.jsonl}") const {
    const std::string text =
        message("sources: {{{}}}\npipeline: [{}]\noutputs: [{}]", sources, steps, outputs);
    return pipeline::load_config(toys.folder().write("site.yaml", text));
  }

  /// A step that fails after two frames, and a stateful model that sums the frames so far.
  pipeline::Config failing_config() {
    return config("a: " + live_source("white", "identity", 500),
                  message("{{classify: {{model: '{}', inference-region: full-frame}}}}, {}",
                          toys.running_sum(), "{gst: identity error-after=3}"));
  }

  Toys toys;
};

TEST_F(SupervisorThreads, ANewConfigurationTouchesOnlyWhatChanged) {
  std::atomic<int> starts = 0;
  Supervisor supervisor({.on_start = [&](const PipelineParts& /*parts*/) { ++starts; }});
  const auto all_run = [&] {
    return std::ranges::all_of(supervisor.sources(),
                               [](const auto& each) { return each->status().frames > 1; });
  };
  const std::string black = live_source("black");
  EXPECT_EQ(supervisor.apply(config(message("same: {0}, changed: {0}, gone: {0}", black))).added,
            (Names{"same", "changed", "gone"}));
  ASSERT_TRUE(eventually(all_run));
  const auto before = supervisor.sources();

  const auto changes =
      supervisor.apply(config(message("same: {0}, new: {0}, changed: {1}", black, live_source("white"))));
  EXPECT_EQ(changes.added, Names{"new"});
  EXPECT_EQ(changes.restarted, Names{"changed"});
  EXPECT_EQ(changes.removed, Names{"gone"});
  ASSERT_TRUE(eventually(all_run));
  EXPECT_EQ(supervisor.sources()[0], before[0]);
  EXPECT_EQ(before[1]->status().state, State::ended);
  EXPECT_EQ(starts, 5);
  EXPECT_FALSE(supervisor.wait_for(0ms));

  supervisor.stop();
  ASSERT_TRUE(supervisor.wait_for(5min));
  for (const auto& source : before) EXPECT_EQ(source->status().state, State::ended);
}

TEST_F(SupervisorThreads, ARestartResetsStateAndKeepsCounting) {
  Collector collector;
  Supervisor supervisor({.on_start = [&](const PipelineParts& parts) { collector.watch(parts); }});
  supervisor.apply(failing_config());
  ASSERT_TRUE(eventually([&] { return supervisor.sources()[0]->status().reconnects >= 5; }));
  const std::vector<FrameResults> frames = collector.frames();
  ASSERT_GE(frames.size(), 10);
  const float white = values_of(frames[0].description).at(0);
  EXPECT_GT(white, 200);
  for (std::size_t i = 0; i < 10; ++i) {
    // The frame on which the step failed had a number too.
    EXPECT_GE(frames[i].frame, i + i / 2);
    if (frames[i].analysed) {
      EXPECT_EQ(values_of(frames[i].description).at(0), i % 2 == 0 ? white : 2 * white) << i;
    }
  }
}

TEST_F(SupervisorThreads, AReconnectionLeavesNoGapInTheFrameNumbers) {
  Collector collector;
  Supervisor supervisor({.on_start = [&](const PipelineParts& parts) { collector.watch(parts); }});
  supervisor.apply(config("a: " + live_source("white", "identity error-after=3", 500)));
  ASSERT_TRUE(eventually([&] { return collector.frames().size() >= 10; }));
  const std::vector<FrameResults> frames = collector.frames();
  for (std::size_t i = 0; i < frames.size(); ++i) EXPECT_EQ(frames[i].frame, i);
}

TEST_F(SupervisorThreads, AddingAndRemovingAFailingSourceDoesNotDisturbAnother) {
  Supervisor supervisor({});
  const std::string healthy = "a: " + live_source("black");
  const pipeline::Config without = config(healthy);
  const pipeline::Config with = config(healthy + ", b: {uri: /dev/video-none, max-backoff: 0.001}");
  for (int round = 0; round < 20; ++round) {
    supervisor.apply(with);
    // Remove the source immediately in even rounds, and while it is retrying in odd ones.
    ASSERT_TRUE(eventually([&] { return supervisor.sources()[1]->status().reconnects >= round % 2 * 3; }));
    supervisor.apply(without);
  }
  ASSERT_TRUE(eventually([&] { return supervisor.sources()[0]->status().state == State::running; }));
  EXPECT_EQ(supervisor.sources()[0]->status().reconnects, 0);
}

TEST_F(SupervisorThreads, OnlyAFewRecordingsOfAFolderRunAtOnce) {
  const std::size_t at_once = static_cast<std::size_t>(std::max(4, thread_budget()));
  for (std::size_t i = 0; i < 3 * at_once; ++i) {
    const std::string file = toys.folder() / message("{}.png", i);
    ASSERT_EQ(
        Pipeline("videotestsrc num-buffers=1 ! video/x-raw,width=8,height=8 ! pngenc ! filesink location=" +
                 file)
            .run(),
        "");
  }
  std::atomic<std::size_t> started = 0;
  Supervisor supervisor({.on_start = [&](const PipelineParts& /*parts*/) {
    const std::size_t so_far = ++started;
    const auto ended = std::ranges::count_if(supervisor.status(), &SourceStatus::is_over);
    EXPECT_LE(so_far, at_once + static_cast<std::size_t>(ended));
  }});
  supervisor.apply(config("all: ."));
  ASSERT_TRUE(supervisor.wait_for(5min));
  EXPECT_EQ(supervisor.status().size(), 3 * at_once);
  for (const SourceStatus& file : supervisor.status()) EXPECT_EQ(file.frames, 1);
  EXPECT_EQ(started, 3 * at_once);
}

/// Whether the one-pixel checkerboard is intact at a point, which means that it was not redacted.
bool is_sharp_at(GstSample* frame, int x, int y) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, gst_sample_get_caps(frame));
  const MappedFrame mapped(gst_sample_get_buffer(frame), info);
  const auto* const row = mapped.view().planes[0].data + y * mapped.view().planes[0].stride;
  return std::abs(row[x] - row[x + 1]) > 40;
}

TEST_F(SupervisorThreads, AMonitorFrameHasPassedTheRedactionOfEveryOutput) {
  const auto redacting_output = [](const char* file, double top) {
    return message(
        "{{video: {{path: {0}, steps: [{{redact: {{areas: {{a: [[0, {1}], [1, {1}], [1, {2}], [0, "
        "{2}]]}}}}}}]}}}}",
        file, top, top + 0.25);
  };
  const std::string source = "a: " + live_source("checkers-1");
  const std::string steps = "{detect: {model: motion}}";
  Supervisor supervisor({.wants_frames = true});
  const auto sharp_rows = [&](const std::string& outputs) {
    supervisor.apply(config(source, steps, outputs));
    const Ref<GstSample> frame = supervisor.sources()[0]->next_frame(5min);
    check(frame != nullptr, "no frame");
    return std::array{is_sharp_at(frame.get(), 30, 8), is_sharp_at(frame.get(), 30, 32),
                      is_sharp_at(frame.get(), 30, 56)};
  };
  EXPECT_EQ(sharp_rows("{json: a.jsonl}"), (std::array{true, true, true}));
  EXPECT_EQ(sharp_rows(redacting_output("a.jpg", 0)), (std::array{false, true, true}));
  EXPECT_EQ(sharp_rows(redacting_output("a.jpg", 0) + "," + redacting_output("b.jpg", 0.75)),
            (std::array{false, true, false}));
}

/// Registers `dmasrc`, an appsrc that gives one 32x32 frame, filled with 100, in a DMA buffer as a hardware
/// decoder would.
void register_dma_source() {
  static constexpr auto give = +[](GstElement* source, guint /*bytes*/, gpointer /*unused*/) {
    const std::string pixels(std::size_t{32} * 32, 100);
    const int file = memfd_create("frame", 0);
    ASSERT_EQ(write(file, pixels.data(), pixels.size()), std::ssize(pixels));
    g_autoptr(GstAllocator) allocator = gst_dmabuf_allocator_new();
    const Buffer frame(gst_buffer_new());
    gst_buffer_append_memory(frame.get(), gst_dmabuf_allocator_alloc(allocator, file, pixels.size()));
    GstFlowReturn flow = GST_FLOW_OK;
    g_signal_emit_by_name(source, "push-buffer", frame.get(), &flow);
    g_signal_emit_by_name(source, "end-of-stream", &flow);
  };
  const auto init = [](GTypeInstance* source, gpointer /*type*/) {
    g_signal_connect(source, "need-data", G_CALLBACK(give), nullptr);
  };
  const Ref<GstElement> appsrc(GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("appsrc", nullptr))));
  GTypeQuery parent;
  g_type_query(G_OBJECT_TYPE(appsrc.get()), &parent);
  gst_element_register(nullptr, "dmasrc", GST_RANK_NONE,
                       g_type_register_static_simple(parent.type, "DmaSrc", parent.class_size, nullptr,
                                                     parent.instance_size, init, G_TYPE_FLAG_NONE));
}

TEST_F(SupervisorThreads, DeviceMemoryWorksIfMappableAndIsNamedInTheErrorIfNot) {
  Collector collector;
  Supervisor supervisor({.on_start = [&](const PipelineParts& parts) { collector.watch(parts); }});
  register_dma_source();
  const auto source = [](const char* type) {
    return message("{{gst: 'dmasrc format=time caps=\"{},format=GRAY8,width=32,height=32,framerate=1/1\"'}}",
                   type);
  };
  supervisor.apply(
      config(message("mapped: {}, opaque: {}", source("video/x-raw"), source("video/x-raw(memory:NVMM)")),
             message("{{classify: {{model: '{}', inference-region: full-frame}}}}", toys.brightness())));
  ASSERT_TRUE(supervisor.wait_for(5min));
  EXPECT_EQ(first_values(collector.frames()), std::vector<float>{100});
  const std::string error = supervisor.sources()[1]->status().error;
  EXPECT_NE(error.find("found frames in memory:NVMM"), std::string::npos) << error;
}

using LongSupervisor = SupervisorThreads;

std::ptrdiff_t entries_of(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

TEST_F(LongSupervisor, AThousandRestartsLeakNothing) {
  struct ResourceUsage {
    std::ptrdiff_t threads = entries_of("/proc/self/task");
    std::ptrdiff_t descriptors = entries_of("/proc/self/fd");
    std::size_t heap = mallinfo2().uordblks;
  };
  // Measured at the start of a run, when the previous run's pipeline has been freed.
  std::vector<ResourceUsage> usage;
  std::atomic<int> starts = 0;
  std::atomic<double> max_states = 0;
  Ref<GstElement> previous_step;
  {
    Supervisor supervisor({.on_start = [&](const PipelineParts& parts) {
      if (previous_step) max_states = std::max(max_states.load(), statistic(previous_step.get(), "states"));
      previous_step.reset(GST_ELEMENT(gst_object_ref(parts.steps.at(0).element)));
      if (starts % 1000 == 50) usage.emplace_back();
      ++starts;
    }});
    supervisor.apply(failing_config());
    ASSERT_TRUE(eventually([&] { return starts > 1050; }));
  }
  std::cout << message("threads {} {}, descriptors {} {}, heap {} {}\n", usage[0].threads, usage[1].threads,
                       usage[0].descriptors, usage[1].descriptors, usage[0].heap, usage[1].heap);
  // GLib keeps a few idle threads for a while.
  EXPECT_LE(usage[1].threads, usage[0].threads + 2);
  EXPECT_EQ(usage[1].descriptors, usage[0].descriptors);
  EXPECT_LT(usage[1].heap, usage[0].heap + 200'000);
  EXPECT_LE(max_states, 1);
}

}  // namespace
}  // namespace ocellus::test
