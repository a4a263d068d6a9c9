#include "elements/src/source_runner.hpp"

#include <utility>

#include "elements/src/watchdog.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/logging.hpp"
#include "elements/support/passwords.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

/// How long a connection is given to close. A stop holds up a state change, so it allows less.
constexpr auto max_closing_time = 4s;
constexpr auto max_closing_time_at_stop = 1s;
constexpr double default_poll_interval = 1;

std::chrono::steady_clock::duration in_ticks(std::chrono::duration<double> time) {
  return std::chrono::duration_cast<std::chrono::steady_clock::duration>(time);
}

}  // namespace

SourceRunner::SourceRunner(SourceSettings settings, GstElement* element, Role role)
    : settings_(std::move(settings)),
      element_(element),
      role_(role),
      feed_(PacketFeed::of(element)),
      packets_(settings_.record_uri.empty() ? feed_ : nullptr),
      first_(take_kept()),
      channel_(first_.channel),
      backoff_(settings_),
      was_live_(first_.connection != nullptr),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

SourceRunner::Kept SourceRunner::take_kept() const {
  if (const std::shared_ptr<void> kept =
          feed_->kept_connections().exchange(static_cast<int>(role_), nullptr)) {
    Kept parts = std::exchange(*static_cast<Kept*>(kept.get()), {});
    parts.channel->change_reader();
    return parts;
  }
  return {.channel = std::make_shared<FrameChannel>(may_be_live(settings_), settings_.is_audio()),
          .replays = std::make_shared<ReplayFilter>(),
          .rate_limit = settings_.fps > 0 ? std::make_shared<RateLimit>(settings_.fps) : nullptr};
}

bool SourceRunner::keep(const std::shared_ptr<Connection>& connection,
                        const Connection::Status& status) const {
  const bool works =
      status.kind && status.kind != StreamKind::recording && !status.failure && !status.has_ended;
  if (!works || !feed_->kept_connections().is_wanted()) return false;
  const auto close_if_left = [](const Kept* left) {
    if (left->connection) {
      left->connection->close();
      left->connection->wait_until_closed(max_closing_time);
    }
    delete left;
  };
  channel_->change_reader();
  feed_->kept_connections().exchange(
      static_cast<int>(role_),
      std::shared_ptr<Kept>(new Kept{connection, channel_, first_.replays, first_.rate_limit},
                            close_if_left));
  return true;
}

void SourceRunner::run(const std::stop_token& stop) {
  try {
    for (auto next = read_once(stop); next && sleep_until(*next, stop);) next = read_once(stop);
  } catch (const std::exception& error) {
    end(with_address({bus_code_for(ErrorKind::read), error.what()}));
  }
}

std::optional<SourceRunner::Clock::time_point> SourceRunner::read_once(const std::stop_token& stop) {
  if (!was_live_ || is_lost_) Log(element_).info("connecting to {}", settings_.address());
  const Clock::time_point opened = Clock::now();
  const std::shared_ptr<Connection> connection =
      first_.connection ? std::exchange(first_.connection, nullptr) : Connection::open(next_setup());
  const Outcome outcome = watch(*connection, stop);
  if (stop.stop_requested() && keep(connection, outcome.status)) return {};
  connection->close();
  const auto next = stop.stop_requested() ? std::nullopt : plan_next(outcome, opened);
  close(*connection, stop);
  return next;
}

Connection::Setup SourceRunner::next_setup() const {
  Connection::Setup setup{.settings = settings_,
                          .channel = channel_,
                          .packets = packets_,
                          .decodes = role_ == Role::decode,
                          .replays = first_.replays,
                          .rate_limit = first_.rate_limit,
                          .was_live = was_live_ || (role_ == Role::copy && channel_->status().is_live),
                          .is_discontinuous = !was_live_ || is_lost_};
  GList* const contexts = gst_element_get_contexts(element_);
  for (const GList* link = contexts; link != nullptr; link = link->next)
    setup.contexts.emplace_back(static_cast<GstContext*>(link->data));
  g_list_free(contexts);
  return setup;
}

