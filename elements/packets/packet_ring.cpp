#include "elements/packets/packet_ring.hpp"

#include <algorithm>
#include <utility>

namespace ocellus {
namespace {

std::size_t memory_of(const Packet& packet) { return sizeof packet + packet.data.size(); }

}  // namespace

bool PacketRing::push(PacketPtr packet, std::int64_t droppable) {
  end_number_ = packet->number + 1;
  bytes_ += memory_of(*packet);
  packets_.push_back(std::move(packet));
  const std::size_t size = packets_.size();
  while (bytes_ > max_bytes_ && packets_.size() > 1 && begin_number() < droppable) pop();
  return packets_.size() == size;
}

void PacketRing::keep_gop_of(std::int64_t number) {
  std::int64_t key = std::min(number, end_number_ - 1) - begin_number();
  while (key > 0 && !packets_[static_cast<std::size_t>(key)]->is_key) --key;
  for (; key > 0; --key) pop();
}

void PacketRing::pop() {
  bytes_ -= memory_of(*packets_.front());
  packets_.pop_front();
}

}  // namespace ocellus
