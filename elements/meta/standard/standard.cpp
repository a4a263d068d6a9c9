#include "elements/meta/standard/standard.hpp"

#include <algorithm>

#include "elements/meta/standard/analytics.hpp"
#include "elements/meta/standard/regions.hpp"

namespace ocellus {
namespace {

Box shifted_by(const Box& box, int x, int y) {
  const Point shift{static_cast<float>(x), static_cast<float>(y)};
  return {box.x0 + shift.x, box.y0 + shift.y, box.x1 + shift.x, box.y1 + shift.y};
}

void clip_to_frame(std::vector<StandardObject>& objects, const PixelRect& frame_rect) {
  const Box whole = Box::of({0, 0, frame_rect.width, frame_rect.height});
  for (StandardObject& each : objects) {
    Box& box = each.object.box;
    box = shifted_by(box, -frame_rect.x, -frame_rect.y);
    if (each.object.rotation == 0) box = intersection(box, whole);
  }
  std::erase_if(objects, [&](const StandardObject& each) {
    return each.object.box.empty() || intersection(each.object.bounds(), whole).empty();
  });
}

/// True if the boxes overlap, allowing one pixel for a scaler's rounding.
bool nearly_overlap(const Object& a, const Object& b) {
  const Box shared = intersection(a.bounds(), b.bounds());
  return shared.width() >= -1 && shared.height() >= -1;
}

/// Finds the region that describes the same object as a detection. DL Streamer gives both the same id, and
/// other converters give both the same box.
StandardObject* matching_region(std::vector<StandardObject>& regions, const StandardObject& detection,
                                const Box& whole) {
  StandardObject* match = nullptr;
  float best = 0;
  for (StandardObject& region : regions) {
    if (region.metas.size() > 1 || region.object.label != detection.object.label) continue;
    const bool same_id = region.metas[0].id == detection.metas[0].id;
    // Compare the bounds too: a region has no rotation if it crossed the frame's edge or lost its params.
    const float overlap =
        std::max(iou(region.object.box, detection.object.box),
                 iou(region.object.bounds(), intersection(detection.object.bounds(), whole)));
    const float score = overlap + (same_id ? 0.01F : 0);
    if (overlap < (same_id ? 0.5F : 0.9F) || score <= best) continue;
    best = score;
    match = &region;
  }
  return match;
}

/// Merges a detection into its region. Only the region has attribute names and label ids, but only the
/// detection keeps all its data through a scaler.
void merge_detection(StandardObject& region, const StandardObject& detection) {
  region.metas.push_back(detection.metas[0]);
  if (detection.parent) region.parent = detection.parent;
  Object& object = region.object;
  merge_missing(object, detection.object);
  object.confidence = std::min(object.confidence, detection.object.confidence);
  if (object.label_id == 0) object.label_id = detection.object.label_id;
  if (detection.object.rotation == 0) return;
  object.box = detection.object.box;
  object.rotation = detection.object.rotation;
}

}  // namespace

StandardResults read_standard_metas(const Frame& frame) {
  StandardResults found = read_regions(frame.buffer);
  StandardResults analytics = read_analytics(frame.buffer);
  const PixelRect frame_rect = visible_rect_in_buffer(frame);
  const Box whole = Box::of({0, 0, frame_rect.width, frame_rect.height});
  clip_to_frame(found.objects, frame_rect);
  clip_to_frame(analytics.objects, frame_rect);
  std::vector<StandardObject> unmatched;
  for (StandardObject& detection : analytics.objects) {
    if (StandardObject* const region = matching_region(found.objects, detection, whole)) {
      merge_detection(*region, detection);
    } else {
      unmatched.push_back(std::move(detection));
    }
  }
  std::ranges::move(unmatched, std::back_inserter(found.objects));
  found.description = std::move(analytics.description);
  found.is_complete = analytics.is_complete;
  found.present |= analytics.present;
  if (!analytics.problem.empty()) found.problem = std::move(analytics.problem);
  return found;
}

void drop_stale_links(const Frame& frame, const StandardResults& found) {
  MetaLinks& links = meta_links(frame.buffer);
  MetaLinks valid;
  for (const StandardObject& each : found.objects) {
    for (const MetaId& meta : each.metas) {
      const Object* const known = links.contains(meta) ? frame.results().find(links.at(meta)) : nullptr;
      if (known == nullptr || !nearly_overlap(*known, each.object)) continue;
      valid[meta] = known->region_id;
      for (const MetaId& other : each.metas) valid.emplace(other, known->region_id);
    }
  }
  links = std::move(valid);
}

void merge_missing(Description& known, const Description& other) {
  std::vector<Attribute> missing;
  for (const Attribute& attribute : other.attributes) {
    const bool is_known = attribute.name == unnamed_attribute
                              ? std::ranges::count(known.attributes, attribute.label, &Attribute::label) > 0
                              : known.attribute(attribute.name) != nullptr;
    if (!is_known) missing.push_back(attribute);
  }
  std::ranges::move(missing, std::back_inserter(known.attributes));
}

void merge_missing(Object& known, const Object& other) {
  if (known.track_id == 0) known.track_id = other.track_id;
  merge_missing(known.description, other.description);
}

PixelRect visible_rect_in_buffer(const Frame& frame) {
  PixelRect frame_rect{0, 0, frame.results().width, frame.results().height};
  if (const GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(frame.buffer)) {
    frame_rect.x = static_cast<int>(crop->x);
    frame_rect.y = static_cast<int>(crop->y);
  }
  return frame_rect;
}

std::string valid_utf8(const char* text) {
  return text != nullptr ? Ref<gchar>(g_utf8_make_valid(text, -1)).get() : "";
}

float confidence_or_one(double confidence) {
  return confidence > 0 && confidence < 1 ? static_cast<float>(confidence) : 1;
}

}  // namespace ocellus
