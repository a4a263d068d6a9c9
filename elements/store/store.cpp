// ocellusstore: keeps events, and what zones have counted, in an SQLite file.
//
//   gst-launch-1.0 ... ! ocelluszones lines="{door: [[0, 0.5], [1, 0.5]]}" ! ocellusstore path=site.db !
//   fakesink
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/retention_settings.hpp"
#include "elements/base/succession.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/meta/content_digest.hpp"
#include "elements/store/analysis.hpp"
#include "elements/store/store_writer.hpp"
#include "elements/support/delivery/damage.hpp"
#include "elements/support/delivery/delivery_report.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/flushing.hpp"
#include "elements/support/time_zone.hpp"
#include "models/results/events.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::string upstream_uri(GstElement* element) {
  const Ref<GstPad> pad(gst_element_get_static_pad(element, "sink"));
  const Ref<GstQuery> query(gst_query_new_uri());
  g_autofree char* uri = nullptr;
  if (gst_pad_peer_query(pad.get(), query.get())) gst_query_parse_uri(query.get(), &uri);
  return uri != nullptr ? uri : "";
}

class Store : public SyncElement {
 public:
  static constexpr ElementInfo info{
      "store", "Ocellus store", "Keeps events, and what zones have counted, in an SQLite file", Media::any};
  struct Settings : RetentionSettings {
    std::filesystem::path path;
    std::vector<std::string> events;
    std::string timezone;
    std::string stream;
    std::string recording;
    std::filesystem::path state;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("path", &Settings::path, "The SQLite file. Any number of elements and processes may share it")
        .require();
    table.add("events", &Settings::events,
              "Store and count only events with one of these types or labels; by default all");
    table.include<RetentionSettings>();
    table.add("timezone", &Settings::timezone,
              "The time zone that the store remembers for its reports, such as Europe/London");
    table.add("stream", &Settings::stream,
              "The name to store as the stream; by default the source's, or else the element's");
    table.add(
        "recording", &Settings::recording,
        "The URI by which a recording is recognised when it is analysed again; by default the source's");
    table.add("state", &Settings::state,
              "The folder in which a live source's events outlast the process while the store fails. A "
              "pipeline file sets it to its state folder");
  }

  static Settings prepare(Settings settings) {
    check(settings.max_size == 0 || settings.max_size >= 200e3,
          "max-size: expected at least 200kB, since an empty store needs 100kB");
    static_cast<void>(TimeZone(settings.timezone));  // Throws for an unknown name.
    expect_usable_store(settings.path);
    return settings;
  }

  static std::optional<Answer> probe(const Settings& settings, const std::stop_token& /*stop*/) {
    if (std::error_code ignored; !exists(settings.path, ignored)) return std::nullopt;
    expect_undamaged(settings.path, damaged_store_advice);
    return Answer{"it can be read"};
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    // With no step that raises events, a store still has a camera's outages.
    if (settings.events.empty()) return;
    contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
    contract.needs.back().takes_camera_events = true;
  }

  Store(Settings settings, GstElement* element)
      : settings_(std::move(settings)),
        element_(element),
        name_(Ref<gchar>(gst_element_get_name(element)).get()),
        writer_(StoreWriter::of(settings_.path)) {
    Log(element).info("storing events in {}", settings_.path.string());
  }

  void process(const Frame& frame) override {
    const FrameResults& results = frame.results();
    // Only the frames of a live source have a `run` id.
    if (!results.run.empty()) return store_live(results);
    std::string content = content_digest_of(frame.buffer);
    if (!analysis_) start_analysis(results, frame.time.value_or(0), !content.empty());
    if (frame.restarts && !frame.follows_gap) analysis_->restart();
    position_ = results.capture_time.value_or(frame.time.value_or(position_));
    const GstClockTime length = GST_BUFFER_DURATION_IS_VALID(frame.buffer) ? frame.buffer->duration : 0;
    analysis_->advance(position_ / 1'000'000, static_cast<std::int64_t>(length / GST_MSECOND),
                       std::move(content));
    if (std::vector<StoredEvent> events = events_of(results); !events.empty())
      analysis_->add(std::move(events));
    if (analysis_->is_due()) store_recorded(false);
  }

  void process_camera_event(const FrameResults& results) override { store_live(results); }