SourceRunner::Outcome SourceRunner::watch(Connection& connection, const std::stop_token& stop) {
  Watchdog watchdog(settings_);
  for (bool is_connected = false;;) {
    Connection::Status status = connection.wait_for_change(Watchdog::interval, stop);
    if (status.kind && !std::exchange(is_connected, true)) on_connected(status);
    pass_on_warnings(connection);
    if (watchdog.is_over(status) || stop.stop_requested()) return {std::move(status), watchdog.uptime()};
  }
}

void SourceRunner::on_connected(const Connection::Status& status) {
  const bool is_live = status.kind != StreamKind::recording;
  if (!std::exchange(was_live_, is_live) || is_lost_)
    Log(element_).info("connected to a {}: {}", is_live ? "live stream" : "recording", status.caps);
  if (std::exchange(is_lost_, false) && role_ == Role::decode)
    post_info(element_, {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED}, "frames are coming again");
}

/// A warning keeps its own element as its source, so that it is not taken for a lost connection.
void SourceRunner::pass_on_warnings(Connection& connection) const {
  for (Ref<GstMessage>& warning : connection.take_warnings()) {
    Log(element_).info("{}", describe_bus_error(warning.get()));
    // A network reader's warnings repeat with every connection, and may hold its password.
    if (!channel_->status().is_live) gst_element_post_message(element_, warning.release());
  }
}

std::optional<SourceRunner::Clock::time_point> SourceRunner::plan_next(const Outcome& outcome,
                                                                       Clock::time_point opened) {
  const Connection::Status& status = outcome.status;
  if (status.kind == StreamKind::polled && !status.failure) {
    backoff_ = Backoff(settings_);
    const std::chrono::duration<double> interval(settings_.poll_interval.value_or(default_poll_interval));
    return opened + in_ticks(interval);
  }
  const bool is_live = channel_->status().is_live;
  const bool reconnects = is_live && settings_.reconnect && (status.failure || status.is_remote);
  const BusError cause = status.failure.value_or(BusError(bus_code_for(ErrorKind::read), "the stream ended"));
  if (role_ == Role::decode && (reconnects || (is_live && status.failure)))
    channel_->note_outage(cause.what());
  if (!reconnects) {
    end(status.failure ? std::optional(with_address(*status.failure)) : std::nullopt);
    return {};
  }
  is_lost_ = true;
  report_outage(with_address(cause));
  const std::chrono::duration<double> delay = backoff_.next(outcome.uptime);
  Log(element_).info("reconnecting in {:.2f} s", delay.count());
  return Clock::now() + in_ticks(delay);
}

void SourceRunner::report_outage(const BusError& failure) {
  if (role_ == Role::decode) return post_warning(element_, failure.code, failure.what(), failure.where);
  Log(element_).info("record-uri: {}", failure.what());
  packets_->set_problem({.text = message("record-uri: {}", failure.what()), .is_outage = true});
}

void SourceRunner::end(const std::optional<BusError>& failure) {
  if (role_ == Role::decode) return channel_->end(failure);
  if (failure) {
    packets_->set_problem({message("record-uri: {}", failure->what())});
  } else if (channel_->status().is_live) {
    report_outage(with_address({bus_code_for(ErrorKind::read), "the stream ended"}));
  }
  channel_->end(std::nullopt);
}

void SourceRunner::close(Connection& connection, const std::stop_token& stop) {
  if (connection.wait_until_closed(max_closing_time, stop)) return;
  if (connection.wait_until_closed(max_closing_time_at_stop)) return;
  ++abandoned_;
  Log(element_).warning("abandoning a connection to {} that does not close", settings_.address());
}

BusError SourceRunner::with_address(const BusError& failure) const {
  return {failure.code, without_passwords(settings_.address() + ": " + failure.what()), failure.where};
}

}  // namespace ocellus
