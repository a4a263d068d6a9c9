#pragma once

#include <chrono>

#include "elements/packets/copy_settings.hpp"
#include "elements/packets/packet_feed.hpp"
#include "elements/packets/packet_ring.hpp"
#include "elements/support/output_worker.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Runs a `record` or a `clip`: keeps a source's packets in a ring, and writes from it in a thread of its
/// own, so that a stalled disk holds up no live source. For a live source it retries after a failure; for a
/// recording a failure is final.
class Recorder : public OutputWorker,
                 public PacketFeed::Subscriber,
                 public std::enable_shared_from_this<Recorder> {
 public:
  using Clock = std::chrono::steady_clock;

  /// What has happened since the last poll.
  struct Report {
    OutputStatus status;
    /// Why it has begun to retry, if it has, and whether it has since worked again.
    std::string failure;
    bool has_recovered = false;
    std::vector<std::string> warnings;
    /// The frames that a `record` has lost, or the clips that a `clip` has.
    std::int64_t lost = 0;
  };

  /// `name` is what messages call the output.
  Recorder(CopyPlan plan, std::string stream, std::string name);

  /// It takes the packets from the feed's next key frame on.
  void start(std::shared_ptr<PacketFeed> feed);
  void on_packet(const PacketPtr& packet, const std::stop_token& closing) override;
  /// Takes each analysed frame, and makes the clips of its events. It never waits.
  void on_frame(GstBuffer* frame, std::optional<std::int64_t> stream_time);
  /// Waits a moment for the files of those clips, so that they exist when their events are reported. A slow
  /// disk takes no more than a tenth of the caller's time.
  void wait_for_clips();

  /// Takes nothing more. The thread writes what it has, and completes its files.
  void close();
  Report poll();

 private:
  void run();
  void wait_for_work(Lock& lock);
  /// Returns the error, or "" if there is none.
  std::string write(Lock& lock, std::unique_ptr<PacketWriter>& writer, bool is_last);
  std::size_t settled_count_locked(Packets ring) const;
  void note_outcome_locked(const std::string& error, bool has_written);
  void warn_locked(const std::string& text);
  void on_end_locked() override;
  std::int64_t lost_locked() const;

  const CopyPlan plan_;
  const std::string stream_;
  /// A recording's packets are written in batches of this many bytes.
  const std::size_t batch_size_;

  std::shared_ptr<PacketFeed> feed_;
  /// Unknown until the first packet, frame or outage.
  std::optional<bool> is_live_;

  PacketRing ring_;
  std::optional<std::int64_t> first_number_;
  bool has_reordered_frames_ = false;
  Clock::time_point last_arrival_;
  /// The bytes that have come since the writer's last call began.
  std::size_t new_bytes_ = 0;
  std::vector<ClipRequest> requests_;
  /// True from a request until the end of the call that has had it.
  bool has_new_requests_ = false;
  Clock::time_point next_wait_;
  std::optional<Moment> analysed_;

  /// As the writer's last call left it. That call was offered the packets before `offered_until_`.
  PacketWriter::Progress progress_;
  std::int64_t offered_until_ = 0;
  /// During a call, the end of the packets that it has.
  std::int64_t writing_until_ = 0;
  /// The last call's error, and when the last one that is not yet made up for happened.
  std::string error_;
  std::optional<Clock::time_point> failed_at_;

  Report report_;
  Clock::time_point next_warning_;
  /// The losses that the writer does not know of, and those that have been reported.
  std::int64_t lost_here_ = 0;
  std::int64_t lost_reported_ = 0;
};

}  // namespace ocellus
