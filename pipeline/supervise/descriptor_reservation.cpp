#include "pipeline/supervise/descriptor_reservation.hpp"

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <mutex>
#include <vector>

#include "elements/base/reconnection.hpp"

namespace ocellus::pipeline {
namespace {

/// A camera that is down gives no frame, and must not keep the others waiting.
constexpr std::chrono::seconds max_reservation_time{10};

std::mutex reservations_mutex;
std::vector<const DescriptorReservation*> reservations;

/// Each bus and buffer pool takes two, and RTSP has sockets and a main loop too. A video has pools and a
/// file.
std::size_t descriptors_for(const Source& source) {
  std::size_t count = source.is_remote() ? 24 : 12;
  if (source.properties.contains("record-uri")) count += 16;
  for (const Output& output : source.outputs) count += output.is_video() || output.is_copy() ? 6 : 2;
  return count;
}

int descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT_MAX));
}

/// Keeps a sixteenth of the limit, or 64, for reconnections, brokers and the HTTP server. It searches from
/// the highest number down, where the free ones are, as listing the open ones would slow each start.
bool has_free_descriptors(std::size_t wanted) {
  int next = descriptor_limit();
  wanted += static_cast<std::size_t>(std::min(next / 16, 64));
  while (wanted > 0 && next > 0) {
    std::vector<pollfd> numbers(std::min(wanted, static_cast<std::size_t>(next)));
    for (pollfd& number : numbers) number.fd = --next;
    poll(numbers.data(), numbers.size(), 0);
    wanted -= static_cast<std::size_t>(std::ranges::count(numbers, POLLNVAL, &pollfd::revents));
  }
  return wanted == 0;
}

}  // namespace

DescriptorReservation::DescriptorReservation(const Source& source, std::function<bool()> has_started,
                                             const std::stop_token& stop)
    : count_(descriptors_for(source)),
      may_retry_(source.may_be_camera()),
      has_started_(std::move(has_started)) {
  constexpr std::chrono::milliseconds pause(100);
  while (!try_to_decide() && sleep_until(std::chrono::steady_clock::now() + pause, stop)) continue;
}

DescriptorReservation::~DescriptorReservation() {
  const std::scoped_lock lock(reservations_mutex);
  std::erase(reservations, this);
}

bool DescriptorReservation::try_to_decide() {
  const std::scoped_lock lock(reservations_mutex);
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(reservations,
                [&](const auto* other) { return now > other->expiry_ || other->has_started_(); });
  std::size_t wanted = count_;
  for (const DescriptorReservation* other : reservations) wanted += other->count_;
  is_granted_ = has_free_descriptors(wanted);
  // Near the limit sources start only a few at a time. Refuse a camera at once, so that users soon see why.
  if (!is_granted_) {
    return reservations.empty() ||
           (may_retry_ && !has_free_descriptors(static_cast<std::size_t>(descriptor_limit() / 4)));
  }
  expiry_ = now + max_reservation_time;
  reservations.push_back(this);
  return true;
}

}  // namespace ocellus::pipeline
