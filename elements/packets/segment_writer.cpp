#include "elements/packets/segment_writer.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/files/written_series.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

void SegmentWriter::write(const Work& work) {
  std::int64_t& next = *progress.unwritten_from;
  next = std::max(next, work.first_number);
  if (work.settled.empty()) return;
  if (work.settled.front()->number > next) {
    lose_until(work.settled.front()->number);
    file_.reset();
  }
  try {
    if (file_ && file_->is_deleted())
      fail_as(ErrorKind::not_found, "{}: deleted while it was being written", file_->path().string());
    for (Packets rest; !(rest = packets_from(work.settled, next)).empty();)
      file_ ? extend_file(rest) : open_file(work.settled);
  } catch (const std::exception&) {
    if (file_) next = std::max(next, file_->next_number());
    file_.reset();
    throw;
  }
}

/// After a failure within a GOP, the new file starts with that whole GOP again, so no frame is lost.
void SegmentWriter::open_file(Packets ring) {
  const std::size_t next = ring.size() - packets_from(ring, *progress.unwritten_from).size();
  const Packets rest = ring.subspan(key_frame_for(ring, next));
  lose_until(rest.empty() ? ring.back()->number + 1 : rest.front()->number);
  if (rest.empty()) return;
  const auto next_key =
      std::find_if(rest.begin() + 1, rest.end(), [](const auto& each) { return each->is_key; });
  start_ = rest.front()->time;
  const Packets gop(rest.begin(), next_key);
  file_.emplace(unused_path(pattern_.fill({.time = rest.front()->utc})), gop, retention);
  warn_of_gap_before(*rest.front());
  note_written(gop);
}

void SegmentWriter::extend_file(Packets unwritten) {
  const auto cut = std::ranges::find_if(unwritten, [&](const auto& each) { return starts_next_file(*each); });
  if (cut != unwritten.begin()) {
    const Packets packets(unwritten.begin(), cut);
    file_->append(packets);
    return note_written(packets);
  }
  // The leading pictures of an open GOP need both this file's frames and the next one's key frame.
  const Packets group = unwritten.first(group_size(unwritten));
  if (group.size() > 1 && file_->takes(*group.front()) && !group.front()->follows_gap) file_->append(group);
  file_.reset();
}

bool SegmentWriter::starts_next_file(const Packet& packet) const {
  // Half a frame of tolerance keeps jitter from adding a whole GOP.
  return packet.is_key && (packet.follows_gap || !file_->takes(packet) ||
                           packet.time + packet.duration / 2 - start_ >= length_);
}

void SegmentWriter::lose_until(std::int64_t number) {
  std::int64_t& next = *progress.unwritten_from;
  if (number > next) progress.lost += number - std::exchange(next, number);
  progress.keep_from = next;
}

/// The file before may be another writer's, as a reload replaces this one.
void SegmentWriter::warn_of_gap_before(const Packet& first) {
  const std::optional<std::int64_t> end = series_written_until(pattern_);
  // A writer that is still running may have up to a second of video yet to write.
  constexpr std::int64_t min_gap = 1'000'000'000;
  if (!first.is_live || !first.follows_gap || !end || first.utc - *end < min_gap) return;
  progress.warnings.push_back(message("{:.1f} s of video are missing before {}",
                                      static_cast<double>(first.utc - *end) / 1e9, file_->path().string()));
}

void SegmentWriter::note_written(Packets packets) {
  const Packet& last = **std::ranges::max_element(packets, {}, &Packet::utc);
  note_series_written(pattern_, last.utc + last.duration);
  progress.keep_from = std::max(*progress.unwritten_from, file_->next_number());
  progress.unwritten_from = progress.keep_from;
  ++progress.writes;
}

}  // namespace ocellus
