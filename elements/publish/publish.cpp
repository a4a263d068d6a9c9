// ocelluspublish: sends each frame's results as one JSON message to a file, an MQTT broker, Kafka or a
// webhook.
//
//   gst-launch-1.0 ... ! ocelluspublish method=mqtt address=localhost:1883 ! fakesink
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/meta/camera_events.hpp"
#include "elements/publish/broker_settings.hpp"
#include "elements/publish/webhook_settings.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/passwords.hpp"
#include "elements/support/video/still_image.hpp"
#include "models/results/events.hpp"
#include "models/support/text.hpp"

namespace ocellus {
namespace {

class Publish : public SyncElement {
 public:
  static constexpr ElementInfo info{"publish", "Ocellus publisher",
                                    "Sends each frame's results as JSON to a file, MQTT, Kafka or a webhook",
                                    Media::any};
  enum class Method : std::uint8_t { file, mqtt, kafka, webhook };
  struct Settings : FileSettings, BrokerSettings, WebhookSettings, BacklogSettings {
    Method method = Method::file;
    bool add_empty_results = false;
    std::optional<bool> events_only;
    std::vector<std::string> events;
    std::optional<bool> camera_events;
    std::string stream;
    /// Filled in by prepare().
    WebhookRequest request;

    Protocol protocol() const { return method == Method::mqtt ? Protocol::mqtt : Protocol::kafka; }
    std::string selection() const {
      if (!events.empty()) return "events " + join(events, ",");
      return sends_only_events() ? "events" : add_empty_results ? "frames" : "results";
    }
    bool is_webhook() const { return method == Method::webhook; }
    bool sends_only_events() const { return events_only.value_or(is_webhook() && !add_empty_results); }
    bool sends_camera_events() const { return camera_events.value_or(is_webhook()); }
    /// What logs may call the destination.
    std::string destination() const {
      return method == Method::file ? file_path.string() : is_webhook() ? url_origin(request.url) : address;
    }
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("method", &Settings::method, "Where the messages go")
        .one_of({"file", "mqtt", "kafka", "webhook"});
    table.add("add-empty-results", &Settings::add_empty_results, "Also send frames that have no results");
    table.add("events-only", &Settings::events_only,
              "Send only frames that have an event. Unless it is set, a webhook does");
    table.add("events", &Settings::events,
              "Send only events with one of these types or labels, and only frames that have one");
    table.add("camera-events", &Settings::camera_events,
              "Also send camera-down and camera-up, which have no frame, without naming them in events. "
              "Unless it is set, a webhook does");
    table.add("stream", &Settings::stream, "The name to write as \"stream\", in place of the source's");
    add_file_properties(table);
    add_broker_properties(table);
    add_webhook_properties(table);
    add_backlog_properties(table);
  }

  static Settings prepare(Settings settings) {
    check(!settings.sends_only_events() || !settings.add_empty_results,
          "events-only and add-empty-results contradict each other");
    check(settings.events.empty() || !settings.add_empty_results,
          "events and add-empty-results contradict each other");
    check(settings.method == Method::kafka || settings.sasl_mechanism == BrokerAccess::Sasl::plain,
          "sasl-mechanism is for kafka only");
    check(settings.method == Method::mqtt || settings.status_topic == BrokerAccess().status_topic,
          "status-topic is for mqtt only");
    check(settings.is_webhook() || settings.is_default(),
          "url, headers, picture, timeout and backlog-key are for the method webhook only");
    FileSettings& file = settings;
    BrokerSettings& broker = settings;
    if (settings.method != Method::file) {
      if (file.append == false) file.append.reset();
      check(file == FileSettings(), "file-path, append, rotate-size and rotate-keep are for files only");
      if (settings.is_webhook()) {
        check(broker.address.empty() && broker.topic.empty() && broker.client_id.empty(),
              "a webhook has a url, and no address, topic or client-id");
        settings.request = checked_webhook_request(settings, broker);
      } else {
        broker = checked_broker_settings(settings.protocol(), broker);
      }
      return settings;
    }
    check(broker == BrokerSettings(),
          "an address, a topic, credentials and TLS are for brokers and webhooks only");
    if (file.file_path.empty()) file.file_path = "-";
    check(file.file_path != "-" || file.rotate_size == 0, "rotate-size needs a file, not standard output");
    return settings;
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    if (!settings.events.empty()) {
      contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
      contract.needs.back().takes_camera_events = true;
    } else if (settings.sends_only_events() && !settings.sends_camera_events()) {
      contract.needs.push_back({ResultKind::events, "events-only", {}, Effect::idle_step});
      contract.needs.back().alternative = "remove events-only";
    }
    contract.ignores_if(!settings.events.empty(), "camera-events",
                        "with events: list camera-down and camera-up there");
    contract.ignores_if(settings.rotate_size == 0, "rotate-keep", "without rotate-size");
    contract.ignores_if(settings.username.empty(), "sasl-mechanism", "without a username");
  }

  static std::optional<Answer> probe(const Settings& settings, const std::stop_token& stop) {
    if (settings.method == Method::file) return {};
    if (settings.is_webhook()) return Answer{probe_webhook(settings.request, stop)};
    probe_broker(settings.protocol(), settings, stop);
    return Answer{"it accepts the client"};
  }