  void report() override {
    if (!camera_) return;
    const StoreWriter::Status status = writer_->take_status(*camera_);
    for (const std::string& line : status.warnings)
      post_warning(element_, bus_code_for(ErrorKind::write), line);
    if (status.lost > 0 && !std::exchange(has_lost_, true)) {
      post_warning(
          element_, bus_code_for(ErrorKind::write),
          message("{}: too many events are waiting, so the oldest are lost", settings_.path.string()));
    }
    if (std::exchange(last_error_, status.error) != status.error || status.lost > 0)
      post_delivery_report(element_, {status.error, status.lost});
  }

  void end_of_stream() override {
    if (camera_) {
      const bool has_successor = is_being_replaced(element_);
      const std::string unstored = writer_->drain(*camera_, has_successor);
      if (!unstored.empty() && !has_successor) fail_as(ErrorKind::write, "{}", unstored);
      if (!unstored.empty()) post_warning(element_, bus_code_for(ErrorKind::write), unstored);
      report();
    } else if (analysis_) {
      store_recorded(true);
      if (analysis_->has_kept_other_start()) {
        post_warning(element_, bus_code_for(ErrorKind::settings),
                     "this run read only the start of a recording that the store has, so that keeps its own "
                     "start-time; analyse all of it to change that");
      }
      writer_->finish_retention([this] { return is_flushing(element_); });
    }
  }

 private:
  const std::string& stream_of(const FrameResults& results) const {
    if (!settings_.stream.empty()) return settings_.stream;
    return results.stream.empty() ? name_ : results.stream;
  }

  std::vector<StoredEvent> events_of(const FrameResults& results) const {
    if (results.events.empty()) return {};
    // An application's own events have no id until they have passed an element.
    FrameResults own{.capture_time = results.capture_time, .events = results.events};
    assign_event_ids(own);
    const std::int64_t time = results.capture_time.value_or(utc_now()) / 1'000'000;
    std::vector<StoredEvent> events;
    for (Event& event : own.events) {
      if (is_selected(event, settings_.events))
        events.push_back(
            {time, stream_of(results), std::move(event), results.frame, results.run, results.file});
    }
    return events;
  }

  void store_live(const FrameResults& results) {
    if (camera_ != stream_of(results)) {
      camera_ = stream_of(results);
      if (!settings_.state.empty()) writer_->use_state_folder(settings_.state);
      writer_->start(settings_.timezone, settings_, camera_);
    }
    if (std::vector<StoredEvent> events = events_of(results); !events.empty())
      writer_->post(std::move(events));
    report();
  }

  void start_analysis(const FrameResults& results, std::int64_t stream_time, bool has_content) {
    std::optional<std::int64_t> start;
    if (results.capture_time) start = (*results.capture_time - stream_time) / 1'000'000;
    analysis_.emplace(stream_of(results),
                      settings_.recording.empty() ? upstream_uri(element_) : settings_.recording, start,
                      has_content);
    has_start_time_ = results.capture_time.has_value();
    given_stream_ = stream_of(results);
    writer_->start(settings_.timezone, settings_, std::nullopt);
  }

  void store_recorded(bool is_last) {
    // A transaction that fails is tried again, so each attempt starts from the same state.
    const Analysis before = *analysis_;
    const auto store = [&](Database& database) { analysis_.emplace(before).store(database, is_last); };
    writer_->write(store, [this] { return is_flushing(element_); });
    if (!analysis_->has_events() || std::exchange(has_stored_, true)) return;
    const BusCode code = bus_code_for(ErrorKind::settings);
    if (!has_start_time_)
      post_warning(element_, code,
                   "the recording has no start-time, so its times count from its first analysis, or from the "
                   "start-time that it had before");
    if (analysis_->stream() != given_stream_) {
      post_warning(element_, code,
                   message("the store has a camera of this name, so the events are stored as '{}'",
                           analysis_->stream()));
    }
  }

  const Settings settings_;
  GstElement* const element_;
  const std::string name_;
  const std::shared_ptr<StoreWriter> writer_;

  /// For a live source.
  std::optional<std::string> camera_;
  std::string last_error_;
  bool has_lost_ = false;

  /// For a recording. The position is in nanoseconds.
  std::optional<Analysis> analysis_;
  std::string given_stream_;
  std::int64_t position_ = 0;
  bool has_start_time_ = false;
  bool has_stored_ = false;
};

}  // namespace

ElementClass store_element() { return describe_element<Store>(); }

}  // namespace ocellus
