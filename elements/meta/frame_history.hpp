// Takes results across a "detour": a stretch of the pipeline, such as an encoder and a decoder, that may drop
// metas. See detours.hpp.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "elements/meta/geometry.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {

/// What the frames with results had when they went into one element. Times are running times, since an
/// encoder may shift the timestamps and the segment together. Any thread may use it.
class FrameHistory {
 public:
  struct Summary {
    Geometry geometry;
    /// The index of the first frame that had this geometry.
    std::int64_t geometry_since = 0;
    bool follows_detector = false;
    GstClockTime first_time = GST_CLOCK_TIME_NONE;
  };

  /// Keeps the geometry and, if `keeps_results`, the results of the latest frames too.
  void add(GstBuffer* buffer, FrameSize size, GstClockTime time, bool keeps_results);
  /// Notes that a frame, with results or without, has had another program's region or analytics metas.
  void note_standard_metas() { had_standard_metas_ = true; }
  bool had_standard_metas() const { return had_standard_metas_; }
  /// Returns nothing until a frame has been added.
  std::optional<Summary> summary() const;
  /// Copies results to a writable buffer, from the first frame from `index` on that has this time, and
  /// moves `index` past that frame. Returns false if there is none.
  bool copy_results(GstBuffer* buffer, GstClockTime time, std::int64_t& index) const;

 private:
  std::atomic<bool> had_standard_metas_ = false;
  mutable std::mutex mutex_;
  std::optional<Summary> summary_;
  std::int64_t frames_ = 0;
  /// Empty buffers with the latest frames' times and our metas.
  std::deque<Ref<GstBuffer>> recent_;
};

/// Gives the frames at the end of a detour what they have lost: their results if the timestamps tell which
/// those are, and otherwise the geometry, with a mark on whatever is not certain. Any thread may use it.
class ResultsRestorer {
 public:
  /// Adds a detour that ends here, with the frames that entered it. For `is_plain`, see Detour. `place` names
  /// the detour's start in a warning.
  void add_start(std::shared_ptr<const FrameHistory> history, bool is_plain, const std::string& place);
  /// From now on, a frame with no results and no history has an unknown geometry. Only the first call counts.
  void expect_results(bool follows_detector, bool warns);
  /// Call it for every buffer at the pad. It may replace the buffer with a writable one.
  void restore(GstPad* pad, GstBuffer*& buffer);

 private:
  struct Start {
    std::shared_ptr<const FrameHistory> history;
    bool is_plain = true;
    std::string place;
    std::shared_ptr<SharedWarning> warning;
    std::int64_t next_index = 0;
  };

  void mark_lost_metas(GstBuffer*& buffer);
  void restore_from(Start& start, const FrameHistory::Summary& summary, GstBuffer* buffer, FrameSize size,
                    GstClockTime time) const;

  std::mutex mutex_;
  std::vector<Start> starts_;
  /// The geometry for a frame with no results and no history; see expect_results().
  std::optional<Geometry> fallback_;
  /// Whether a standard meta has come out, which shows that the detour keeps them.
  bool passes_standard_metas_ = false;
  std::int64_t frames_ = 0;
  GstClockTime first_time_ = GST_CLOCK_TIME_NONE;
};

}  // namespace ocellus