  Publish(Settings settings, GstElement* element)
      : settings_(std::move(settings)),
        element_(element),
        outlet_(open_outlet(settings_, element)),
        stream_(settings_.stream.empty() ? stream_name_of(element) : settings_.stream) {
    Log(element).info("publishing to {}", settings_.destination());
    outlet_->claim(stream_);
  }

  void process(const Frame& frame) override {
    // Only the frames of a live source have a `run` id.
    if (!std::exchange(has_frame_, true)) begin(frame.results().stream, !frame.results().run.empty());
    if (settings_.picture && frame.video == nullptr)
      fail_as(ErrorKind::format, "picture: expected raw video, of which a picture can be taken");
    if (should_send(frame.results()))
      send(results_in_source_pixels(frame.buffer), frame.time, picture_of(frame));
    outlet_->report();
  }

  void process_camera_event(const FrameResults& results) override {
    const bool is_wanted = settings_.events.empty() ? settings_.sends_camera_events()
                                                    : has_selected_event(results, settings_.events);
    if (!is_wanted) return;
    if (!has_frame_) begin(results.stream, true);
    send(results, {}, "");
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
    table.add("username", &Settings::username, "The user name for the broker or the webhook");
    table.add("password", &Settings::password, "The password for the broker or the webhook");
    table.add("sasl-mechanism", &Settings::sasl_mechanism, "The SASL mechanism for Kafka")
        .one_of({"plain", "scram-sha-256", "scram-sha-512"});
    table.add("client-id", &Settings::client_id, "The client id. For MQTT, it must be unique on the broker");
    table
        .add("status-topic", &Settings::status_topic,
             "The MQTT topic that holds online or offline, or empty for none. A pipeline file adds its name "
             "to "
             "the default, and the shard to any")
        .fills({"host"});
    table.add("tls", &Settings::tls,
              "Use TLS and verify the broker. Setting ca-file, cert-file or key-file implies this");
    table.add("ca-file", &Settings::ca_file, "The PEM certificates to trust, in place of the system's");
    table.add("cert-file", &Settings::cert_file, "The client's own PEM certificate");
    table.add("key-file", &Settings::key_file, "The unencrypted private key for cert-file");
  }

  static void add_webhook_properties(PropertyTable<Settings>& table) {
    table.add("url", &Settings::url, "The webhook, to which each message is sent in a POST request");
    table.add("headers", &Settings::headers, "More headers for the webhook, as {Authorization: TEXT}");
    table.add("picture", &Settings::picture,
              "Send the webhook a multipart form, with the JSON and a JPEG of the event's frame");
    table.add("timeout", &Settings::timeout, "Seconds that a request to the webhook may take")
        .in(Unit::seconds)
        .range(0.1, 3600);
    table
        .add("backlog-key", &Settings::backlog_key,
             "What a webhook's saved messages belong to: its URL and headers, or only its host, so that they "
             "outlast a correction. A pipeline file sets host for its only webhook on a host")
        .one_of({"request", "host"});
  }

  static void add_backlog_properties(PropertyTable<Settings>& table) {
    table
        .add("backlog-size", &Settings::backlog_size,
             "How many MiB of this output's messages may wait to be delivered. Beyond that a recording "
             "waits, and a live source drops its oldest messages, first those without an event")
        .range(0.001, 1 << 16);
    table
        .add("drain-timeout", &Settings::drain_timeout,
             "How many seconds to wait at the end of the stream for a server or a live source's pipe that "
             "takes no messages")
        .range(0.1, 3600)
        .in(Unit::seconds);
    table.add(
        "state", &Settings::state,
        "The folder in which the backlog outlasts the process. A pipeline file sets it to its state folder; "
        "without it the backlog is in memory");
  }

  static std::unique_ptr<Outlet> open_outlet(const Settings& settings, GstElement* element) {
    if (settings.method == Method::file) return open_file_outlet(settings, settings, element);
    const Remote remote = settings.is_webhook() ? webhook_remote(settings.request, settings.backlog_key)
                                                : broker_remote(settings.protocol(), settings);
    return open_remote_outlet(remote, settings, settings.selection(), element);
  }

  std::string picture_of(const Frame& frame) const {
    if (!settings_.picture || frame.results().events.empty()) return "";
    try {
      return encode_still_image(frame.buffer, frame.caps, "image/jpeg");
    } catch (const Error& error) {
      post_warning(element_, bus_code_for(ErrorKind::format),
                   message("an event is sent without its picture: {}", error.what()));
      return "";
    }
  }

  void begin(const std::string& stream, bool is_live) {
    if (settings_.stream.empty() && stream != stream_) outlet_->claim(stream);
    outlet_->on_first_frame(is_live);
  }

  void send(FrameResults results, std::optional<std::int64_t> timestamp, std::string picture) {
    if (!settings_.stream.empty()) results.stream = settings_.stream;
    keep_selected_events(results, settings_.events);
    outlet_->send(results, timestamp, std::move(picture));
  }

  bool should_send(const FrameResults& results) const {
    if (!settings_.events.empty()) return has_selected_event(results, settings_.events);
    return settings_.sends_only_events() ? !results.events.empty()
                                         : settings_.add_empty_results || !results.empty();
  }

  Settings settings_;
  GstElement* const element_;
  std::unique_ptr<Outlet> outlet_;
  const std::string stream_;
  bool has_frame_ = false;
};

}  // namespace

ElementClass publish_element() { return describe_element<Publish>(); }

}  // namespace ocellus
