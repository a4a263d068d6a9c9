#include "elements/publish/broker_settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "elements/publish/brokers.inc"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/error_origin.hpp"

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

}  // namespace

void check_credentials(BrokerAccess& settings) {
  check(settings.password.empty() || !settings.username.empty(), "a password needs a username");
  check(settings.cert_file.empty() == settings.key_file.empty(), "cert-file and key-file go together");
  for (const std::filesystem::path& file : {settings.ca_file, settings.cert_file, settings.key_file}) {
    if (file.empty()) continue;
    if (access(file.c_str(), R_OK) != 0)
      fail_as(kind_of_errno(errno, ErrorKind::read), "{}: cannot be read: {}", file.string(),
              g_strerror(errno));
    settings.tls = true;
  }
}

BrokerSettings checked_broker_settings(Protocol protocol, BrokerSettings settings) {
  const ProtocolInfo info = protocol_info(protocol);
  if (info.connect == nullptr) {
    unsupported("this build has no {0}: install {1} and build with -D{0}=enabled", info.name, info.package);
  }
  check(!settings.address.empty(), "the property 'address' is not set");
  // Do not quote the address in this error: it contains credentials, and errors are logged.
  check(settings.address.find('@') == std::string::npos,
        "address: expected HOST:PORT, found credentials too; give those as username and password");
  check_credentials(settings);

  const std::string address(take_scheme(trimmed(settings.address), info, settings.tls));
  std::vector<std::string> hosts = protocol == Protocol::kafka ? split(address, ',') : std::vector{address};
  for (std::string& host : hosts) {
    host = with_port(std::string(trimmed(host)), settings.tls ? info.tls_port : info.port);
  }
  settings.address = join(hosts, ",");

  if (settings.topic.empty()) settings.topic = info.topic;
  check(std::ranges::all_of(topic_for(settings.topic, "", info), info.is_topic_char),
        "topic: expected {}, found '{}'", info.topic_rule, settings.topic);
  settings.status_topic =
      substitute(settings.status_topic, "{host}", topic_for("{stream}", g_get_host_name(), info));
  check(protocol != Protocol::mqtt || (std::ranges::all_of(settings.status_topic, is_mqtt_topic_char) &&
                                       g_utf8_validate(settings.status_topic.c_str(), -1, nullptr) != FALSE),
        "status-topic: expected {}, found '{}'", info.topic_rule, settings.status_topic);
  return settings;
}

Remote broker_remote(Protocol protocol, const BrokerSettings& settings) {
  const ProtocolInfo info = protocol_info(protocol);
  const std::string broker = message("{}://{}", info.name, settings.address);
  // The destination leaves out the password and the certificates, so that correcting them keeps the backlog.
  return {.queue = {.broker = broker, .destination = message("{} {}", broker, settings.username)},
          // A broker allows one connection for a client id, and a connection has one last will.
          .identity = {message("{} {}", static_cast<int>(settings.sasl_mechanism), settings.tls),
                       settings.password, settings.client_id, settings.ca_file, settings.cert_file,
                       settings.key_file, settings.client_id.empty() ? settings.status_topic : ""},
          .connect = [info, settings](const std::stop_token& stop) { return info.connect(settings, stop); },
          .topic = settings.topic,
          .topic_of = [info, topic = settings.topic](
                          const std::string& stream) { return topic_for(topic, stream, info); }};
}

void probe_broker(Protocol protocol, const BrokerSettings& given, const std::stop_token& stop) {
  // A process that runs the site must keep its connection and its status.
  BrokerSettings settings = given;
  if (protocol == Protocol::mqtt && !settings.client_id.empty()) settings.client_id += "-check";
  settings.status_topic.clear();
  protocol_info(protocol).connect(settings, stop);
}

}  // namespace ocellus
