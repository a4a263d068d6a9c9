// A BrokerLink to Kafka, on librdkafka.
#include <librdkafka/rdkafka.h>

#include <array>
#include <map>
#include <utility>

#include "elements/publish/broker_link.hpp"

namespace ocellus {
namespace {

constexpr int polling_milliseconds = 100;

std::map<std::string, std::string> kafka_options(const BrokerAccess& access) {
  const bool uses_sasl = !access.username.empty();
  std::map<std::string, std::string> options{
      {"bootstrap.servers", access.address},
      {"client.id", access.client_id.empty() ? "ocellus" : access.client_id},
      // With idempotence, the library's own retries neither reorder nor duplicate messages.
      {"enable.idempotence", "true"},
      // Shorter than BrokerLink::timeout, so that an unknown topic is reported as such.
      {"topic.metadata.propagation.max.ms", "10000"},
      {"security.protocol", message("{}{}", uses_sasl ? "sasl_" : "", access.tls ? "ssl" : "plaintext")},
      {"ssl.endpoint.identification.algorithm", "https"},
      {"ssl.ca.location", access.ca_file},
      {"ssl.certificate.location", access.cert_file},
      {"ssl.key.location", access.key_file},
      {"sasl.username", access.username},
      {"sasl.password", access.password},
  };
  constexpr std::array mechanisms{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"};
  if (uses_sasl) options["sasl.mechanism"] = mechanisms.at(static_cast<std::size_t>(access.sasl_mechanism));
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  return options;
}

/// Maps a delivery result to a status. A message that caused the error is not retried, because it would block
/// the messages behind it.
Message::Status status_after(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR: return Message::Status::delivered;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: return Message::Status::rejected;
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC: return Message::Status::topic_rejected;
    default: return Message::Status::waiting;
  }
}

/// What to add to an authentication error. Before 2.6.1, librdkafka repeats its nonce, against RFC 5802.
std::string authentication_hint(const BrokerAccess& access) {
  if (access.sasl_mechanism == BrokerAccess::Sasl::plain || rd_kafka_version() >= 0x02060100) return "";
  return message(
      "; if the password is right, the cause is librdkafka {}: Kafka 4 rejects the SCRAM of versions before "
      "2.6.1, so upgrade the library, or use sasl-mechanism plain with TLS",
      rd_kafka_version_str());
}

class KafkaLink final : public BrokerLink {
 public:
  KafkaLink(const BrokerAccess& access, const std::stop_token& stop)
      : authentication_hint_(authentication_hint(access)) {
    std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> conf(rd_kafka_conf_new(),
                                                                      rd_kafka_conf_destroy);
    std::array<char, 512> error_text{};
    for (const auto& [name, value] : kafka_options(access)) {
      const auto result =
          rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error_text.data(), error_text.size());
      check(result == RD_KAFKA_CONF_OK, "{}", error_text.data());
    }
    rd_kafka_conf_set_opaque(conf.get(), this);
    rd_kafka_conf_set_log_cb(conf.get(), nullptr);
    rd_kafka_conf_set_error_cb(conf.get(), on_error);
    rd_kafka_conf_set_dr_msg_cb(conf.get(), on_delivery_report);
    producer_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf.get(), error_text.data(), error_text.size()));
    check(producer_ != nullptr, "{}", error_text.data());
    std::ignore = conf.release();  // The producer owns it now.

    bool answered = false;
    const auto ask = [&] {
      char* const cluster = rd_kafka_clusterid(producer_.get(), polling_milliseconds);
      answered = cluster != nullptr;
      rd_kafka_mem_free(producer_.get(), cluster);
      poll_events(answered ? 0 : 10);
    };
    await_broker([&] { return int{!answered}; }, ask, stop);
  }

  ~KafkaLink() override {
    rd_kafka_purge(producer_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  }

  void deliver(std::span<Message> messages, const std::stop_token& stop) override {
    poll_events(0);
    do {
      for (Message& entry : messages) {
        if (entry.status == Message::Status::waiting) produce(entry);
      }
      await_broker([&] { return in_flight_; }, [&] { poll_events(polling_milliseconds); }, stop);
      check(failure_.empty(), "{}", failure_);
    } while (std::exchange(has_rejected_timestamp_, false));
  }

 private:
  void produce(Message& entry) {
    // Given a time of 0, the library takes the present one.
    const std::int64_t milliseconds = entry.capture_time / 1'000'000;
    // Messages with one key share a partition, which keeps each stream in order.
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        producer_.get(), RD_KAFKA_V_TOPIC(entry.topic.c_str()), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(entry.stream.data(), entry.stream.size()),
        RD_KAFKA_V_VALUE(entry.text.data(), entry.text.size()), RD_KAFKA_V_TIMESTAMP(milliseconds),
        RD_KAFKA_V_OPAQUE(&entry), RD_KAFKA_V_END);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      ++in_flight_;
    } else {
      set_status(entry, code);
    }
  }

  void poll_events(int milliseconds) {
    rd_kafka_poll(producer_.get(), milliseconds);
    check(failure_.empty(), "{}", failure_);
  }

  void set_status(Message& entry, rd_kafka_resp_err_t code) {
    // A topic may limit a record's age. The message still has its capture time in its text.
    if (code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP && std::exchange(entry.capture_time, 0) != 0) {
      has_rejected_timestamp_ = true;
      return;
    }
    entry.status = status_after(code);
    if (entry.status == Message::Status::delivered) return;
    (entry.status == Message::Status::waiting ? failure_ : entry.rejection) = rd_kafka_err2str(code);
  }

  static void on_delivery_report(rd_kafka_t* /*producer*/, const rd_kafka_message_t* report, void* data) {
    auto& link = *static_cast<KafkaLink*>(data);
    --link.in_flight_;
    link.set_status(*static_cast<Message*>(report->_private), report->err);
  }

  /// librdkafka recovers by itself when only some of a cluster's brokers are down.
  static void on_error(rd_kafka_t* /*producer*/, int code, const char* reason, void* data) {
    auto& link = *static_cast<KafkaLink*>(data);
    const bool all_down = code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    if (!all_down || link.last_error_.empty()) link.last_error_ = reason;
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) link.last_error_ += link.authentication_hint_;
    if (all_down || code == RD_KAFKA_RESP_ERR__FATAL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
      link.failure_ = link.last_error_;
    }
  }

  const std::string authentication_hint_;
  std::size_t in_flight_ = 0;
  bool has_rejected_timestamp_ = false;
  std::string last_error_;
  std::string failure_;
  std::unique_ptr<rd_kafka_t, void (*)(rd_kafka_t*)> producer_{nullptr, rd_kafka_destroy};
};

}  // namespace

std::unique_ptr<BrokerLink> connect_to_kafka(const BrokerAccess& access, const std::stop_token& stop) {
  return std::make_unique<KafkaLink>(access, stop);
}

}  // namespace ocellus
