#include "elements/publish/broker_outlet.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "elements/publish/brokers.inc"
#include "elements/publish/delivery_queue.hpp"
#include "elements/publish/shared_queue.hpp"
#include "elements/support/delivery/delivery_report.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"

namespace ocellus {
namespace {

struct ProtocolInfo {
  const char* name;
  /// The Debian packages that a build needs for this protocol.
  const char* package;
  /// Null if this build does not support the protocol.
  std::unique_ptr<BrokerLink> (*connect)(const BrokerAccess&, const std::stop_token&);
  int port;
  int tls_port;
  /// The default topic, and the characters that a topic may have, in words for an error.
  const char* topic;
  const char* topic_rule;
  bool (*is_topic_char)(char);
};

bool is_mqtt_topic_char(char each) { return each != '+' && each != '#' && !g_ascii_iscntrl(each); }
bool is_kafka_topic_char(char each) {
  return g_ascii_isalnum(each) || each == '.' || each == '_' || each == '-';
}

ProtocolInfo protocol_info(Protocol protocol) {
  ProtocolInfo mqtt{"mqtt",      "libmosquitto-dev and libssl-dev",
                    nullptr,     1883,
                    8883,        "ocellus/{stream}",
                    "no + or #", is_mqtt_topic_char};
  ProtocolInfo kafka{"kafka",
                     "librdkafka-dev",
                     nullptr,
                     9092,
                     9092,
                     "ocellus",
                     "only A-Z, a-z, 0-9, ., _ and -",
                     is_kafka_topic_char};
#ifdef OCELLUS_WITH_MQTT
  mqtt.connect = connect_to_mqtt;
#endif
#ifdef OCELLUS_WITH_KAFKA
  kafka.connect = connect_to_kafka;
#endif
  return protocol == Protocol::mqtt ? mqtt : kafka;
}

/// Substitutes the stream's name into the topic. Slashes and invalid characters become underscores, so the
/// name is always one topic level.
std::string topic_for(std::string topic, std::string stream, const ProtocolInfo& info) {
  if (stream.empty()) stream = "unnamed";
  std::ranges::replace_if(stream, [&](char each) { return each == '/' || !info.is_topic_char(each); }, '_');
  return substitute(std::move(topic), "{stream}", stream);
}

/// Returns the address without its scheme, and sets `tls` if the scheme is a secure one.
std::string_view take_scheme(std::string_view address, const ProtocolInfo& info, bool& tls) {
  const std::size_t end = address.find("://");
  if (end == std::string_view::npos) return address;
  const std::string scheme = lower_case(address.substr(0, end));
  const bool is_secure = scheme == "ssl" || scheme == message("{}s", info.name);
  check(is_secure || scheme == "tcp" || scheme == info.name,
        "address: expected {0}://, {0}s://, tcp://, ssl:// or no scheme, found {1}://", info.name, scheme);
  tls |= is_secure;
  return address.substr(end + 3);
}

std::string with_port(const std::string& address, int default_port) {
  g_autoptr(GUri) uri = g_uri_parse(("tcp://" + address).c_str(), G_URI_FLAGS_NONE, nullptr);
  const bool is_host = uri != nullptr && *g_uri_get_host(uri) != '\0' && g_uri_get_port(uri) != 0 &&
                       address.find_first_of("/?#, ") == std::string::npos && !address.ends_with(':');
  check(is_host, "address: expected HOST or HOST:PORT, found '{}'", address);
  return g_uri_get_port(uri) < 0 ? message("{}:{}", address, default_port) : address;
}

/// Publishers with the same settings share a queue, so that a thousand cameras need only one connection.
SharedQueue<DeliveryQueue> queue_for(Protocol protocol, const BrokerAccess& access,
                                     const std::filesystem::path& state) {
  // Each field is prefixed with its length, so that no two settings give one key.
  std::string key =
      message("{} {} {}", static_cast<int>(protocol), static_cast<int>(access.sasl_mechanism), access.tls);
  for (const std::string& field :
       {access.address, access.username, access.password, access.client_id, access.ca_file.string(),
        access.cert_file.string(), access.key_file.string(), state.string()})
    key += message(" {}:{}", field.size(), field);
  const auto make = [&] {
    const ProtocolInfo info = protocol_info(protocol);
    const std::string broker = message("{}://{}", info.name, access.address);
    // The destination leaves out the password and the certificates, so that correcting them keeps the
    // backlog.
    return std::make_shared<DeliveryQueue>(
        DeliveryQueue::Settings{broker, message("{} {}", broker, access.username), state},
        [info, access](const std::stop_token& stop) { return info.connect(access, stop); });
  };
  return {key, make};
}

class BrokerOutlet final : public Outlet {
 public:
  BrokerOutlet(Protocol protocol, const BrokerSettings& settings, const BacklogSettings& backlog,
               std::string_view selection, GstElement* element)
      : info_(protocol_info(protocol)),
        settings_(settings),
        backlog_(backlog),
        output_(message("{} {}", selection, settings.topic)),
        element_(element),
        patience_{std::chrono::duration<double>(backlog.drain_timeout),
                  [element] { return is_flushing(element); }},
        queue_(queue_for(protocol, settings, backlog.state)) {
    queue_->attach(output_, mebibytes(backlog.backlog_size));
  }

