#include "elements/packets/packet.hpp"

#include <algorithm>

namespace ocellus {

Packets packets_from(Packets packets, std::int64_t number) {
  if (packets.empty() || number <= packets.front()->number) return packets;
  return packets.subspan(
      std::min(static_cast<std::size_t>(number - packets.front()->number), packets.size()));
}

std::size_t group_size(Packets packets) {
  std::size_t size = 1;
  while (size < packets.size() && packets[size]->is_reordered) ++size;
  return size;
}

std::size_t key_frame_for(Packets packets, std::size_t index) {
  for (std::size_t end = std::min(index + 1, packets.size()); end > 0; --end) {
    if (packets[end - 1]->is_key) return end - 1;
  }
  while (index < packets.size() && !packets[index]->is_key) ++index;
  return index;
}

}  // namespace ocellus
