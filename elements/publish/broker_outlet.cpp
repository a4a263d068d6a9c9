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

struct ProtocolFacts {
  const char* name;
  const char* package;
  /// Null if this build lacks it.
  std::unique_ptr<BrokerLink> (*connect)(const BrokerAccess&, const std::stop_token&);
  int port;
  int tls_port;
  const char* topic;
  const char* topic_rule;
  bool (*fits_topic)(char);
};

bool fits_mqtt_topic(char each) { return each != '+' && each != '#' && !g_ascii_iscntrl(each); }
bool fits_kafka_topic(char each) {
  return g_ascii_isalnum(each) || each == '.' || each == '_' || each == '-';
}

ProtocolFacts facts_of(Protocol protocol) {
  ProtocolFacts mqtt{"mqtt", "libmosquitto-dev", nullptr,     1883,
                     8883,   "ocellus/{stream}", "no + or #", fits_mqtt_topic};
  ProtocolFacts kafka{
      "kafka",         "librdkafka-dev", nullptr, 9092, 9092, "ocellus", "only A-Z, a-z, 0-9, ., _ and -",
      fits_kafka_topic};
#ifdef OCELLUS_WITH_MQTT
  mqtt.connect = connect_to_mqtt;
#endif
#ifdef OCELLUS_WITH_KAFKA
  kafka.connect = connect_to_kafka;
#endif
  return protocol == Protocol::mqtt ? mqtt : kafka;
}

/// A stream's name is one level of a topic, whatever is in it.
std::string topic_for(std::string topic, std::string stream, const ProtocolFacts& facts) {
  if (stream.empty()) stream = "unnamed";
  std::ranges::replace_if(stream, [&](char each) { return each == '/' || !facts.fits_topic(each); }, '_');
  return substitute(std::move(topic), "{stream}", stream);
}

/// The address without its scheme, which may ask for TLS.
std::string_view take_scheme(std::string_view address, const ProtocolFacts& facts, bool& tls) {
  const std::size_t end = address.find("://");
  if (end == std::string_view::npos) return address;
  const std::string scheme = lower_case(address.substr(0, end));
  const bool is_secure = scheme == "ssl" || scheme == message("{}s", facts.name);
  check(is_secure || scheme == "tcp" || scheme == facts.name,
        "address: expected {0}://, {0}s://, tcp://, ssl:// or no scheme, found {1}://", facts.name, scheme);
  tls |= is_secure;
  return address.substr(end + 3);
}

std::string with_port(const std::string& address, int usual_port) {
  g_autoptr(GUri) uri = g_uri_parse(("tcp://" + address).c_str(), G_URI_FLAGS_NONE, nullptr);
  const bool is_host = uri != nullptr && *g_uri_get_host(uri) != '\0' && g_uri_get_port(uri) != 0 &&
                       address.find_first_of("/?#, ") == std::string::npos && !address.ends_with(':');
  check(is_host, "address: expected HOST or HOST:PORT, found '{}'", address);
  return g_uri_get_port(uri) < 0 ? message("{}:{}", address, usual_port) : address;
}

/// Couriers are shared, so that a thousand cameras are not a thousand connections.
std::shared_ptr<DeliveryQueue> queue_for(Protocol protocol, const BrokerAccess& access) {
  // Each field is prefixed with its length, so that no two settings give one key.
  std::string key =
      message("{} {} {}", static_cast<int>(protocol), static_cast<int>(access.sasl_mechanism), access.tls);
  for (const std::string& field :
       {access.address, access.username, access.password, access.client_id, access.ca_file.string(),
        access.cert_file.string(), access.key_file.string()})
    key += message(" {}:{}", field.size(), field);
  return find_or_make<DeliveryQueue>(key, [&] {
    const ProtocolFacts facts = facts_of(protocol);
    return std::make_shared<DeliveryQueue>(
        message("{}://{}", facts.name, access.address),
        [facts, access](const std::stop_token& stop) { return facts.connect(access, stop); });
  });
}

/// A source that restarts during an outage finds its backlog still there.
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
      : facts_(facts_of(protocol)),
        topic_(settings.topic),
        drain_timeout_(settings.drain_timeout),
        element_(element),
        queue_(queue_for(protocol, settings)) {
    queue_->set_capacity(mebibytes(settings.backlog_size));
  }
  ~BrokerOutlet() override { keep_while_busy(queue_); }

  void send(const std::string& stream, std::string text) override {
    last_posted_ = queue_->post({topic_for(topic_, stream, facts_), stream, std::move(text)});
  }

  void report() override { warn_of(queue_->take_warnings()); }

  void finish() override {
    const Ref<GstPad> pad(gst_element_get_static_pad(element_, "src"));
    const auto is_flushing = [&] {
      GST_OBJECT_LOCK(pad.get());
      const bool flushing = GST_PAD_IS_FLUSHING(pad.get());
      GST_OBJECT_UNLOCK(pad.get());
      return flushing;
    };
    warn_of(queue_->take_warnings(true));
    with_error_kind(ErrorKind::write, [&] { queue_->drain(last_posted_, drain_timeout_, is_flushing); });
    warn_of(queue_->take_warnings(true));
  }

 private:
  void warn_of(const std::vector<std::string>& news) const {
    for (const std::string& line : news) post_warning(element_, bus_code_for(ErrorKind::write), line);
  }

  ProtocolFacts facts_;
  std::string topic_;
  std::chrono::duration<double> drain_timeout_;
  GstElement* element_;
  std::shared_ptr<DeliveryQueue> queue_;
  std::uint64_t last_posted_ = 0;
};

}  // namespace

BrokerSettings checked_broker_settings(Protocol protocol, BrokerSettings settings) {
  const ProtocolFacts facts = facts_of(protocol);
  if (facts.connect == nullptr) {
    unsupported("this build has no {0}: install {1} and build with -D{0}=enabled", facts.name, facts.package);
  }
  check(!settings.address.empty(), "the property 'address' is not set");
  // Addresses are logged, so this one is not repeated.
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

  const std::string address(take_scheme(trimmed(settings.address), facts, settings.tls));
  std::vector<std::string> hosts = protocol == Protocol::kafka ? split(address, ',') : std::vector{address};
  for (std::string& host : hosts) {
    host = with_port(std::string(trimmed(host)), settings.tls ? facts.tls_port : facts.port);
  }
  settings.address = join(hosts, ",");

  if (settings.topic.empty()) settings.topic = facts.topic;
  check(std::ranges::all_of(topic_for(settings.topic, "", facts), facts.fits_topic),
        "topic: expected {}, found '{}'", facts.topic_rule, settings.topic);
  return settings;
}

std::shared_ptr<Outlet> open_broker_outlet(Protocol protocol, const BrokerSettings& settings,
                                           GstElement* element) {
  return std::make_shared<BrokerOutlet>(protocol, settings, element);
}

}  // namespace ocellus
