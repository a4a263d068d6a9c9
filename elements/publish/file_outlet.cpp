// The Outlet that writes JSON lines to a file, a pipe or the standard output.
#include <utility>

#include "elements/base/succession.hpp"
#include "elements/publish/line_queue.hpp"
#include "elements/publish/outlet.hpp"
#include "elements/publish/shared_queue.hpp"
#include "elements/support/delivery/delivery_report.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// A source that is not live (a recording) waits for each write, and fails if the write does. A live source's
/// lines go through a LineQueue.
class FileOutlet final : public Outlet {
 public:
  FileOutlet(const FileSettings& settings, const BacklogSettings& backlog, GstElement* element)
      : append_(settings.rotate_size > 0 ? true : settings.append),
        backlog_(backlog),
        identity_(settings.file_path == "-" ? settings.file_path : file_identity(settings.file_path)),
        // Links are not resolved: pointing one at another disk is a way to repair an output.
        destination_(settings.file_path == "-" ? "standard output"
                                               : absolute(settings.file_path).lexically_normal().string()),
        element_(element),
        file_(find_or_make<LineFile>(identity_,
                                     [&] { return std::make_shared<LineFile>(settings.file_path); })) {
    file_->set_rotation(mebibytes(settings.rotate_size), settings.rotate_keep);
    // With a state folder, lines can wait for a file that cannot be created yet.
    if (backlog_.state.empty()) file_->open();
  }

  void claim(const std::string& stream) override {
    stream_ = stream;
    if (!backlog_.state.empty()) queue()->claim(stream);
  }

  void on_first_frame(bool is_live) override {
    is_live_ = is_live;
    if (is_live && may_fill_up()) backlog_.reserve_space();
    must_replace_ = !append_.value_or(is_live);
    if (!must_replace_) begin(false);
  }

  void send(const FrameResults& results, std::optional<std::int64_t> timestamp,
            std::string /*picture*/) override {
    replace_once();
    std::string text = to_json(results, timestamp);
    if (!is_live_) return file_->write_line(text, [this] { return is_flushing(element_); });
    const std::int64_t number = queue()->post(
        {.stream = results.stream, .text = std::move(text), .has_event = !results.events.empty()});
    last_posted_ = std::max(last_posted_, number);
    if (number != 0 && must_be_saved_at_once(results)) queue()->save_promptly();
  }

  void report() override {
    if (is_live_) report_all(false);
  }

  void finish() override {
    // To have found nothing in a whole recording is a result too.
    replace_once();
    if (!is_live_) return;
    const auto deadline = backlog_.stop_deadline();
    const bool leaves_backlog = is_being_replaced(element_) && !backlog_.state.empty();
    if (!leaves_backlog || queue()->status().error.empty()) {
      queue()->drain(last_posted_, std::chrono::duration<double>(backlog_.drain_timeout),
                     [&] { return LineQueue::Clock::now() > deadline || is_flushing(element_); });
    }
    const std::string unwritten = queue()->describe_unwritten(last_posted_);
    const bool is_saved = unwritten.empty() || queue()->save();
    report_all(true);
    if (unwritten.empty() || is_flushing(element_)) return;
    const std::string text = unwritten + (is_saved ? backlog_.where_messages_wait() : "");
    if (!leaves_backlog || !is_saved) fail_as(ErrorKind::write, "{}", text);
    post_warning(element_, bus_code_for(ErrorKind::write), text);
  }

 private:
  SharedQueue<LineQueue>& queue() {
    if (queue_) return *queue_;
    SharedQueue<LineQueue>& made =
        queue_.emplace(message("{}:{}{}", identity_.size(), identity_, backlog_.state.string()),
                       [&] { return std::make_shared<LineQueue>(file_, backlog_.state, destination_); });
    made->set_capacity(mebibytes(backlog_.backlog_size));
    return made;
  }

  /// A trial run that prints to a terminal or a pipe should leave no reserve behind.
  bool may_fill_up() const {
    std::error_code ignored;
    return identity_ != "-" || std::filesystem::is_regular_file("/dev/stdout", ignored);
  }

  void replace_once() {
    if (std::exchange(must_replace_, false)) begin(true);
  }

  void begin(bool replaces_contents) {
    file_->begin(replaces_contents);
    try {
      file_->open();
    } catch (const Error&) {
      // The queue reports the cause once a line has to wait.
      if (!is_live_) throw;
    }
  }

  void report_all(bool with_recent_losses) {
    for (const std::string& line : queue()->take_warnings(with_recent_losses))
      post_warning(element_, bus_code_for(ErrorKind::write), line);
    const LineQueue::Status status = queue()->status();
    const DeliveryReport report{status.error, queue()->take_lost_count(stream_), status.is_stalled};
    if (std::exchange(last_error_, report.error) != report.error || report.lost > 0)
      post_delivery_report(element_, report);
  }

  const std::optional<bool> append_;
  const BacklogSettings backlog_;
  const std::string identity_;
  const std::string destination_;
  GstElement* const element_;
  const std::shared_ptr<LineFile> file_;
  std::optional<SharedQueue<LineQueue>> queue_;
  std::string stream_;
  bool is_live_ = false;
  bool must_replace_ = false;
  std::int64_t last_posted_ = 0;
  std::string last_error_;
};

}  // namespace

std::unique_ptr<Outlet> open_file_outlet(const FileSettings& settings, const BacklogSettings& backlog,
                                         GstElement* element) {
  return std::make_unique<FileOutlet>(settings, backlog, element);
}

}  // namespace ocellus
