#include "elements/packets/clip_writer.hpp"

#include <gst/gst.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "elements/support/files/written_series.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Events share a file for this long, or for three times a clip's length if that is more.
constexpr std::int64_t min_sharing_time = 60 * GST_SECOND;
/// How far analysis may lag a camera's packets, and for how long a clip that cannot be written is tried.
constexpr std::int64_t max_delay = 60 * GST_SECOND;

std::int64_t latest_time_in(Packets packets) {
  std::int64_t latest = std::numeric_limits<std::int64_t>::min();
  for (const PacketPtr& packet : packets) latest = std::max(latest, packet->time);
  return latest;
}

/// The packets from the key frame at or before `start`. They begin later if the stream was paused then, or
/// changes its format before `moment`. There are none if the ring has no key frame.
Packets packets_since(Packets ring, std::int64_t start, std::int64_t moment) {
  Packets found;
  bool has_reached_start = false;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    const Packet& packet = *ring[i];
    if (packet.is_key &&
        (found.empty() || packet.time <= start || (packet.follows_gap && !has_reached_start) ||
         (packet.time <= moment && packet.format->picture != found.front()->format->picture)))
      found = ring.subspan(i);
    has_reached_start |= packet.time >= start;
  }
  return found;
}

}  // namespace

void ClipWriter::write(const Work& work) {
  requests_.insert(requests_.end(), work.requests.begin(), work.requests.end());
  if (!work.requests.empty()) newest_ = work.requests.back().moment;
  // An event's own frame is not held back, so that a kill does not lose it.
  const std::int64_t settled_time = latest_time_in(work.settled);
  const Packets ring = newest_ && settled_time < newest_->time ? work.ring : work.settled;
  progress.is_waiting = newest_ && settled_time < newest_->time + newest_->margin;

  // A clip that cannot be written holds up no other, unless the disk is full.
  std::exception_ptr failure;
  bool is_full = false;
  const auto attempt = [&](const auto& action) {
    try {
      if (!is_full) action();
    } catch (const std::exception& error) {
      if (!failure) failure = std::current_exception();
      is_full = origin_of(error, {}).kind == ErrorKind::no_space;
    }
  };
  for (auto request = requests_.begin(); request != requests_.end();) {
    bool is_served = false;
    attempt([&] { is_served = serve(*request, ring); });
    request = is_served ? requests_.erase(request) : std::next(request);
  }
  for (Clip& clip : clips_) attempt([&] { advance(clip, ring); });
  forget_the_past(work);
  progress.owed = std::ssize(requests_) + (failure ? std::ssize(clips_) : 0);
  if (failure) std::rethrow_exception(failure);
}

bool ClipWriter::serve(const ClipRequest& request, Packets ring) {
  const Moment& moment = request.moment;
  const Packets packets = packets_since(ring, start_of(moment), moment.time);
  if (latest_time_in(packets) < start_of(moment)) return false;
  if (packets.front()->time > moment.time + moment.margin) lose(request);
  if (packets.front()->time > end_of(moment)) return true;

  // Requests may come in a batch, as after a stall, and each may overlap only the one before it.
  if (!clips_.empty()) advance(clips_.back(), ring);
  if (!clips_.empty() && can_share(clips_.back(), moment, *packets.front(), ring) &&
      clips_.back().file->link_as(request.path)) {
    clips_.back().end = std::max(clips_.back().end, end_of(moment));
    clips_.back().paused_at.reset();
    ++progress.writes;
    return true;
  }
  // The clip joins the list only once its file exists.
  std::list<Clip> created(1);
  Clip& clip = created.front();
  clip.first = packets.front();
  clip.first_moment = moment.time;
  clip.end = end_of(moment);
  clip.last_key_time = clip.first->time;
  fill(clip, packets, request.path);
  clips_.splice(clips_.end(), created);
  return true;
}

