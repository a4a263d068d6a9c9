#include "elements/meta/element_follower.hpp"

#include <gst/base/gstbasetransform.h>
#include <gst/video/gstvideofilter.h>

#include <algorithm>
#include <utility>

#include "elements/meta/pads.hpp"
#include "elements/meta/stale_metas.hpp"
#include "ocellus/meta.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

void read_orientation_tag(GstPad* pad, GstVideoOrientationMethod& orientation) {
  for (guint i = 0; const Ref<GstEvent> event{gst_pad_get_sticky_event(pad, GST_EVENT_TAG, i)}; ++i) {
    GstTagList* tags = nullptr;
    gst_event_parse_tag(event.get(), &tags);
    gst_video_orientation_from_tag(tags, &orientation);
  }
}

std::vector<GstVideoRegionOfInterestMeta*> region_metas(GstBuffer* buffer) {
  std::vector<GstVideoRegionOfInterestMeta*> regions;
  gpointer state = nullptr;
  while (GstMeta* const meta =
             gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    regions.push_back(reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta));
  }
  return regions;
}

/// Region metas refer to the whole buffer, and the picture to the part that a crop meta leaves.
Transform picture_to_memory(GstBuffer* buffer) {
  const GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr) return {};
  return {.shift_x = static_cast<double>(crop->x), .shift_y = static_cast<double>(crop->y)};
}

std::vector<KeptRegion> regions_on_picture(GstBuffer* buffer) {
  std::vector<KeptRegion> regions;
  for (const GstVideoRegionOfInterestMeta* const region : region_metas(buffer)) {
    const PixelRect rect{static_cast<int>(region->x), static_cast<int>(region->y),
                         static_cast<int>(region->w), static_cast<int>(region->h)};
    KeptRegion& kept = regions.emplace_back();
    kept.box = picture_to_memory(buffer).inverse()(Box::of(rect));
    for (const GList* link = region->params; link != nullptr; link = link->next)
      kept.params.emplace_back(gst_structure_copy(static_cast<GstStructure*>(link->data)));
  }
  return regions;
}

/// videoconvert and videoscale drop the params, which hold a region's confidence, track and attributes.
bool lacks_params(GstBuffer* buffer, const std::vector<KeptRegion>& before) {
  const auto keeps_params = [](const GstVideoRegionOfInterestMeta* region, const KeptRegion& kept) {
    return region->params != nullptr || kept.params.empty();
  };
  return !before.empty() && !std::ranges::equal(region_metas(buffer), before, keeps_params);
}

/// Otherwise an ocellusimport further on would find each object where it used to be.
void move_regions(GstBuffer* buffer, const std::vector<KeptRegion>& before, const Move& move) {
  const std::vector<GstVideoRegionOfInterestMeta*> regions = region_metas(buffer);
  // An element that has removed some of the regions has moved the others itself.
  if (regions.size() != before.size()) return;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const Box visible = intersection(move.transform(before[i].box), move.to.box());
    const PixelRect rect = picture_to_memory(buffer)(visible).rounded();
    regions[i]->x = static_cast<guint>(rect.x);
    regions[i]->y = static_cast<guint>(rect.y);
    regions[i]->w = static_cast<guint>(rect.width);
    regions[i]->h = static_cast<guint>(rect.height);
    if (regions[i]->params != nullptr) continue;
    for (const Ref<GstStructure>& param : before[i].params)
      gst_video_region_of_interest_meta_add_param(regions[i], gst_structure_copy(param.get()));
  }
}

/// videocrop copies its input's crop meta even to an output whose pixels it has cut out, where the meta
/// points outside the frame.
void remove_stale_crop(GstElement* element, GstBuffer* buffer) {
  GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop != nullptr && kind_name(element) == "videocrop" &&
      !gst_base_transform_is_in_place(GST_BASE_TRANSFORM(element))) {
    gst_buffer_remove_meta(buffer, &crop->meta);
  }
}

}  // namespace

ElementFollower::ElementFollower(GstElement* element, ElementKind kind)
    : element_(element),
      kind_(kind),
      moved_(std::make_shared<SharedWarning>(message(
          "it is not known how {} moves the pixels, so positions cannot be followed through it. Redacting "
          "areas, or objects that were found before it, covers whole frames",
          kind_name(element)))),
      dropped_(std::make_shared<SharedWarning>(
          message("{} drops the results that were found before it, so redacting objects covers whole frames; "
                  "put it before the detector",
                  kind_name(element)))) {}

