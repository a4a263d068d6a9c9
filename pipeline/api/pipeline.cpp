#include "ocellus/pipeline.hpp"

#include <atomic>
#include <cstdio>
#include <tuple>
#include <utility>

#include "elements/meta/camera_events.hpp"
#include "elements/support/launch/launch.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "elements/support/written_files.hpp"
#include "models/support/text.hpp"
#include "pipeline/api/allocator.hpp"
#include "pipeline/api/analysed_frame.hpp"
#include "pipeline/api/function_step.hpp"
#include "pipeline/api/push_source.hpp"
#include "pipeline/api/site.hpp"
#include "pipeline/build/chains.hpp"
#include "pipeline/supervise/supervisor.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

/// The Pipeline::Run whose callback this thread is executing, if any. It detects calls that would deadlock.
thread_local const void* run_in_callback = nullptr;

class CallbackScope {
 public:
  explicit CallbackScope(const void* run) : outer_(std::exchange(run_in_callback, run)) {}
  ~CallbackScope() { run_in_callback = outer_; }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;

 private:
  const void* const outer_;
};

bool gives_frames_to_application(const PipelineOptions& options) {
  return options.on_frame || !options.functions.empty();
}

/// The clock would overflow on milliseconds::max().
std::chrono::milliseconds bounded_wait(std::chrono::milliseconds time) {
  return std::clamp<std::chrono::milliseconds>(time, {}, std::chrono::years(100));
}

}  // namespace

/// The implementation of Pipeline, which connects the supervisor to the application's callbacks and frames.
class [[gnu::visibility("hidden")]] Pipeline::Run {
 public:
  Run(const pipeline::Config& config, PipelineOptions options)
      : options_(std::move(options)),
        memory_releaser_(options_.tunes_allocator ? keep_releasing_free_memory() : std::jthread()),
        supervisor_(
            {.log = [this](const std::string& line) { log(line); },
             .on_start = [this](const pipeline::PipelineParts& parts) { attach(parts); },
             .on_end = [this](const pipeline::Source&, const SourceStatus& source) { on_end(source); },
             .on_exception = [this](
                                 const pipeline::Source& source,
                                 const std::exception_ptr& thrown) { note_exception(source.name, thrown); },
             .takes_frames = gives_frames_to_application(options_)}) {
    for (const pipeline::Source& source : config.sources) {
      if (source.is_pushed()) push_sources_.try_emplace(source.name, source);
      for (const std::filesystem::path& path : source.written_files()) forget_opened_file(path);
    }
  }

  pipeline::Supervisor& supervisor() {
    expect_threads();
    return supervisor_;
  }

  pipeline::PushSource& push_source(const std::string& source) {
    expect_threads();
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
    try {
      return with_context([&] { return message("cannot push to '{}'", source); },
                          [&] { return target.push(make_sample().get()); });
    } catch (const Error&) {
      const std::scoped_lock lock(mutex_);
      if (thrown_by_source_.contains(source)) std::rethrow_exception(thrown_by_source_[source]);
      throw;
    }
  }

  void finish() {
    expect_threads();
    for (auto& [name, each] : push_sources_) each.end();
    supervisor_.stop_cameras();
  }

  void stop() {
    is_stopping_ = true;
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
    const CallbackScope scope(this);
    try {
      call();
    } catch (...) {
      if (const std::scoped_lock lock(mutex_); !thrown_) thrown_ = std::current_exception();
      has_thrown_ = true;
      stop();
    }
  }

  void note_exception(const std::string& source, const std::exception_ptr& thrown) {
    const std::scoped_lock lock(mutex_);
    if (!thrown_) thrown_ = thrown;
    if (push_sources_.contains(source)) thrown_by_source_.emplace(source, thrown);
  }

  void log(const std::string& line) {
    if (options_.on_message) return call_back([&] { options_.on_message(line); });
    std::fprintf(stderr, "ocellus: %s\n", line.c_str());
  }

  void attach(const pipeline::PipelineParts& parts) {
    for (const pipeline::PipelineParts::Part& step : parts.steps) {
      if (step.kind != "function") continue;
      const auto call = [this, &function = options_.functions.at(step.name)](FrameResults& results,
                                                                             const AnalysedFrame& frame) {
        const CallbackScope scope(this);
        function(results, frame);
      };
      pipeline::attach_function(step.element, step.name, call, is_stopping_);
    }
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
  /// The first exception from a callback or a function, and those that have failed `push` sources.
  std::exception_ptr thrown_;
  std::map<std::string, std::exception_ptr> thrown_by_source_;
  /// Whether a callback has thrown. A function's exception does not count, since the other sources go on.
  std::atomic<bool> has_thrown_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::jthread memory_releaser_;
  /// Declared last, so that its threads end before the members that they use are destroyed.
  pipeline::Supervisor supervisor_;
};

Pipeline::Pipeline(const std::filesystem::path& file, PipelineOptions options)
    : Pipeline(Site::load(file), std::move(options)) {}

Pipeline::Pipeline(const Site& site, PipelineOptions options) {
  const ForkGuard guard;
  // This comes early, since glibc fixes its limit once a few threads have allocated.
  if (options.tunes_allocator) use_one_arena_per_core();
  pipeline::LoadOptions loading{.sources = {options.sources.begin(), options.sources.end()},
                                .prints_by_default = !gives_frames_to_application(options)};
  for (const auto& [name, function] : options.functions) {
    check(function != nullptr, "the function '{}' is empty", name);
    loading.functions.push_back(name);
  }
  const Site::Contents& contents = *site.contents_;
  const pipeline::Config config = pipeline::read_config(contents.root, contents.file, loading);
  if (contents.before_start) contents.before_start(config);
  note_threads();
  run_ = std::make_unique<Run>(config, std::move(options));
  // Start the sources only after run_ is set, since the first callback may already use this object.
  run_->supervisor().apply(config);
}

Pipeline::~Pipeline() {
  if (are_threads_lost()) {
    std::ignore = run_.release();
    return;
  }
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

bool Pipeline::wait_for_room(const std::string& source, std::chrono::milliseconds time) {
  run_->expect_outside_callback("wait for");
  return run_->push_source(source).wait_for_room(bounded_wait(time));
}

void Pipeline::end(const std::string& source) { run_->push_source(source).end(); }

void Pipeline::finish() { run_->finish(); }

void Pipeline::stop() {
  // An application's destructors call this, so it does not throw.
  if (!are_threads_lost()) run_->stop();
}

void Pipeline::wait() {
  while (!wait_for(std::chrono::hours(1))) continue;
}

bool Pipeline::wait_for(std::chrono::milliseconds time) {
  run_->expect_outside_callback("wait for");
  if (!run_->supervisor().wait_for(bounded_wait(time))) return false;
  run_->rethrow_from_callback();
  std::vector<std::string> failures;
  for (const SourceStatus& source : run_->supervisor().failures())
    failures.push_back(source.name + ": " + source.error);
  check(failures.empty(), "{}", join(failures, "\n"));
  return true;
}

std::vector<SourceStatus> Pipeline::status() const { return run_->supervisor().status(); }

}  // namespace ocellus
