// ocelluspublish: sends each frame's results as one JSON message to a file, an MQTT broker or Kafka.
//
//   gst-launch-1.0 ... ! ocelluspublish method=mqtt address=localhost:1883 ! fakesink
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/meta/camera_events.hpp"
#include "elements/publish/broker_outlet.hpp"
#include "models/results/events.hpp"
#include "models/support/text.hpp"

namespace ocellus {
namespace {

class Publish : public SyncElement {
 public:
  static constexpr ElementInfo info{"publish", "Ocellus publisher",
                                    "Sends each frame's results as JSON to a file, MQTT or Kafka",
                                    Media::any};
  enum class Method : std::uint8_t { file, mqtt, kafka };
  struct Settings : FileSettings, BrokerSettings, BacklogSettings {
    Method method = Method::file;
    bool add_empty_results = false;
    bool events_only = false;
    std::vector<std::string> events;
    std::optional<bool> camera_events;
    std::string stream;

    Protocol protocol() const { return method == Method::mqtt ? Protocol::mqtt : Protocol::kafka; }
    std::string selection() const {
      if (!events.empty()) return "events " + join(events, ",");
      return events_only ? "events" : add_empty_results ? "frames" : "results";
    }
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("method", &Settings::method, "Where the messages go").one_of({"file", "mqtt", "kafka"});
    table.add("add-empty-results", &Settings::add_empty_results, "Also send frames that have no results");
    table.add("events-only", &Settings::events_only, "Send only frames that have an event");
    table.add("events", &Settings::events,
              "Send only events with one of these types or labels, and only frames that have one");
    table.add("camera-events", &Settings::camera_events,
              "Also send camera-down and camera-up, which have no frame, without naming them in events");
    table.add("stream", &Settings::stream, "The name to write as \"stream\", in place of the source's");
    add_file_properties(table);
    add_broker_properties(table);
    add_backlog_properties(table);
  }

  static Settings prepare(Settings settings) {
    check(!settings.events_only || !settings.add_empty_results,
          "events-only and add-empty-results contradict each other");
    check(settings.events.empty() || !settings.add_empty_results,
          "events and add-empty-results contradict each other");
    check(settings.method == Method::kafka || settings.sasl_mechanism == BrokerAccess::Sasl::plain,
          "sasl-mechanism is for kafka only");
    FileSettings& file = settings;
    BrokerSettings& broker = settings;
    if (settings.method != Method::file) {
      if (file.append == false) file.append.reset();
      check(file == FileSettings(), "file-path, append, rotate-size and rotate-keep are for files only");
      broker = checked_broker_settings(settings.protocol(), broker);
      return settings;
    }
    check(broker == BrokerSettings(),
          "an address, a topic, credentials and TLS are for the methods mqtt and kafka only");
    if (file.file_path.empty()) file.file_path = "-";
    check(file.file_path != "-" || file.rotate_size == 0, "rotate-size needs a file, not standard output");
    return settings;
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    if (!settings.events.empty()) {
      contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
      contract.needs.back().takes_camera_events = true;
    } else if (settings.events_only && settings.camera_events != true) {
      contract.needs.push_back({ResultKind::events, "events-only", {}, Effect::idle_step});
      contract.needs.back().alternative = "remove events-only";
    }
    contract.ignores_if(!settings.events.empty(), "camera-events",
                        "with events: list camera-down and camera-up there");
    contract.ignores_if(settings.rotate_size == 0, "rotate-keep", "without rotate-size");
    contract.ignores_if(settings.username.empty(), "sasl-mechanism", "without a username");
  }

  Publish(Settings settings, GstElement* element)
      : settings_(std::move(settings)),
        outlet_(settings_.method == Method::file
                    ? open_file_outlet(settings_, settings_, element)
                    : open_broker_outlet(settings_.protocol(), settings_, settings_, settings_.selection(),
                                         element)),
        stream_(settings_.stream.empty() ? stream_name_of(element) : settings_.stream) {
    Log(element).info("publishing to {}",
                      settings_.method == Method::file ? settings_.file_path.string() : settings_.address);
    outlet_->claim(stream_);
  }

