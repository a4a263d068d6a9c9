#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "elements/packets/packet.hpp"
#include "elements/support/files/retention.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// When a frame was captured, on the packets' timeline.
struct Moment {
  std::int64_t time = 0;
  /// How far off that may be, if the frame was not decoded from these packets.
  std::int64_t margin = 0;
};

struct ClipRequest {
  std::filesystem::path path;
  Moment moment;
};

/// Decides which packets go in which file, and writes them. Only a Recorder's thread uses it.
class PacketWriter {
 public:
  struct Work {
    /// All that the ring holds, and the part of it that no later packet will be shown before.
    Packets ring;
    Packets settled;
    /// The number of the first packet that ever entered the ring.
    std::int64_t first_number = 0;
    /// The requests since the last call, and the moment of the latest frame that has been analysed.
    std::vector<ClipRequest> requests;
    std::optional<Moment> analysed;
    /// The stream is down, so no packet of the time until now is still to come.
    bool is_down = false;
  };

  struct Progress {
    /// The ring may drop the GOPs before the one that has this packet.
    std::int64_t keep_from = 0;
    /// For a writer that takes every packet: the number of the first that is neither written nor lost.
    std::optional<std::int64_t> unwritten_from;
    /// The frames or clips that have been lost so far, and the clips that would be if there were no more
    /// calls.
    std::int64_t lost = 0;
    std::int64_t owed = 0;
    /// Counts the writes that have succeeded.
    std::int64_t writes = 0;
    /// The writer wants each packet as soon as it comes.
    bool is_waiting = false;
    /// The caller takes these.
    std::vector<std::string> warnings;
  };

  explicit PacketWriter(Retention files) : retention(std::move(files)) {}
  virtual ~PacketWriter() = default;
  /// After it has thrown, the next call tries again with what the ring still holds.
  virtual void write(const Work& work) = 0;

  const Retention retention;
  Progress progress;
};

}  // namespace ocellus
