#include "pipeline/outputs/output_thread.hpp"

#include <utility>

#include "elements/base/reconnection.hpp"
#include "elements/support/logging.hpp"
#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"

namespace ocellus::pipeline {
namespace {

using namespace std::chrono_literals;
using State = OutputStatus::State;

constexpr auto max_write_time = 10s;
constexpr auto max_wait_until_written = 250ms;
/// A disk with a little room left takes a few frames, so an output has recovered only after this long.
constexpr auto recovery_time = 2s;
/// An output's queue holds few frames, so an output is retried sooner than a camera.
constexpr double max_backoff_seconds = 2;
constexpr auto idle_report_interval = 1s;

/// Finishing may also wait for a broker or a pipe's reader.
OutputThread::Clock::duration max_finish_time(const Output& output) {
  std::chrono::duration<double> time = 30s;
  if (output.writer && output.writer->properties.contains("drain-timeout")) {
    time += std::chrono::duration<double>(
        g_ascii_strtod(value_text(output.writer->properties.at("drain-timeout")).c_str(), nullptr));
  }
  return std::chrono::duration_cast<OutputThread::Clock::duration>(time);
}

/// Whether the cause lies outside the frame, as with a full disk, so that the same frame may succeed later.
bool is_worth_repeating(const std::exception& error) {
  const auto* const posted = dynamic_cast<const BusError*>(&error);
  return posted != nullptr ? posted->code.domain == GST_RESOURCE_ERROR
                           : origin_of(error, {}).kind != ErrorKind::unspecified;
}

/// Releases a lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  std::unique_lock<std::mutex>& lock_;
};

}  // namespace

OutputThread::OutputThread(std::shared_ptr<const OutputContext> context, std::size_t number, std::string name)
    : OutputWorker(std::move(name)),
      context_(std::move(context)),
      number_(number),
      kind_(output_kind(context_->source.outputs[number].kind)),
      frames_(context_->source.outputs[number]) {}

void OutputThread::push(GstSample* sample, bool is_live) {
  Lock lock(mutex_);
  if (!is_live) changed_.wait(lock, [&] { return !frames_.is_full() || is_closed_; });
  frames_.push(sample);
  wake_locked(is_live);
}

void OutputThread::push_camera_event(GstEvent* event) {
  const Lock lock(mutex_);
  frames_.push_camera_event(event);
  wake_locked(true);
}

void OutputThread::wait_until_written() {
  Lock lock(mutex_);
  const auto is_written = [&] { return is_over_locked() || (frames_.empty() && !deadline_); };
  const Clock::time_point start = Clock::now();
  if (is_late_ || start < next_wait_) return;
  is_late_ = !changed_.wait_for(lock, max_wait_until_written, is_written);
  // Pictures take long to encode, so in a busy scene the steps wait for them for only a tenth of the time.
  if (kind_.turn != OutputTurn::stores) next_wait_ = start + 10 * (Clock::now() - start);
}

void OutputThread::wake_locked(bool is_live) {
  if (is_closed_) return frames_.drop_all();
  is_live_ = is_live;
  if (!thread_.joinable()) thread_ = std::thread([self = shared_from_this()] { self->run(); });
  changed_.notify_all();
}

void OutputThread::close() {
  const Lock lock(mutex_);
  is_closed_ = true;
  if (!thread_.joinable()) end_locked("");
  changed_.notify_all();
}

OutputThread::Report OutputThread::poll() {
  const Lock lock(mutex_);
  Report report = std::exchange(report_, {});
  report.status = status_;
  report.dropped += frames_.take_dropped();
  if (report.status.state == State::running && !delivery_.error.empty()) {
    // A pipe that nothing reads counts as stuck only while frames arrive, so that a camera that is down does
    // not keep /healthz failing.
    const bool is_stuck = delivery_.is_stalled && Clock::now() < last_frame_time_ + max_write_time;
    report.status = {report.status.name, is_stuck ? State::stuck : State::retrying,
                     without_passwords(delivery_.error)};
  }
  // A recording's output is never stuck: it waits for a pipe's reader as long as any program would.
  if (is_live_ && is_stuck_locked()) report.status.state = State::stuck;
  return report;
}

