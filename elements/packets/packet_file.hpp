#pragma once

#include <cstdio>

#include "elements/packets/container.hpp"
#include "elements/support/files/retention.hpp"

namespace ocellus {

/// A video file that packets are copied into. It gets its name with its first frames, and plays from then on:
/// after a kill, and after a write that fails, which is undone. Such a failure is thrown.
class PacketFile {
 public:
  /// The first packet is a key frame. A file of that name is replaced, once all the packets are written.
  /// `retention` outlives this object, and deletes the file only afterwards.
  PacketFile(std::filesystem::path path, Packets packets, const Retention& retention);
  /// Completes the file as far as the disk allows. It plays either way.
  ~PacketFile();
  PacketFile(const PacketFile&) = delete;
  PacketFile& operator=(const PacketFile&) = delete;

  /// Whether a GOP that starts with this key frame can go in the file.
  bool takes(const Packet& key) const { return key.format->picture == layout_.format->picture; }
  /// After a failure, next_number() tells how many were written.
  void append(Packets packets);
  /// Gives the file a further name, as a hard link. Returns false if the file system does not allow that.
  bool link_as(const std::filesystem::path& name);
  bool is_deleted() const;

  const std::filesystem::path& path() const { return path_; }
  /// The number after that of the last packet.
  std::int64_t next_number() const { return next_number_; }

 private:
  void append_fragment(Packets packets);
  /// Returns false, with errno set, unless all is written.
  bool write_at(std::int64_t position, std::string_view bytes) const;

  /// The latest name.
  std::filesystem::path path_;
  const Retention& retention_;
  Retention::Hold hold_;
  const Container container_;
  /// The time of the first frame.
  const std::int64_t start_;
  FileLayout layout_;
  std::int64_t next_number_ = 0;
  /// The last packet's format, and whether any has had other parameter sets than the header.
  std::shared_ptr<const PacketFormat> last_format_;
  bool has_other_parameters_ = false;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace ocellus
