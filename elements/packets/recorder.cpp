#include "elements/packets/recorder.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "elements/support/logging.hpp"
#include "models/support/text.hpp"
#include "ocellus/meta.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;
using State = OutputStatus::State;

/// A kill costs a live source about this much video.
constexpr auto write_interval = 500ms;
constexpr auto retry_interval = 1s;
constexpr auto max_write_time = 10s;
constexpr auto max_clip_wait = 200ms;
/// A disk with a little room left takes a few frames, so the output has recovered only after this long.
constexpr auto recovery_time = 2s;
constexpr auto warning_interval = 1min;
constexpr std::size_t max_batch_size = 4'000'000;
/// How many requests of a live source may wait for a stalled disk.
constexpr std::size_t max_requests = 10'000;
/// The delays of a camera's two streams are taken to differ by no more than this.
constexpr std::int64_t other_stream_margin = GST_SECOND;

}  // namespace

Recorder::Recorder(CopyPlan plan, std::string stream, std::string name)
    : OutputWorker(std::move(name)),
      plan_(std::move(plan)),
      stream_(std::move(stream)),
      batch_size_(std::min(max_batch_size, plan_.buffer_size() / 4)),
      ring_(plan_.buffer_size()) {}

void Recorder::start(std::shared_ptr<PacketFeed> feed) {
  const Lock lock(mutex_);
  feed_ = std::move(feed);
  feed_->subscribe(shared_from_this());
  thread_ = std::thread([self = shared_from_this()] { self->run(); });
}

void Recorder::on_packet(const PacketPtr& packet, const std::stop_token& closing) {
  Lock lock(mutex_);
  if (!packet->is_live) changed_.wait(lock, closing, [&] { return new_bytes_ < batch_size_ || is_closed_; });
  if (status_.state == State::failed && !plan_.makes_clips()) ++lost_here_;
  if (is_closed_ || (!first_number_ && !packet->is_key)) return;
  if (!first_number_) first_number_ = packet->number;
  is_live_ = packet->is_live;
  has_reordered_frames_ |= packet->is_reordered;
  last_arrival_ = Clock::now();
  new_bytes_ += packet->data.size();
  const bool fits =
      ring_.push(packet, packet->is_live ? std::numeric_limits<std::int64_t>::max() : offered_until_);
  if (!fits && plan_.makes_clips() && !failed_at_)
    warn_locked("clips may start late, as `buffer-size` does not hold the video from `before` on");
  if (new_bytes_ >= batch_size_ || progress_.is_waiting) changed_.notify_all();
}

void Recorder::on_frame(GstBuffer* frame, std::optional<std::int64_t> stream_time) {
  const FrameResults* const results = find_results(frame);
  if (results == nullptr) return;
  const std::vector<std::filesystem::path> paths = plan_.clips_of(*results);
  const bool is_live = !results->run.empty();
  const Lock lock(mutex_);
  if (is_closed_ || !feed_) {
    lost_here_ += std::ssize(paths);
    return;
  }
  if (!is_live_) is_live_ = is_live;
  if (const std::optional<std::int64_t> time = packet_time_of(frame)) {
    analysed_ = {*time};
  } else if (is_live && results->capture_time) {
    analysed_ = {feed_->time_at(*results->capture_time), other_stream_margin};
  } else {
    analysed_ = {stream_time ? *stream_time : feed_->latest_time().value_or(0), other_stream_margin};
  }
  for (const std::filesystem::path& path : paths) {
    if (is_live && requests_.size() >= max_requests) {
      ++lost_here_;
    } else {
      requests_.push_back({path, *analysed_});
    }
  }
  has_new_requests_ |= !paths.empty();
  if (!paths.empty()) changed_.notify_all();
}

void Recorder::wait_for_clips() {
  Lock lock(mutex_);
  const Clock::time_point start = Clock::now();
  const bool is_stalled = deadline_ && start - (*deadline_ - max_write_time) > max_clip_wait;
  if (start < next_wait_ || !error_.empty() || is_stalled) return;
  changed_.wait_for(lock, max_clip_wait, [&] { return !has_new_requests_ || is_closed_; });
  next_wait_ = start + 10 * (Clock::now() - start);
}

void Recorder::close() {
  const Lock lock(mutex_);
  is_closed_ = true;
  if (!feed_) end_locked("");
  changed_.notify_all();
}

Recorder::Report Recorder::poll() {
  const Lock lock(mutex_);
  Report report = std::exchange(report_, {});
  report.status = status_;
  report.lost = std::max<std::int64_t>(lost_locked() - lost_reported_, 0);
  lost_reported_ += report.lost;
  if (is_live_.value_or(false) && is_stuck_locked()) report.status.state = State::stuck;
  return report;
}

