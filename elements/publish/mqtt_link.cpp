#include <glib.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <poll.h>
#include <sys/socket.h>

#include <map>
#include <system_error>

#include "elements/publish/broker_link.hpp"

namespace ocellus {
namespace {

constexpr int keepalive_seconds = 30;
constexpr int at_least_once = 1;
constexpr int serving_milliseconds = 100;

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

/// The broker does not speak the version that was tried.
struct OlderBroker : Error {
  using Error::Error;
};

class MqttLink final : public BrokerLink {
 public:
  MqttLink(const BrokerAccess& access, int version, const std::stop_token& stop) {
    [[maybe_unused]] static const int started = mosquitto_lib_init();
    client_.reset(mosquitto_new(or_null(access.client_id), true, this));
    check(client_ != nullptr, "an MQTT client cannot be made: {}", std::generic_category().message(errno));
    mosquitto_int_option(client_.get(), MOSQ_OPT_PROTOCOL_VERSION, version);
    mosquitto_int_option(client_.get(), MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_log_callback_set(client_.get(), on_log);
    mosquitto_connect_callback_set(client_.get(), on_connect);
    mosquitto_publish_v5_callback_set(client_.get(), on_acknowledged);
    expect(mosquitto_username_pw_set(client_.get(), or_null(access.username), or_null(access.password)));
    if (access.tls) use_tls(access);

    g_autofree char* host = nullptr;
    int port = 0;
    g_uri_split_network(("mqtt://" + access.address).c_str(), G_URI_FLAGS_NONE, nullptr, &host, &port,
                        nullptr);
    // The other kind of connecting cannot be interrupted, and takes minutes if packets are dropped.
    expect(mosquitto_connect_async(client_.get(), host, port, keepalive_seconds));
    await_broker([&] { return int{!accepted_}; }, [&] { go_on_connecting(); }, stop);
  }

  ~MqttLink() override { mosquitto_disconnect(client_.get()); }

  void deliver(std::span<Message> letters, const std::stop_token& stop) override {
    serve(0);
    for (Message& letter : letters) {
      int id = 0;
      const int code =
          mosquitto_publish(client_.get(), &id, letter.topic.c_str(), static_cast<int>(letter.text.size()),
                            letter.text.data(), at_least_once, false);
      if (code == MOSQ_ERR_OVERSIZE_PACKET || code == MOSQ_ERR_PAYLOAD_SIZE ||
          code == MOSQ_ERR_MALFORMED_UTF8 || code == MOSQ_ERR_INVAL) {
        letter.status = Message::Status::rejected;
        letter.rejection = mosquitto_strerror(code);
      } else {
        expect(code);
        unacknowledged_[id] = &letter;
      }
    }
    await_broker([&] { return unacknowledged_.size(); }, [&] { serve(serving_milliseconds); }, stop);
  }

 private:
  void use_tls(const BrokerAccess& access) {
    const bool trusts_system = access.ca_file.empty();
    mosquitto_int_option(client_.get(), MOSQ_OPT_TLS_USE_OS_CERTS, int{trusts_system});
    // Without this, OpenSSL would ask the terminal for an encrypted key's passphrase.
    const auto no_passphrase = [](char* /*buffer*/, int /*size*/, int /*writing*/, void* /*link*/) {
      return 0;
    };
    expect(mosquitto_tls_set(client_.get(), or_null(access.ca_file.native()),
                             trusts_system ? "/etc/ssl/certs" : nullptr, or_null(access.cert_file.native()),
                             or_null(access.key_file.native()), no_passphrase));
  }

  void serve(int milliseconds) { expect(mosquitto_loop(client_.get(), milliseconds, 1)); }

  /// With TLS the library overlooks a connection that has failed, and would spin on it.
  void go_on_connecting() {
    serve(serving_milliseconds);
    pollfd socket{mosquitto_socket(client_.get()), 0, 0};
    char next = 0;
    const bool is_dead = poll(&socket, 1, 0) > 0 && recv(socket.fd, &next, 1, MSG_PEEK | MSG_DONTWAIT) <= 0;
    check(accepted_ || !is_dead, "Connection refused or broken before TLS was set up");
  }

  void expect(int code) const {
    const int error = errno;
    if (refusal_ == CONNACK_REFUSED_PROTOCOL_VERSION || refusal_ == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION) {
      throw OlderBroker("it speaks neither MQTT 5 nor 3.1.1");
    }
    check(refusal_ == 0, "it refuses the client: {}",
          refusal_ < MQTT_RC_UNSPECIFIED ? mosquitto_connack_string(refusal_)
                                         : mosquitto_reason_string(refusal_));
    if (code == MOSQ_ERR_SUCCESS) return;
    if (!logged_error_.empty()) fail("{}", logged_error_);
    fail("{}", code == MOSQ_ERR_ERRNO ? std::generic_category().message(error) : mosquitto_strerror(code));
  }

  static MqttLink& of(void* link) { return *static_cast<MqttLink*>(link); }

  /// The first error in the log says more than the code, for TLS above all.
  static void on_log(mosquitto* /*client*/, void* link, int level, const char* text) {
    if (level == MOSQ_LOG_ERR && of(link).logged_error_.empty()) of(link).logged_error_ = text;
  }

  static void on_connect(mosquitto* /*client*/, void* link, int reason) {
    of(link).accepted_ = reason == 0;
    of(link).refusal_ = reason;
  }

  static void on_acknowledged(mosquitto* /*client*/, void* link, int id, int reason,
                              const mosquitto_property* /*properties*/) {
    const auto entry = of(link).unacknowledged_.extract(id);
    if (!entry) return;
    using enum Message::Status;
    Message& letter = *entry.mapped();
    letter.status = reason < MQTT_RC_UNSPECIFIED ? delivered : rejected;
    if (letter.status == rejected) letter.rejection = mosquitto_reason_string(reason);
    if (reason == MQTT_RC_NOT_AUTHORIZED || reason == MQTT_RC_TOPIC_NAME_INVALID)
      letter.status = topic_rejected;
  }

  bool accepted_ = false;
  int refusal_ = 0;
  std::string logged_error_;
  /// By message id.
  std::map<int, Message*> unacknowledged_;
  std::unique_ptr<mosquitto, void (*)(mosquitto*)> client_{nullptr, mosquitto_destroy};
};

}  // namespace

std::unique_ptr<BrokerLink> connect_to_mqtt(const BrokerAccess& access, const std::stop_token& stop) {
  // Only in version 5 does a broker say that it has thrown a message away.
  try {
    return std::make_unique<MqttLink>(access, MQTT_PROTOCOL_V5, stop);
  } catch (const OlderBroker&) {
    return std::make_unique<MqttLink>(access, MQTT_PROTOCOL_V311, stop);
  }
}

}  // namespace ocellus