void OutputThread::run() {
  Lock lock(mutex_);
  for (Backoff backoff(Reconnection{.max_backoff = max_backoff_seconds}); !is_over_locked();) {
    const bool is_last_attempt = is_closed_;
    const Clock::time_point start = Clock::now();
    try {
      write_frames(lock);
      return end_locked("");
    } catch (const std::exception& error) {
      deadline_.reset();
      const bool has_nothing_to_retry = is_closed_ && frames_.empty();
      if (!is_live_ || is_last_attempt || has_nothing_to_retry || kind_.is_window)
        return end_locked(error.what());
      note_failure_locked(error.what());
    }
    changed_.wait_for(lock, backoff.next(Clock::now() - start), [&] { return is_closed_; });
    changed_.wait(lock, [&] { return is_closed_ || !frames_.empty(); });
    if (frames_.empty()) return end_locked(status_.error);
  }
}

void OutputThread::write_frames(Lock& lock) {
  const bool is_live = is_live_;
  const Clock::time_point start = Clock::now();
  std::optional<OutputWriter> writer;
  std::optional<HandOff::Item> frame;
  delivery_ = {};
  // Anything that involves the elements may block, so it runs without the lock and under a deadline.
  const auto call = [&](Clock::duration limit, const auto& work) {
    deadline_ = Clock::now() + limit;
    const Unlocked unlocked(lock);
    work();
  };
  try {
    call(max_write_time, [&] { writer.emplace(*context_, number_, is_live); });
    while (!frames_.empty()) {
      frame = frames_.pop();
      changed_.notify_all();
      call(max_write_time, [&] {
        frame->sample ? writer->write(frame->sample.get()) : writer->write_event(frame->camera_event.get());
      });
      frame.reset();
      last_frame_time_ = Clock::now();
      while (true) {
        deadline_.reset();
        collect_locked(*writer);
        note_success_locked(writer->has_written() && Clock::now() - start >= recovery_time);
        if (wait_for_frame(lock)) break;
        call(max_write_time, [&] { writer->write_event(new_report_request().get()); });
      }
    }
    call(max_finish_time(context_->source.outputs[number_]), [&] { writer->finish(); });
    collect_locked(*writer);
    call(max_write_time, [&] { writer->complete_file(); });
    call(max_write_time, [&] { writer.reset(); });
  } catch (const std::exception& error) {
    if (frame) is_worth_repeating(error) ? frames_.put_back(std::move(*frame)) : frames_.drop(*frame);
    if (writer) collect_locked(*writer);
    std::int64_t lost = 0;
    call(max_write_time, [&] {
      if (writer) lost = writer->abandon();
      writer.reset();
    });
    report_.dropped += lost;
    throw;
  }
}

bool OutputThread::wait_for_frame(Lock& lock) {
  if (frames_.empty()) {
    is_late_ = false;
    changed_.notify_all();
  }
  const auto has_work = [&] { return is_closed_ || !frames_.empty(); };
  // These go on delivering while their camera is down, and may fail or recover meanwhile.
  if (is_live_ && kind_.writes_results()) return changed_.wait_for(lock, idle_report_interval, has_work);
  changed_.wait(lock, has_work);
  return true;
}

void OutputThread::collect_locked(OutputWriter& writer) {
  const OutputPipeline::Posted posted = writer.take_posted();
  for (const std::string& warning : posted.warnings) report_.messages.push_back("warning: " + warning);
  if (!posted.segments.empty()) report_.open_segment = posted.segments.back();
  for (const DeliveryReport& delivery : posted.deliveries) {
    delivery_ = delivery;
    report_.dropped += delivery.lost;
  }
  writer.add_new_skips(report_.skipped);
}

void OutputThread::note_success_locked(bool has_recovered) {
  OutputStatus& status = status_;
  if (status.state == State::starting) status.state = State::running;
  if (status.state != State::retrying || !has_recovered) return;
  status = {status.name, State::running};
  report_.messages.push_back(message("the output {} works again", status.name));
  Log::pipeline().info("{}: {}", context_->source.name, report_.messages.back());
}

void OutputThread::note_failure_locked(const std::string& error) {
  OutputStatus& status = status_;
  Log::pipeline().info("{}: restarting the output {}: {}", context_->source.name, status.name, error);
  if (is_over_locked()) return;
  // Report only the first failure: each attempt writes another video file, so the texts differ for one cause.
  if (status.state != State::retrying)
    report_.messages.push_back(without_full_stop(error) + "; trying again");
  status = {status.name, State::retrying, without_passwords(error)};
}

void OutputThread::on_end_locked() {
  frames_.drop_all();
  if (thread_.joinable()) report_.open_segment.emplace();
}

}  // namespace ocellus::pipeline
