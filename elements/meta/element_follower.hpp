#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "elements/meta/element_kinds.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {

/// A copy of a GstVideoRegionOfInterestMeta (a "region meta") as it went into an element.
struct KeptRegion {
  Box box;
  std::vector<Ref<GstStructure>> params;
};

/// Moves results and region metas with the pixels, across an element that is not ours. It lives as long as
/// the element, and any of the element's streaming threads may call it.
class ElementFollower {
 public:
  ElementFollower(GstElement* element, ElementKind kind);

  void note_input(GstPad* sink, GstBuffer* buffer);
  /// Takes over the buffer, and returns the one to pass on.
  Ref<GstBuffer> follow_output(GstPad* source, Ref<GstBuffer> buffer);
  void note_property_change() { has_changed_ = true; }

 private:
  /// What the latest input buffer had.
  struct Input {
    GstVideoInfo video{};
    /// Empty if it had no results.
    std::optional<Geometry> geometry;
    /// A detector lies upstream, so losing the results would lose objects.
    bool follows_detector = false;
    /// An empty buffer with our metas, if the next output buffer is certain to be made from this input.
    Ref<GstBuffer> metas;
    bool has_regions = false;
    bool has_analytics = false;
    /// Empty unless the element is one-to-one.
    std::vector<KeptRegion> regions;
  };

  /// Whether the element makes exactly one output buffer from each input buffer, in the same thread.
  bool is_one_to_one() const { return kind_ != ElementKind::filter && kind_ != ElementKind::unknown; }
  /// Whether the input's region or analytics metas do not match the output's pixels. `is_known` is false if
  /// the element moves pixels in an unknown way, so that `move` is only a guess.
  bool leaves_metas_behind(const Move& move, bool is_known) const;
  void follow_results(GstBuffer* buffer, const Move& move, bool is_known);
  /// Marks the buffer's objects as unreliable and, unless `keeps_geometry`, its geometry too.
  void mark_unreliable(GstBuffer* buffer, bool keeps_geometry, std::shared_ptr<SharedWarning> warning) const;

  GstElement* const element_;
  const ElementKind kind_;
  /// The warnings that the element moves pixels in an unknown way, and that it drops results.
  const std::shared_ptr<SharedWarning> moved_;
  const std::shared_ptr<SharedWarning> dropped_;
  /// Whether a property has been set since the latest input arrived.
  std::atomic<bool> has_changed_ = false;
  std::mutex mutex_;
  Input input_;
  GstVideoOrientationMethod tagged_orientation_ = GST_VIDEO_ORIENTATION_IDENTITY;
};

}  // namespace ocellus