  void process(const Frame& frame) override {
    // Only the frames of a live source have a `run` id.
    if (!std::exchange(has_frame_, true)) begin(frame.results().stream, !frame.results().run.empty());
    if (should_send(frame.results())) send(results_in_source_pixels(frame.buffer), frame.time);
    outlet_->report();
  }

  void process_camera_event(const FrameResults& results) override {
    const bool is_wanted = settings_.events.empty() ? settings_.camera_events.value_or(false)
                                                    : has_selected_event(results, settings_.events);
    if (!is_wanted) return;
    if (!has_frame_) begin(results.stream, true);
    send(results, {});
    outlet_->report();
  }

  void report() override { outlet_->report(); }

  void end_of_stream() override { outlet_->finish(); }

 private:
  static void add_file_properties(PropertyTable<Settings>& table) {
    table.add("file-path", &Settings::file_path,
              "The file to write, or - for standard output. Elements of one process may share a file");
    table.add("append", &Settings::append,
              "Append to the file instead of replacing its contents. Unless it is set, a live source "
              "appends and a recording does not. rotate-size implies it");
    table
        .add("rotate-size", &Settings::rotate_size,
             "The size in MiB at which the file is rotated to NAME.1, NAME.2 and so on; 0 never rotates")
        .range(0, 1 << 20);
    table.add("rotate-keep", &Settings::rotate_keep, "How many rotated files are kept").range(1, 1000);
  }

  static void add_broker_properties(PropertyTable<Settings>& table) {
    table.add("address", &Settings::address, "The broker, as HOST:PORT; for Kafka, a comma-separated list");
    table
        .add("topic", &Settings::topic,
             "The topic, which may contain {stream}. By default ocellus/{stream} for MQTT, and ocellus for "
             "Kafka")
        .fills({"stream"});
    table.add("username", &Settings::username, "The user name for the broker");
    table.add("password", &Settings::password, "The password for the broker");
    table.add("sasl-mechanism", &Settings::sasl_mechanism, "The SASL mechanism for Kafka")
        .one_of({"plain", "scram-sha-256", "scram-sha-512"});
    table.add("client-id", &Settings::client_id, "The client id. For MQTT, it must be unique on the broker");
    table.add("tls", &Settings::tls,
              "Use TLS and verify the broker. Setting ca-file, cert-file or key-file implies this");
    table.add("ca-file", &Settings::ca_file, "The PEM certificates to trust, in place of the system's");
    table.add("cert-file", &Settings::cert_file, "The client's own PEM certificate");
    table.add("key-file", &Settings::key_file, "The unencrypted private key for cert-file");
  }

  static void add_backlog_properties(PropertyTable<Settings>& table) {
    table
        .add(
            "backlog-size", &Settings::backlog_size,
            "How many MiB of this output's messages may wait for its broker or file. Beyond that a recording "
            "waits, and a live source drops its oldest messages, first those without an event")
        .range(0.001, 1 << 16);
    table
        .add("drain-timeout", &Settings::drain_timeout,
             "How many seconds to wait at the end of the stream for a broker or a live source's pipe that "
             "takes no messages")
        .range(0.1, 3600)
        .in(Unit::seconds);
    table.add(
        "state", &Settings::state,
        "The folder in which the backlog outlasts the process. A pipeline file sets it to its state folder; "
        "without it the backlog is in memory");
  }

  void begin(const std::string& stream, bool is_live) {
    if (settings_.stream.empty() && stream != stream_) outlet_->claim(stream);
    outlet_->on_first_frame(is_live);
  }

  void send(FrameResults results, std::optional<std::int64_t> timestamp) {
    if (!settings_.stream.empty()) results.stream = settings_.stream;
    keep_selected_events(results, settings_.events);
    outlet_->send(results, timestamp);
  }

  bool should_send(const FrameResults& results) const {
    if (!settings_.events.empty()) return has_selected_event(results, settings_.events);
    return settings_.events_only ? !results.events.empty() : settings_.add_empty_results || !results.empty();
  }

  Settings settings_;
  std::unique_ptr<Outlet> outlet_;
  const std::string stream_;
  bool has_frame_ = false;
};

}  // namespace

ElementClass publish_element() { return describe_element<Publish>(); }

}  // namespace ocellus
