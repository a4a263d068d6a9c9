#include "elements/packets/packet_file.hpp"

#include <gst/gst.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <utility>

#include "elements/support/file_marks.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int error) {
  fail_as(kind_of_errno(error, ErrorKind::write), "{}: cannot be written: {}", path.string(),
          g_strerror(error));
}

/// Creates the folder, and returns a name in it that nothing else uses.
fs::path hidden_name_beside(const fs::path& path) {
  std::error_code error;
  create_directories(path.parent_path(), error);
  if (error) fail_to_write(path, error.value());
  return path.parent_path() / message(".new-{:08x}{:08x}", g_random_int(), g_random_int());
}

/// Removes a hidden name, unless it has been renamed.
struct HiddenName {
  fs::path path;

  ~HiddenName() { unlink(path.c_str()); }
};

std::int64_t to_ticks(std::int64_t nanoseconds) {
  return static_cast<std::int64_t>(
      gst_util_uint64_scale_round(static_cast<guint64>(nanoseconds), ticks_per_second, GST_SECOND));
}

/// Players seek to the start of a fragment, so each GOP starts one. JPEG has one for each second.
Packets first_fragment(Packets packets) {
  std::size_t size = 1;
  for (; size < packets.size(); ++size) {
    const Packet& packet = *packets[size];
    if (packet.is_key && (!packets[size - 1]->is_key || packet.time - packets.front()->time >= GST_SECOND))
      break;
  }
  return packets.first(size);
}

}  // namespace

PacketFile::PacketFile(fs::path path, Packets packets, const Retention& retention)
    : path_(std::move(path)),
      retention_(retention),
      container_(container_for(path_)),
      start_(packets.front()->time),
      layout_{.format = packets.front()->format,
              .utc = packets.front()->utc,
              .mark = packets.front()->is_live ? live_mark : file_source_mark},
      last_format_(layout_.format) {
  const HiddenName hidden{hidden_name_beside(path_)};
  file_.reset(std::fopen(hidden.path.c_str(), "wxe"));
  const std::string header = container_.header(layout_);
  if (!file_ || !write_at(0, header)) fail_to_write(path_, errno);
  layout_.size = std::ssize(header);
  append(packets);
  if (std::rename(hidden.path.c_str(), path_.c_str()) != 0) fail_to_write(path_, errno);
  hold_ = retention_.hold(path_);
}

PacketFile::~PacketFile() {
  const std::string index = container_.index(layout_);
  if (write_at(layout_.size, index)) {
    layout_.index_size = std::ssize(index);
    write_at(0, container_.header(layout_));
  } else {
    std::ignore = ftruncate(fileno(file_.get()), layout_.size);
  }
}

void PacketFile::append(Packets packets) {
  for (; !packets.empty(); packets = packets_from(packets, next_number_))
    append_fragment(first_fragment(packets));
}

void PacketFile::append_fragment(Packets packets) {
  std::vector<Sample> samples;
  const PacketFormat* previous = last_format_.get();
  for (const PacketPtr& packet : packets) {
    // The leading pictures of the first key frame refer to frames that the file lacks.
    if (packet->time < start_) continue;
    // Parameter sets that differ from the header's go in the stream, and wherever a player may seek to.
    const std::string& parameters = packet->format->parameter_sets;
    const bool has_changed = parameters != std::exchange(previous, packet->format.get())->parameter_sets;
    has_other_parameters_ |= has_changed;
    const bool needs_parameters = has_changed || (has_other_parameters_ && packet->is_key);
    samples.push_back({.prefix = needs_parameters ? std::string_view(parameters) : "",
                       .data = packet->data,
                       .time = to_ticks(packet->time - start_),
                       .duration = to_ticks(packet->duration),
                       .is_key = packet->is_key});
  }
  if (!samples.empty()) {
    const Fragment fragment = container_.fragment(layout_, samples);
    if (!write_at(layout_.size, fragment.bytes)) {
      const int error = errno;
      std::ignore = ftruncate(fileno(file_.get()), layout_.size);
      fail_to_write(path_, error);
    }
    if (samples.front().is_key) layout_.seek_points.push_back({samples.front().time, layout_.size});
    layout_.size += std::ssize(fragment.bytes);
    layout_.duration = fragment.end;
    ++layout_.fragments;
    // Only the stated duration changes, so a failure here costs no frame.
    write_at(0, container_.header(layout_));
    last_format_ = packets.back()->format;
  }
  next_number_ = packets.back()->number + 1;
}

bool PacketFile::link_as(const fs::path& name) {
  std::error_code ignored;
  if (equivalent(path_, name, ignored)) return true;
  const HiddenName hidden{hidden_name_beside(name)};
  if (link(path_.c_str(), hidden.path.c_str()) != 0) return false;
  if (std::rename(hidden.path.c_str(), name.c_str()) != 0) fail_to_write(name, errno);
  path_ = name;
  retention_.add(name);
  return true;
}

bool PacketFile::is_deleted() const {
  struct stat status{};
  return fstat(fileno(file_.get()), &status) != 0 || status.st_nlink == 0;
}

bool PacketFile::write_at(std::int64_t position, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(fileno(file_.get()), bytes.data(), bytes.size(), position);
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    position += std::max<ssize_t>(written, 0);
  }
  return true;
}

}  // namespace ocellus
