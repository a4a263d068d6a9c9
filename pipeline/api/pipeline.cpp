#include "ocellus/pipeline.hpp"

#include <atomic>
#include <cstdio>
#include <utility>

#include "elements/meta/camera_events.hpp"
#include "elements/support/launch/launch.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "elements/support/written_files.hpp"
#include "models/support/text.hpp"
#include "pipeline/api/analysed_frame.hpp"
#include "pipeline/api/push_source.hpp"
#include "pipeline/build/chains.hpp"
#include "pipeline/supervise/supervisor.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The Pipeline::Run whose callback this thread is executing, if any. It detects calls that would deadlock.
thread_local const void* run_in_callback = nullptr;

}  // namespace

/// The implementation of Pipeline, which connects the supervisor to the application's callbacks and frames.
class [[gnu::visibility("hidden")]] Pipeline::Run {
 public:
  Run(const pipeline::Config& config, PipelineOptions options)
      : options_(std::move(options)),
        supervisor_(
            {.log = [this](const std::string& line) { log(line); },
             .on_start = [this](const pipeline::PipelineParts& parts) { attach(parts); },
             .on_end = [this](const pipeline::Source&, const SourceStatus& source) { on_end(source); },
             .takes_frames = options_.on_frame != nullptr}) {
    for (const pipeline::Source& source : config.sources) {
      if (source.is_pushed()) push_sources_.try_emplace(source.name, source);
      for (const std::filesystem::path& path : source.written_files()) forget_opened_file(path);
    }
  }

  pipeline::Supervisor& supervisor() { return supervisor_; }

  pipeline::PushSource& push_source(const std::string& source) {
    if (const auto found = push_sources_.find(source); found != push_sources_.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& [name, each] : push_sources_) names.push_back(name);
    fail("no source '{}' is declared with `push`{}", source,
         names.empty() ? "" : "; " + suggestion(source, names));
  }

  template <class MakeSample>
  bool push(const std::string& source, const MakeSample& make_sample) {
    expect_outside_callback("push to");
    pipeline::PushSource& target = push_source(source);
    return with_context([&] { return message("cannot push to '{}'", source); },
                        [&] { return target.push(make_sample().get()); });
  }

  void stop() {
    for (auto& [name, each] : push_sources_) each.close();
    supervisor_.stop();
  }

  void expect_outside_callback(std::string_view action) const {
    check(run_in_callback != this, "a callback cannot {} its own pipeline, which waits for the callback",
          action);
  }

  void rethrow_from_callback() {
    const std::scoped_lock lock(mutex_);
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  /// Calls an application's callback. An exception must not unwind through GStreamer's C code, so it is
  /// stored, the pipeline is stopped, and wait() rethrows it.
  template <class Call>
  void call_back(const Call& call) {
    const void* const outer = std::exchange(run_in_callback, this);
    try {
      call();
    } catch (...) {
      if (const std::scoped_lock lock(mutex_); !thrown_) thrown_ = std::current_exception();
      has_thrown_ = true;
      stop();
    }
    run_in_callback = outer;
  }

  void log(const std::string& line) {
    if (options_.on_message) return call_back([&] { options_.on_message(line); });
    std::fprintf(stderr, "ocellus: %s\n", line.c_str());
  }

  void attach(const pipeline::PipelineParts& parts) {
    if (options_.on_frame)
      gst_pad_add_probe(parts.analysed, GST_PAD_PROBE_TYPE_BUFFER, on_analysed, this, nullptr);
    if (options_.on_camera_event)
      gst_pad_add_probe(parts.analysed, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, this, nullptr);
    if (const auto found = push_sources_.find(parts.source); found != push_sources_.end())
      found->second.attach(element_named(parts.pipeline, pipeline::source_name).get());
  }

  void on_end(const SourceStatus& source) {
    if (const auto found = push_sources_.find(source.name); found != push_sources_.end())
      found->second.close(source.error);
  }

  static GstPadProbeReturn on_analysed(GstPad* pad, GstPadProbeInfo* info, gpointer run) {
    Run& self = *static_cast<Run*>(run);
    if (self.has_thrown_) return GST_PAD_PROBE_OK;
    self.call_back(
        [&] { self.options_.on_frame(pipeline::analysed_frame(pad, GST_PAD_PROBE_INFO_BUFFER(info))); });
    return GST_PAD_PROBE_OK;
  }

  static GstPadProbeReturn on_event(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer run) {
    Run& self = *static_cast<Run*>(run);
    const std::optional<FrameResults> results = parse_camera_event(GST_PAD_PROBE_INFO_EVENT(info));
    if (results && !self.has_thrown_) self.call_back([&] { self.options_.on_camera_event(*results); });
    return GST_PAD_PROBE_OK;
  }

  const PipelineOptions options_;
  std::map<std::string, pipeline::PushSource> push_sources_;
  std::mutex mutex_;
  std::exception_ptr thrown_;
  std::atomic<bool> has_thrown_ = false;
  /// Declared last, so that its threads end before the members that they use are destroyed.
  pipeline::Supervisor supervisor_;
};

Pipeline::Pipeline(const std::filesystem::path& file, PipelineOptions options) {
  // Use an absolute path, as the application may change its working directory before sources open files.
  const pipeline::Config config = pipeline::load_config(
      file.empty() ? file : absolute(file),
      {.sources = {options.sources.begin(), options.sources.end()}, .prints_by_default = !options.on_frame});
  run_ = std::make_unique<Run>(config, std::move(options));
  // Start the sources only after run_ is set, since the first callback may already use this object.
  run_->supervisor().apply(config);
}

Pipeline::~Pipeline() {
  stop();
  while (!run_->supervisor().wait_for(std::chrono::hours(1))) continue;
}

bool Pipeline::push(const std::string& source, const ImageView& pixels, std::int64_t timestamp) {
  return run_->push(source, [&] {
    check(timestamp >= 0, "expected a timestamp of 0 or more, found {}", timestamp);
    return copy_to_sample(pixels, static_cast<GstClockTime>(timestamp));
  });
}

bool Pipeline::push(const std::string& source, GstSample* sample) {
  return run_->push(source, [&] { return Ref<GstSample>(sample ? gst_sample_ref(sample) : nullptr); });
}

void Pipeline::end(const std::string& source) { run_->push_source(source).end(); }

void Pipeline::stop() { run_->stop(); }

void Pipeline::wait() {
  while (!wait_for(std::chrono::hours(1))) continue;
}

bool Pipeline::wait_for(std::chrono::milliseconds time) {
  // The clock would overflow on milliseconds::max().
  constexpr std::chrono::milliseconds longest = std::chrono::years(100);
  run_->expect_outside_callback("wait for");
  if (!run_->supervisor().wait_for(std::clamp(time, {}, longest))) return false;
  run_->rethrow_from_callback();
  std::vector<std::string> failures;
  for (const SourceStatus& source : run_->supervisor().failures())
    failures.push_back(source.name + ": " + source.error);
  check(failures.empty(), "{}", join(failures, "\n"));
  return true;
}

std::vector<SourceStatus> Pipeline::status() const { return run_->supervisor().status(); }

}  // namespace ocellus
