#pragma once

#include "elements/packets/packet_file.hpp"
#include "elements/packets/packet_writer.hpp"
#include "elements/support/files/file_pattern.hpp"

namespace ocellus {

/// Writes every packet, to a series of files that are named after their first frame's time.
class SegmentWriter : public PacketWriter {
 public:
  /// `length` is in nanoseconds.
  SegmentWriter(Retention files, FilePattern pattern, std::int64_t length)
      : PacketWriter(std::move(files)), pattern_(std::move(pattern)), length_(length) {
    progress.unwritten_from = 0;
  }

  void write(const Work& work) override;

 private:
  void open_file(Packets ring);
  void extend_file(Packets unwritten);
  bool starts_next_file(const Packet& packet) const;
  void lose_until(std::int64_t number);
  void warn_of_gap_before(const Packet& first);
  void note_written(Packets packets);

  const FilePattern pattern_;
  const std::int64_t length_;
  std::optional<PacketFile> file_;
  /// The time of the file's first frame.
  std::int64_t start_ = 0;
};

}  // namespace ocellus
