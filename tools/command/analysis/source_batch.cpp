#include "tools/command/analysis/source_batch.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <list>
#include <utility>

#include "pipeline/api/analysed_frame.hpp"
#include "pipeline/supervise/supervisor.hpp"
#include "runtime/core/parallel.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/process_limits.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

class BatchRun {
 public:
  explicit BatchRun(const SourceBatch& batch) : batch_(batch) {}

  double run() {
    constexpr std::chrono::milliseconds tick(100);
    for (std::size_t next = 0;;) {
      const bool is_stopping = Interruption::requested() || has_thrown_;
      while (!is_stopping && next < batch_.size && has_room()) start(next++);
      if (jobs_.empty()) break;
      for (const Job& job : jobs_) {
        if (is_stopping || job.is_unwanted) job.supervisor->stop();
      }
      std::unique_lock lock(mutex_);
      ended_.wait_for(lock, tick, [&] { return std::ranges::any_of(jobs_, &Job::has_ended); });
      std::list<Job> ended;
      for (auto job = jobs_.begin(); job != jobs_.end();) {
        if (const auto current = job++; current->has_ended()) ended.splice(ended.end(), jobs_, current);
      }
      lock.unlock();
      for (const Job& job : ended) finish(job);
      if (elapsed() >= next_progress_) report_progress();
    }
    show_progress("");
    if (thrown_) std::rethrow_exception(thrown_);
    return elapsed();
  }

 private:
  struct Job {
    BatchRun* run = nullptr;
    std::size_t index = 0;
    bool is_file = false;
    std::atomic<bool> is_unwanted = false;
    std::optional<SourceStatus> last_status;
    /// Declared last, so that its thread ends before the other members do.
    std::unique_ptr<pipeline::Supervisor> supervisor;

    bool has_ended() const { return last_status.has_value(); }
  };

  double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  /// As many files as keep every core busy; more would only use memory.
  bool has_room() const { return std::ranges::count_if(jobs_, &Job::is_file) < std::max(4, thread_budget()); }

  void start(std::size_t index) {
    const pipeline::Config config{.sources = {batch_.source(index)}};
    is_audio_ = config.sources[0].is_audio();
    Job& job = jobs_.emplace_back(this, index, !config.sources[0].is_remote());
    const auto on_start = [&job](const pipeline::PipelineParts& parts) {
      gst_pad_add_probe(parts.analysed, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, &job, nullptr);
    };
    const auto on_end = [this, &job](const pipeline::Source& /*source*/, const SourceStatus& status) {
      const std::scoped_lock lock(mutex_);
      job.last_status = status;
      ended_.notify_one();
    };
    job.supervisor = std::make_unique<pipeline::Supervisor>(pipeline::Hooks{
        .log = report_source_message, .on_start = on_start, .on_end = on_end, .takes_frames = true});
    job.supervisor->apply(config);
  }

  static GstPadProbeReturn on_buffer(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
    Job& job = *static_cast<Job*>(data);
    if (job.is_unwanted) return GST_PAD_PROBE_OK;
    job.run->call_back([&] {
      job.is_unwanted = !job.run->batch_.on_frame(
          job.index, pipeline::analysed_frame(pad, GST_PAD_PROBE_INFO_BUFFER(info)));
    });
    return GST_PAD_PROBE_OK;
  }

  /// An exception must not unwind through GStreamer's C code.
  void call_back(const std::function<void()>& call) {
    const std::scoped_lock lock(callback_mutex_);
    try {
      if (!has_thrown_) call();
    } catch (...) {
      thrown_ = std::current_exception();
      has_thrown_ = true;
    }
  }

  void finish(const Job& job) {
    const SourceStatus& status = job.last_status.value();
    ++done_.ended;
    done_.frames += status.frames;
    done_.position += status.position;
    if (batch_.on_end) call_back([&] { batch_.on_end(job.index, status); });
  }

  void report_progress() {
    next_progress_ = elapsed() + 0.1;
    if (!batch_.title) return;
    std::vector<SourceStatus> streams;
    pipeline::FileProgress files = done_;
    files.files = batch_.size > 1 ? batch_.size : 0;
    for (const Job& job : jobs_) {
      const SourceStatus status = job.supervisor->status().at(0);
      if (batch_.size == 1 || !job.is_file) {
        streams.push_back(status);
        if (files.files > 0) --files.files;
        continue;
      }
      files.frames += status.frames;
      files.position += status.position;
      if (status.duration > 0) files.partly_read += std::min(1.0, status.position / *status.duration);
    }
    show_progress(*batch_.title + progress_line(streams, files, elapsed(), is_audio_));
  }

  const SourceBatch& batch_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_progress_ = 0;
  bool is_audio_ = false;
  pipeline::FileProgress done_;
  std::mutex callback_mutex_;
  std::exception_ptr thrown_;
  std::atomic<bool> has_thrown_ = false;
  /// Guards each job's `last_status`.
  std::mutex mutex_;
  std::condition_variable ended_;
  std::list<Job> jobs_;
};

}  // namespace

double run_batch(const SourceBatch& batch) { return BatchRun(batch).run(); }

}  // namespace ocellus::command
