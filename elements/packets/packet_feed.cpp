#include "elements/packets/packet_feed.hpp"

#include <algorithm>
#include <utility>

namespace ocellus {
namespace {

using FeedOwner = std::shared_ptr<PacketFeed>;
constexpr const char* feed_key = "ocellus-packet-feed";

GstCaps* packet_time_caps() {
  static GstCaps* const caps = [] {
    GstCaps* const created = gst_caps_new_empty_simple("timestamp/x-ocellus-packet");
    GST_MINI_OBJECT_FLAG_SET(created, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    return created;
  }();
  return caps;
}

}  // namespace

std::shared_ptr<PacketFeed> PacketFeed::of(GstElement* element) {
  static std::mutex creating;
  const std::scoped_lock lock(creating);
  if (g_object_get_data(G_OBJECT(element), feed_key) == nullptr)
    std::make_shared<PacketFeed>()->give_to(element);
  return *static_cast<FeedOwner*>(g_object_get_data(G_OBJECT(element), feed_key));
}

void PacketFeed::give_to(GstElement* element) {
  g_object_set_data_full(G_OBJECT(element), feed_key, new FeedOwner(shared_from_this()),
                         [](gpointer owner) { delete static_cast<FeedOwner*>(owner); });
}

void PacketFeed::subscribe(const std::shared_ptr<Subscriber>& subscriber) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(subscribers_, [](const auto& each) { return each.expired(); });
  subscribers_.push_back(subscriber);
}

bool PacketFeed::has_subscribers() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(subscribers_, [](const auto& each) { return !each.expired(); });
}

void PacketFeed::publish(Packet packet, const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  // A connection that was abandoned must not mix its packets with those of the next.
  if (closing.stop_requested()) return;
  packet.number = count_++;
  latest_time_ = std::max(latest_time_.value_or(packet.time), packet.time);
  utc_offset_ = packet.time - packet.utc;
  problem_ = {};
  const auto subscribers = subscribers_;
  lock.unlock();
  const auto shared = std::make_shared<const Packet>(std::move(packet));
  for (const auto& each : subscribers) {
    if (const auto subscriber = each.lock()) subscriber->on_packet(shared, closing);
  }
}

std::optional<std::int64_t> PacketFeed::latest_time() const {
  const std::scoped_lock lock(mutex_);
  return latest_time_;
}

std::int64_t PacketFeed::time_at(std::int64_t utc) const {
  const std::scoped_lock lock(mutex_);
  return utc + utc_offset_;
}

void PacketFeed::set_problem(Problem problem) {
  const std::scoped_lock lock(mutex_);
  problem_ = std::move(problem);
}

PacketFeed::Problem PacketFeed::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

void set_packet_time(GstBuffer* writable_buffer, std::int64_t time) {
  gst_buffer_add_reference_timestamp_meta(writable_buffer, packet_time_caps(),
                                          static_cast<GstClockTime>(std::max<std::int64_t>(time, 0)),
                                          GST_CLOCK_TIME_NONE);
}

std::optional<std::int64_t> packet_time_of(GstBuffer* buffer) {
  const GstReferenceTimestampMeta* const meta =
      gst_buffer_get_reference_timestamp_meta(buffer, packet_time_caps());
  return meta != nullptr ? std::optional(static_cast<std::int64_t>(meta->timestamp)) : std::nullopt;
}

}  // namespace ocellus