void Recorder::run() {
  std::unique_ptr<PacketWriter> writer;
  Lock lock(mutex_);
  std::string error;
  for (bool is_last = false; !is_last && !is_over_locked();) {
    wait_for_work(lock);
    const PacketFeed::Problem problem = feed_->problem();
    const bool is_refused = !problem.text.empty() && !problem.is_outage;
    if (problem.is_outage) is_live_ = true;
    const bool is_recording = !is_live_.value_or(true);
    is_last = is_closed_ || (is_recording && is_refused);
    const std::int64_t earlier_writes = progress_.writes;
    if (is_live_.has_value()) error_ = write(lock, writer, is_last);
    is_last |= is_recording && !error_.empty();
    // An outage is the camera's failure, and not this output's.
    error = error_.empty() && is_refused ? problem.text : error_;
    if (is_live_.has_value() && !is_last)
      note_outcome_locked(error_.empty() ? problem.text : error_, progress_.writes > earlier_writes);
  }
  deadline_ = Clock::now() + max_write_time;
  lock.unlock();
  writer.reset();
  lock.lock();
  end_locked(error);
}

void Recorder::wait_for_work(Lock& lock) {
  if (!error_.empty()) {
    changed_.wait_for(lock, retry_interval, [&] { return is_closed_; });
    return;
  }
  changed_.wait_for(lock, write_interval, [&] {
    return is_closed_ || !requests_.empty() || new_bytes_ >= batch_size_ ||
           (progress_.is_waiting && new_bytes_ > 0);
  });
}

std::string Recorder::write(Lock& lock, std::unique_ptr<PacketWriter>& writer, bool is_last) {
  const bool is_live = *is_live_;
  const std::vector<PacketPtr> ring = ring_.contents();
  const std::size_t settled = is_last ? ring.size() : settled_count_locked(ring);
  const PacketWriter::Work work{.ring = ring,
                                .settled = Packets(ring).first(settled),
                                .first_number = first_number_.value_or(0),
                                .requests = std::exchange(requests_, {}),
                                .analysed = analysed_,
                                .is_down = !feed_->problem().text.empty()};
  const std::int64_t settled_until = ring_.begin_number() + static_cast<std::int64_t>(settled);
  progress_.owed += std::ssize(work.requests);
  new_bytes_ = 0;
  writing_until_ = ring_.end_number();
  deadline_ = Clock::now() + max_write_time;
  changed_.notify_all();
  lock.unlock();
  std::string error;
  try {
    if (!writer) writer = plan_.make_writer(stream_, is_live);
    writer->write(work);
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  lock.lock();
  deadline_.reset();
  has_new_requests_ = !requests_.empty();
  changed_.notify_all();
  if (is_over_locked() || !writer) return error;
  std::ranges::move(writer->retention.take_warnings(), std::back_inserter(report_.warnings));
  for (const std::string& warning : std::exchange(writer->progress.warnings, {})) warn_locked(warning);
  progress_ = writer->progress;
  offered_until_ = settled_until;
  ring_.keep_gop_of(progress_.keep_from);
  return error;
}

/// B-frames may still come that belong before the last group, unless the stream has paused.
std::size_t Recorder::settled_count_locked(Packets ring) const {
  if (!has_reordered_frames_ || ring.empty() || Clock::now() - last_arrival_ > 2 * write_interval)
    return ring.size();
  std::size_t last_group = ring.size() - 1;
  while (last_group > 0 && ring[last_group]->is_reordered) --last_group;
  return last_group;
}

void Recorder::note_outcome_locked(const std::string& error, bool has_written) {
  if (is_over_locked()) return;
  OutputStatus& status = status_;
  if (!error_.empty()) failed_at_ = Clock::now();
  if (has_written && failed_at_ && Clock::now() - *failed_at_ >= recovery_time) failed_at_.reset();
  if (!error.empty()) {
    // Report only the first failure: each attempt names another file, so the texts differ for one cause.
    if (status.state != State::retrying) report_.failure = without_full_stop(error) + "; trying again";
    status = {status.name, State::retrying, error};
  } else if (status.state == State::retrying && !failed_at_) {
    status = {status.name, State::running};
    report_.has_recovered = true;
  } else if (status.state == State::starting && first_number_) {
    status.state = State::running;
  }
}

void Recorder::warn_locked(const std::string& text) {
  Log::pipeline().debug("{}: {}", status_.name, text);
  if (Clock::now() < next_warning_) return;
  next_warning_ = Clock::now() + warning_interval;
  report_.warnings.push_back(message("{}: {}", status_.name, text));
}

void Recorder::on_end_locked() {
  lost_here_ += progress_.owed + std::ssize(requests_);
  if (progress_.unwritten_from && first_number_)
    lost_here_ += ring_.end_number() - std::max(*progress_.unwritten_from, *first_number_);
  progress_.unwritten_from.reset();
}

/// Includes the packets that have left the ring unwritten, which a stalled writer has yet to find missing.
std::int64_t Recorder::lost_locked() const {
  std::int64_t unnoticed = 0;
  if (progress_.unwritten_from && first_number_) {
    const std::int64_t from =
        std::max({*progress_.unwritten_from, *first_number_, deadline_ ? writing_until_ : 0});
    unnoticed = std::max<std::int64_t>(ring_.begin_number() - from, 0);
  }
  return lost_here_ + progress_.lost + unnoticed;
}

}  // namespace ocellus
