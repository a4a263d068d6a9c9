// A BrokerLink to an MQTT broker, on libmosquitto.
#include <glib.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <poll.h>
#include <sys/socket.h>

#include <map>
#include <string_view>
#include <system_error>
#include <utility>

#include "elements/publish/broker_link.hpp"
#include "elements/publish/mqtt_address.hpp"

namespace ocellus {
namespace {

constexpr int keepalive_seconds = 30;
constexpr int at_least_once = 1;
constexpr int loop_milliseconds = 100;
constexpr std::string_view online_status = "online";
constexpr std::string_view offline_status = "offline";
/// How long a link that closes waits for its status to be acknowledged, and how long one waits to send a
/// status again that a busy broker has refused.
constexpr std::chrono::seconds status_wait{1};

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

Message::Status status_after_puback(int reason) {
  using enum Message::Status;
  switch (reason) {
    case MQTT_RC_QUOTA_EXCEEDED:
    case MQTT_RC_MESSAGE_RATE_TOO_HIGH:
    case MQTT_RC_SERVER_BUSY:
    case MQTT_RC_SERVER_UNAVAILABLE:
    case MQTT_RC_PACKET_ID_IN_USE: return throttled;
    case MQTT_RC_NOT_AUTHORIZED:
    case MQTT_RC_TOPIC_NAME_INVALID: return topic_rejected;
    case MQTT_RC_PAYLOAD_FORMAT_INVALID:
    case MQTT_RC_PACKET_TOO_LARGE: return rejected;
    default: return reason < MQTT_RC_UNSPECIFIED ? delivered : failed;
  }
}

/// Thrown if the broker does not support the protocol version that was tried.
struct UnsupportedMqttVersion : Error {
  using Error::Error;
};

/// Thrown if the broker refuses or drops a client in a way that its status may have caused. Some brokers do
/// so for a topic that the client may not use, and some keep no retained messages.
struct StatusRefused : Error {
  using Error::Error;
};

bool may_blame_will(int connect_reason) {
  return connect_reason == CONNACK_REFUSED_NOT_AUTHORIZED || connect_reason == MQTT_RC_NOT_AUTHORIZED ||
         connect_reason == MQTT_RC_RETAIN_NOT_SUPPORTED || connect_reason == MQTT_RC_TOPIC_NAME_INVALID;
}

/// With a status topic, the link keeps a retained "online" there, and its last will is "offline". It also
/// subscribes to the topic, to correct an "offline" that is not its own: a broker may publish the will of a
/// broken connection long after the next one was made, and another connection may share the topic.
class MqttLink final : public BrokerLink {
 public:
  MqttLink(const BrokerAccess& access, int version, const std::stop_token& stop)
      : status_{.topic = access.status_topic} {
    [[maybe_unused]] static const int started = mosquitto_lib_init();
    client_.reset(mosquitto_new(or_null(access.client_id), true, this));
    check(client_ != nullptr, "an MQTT client cannot be created: {}", std::generic_category().message(errno));
    mosquitto_int_option(client_.get(), MOSQ_OPT_PROTOCOL_VERSION, version);
    mosquitto_int_option(client_.get(), MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_log_callback_set(client_.get(), on_log);
    mosquitto_connect_callback_set(client_.get(), on_connect);
    mosquitto_publish_v5_callback_set(client_.get(), on_acknowledged);
    check_result(
        mosquitto_username_pw_set(client_.get(), or_null(access.username), or_null(access.password)));
    if (has_status()) {
      mosquitto_message_callback_set(client_.get(), on_status);
      check_result(mosquitto_will_set(client_.get(), status_.topic.c_str(),
                                      static_cast<int>(offline_status.size()), offline_status.data(),
                                      at_least_once, true));
    }

    g_autofree char* host = nullptr;
    int port = 0;
    g_uri_split_network(("mqtt://" + access.address).c_str(), G_URI_FLAGS_NONE, nullptr, &host, &port,
                        nullptr);
    const bool is_name = g_hostname_is_ip_address(host) == FALSE;
    const std::string address = is_name ? reachable_address(host, port, stop) : host;
    if (access.tls) is_name ? use_tls_for_name(host, access) : use_tls(access);
    // The blocking mosquitto_connect() cannot be interrupted, and takes minutes if packets are dropped.
    check_result(mosquitto_connect_async(client_.get(), address.c_str(), port, keepalive_seconds));
    await_broker([&] { return int{!accepted_}; }, [&] { poll_connection(); }, stop);
    if (has_status()) {
      check_result(mosquitto_subscribe(client_.get(), nullptr, status_.topic.c_str(), 0));
      send_status(online_status);
      await_acknowledgements(stop);
      // Some brokers also drop the connection after they have said so.
      if (status_.status == Message::Status::topic_rejected) throw StatusRefused("it refuses the status");
    }
    is_established_ = true;
  }

  /// Without a DISCONNECT, the broker publishes the will.
  ~MqttLink() override {
    if (!has_status() || say_offline()) mosquitto_disconnect(client_.get());
  }

  void note_refused_status(const std::string& topic) {
    warning_ =
        message(R"(it does not take the status at '{}'; allow that topic, or set status-topic to "")", topic);
  }

  std::string warning() const override { return warning_; }

  void deliver(std::span<Message> messages, const std::stop_token& stop) override {
    poll_events(0);
    const bool is_refused =
        status_.status == Message::Status::throttled && Clock::now() > status_time_ + status_wait;
    if (std::exchange(is_said_to_be_offline_, false) || is_refused) send_status(online_status);
    for (Message& entry : messages) {
      int id = 0;
      const int code =
          mosquitto_publish(client_.get(), &id, entry.topic.c_str(), static_cast<int>(entry.text.size()),
                            entry.text.data(), at_least_once, false);
      if (code == MOSQ_ERR_OVERSIZE_PACKET || code == MOSQ_ERR_PAYLOAD_SIZE ||
          code == MOSQ_ERR_MALFORMED_UTF8 || code == MOSQ_ERR_INVAL) {
        entry.status = Message::Status::rejected;
        entry.rejection = mosquitto_strerror(code);
      } else {
        check_result(code);
        unacknowledged_[id] = &entry;
      }
    }
    await_acknowledgements(stop);
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool has_status() const { return !status_.topic.empty(); }

  void await_acknowledgements(const std::stop_token& stop) {
    await_broker([&] { return unacknowledged_.size(); }, [&] { poll_events(loop_milliseconds); }, stop);
  }

  void send_status(std::string_view text) {
    int id = 0;
    check_result(mosquitto_publish(client_.get(), &id, status_.topic.c_str(), static_cast<int>(text.size()),
                                   text.data(), at_least_once, true));
    status_.status = Message::Status::waiting;
    status_time_ = Clock::now();
    unacknowledged_[id] = &status_;
  }

  /// Returns whether the broker has taken the status.
  bool say_offline() {
    if (!unacknowledged_.empty()) return false;
    try {
      send_status(offline_status);
      while (!unacknowledged_.empty() && Clock::now() < status_time_ + status_wait)
        poll_events(loop_milliseconds);
    } catch (const std::exception&) {
      return false;
    }
    return status_.status == Message::Status::delivered;
  }

  void use_tls(const BrokerAccess& access) {
    const bool trusts_system = access.ca_file.empty();
    mosquitto_int_option(client_.get(), MOSQ_OPT_TLS_USE_OS_CERTS, int{trusts_system});
    check_result(mosquitto_tls_set(
        client_.get(), or_null(access.ca_file.native()), trusts_system ? "/etc/ssl/certs" : nullptr,
        or_null(access.cert_file.native()), or_null(access.key_file.native()), no_passphrase));
  }

  /// libmosquitto's own TLS setup would compare the certificate with the address that it is given.
  void use_tls_for_name(const std::string& host, const BrokerAccess& access) {
    check_result(mosquitto_int_option(client_.get(), MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0));
    check_result(mosquitto_void_option(client_.get(), MOSQ_OPT_SSL_CTX,
                                       tls_context_for(host, access, logged_error_).get()));
  }

  /// This does what mosquitto_loop() does, but that uses select(), which takes no descriptor from 1,024 up.
  void poll_events(int milliseconds) {
    mosquitto* const client = client_.get();
    pollfd socket{mosquitto_socket(client), POLLIN, 0};
    if (socket.fd < 0) check_result(MOSQ_ERR_CONN_LOST);
    if (mosquitto_want_write(client)) socket.events |= POLLOUT;
    poll(&socket, 1, milliseconds);
    if ((socket.revents & ~POLLOUT) != 0) check_result(mosquitto_loop_read(client, 1));
    if ((socket.revents & POLLOUT) != 0) check_result(mosquitto_loop_write(client, 1));
    check_result(mosquitto_loop_misc(client));
  }

  /// With TLS, libmosquitto does not notice a failed connection and would spin on it, so check the socket.
  void poll_connection() {
    poll_events(loop_milliseconds);
    pollfd socket{mosquitto_socket(client_.get()), 0, 0};
    char next = 0;
    const bool is_dead = poll(&socket, 1, 0) > 0 && recv(socket.fd, &next, 1, MSG_PEEK | MSG_DONTWAIT) <= 0;
    check(accepted_ || !is_dead, "Connection refused or broken before TLS was set up");
  }

  void check_result(int code) const {
    const int error = errno;
    if (connect_reason_ == CONNACK_REFUSED_PROTOCOL_VERSION ||
        connect_reason_ == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION) {
      throw UnsupportedMqttVersion("the broker supports neither MQTT 5 nor 3.1.1");
    }
    if (has_status() && !is_established_ &&
        (accepted_ ? code != MOSQ_ERR_SUCCESS : may_blame_will(connect_reason_)))
      throw StatusRefused("it refuses the status");
    check(connect_reason_ == 0, "it refuses the client: {}",
          connect_reason_ < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(connect_reason_)
                                                : mosquitto_reason_string(connect_reason_));
    if (code == MOSQ_ERR_SUCCESS) return;
    if (!logged_error_.empty()) fail("{}", logged_error_);
    fail("{}", code == MOSQ_ERR_ERRNO ? std::generic_category().message(error) : mosquitto_strerror(code));
  }

  static MqttLink& of(void* link) { return *static_cast<MqttLink*>(link); }

  /// Keeps the first logged error, which is more specific than the error code, especially for TLS.
  static void on_log(mosquitto* /*client*/, void* link, int level, const char* text) {
    if (level == MOSQ_LOG_ERR && of(link).logged_error_.empty()) of(link).logged_error_ = text;
  }

  static void on_connect(mosquitto* /*client*/, void* link, int reason) {
    of(link).accepted_ = reason == 0;
    of(link).connect_reason_ = reason;
  }

  /// The retained message that comes with the subscription is older than this link's own status.
  static void on_status(mosquitto* /*client*/, void* link, const mosquitto_message* status) {
    const std::string_view text(static_cast<const char*>(status->payload),
                                static_cast<std::size_t>(status->payloadlen));
    if (!status->retain && text == offline_status) of(link).is_said_to_be_offline_ = true;
  }

  static void on_acknowledged(mosquitto* /*client*/, void* link, int id, int reason,
                              const mosquitto_property* /*properties*/) {
    const auto node = of(link).unacknowledged_.extract(id);
    if (!node) return;
    Message& entry = *node.mapped();
    entry.status = status_after_puback(reason);
    if (entry.status != Message::Status::delivered) entry.rejection = mosquitto_reason_string(reason);
  }

  /// The last status that was sent, and when.
  Message status_;
  Clock::time_point status_time_;
  bool is_said_to_be_offline_ = false;
  std::string warning_;
  /// The broker has accepted the client, and then also answered its first status.
  bool accepted_ = false;
  bool is_established_ = false;
  int connect_reason_ = 0;
  std::string logged_error_;
  /// The messages in flight, by MQTT message id.
  std::map<int, Message*> unacknowledged_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_{nullptr, mosquitto_destroy};
};

std::unique_ptr<MqttLink> connect_in_any_version(const BrokerAccess& access, const std::stop_token& stop) {
  // Try MQTT 5 first: only in that version does a broker report that it has discarded a message.
  try {
    return std::make_unique<MqttLink>(access, MQTT_PROTOCOL_V5, stop);
  } catch (const UnsupportedMqttVersion&) {
    return std::make_unique<MqttLink>(access, MQTT_PROTOCOL_V311, stop);
  }
}

}  // namespace

std::unique_ptr<BrokerLink> connect_to_mqtt(const BrokerAccess& access, const std::stop_token& stop) {
  try {
    return connect_in_any_version(access, stop);
  } catch (const StatusRefused&) {
    // The results matter more than the status.
    BrokerAccess without_status = access;
    without_status.status_topic.clear();
    std::unique_ptr<MqttLink> link = connect_in_any_version(without_status, stop);
    link->note_refused_status(access.status_topic);
    return link;
  }
}

}  // namespace ocellus