  ~BrokerOutlet() override { queue_->detach(); }

  void claim(const std::string& stream) override {
    stream_ = stream;
    queue_->claim(stream);
  }

  void on_first_frame(bool is_live) override { is_live_ = is_live; }

  void send(const FrameResults& results, std::optional<std::int64_t> timestamp) override {
    Message entry{.topic = topic_for(settings_.topic, results.stream, info_),
                  .stream = results.stream,
                  .text = to_json(results, timestamp),
                  .output = output_,
                  .has_event = !results.events.empty(),
                  .capture_time = results.capture_time.value_or(0)};
    // A source that is not live, such as a video file, can wait for room, so it need lose nothing.
    if (!is_live_ && !queue_->wait_for_room(entry, patience_)) {
      report();
      fail_as(ErrorKind::write, "{}: the backlog is full, with {}", broker_name(),
              queue_->describe_undelivered(Backlog::newest));
    }
    last_posted_ = queue_->post(std::move(entry));
  }

  void report() override { report_all(false); }

  void finish() override {
    report_all(true);
    queue_->drain(last_posted_, patience_at_end());
    const std::string undelivered = queue_->describe_undelivered(last_posted_);
    const bool is_saved = undelivered.empty() || queue_->save();
    report_all(true);
    if (undelivered.empty() || is_flushing(element_)) return;
    const std::string text = message("{}: the stream has ended with {}{}", broker_name(), undelivered,
                                     is_saved ? backlog_.where_messages_wait() : "");
    // A live source's next run delivers the saved messages. A recording has no next run, so it fails.
    if (!is_live_ || !is_saved) fail_as(ErrorKind::write, "{}", text);
    post_warning(element_, bus_code_for(ErrorKind::write), text);
  }

 private:
  std::string broker_name() const { return message("{}://{}", info_.name, settings_.address); }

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

  const ProtocolInfo info_;
  const BrokerSettings settings_;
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

BrokerSettings checked_broker_settings(Protocol protocol, BrokerSettings settings) {
  const ProtocolInfo info = protocol_info(protocol);
  if (info.connect == nullptr) {
    unsupported("this build has no {0}: install {1} and build with -D{0}=enabled", info.name, info.package);
  }
  check(!settings.address.empty(), "the property 'address' is not set");
  // Do not quote the address in this error: it contains credentials, and errors are logged.
  check(settings.address.find('@') == std::string::npos,
        "address: expected HOST:PORT, found credentials too; give those as username and password");
  check(settings.password.empty() || !settings.username.empty(), "a password needs a username");
  check(settings.cert_file.empty() == settings.key_file.empty(), "cert-file and key-file go together");
  for (const std::filesystem::path& file : {settings.ca_file, settings.cert_file, settings.key_file}) {
    if (file.empty()) continue;
    if (access(file.c_str(), R_OK) != 0)
      fail_as(kind_of_errno(errno, ErrorKind::read), "{}: cannot be read: {}", file.string(),
              g_strerror(errno));
    settings.tls = true;
  }

  const std::string address(take_scheme(trimmed(settings.address), info, settings.tls));
  std::vector<std::string> hosts = protocol == Protocol::kafka ? split(address, ',') : std::vector{address};
  for (std::string& host : hosts) {
    host = with_port(std::string(trimmed(host)), settings.tls ? info.tls_port : info.port);
  }
  settings.address = join(hosts, ",");

  if (settings.topic.empty()) settings.topic = info.topic;
  check(std::ranges::all_of(topic_for(settings.topic, "", info), info.is_topic_char),
        "topic: expected {}, found '{}'", info.topic_rule, settings.topic);
  return settings;
}

std::unique_ptr<Outlet> open_broker_outlet(Protocol protocol, const BrokerSettings& settings,
                                           const BacklogSettings& backlog, std::string_view selection,
                                           GstElement* element) {
  return std::make_unique<BrokerOutlet>(protocol, settings, backlog, selection, element);
}

}  // namespace ocellus
