#pragma once

#include <deque>
#include <vector>

#include "elements/packets/packet.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The latest packets of a stream, within a bound in bytes. It does no locking of its own.
class PacketRing {
 public:
  explicit PacketRing(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Stays within the bound by dropping the oldest packets whose numbers are below `droppable`. Returns false
  /// if it had to drop any.
  bool push(PacketPtr packet, std::int64_t droppable);
  /// Drops the GOPs before the one that has this packet, or before the last if it is yet to come.
  void keep_gop_of(std::int64_t number);
  std::vector<PacketPtr> contents() const { return {packets_.begin(), packets_.end()}; }

  std::size_t max_bytes() const { return max_bytes_; }
  /// The numbers of the oldest packet, and of the next to come.
  std::int64_t begin_number() const { return end_number_ - std::ssize(packets_); }
  std::int64_t end_number() const { return end_number_; }

 private:
  void pop();

  const std::size_t max_bytes_;
  std::deque<PacketPtr> packets_;
  std::size_t bytes_ = 0;
  std::int64_t end_number_ = 0;
};

}  // namespace ocellus
