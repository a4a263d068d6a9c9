#include "elements/publish/remote_outlet.hpp"

#include <utility>

#include "elements/base/succession.hpp"
#include "elements/publish/shared_queue.hpp"
#include "elements/support/delivery/delivery_report.hpp"
#include "elements/support/errors.hpp"

namespace ocellus {
namespace {

/// Publishers with the same settings share a queue, so that a thousand cameras need only one connection.
SharedQueue<DeliveryQueue> queue_for(const Remote& remote, const std::filesystem::path& state) {
  DeliveryQueue::Settings settings = remote.queue;
  settings.state = state;
  std::vector<std::string> fields = remote.identity;
  fields.insert(fields.end(), {settings.destination, state.string()});
  // Each field is prefixed with its length, so that no two settings give one key.
  std::string key;
  for (const std::string& field : fields) key += message(" {}:{}", field.size(), field);
  return {key, [&] { return std::make_shared<DeliveryQueue>(settings, remote.connect); }};
}

class RemoteOutlet final : public Outlet {
 public:
  RemoteOutlet(const Remote& remote, const BacklogSettings& backlog, std::string_view selection,
               GstElement* element)
      : remote_(remote),
        backlog_(backlog),
        output_(message("{} {}", selection, remote.topic)),
        element_(element),
        patience_{std::chrono::duration<double>(backlog.drain_timeout),
                  [element] { return is_flushing(element); }},
        queue_(queue_for(remote, backlog.state)) {
    queue_->attach(output_, mebibytes(backlog.backlog_size));
  }

  ~RemoteOutlet() override { queue_->detach(); }

  void claim(const std::string& stream) override {
    stream_ = stream;
    queue_->claim(stream);
  }

  void on_first_frame(bool is_live) override {
    is_live_ = is_live;
    if (is_live) backlog_.reserve_space();
  }

  void send(const FrameResults& results, std::optional<std::int64_t> timestamp,
            std::string picture) override {
    Message entry{.topic = remote_.topic_of ? remote_.topic_of(results.stream) : "",
                  .stream = results.stream,
                  .text = to_json(results, timestamp),
                  .output = output_,
                  .has_event = !results.events.empty(),
                  .capture_time = results.capture_time.value_or(0),
                  .picture = std::move(picture)};
    // A source that is not live, such as a video file, can wait for room, so it need lose nothing.
    if (!is_live_ && !queue_->wait_for_room(entry, patience_)) {
      report();
      fail_as(ErrorKind::write, "{}: the backlog is full, with {}", remote_.queue.broker,
              queue_->describe_undelivered(Backlog::newest));
    }
    last_posted_ = queue_->post(std::move(entry));
    if (is_live_ && must_be_saved_at_once(results)) queue_->save_promptly();
  }

  void report() override { report_all(false); }

  void finish() override {
    report_all(true);
    const bool leaves_backlog = is_live_ && is_being_replaced(element_) && !backlog_.state.empty();
    if (!leaves_backlog || queue_->error().empty()) queue_->drain(last_posted_, patience_at_end());
    const std::string undelivered = queue_->describe_undelivered(last_posted_);
    const bool is_saved = undelivered.empty() || queue_->save();
    report_all(true);
    if (undelivered.empty() || is_flushing(element_)) return;
    const std::string text = message("{}: the stream has ended with {}{}", remote_.queue.broker, undelivered,
                                     is_saved ? backlog_.where_messages_wait() : "");
    // A live source's next run delivers the saved messages. A recording has no next run, so it fails.
    if (!is_live_ || !is_saved) fail_as(ErrorKind::write, "{}", text);
    post_warning(element_, bus_code_for(ErrorKind::write), text);
  }

 private:
  DeliveryQueue::Patience patience_at_end() const {
    if (!is_live_) return patience_;
    return {patience_.timeout, [this, deadline = backlog_.stop_deadline()] {
              return std::chrono::steady_clock::now() > deadline || is_flushing(element_);
            }};
  }

  void report_all(bool with_recent_losses) {
    for (const std::string& line : queue_->take_warnings(with_recent_losses))
      post_warning(element_, bus_code_for(ErrorKind::write), line);
    const DeliveryReport report{queue_->error(), queue_->take_lost_count(output_, stream_)};
    if (std::exchange(last_error_, report.error) != report.error || report.lost > 0)
      post_delivery_report(element_, report);
  }

  const Remote remote_;
  const BacklogSettings backlog_;
  /// The output's name in the backlog. It is the same across sources and runs, so they share one
  /// `backlog_size`.
  const std::string output_;
  GstElement* const element_;
  const DeliveryQueue::Patience patience_;
  const SharedQueue<DeliveryQueue> queue_;
  std::string stream_;
  bool is_live_ = false;
  std::int64_t last_posted_ = 0;
  std::string last_error_;
};

}  // namespace

std::unique_ptr<Outlet> open_remote_outlet(const Remote& remote, const BacklogSettings& backlog,
                                           std::string_view selection, GstElement* element) {
  return std::make_unique<RemoteOutlet>(remote, backlog, selection, element);
}

}  // namespace ocellus