void ElementFollower::note_input(GstPad* sink, GstBuffer* buffer) {
  const FrameResults* const results = find_results(buffer);
  Input input;
  if (is_one_to_one()) input.regions = regions_on_picture(buffer);
  input.has_regions = !region_metas(buffer).empty();
  input.has_analytics = has_analytics_meta(buffer);
  const std::optional<GstVideoInfo> video =
      results != nullptr || input.has_regions || input.has_analytics ? raw_video_at(sink) : std::nullopt;
  // A mixer's other inputs, or an overlay's text, must not erase what the analysed input had.
  if (!video && !is_one_to_one()) return;
  if (video) input.video = *video;
  if (video && results != nullptr) {
    input.geometry = geometry_of(buffer);
    if (input.geometry->source.width == 0)
      input.geometry = Geometry::of_source({video->width, video->height});
    input.follows_detector = follows_detector(*results);
    // GstVideoFilter makes one frame from each, and drops metas that depend on the size or the orientation.
    if (is_one_to_one() || GST_IS_VIDEO_FILTER(element_)) {
      input.metas.reset(gst_buffer_new());
      copy_our_metas(buffer, input.metas.get());
    }
  }
  const std::scoped_lock lock(mutex_);
  if (!is_one_to_one()) {
    input.follows_detector |= input_.follows_detector;
    input.has_regions |= input_.has_regions;
    input.has_analytics |= input_.has_analytics;
  }
  if (kind_ == ElementKind::flipper) read_orientation_tag(sink, tagged_orientation_);
  input_ = std::move(input);
  has_changed_ = false;
}

Ref<GstBuffer> ElementFollower::follow_output(GstPad* source, Ref<GstBuffer> buffer) {
  const std::scoped_lock lock(mutex_);
  // Holding the results any longer would make the next element copy them.
  const Ref<GstBuffer> metas = std::move(input_.metas);
  const std::optional<GstVideoInfo> out = input_.video.width > 0 ? raw_video_at(source) : std::nullopt;
  if (!out) return buffer;

  Move move = Move::stretch({input_.video.width, input_.video.height}, {out->width, out->height});
  const std::optional<Transform> transform =
      transform_of(element_, kind_, input_.video, *out, tagged_orientation_);
  move.transform = transform.value_or(move.transform);
  const bool may_have_changed =
      has_changed_ && is_one_to_one() && !gst_object_has_active_control_bindings(GST_OBJECT(element_));
  const bool is_dropped = input_.geometry && find_results(buffer.get()) == nullptr;
  if (transform == Transform() && move.from == move.to && !is_dropped && !may_have_changed &&
      !lacks_params(buffer.get(), input_.regions)) {
    return buffer;
  }

  buffer.reset(gst_buffer_make_writable(buffer.release()));
  if (move.from != move.to) remove_stale_crop(element_, buffer.get());
  if (transform) move_regions(buffer.get(), input_.regions, move);
  if (leaves_metas_behind(move, transform.has_value()))
    mark_stale_metas(buffer.get(), "after " + kind_name(element_));
  if (!input_.geometry) return buffer;
  if (is_dropped && metas) copy_our_metas(metas.get(), buffer.get());
  follow_results(buffer.get(), move, transform.has_value());
  // A property that was set during this frame may or may not have been applied to it.
  if (may_have_changed) mark_unreliable(buffer.get(), false, nullptr);
  return buffer;
}

bool ElementFollower::leaves_metas_behind(const Move& move, bool is_known) const {
  if (!is_known) return input_.has_regions || input_.has_analytics;
  // GStreamer scales analytics metas, but follows crops, flips and borders only from 1.28.
  return !GST_CHECK_VERSION(1, 28, 0) && input_.has_analytics && !input_.has_regions &&
         move.transform != Move::stretch(move.from, move.to).transform;
}

void ElementFollower::follow_results(GstBuffer* buffer, const Move& move, bool is_known) {
  const bool is_dropped = find_results(buffer) == nullptr;
  if (is_dropped) set_geometry(buffer, input_.geometry.value_or(Geometry()));
  move_results(buffer, move);
  if (!is_known) mark_unreliable(buffer, false, moved_);
  // This comes second because its warning replaces the other, and lost results matter more.
  if (is_dropped && input_.follows_detector) mark_unreliable(buffer, true, dropped_);
  // A tensor's `placement`, which maps it back to the frame, cannot express a later flip or rotation.
  if (move.transform.reorients() && !find_results(buffer)->tensors.empty())
    mark_unreliable(buffer, true, moved_);
}

void ElementFollower::mark_unreliable(GstBuffer* buffer, bool keeps_geometry,
                                      std::shared_ptr<SharedWarning> warning) const {
  Geometry geometry = geometry_of(buffer);
  geometry.is_known &= keeps_geometry;
  geometry.has_lost_objects |= input_.follows_detector;
  if (warning) geometry.warning = std::move(warning);
  set_geometry(buffer, std::move(geometry));
}

}  // namespace ocellus
