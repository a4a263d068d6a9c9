#include "elements/publish/broker_outlet.hpp"

#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "elements/publish/brokers.inc"
#include "elements/publish/delivery_queue.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/placeholders.hpp"
#include "elements/support/refs.hpp"
#include "models/support/text.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

struct ProtocolInfo {
  const char* name;
  const char* package;
  /// Null if this build does not support the protocol.
  std::unique_ptr<BrokerLink> (*connect)(const BrokerAccess&, const std::stop_token&);
  int port;
  int tls_port;
  const char* topic;
  const char* topic_rule;
  bool (*is_topic_char)(char);
};

bool is_mqtt_topic_char(char each) { return each != '+' && each != '#' && !g_ascii_iscntrl(each); }
bool is_kafka_topic_char(char each) {
  return g_ascii_isalnum(each) || each == '.' || each == '_' || each == '-';
}

ProtocolInfo protocol_info(Protocol protocol) {
  ProtocolInfo mqtt{"mqtt", "libmosquitto-dev", nullptr,     1883,
                    8883,   "ocellus/{stream}", "no + or #", is_mqtt_topic_char};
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
std::shared_ptr<DeliveryQueue> queue_for(Protocol protocol, const BrokerAccess& access) {
  // Each field is prefixed with its length, so that no two settings give one key.
  std::string key =
      message("{} {} {}", static_cast<int>(protocol), static_cast<int>(access.sasl_mechanism), access.tls);
  for (const std::string& field :
       {access.address, access.username, access.password, access.client_id, access.ca_file.string(),
        access.cert_file.string(), access.key_file.string()})
    key += message(" {}:{}", field.size(), field);
  return find_or_make<DeliveryQueue>(key, [&] {
    const ProtocolInfo info = protocol_info(protocol);
    return std::make_shared<DeliveryQueue>(
        message("{}://{}", info.name, access.address),
        [info, access](const std::stop_token& stop) { return info.connect(access, stop); });
  });
}

/// Keeps a queue alive while it has undelivered messages, so that a source that restarts during an outage
/// does not lose its backlog.
void keep_while_busy(const std::shared_ptr<DeliveryQueue>& queue) {
  static std::mutex mutex;
  static std::vector<std::shared_ptr<DeliveryQueue>> kept;
  const std::scoped_lock lock(mutex);
  std::erase_if(kept, [&](const auto& each) { return each == queue || each->is_idle(); });
  if (!queue->is_idle()) kept.push_back(queue);
}

class BrokerOutlet final : public Outlet {
 public:
  BrokerOutlet(Protocol protocol, const BrokerSettings& settings, GstElement* element)
      : info_(protocol_info(protocol)),
        topic_(settings.topic),
        drain_timeout_(settings.drain_timeout),
        element_(element),
        queue_(queue_for(protocol, settings)) {
    queue_->set_capacity(mebibytes(settings.backlog_size));
  }
  ~BrokerOutlet() override { keep_while_busy(queue_); }

  void send(const std::string& stream, std::string text) override {
    last_posted_ = queue_->post({topic_for(topic_, stream, info_), stream, std::move(text)});
  }

  void report() override { post_warnings(queue_->take_warnings()); }

  void finish() override {
    const Ref<GstPad> pad(gst_element_get_static_pad(element_, "src"));
    const auto is_flushing = [&] {
      GST_OBJECT_LOCK(pad.get());
      const bool flushing = GST_PAD_IS_FLUSHING(pad.get());
      GST_OBJECT_UNLOCK(pad.get());
      return flushing;
    };
    post_warnings(queue_->take_warnings(true));
    with_error_kind(ErrorKind::write, [&] { queue_->drain(last_posted_, drain_timeout_, is_flushing); });
    post_warnings(queue_->take_warnings(true));
  }

 private:
  void post_warnings(const std::vector<std::string>& warnings) const {
    for (const std::string& line : warnings) post_warning(element_, bus_code_for(ErrorKind::write), line);
  }

  ProtocolInfo info_;
  std::string topic_;
  std::chrono::duration<double> drain_timeout_;
  GstElement* element_;
  std::shared_ptr<DeliveryQueue> queue_;
  std::uint64_t last_posted_ = 0;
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

std::shared_ptr<Outlet> open_broker_outlet(Protocol protocol, const BrokerSettings& settings,
                                           GstElement* element) {
  return std::make_shared<BrokerOutlet>(protocol, settings, element);
}

}  // namespace ocellus
