#pragma once

#include <list>

#include "elements/packets/packet_file.hpp"
#include "elements/packets/packet_writer.hpp"

namespace ocellus {

/// Writes the packets around each requested moment. Requests that overlap share one file through hard links.
class ClipWriter : public PacketWriter {
 public:
  /// `before` and `after` are in nanoseconds.
  ClipWriter(Retention files, FilePattern pattern, std::int64_t before, std::int64_t after)
      : PacketWriter(std::move(files)), pattern_(std::move(pattern)), before_(before), after_(after) {}

  void write(const Work& work) override;

 private:
  struct Clip {
    std::optional<PacketFile> file;
    /// The file's first packet, and the moment of its first event.
    PacketPtr first;
    std::int64_t first_moment = 0;
    /// The file must hold the frames up to this time.
    std::int64_t end = 0;
    std::int64_t last_key_time = 0;
    /// The time of the first packet beyond the end, once all before it is written. A later request may still
    /// extend the clip from there.
    std::optional<std::int64_t> paused_at;
    /// The file can take no more packets.
    bool is_over = false;
  };

  std::int64_t start_of(const Moment& moment) const { return moment.time - moment.margin - before_; }
  std::int64_t end_of(const Moment& moment) const { return moment.time + moment.margin + after_; }

  /// Returns false if the request must wait for packets.
  bool serve(const ClipRequest& request, Packets ring);
  bool can_share(const Clip& clip, const Moment& moment, const Packet& first, Packets ring) const;
  /// Creates or extends the clip's file with those of the packets that belong to it.
  void fill(Clip& clip, Packets packets, const std::filesystem::path& new_file = {});
  void advance(Clip& clip, Packets ring);
  void lose(const ClipRequest& request);
  void forget_the_past(const Work& work);

  const FilePattern pattern_;
  const std::int64_t before_;
  const std::int64_t after_;
  std::list<ClipRequest> requests_;
  /// The open clips, the oldest first.
  std::list<Clip> clips_;
  /// The moment of the latest request.
  std::optional<Moment> newest_;
};

}  // namespace ocellus