/// `first` is the packet that a clip of its own would start with.
bool ClipWriter::can_share(const Clip& clip, const Moment& moment, const Packet& first, Packets ring) const {
  const bool overlaps = clip.first->number <= first.number && first.number <= clip.file->next_number();
  const bool is_short = moment.time - clip.first_moment <= std::max(min_sharing_time, 3 * (before_ + after_));
  return !clip.is_over && clip.file->takes(first) && overlaps &&
         ring.front()->number <= clip.file->next_number() && (is_short || first.number == clip.first->number);
}

void ClipWriter::fill(Clip& clip, Packets packets, const std::filesystem::path& new_file) {
  std::int64_t last_key_time = clip.last_key_time;
  bool changes_format = false;
  Packets rest = packets;
  for (Packets group; !rest.empty(); rest = rest.subspan(group.size())) {
    group = rest.first(group_size(rest));
    const Packet& packet = *group.front();
    changes_format = packet.is_key && packet.format->picture != clip.first->format->picture;
    // A key frame beyond the end is taken only for the sake of leading pictures that are not.
    const auto is_wanted = [&](const PacketPtr& each) { return each->time <= clip.end; };
    if (changes_format || (!packet.is_reordered && last_key_time > clip.end) ||
        (packet.is_key && std::ranges::none_of(group, is_wanted)))
      break;
    if (packet.is_key) last_key_time = packet.time;
  }
  if (const Packets wanted = packets.first(packets.size() - rest.size()); !wanted.empty()) {
    if (clip.file) {
      clip.file->append(wanted);
    } else {
      clip.file.emplace(new_file, wanted, retention);
      note_series_written(pattern_);
    }
    ++progress.writes;
  }
  clip.last_key_time = last_key_time;
  clip.is_over = changes_format;
  if (!rest.empty()) clip.paused_at = rest.front()->time;
}

void ClipWriter::advance(Clip& clip, Packets ring) {
  if (clip.is_over || clip.paused_at || ring.empty()) return;
  if (ring.front()->number > clip.file->next_number()) {
    ++progress.lost;
    progress.warnings.push_back(
        message("{} is cut short, as the disk did not keep up", clip.file->path().string()));
    clip.is_over = true;
  } else if (clip.file->is_deleted()) {
    clip.is_over = true;
  } else {
    fill(clip, packets_from(ring, clip.file->next_number()));
  }
}

void ClipWriter::lose(const ClipRequest& request) {
  ++progress.lost;
  progress.warnings.push_back(
      message("the video of an event's moment is lost, for {}", request.path.string()));
}

/// Gives up the requests, and closes the clips, that nothing more can come of, and lets the ring shrink.
void ClipWriter::forget_the_past(const Work& work) {
  requests_.remove_if([&](const ClipRequest& request) {
    const bool has_no_video = work.is_down && latest_time_in(work.ring) < start_of(request.moment);
    const bool has_expired =
        work.analysed && work.analysed->time > end_of(request.moment) + (has_no_video ? 0 : max_delay);
    if (has_expired) lose(request);
    return has_expired;
  });
  // No clip that is still to be made starts before this.
  std::int64_t start = work.analysed ? start_of(*work.analysed) : std::numeric_limits<std::int64_t>::min();
  if (!work.ring.empty() && work.ring.back()->is_live)
    start = std::max(start, work.ring.back()->time - before_ - max_delay);
  for (const ClipRequest& request : requests_) start = std::min(start, start_of(request.moment));

  const Clip* const newest = clips_.empty() ? nullptr : &clips_.back();
  clips_.remove_if([&](const Clip& clip) {
    return clip.is_over || (clip.paused_at && (&clip != newest || start > *clip.paused_at));
  });
  if (const Packets kept = packets_since(work.ring, start, start); !kept.empty())
    progress.keep_from = kept.front()->number;
  for (const Clip& clip : clips_) progress.keep_from = std::min(progress.keep_from, clip.file->next_number());
}

}  // namespace ocellus
