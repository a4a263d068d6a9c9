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

void bring_into_picture(std::vector<StandardObject>& objects, const PixelRect& picture) {
  const Box whole = Box::of({0, 0, picture.width, picture.height});
  for (StandardObject& each : objects) {
    Box& box = each.object.box;
    box = shifted_by(box, -picture.x, -picture.y);
    if (each.object.rotation == 0) box = intersection(box, whole);
  }
  std::erase_if(objects, [&](const StandardObject& each) {
    return each.object.box.empty() || intersection(each.object.bounds(), whole).empty();
  });
}

/// Whether they overlap, but for the rounding of a scaler.
bool nearly_overlap(const Object& a, const Object& b) {
  const Box shared = intersection(a.bounds(), b.bounds());
  return shared.width() >= -1 && shared.height() >= -1;
}

/// The region that says the same as a detection. DL Streamer gives the two one id, and other converters
/// give them one box.
StandardObject* twin_region(std::vector<StandardObject>& regions, const StandardObject& detection,
                            const Box& whole) {
  StandardObject* twin = nullptr;
  float best = 0;
  for (StandardObject& region : regions) {
    if (region.metas.size() > 1 || region.object.label != detection.object.label) continue;
    const bool same_id = region.metas[0].id == detection.metas[0].id;
    // A region that was at the edge, or has lost its params, is not rotated.
    const float overlap =
        std::max(iou(region.object.box, detection.object.box),
                 iou(region.object.bounds(), intersection(detection.object.bounds(), whole)));
    const float likeness = overlap + (same_id ? 0.01F : 0);
    if (overlap < (same_id ? 0.5F : 0.9F) || likeness <= best) continue;
    best = likeness;
    twin = &region;
  }
  return twin;
}

/// A region has the names and numbers of classes, but only a detection keeps all it knows through a scaler.
void join_twins(StandardObject& region, const StandardObject& detection) {
  region.metas.push_back(detection.metas[0]);
  if (detection.parent) region.parent = detection.parent;
  Object& object = region.object;
  fill_in(object, detection.object);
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
  const PixelRect picture = picture_in_buffer(frame);
  const Box whole = Box::of({0, 0, picture.width, picture.height});
  bring_into_picture(found.objects, picture);
  bring_into_picture(analytics.objects, picture);
  std::vector<StandardObject> singles;
  for (StandardObject& detection : analytics.objects) {
    if (StandardObject* const region = twin_region(found.objects, detection, whole)) {
      join_twins(*region, detection);
    } else {
      singles.push_back(std::move(detection));
    }
  }
  std::ranges::move(singles, std::back_inserter(found.objects));
  found.description = std::move(analytics.description);
  found.present |= analytics.present;
  if (!analytics.problem.empty()) found.problem = std::move(analytics.problem);
  return found;
}

void drop_stale_links(const Frame& frame, const StandardResults& found) {
  MetaLinks& links = meta_links(frame.buffer);
  MetaLinks holding;
  for (const StandardObject& each : found.objects) {
    for (const MetaId& meta : each.metas) {
      const Object* const known = links.contains(meta) ? frame.results().find(links.at(meta)) : nullptr;
      if (known == nullptr || !nearly_overlap(*known, each.object)) continue;
      holding[meta] = known->region_id;
      for (const MetaId& twin : each.metas) holding.emplace(twin, known->region_id);
    }
  }
  links = std::move(holding);
}

void fill_in(Description& known, const Description& other) {
  std::vector<Attribute> missing;
  for (const Attribute& attribute : other.attributes) {
    const bool is_known = attribute.name == unnamed_attribute
                              ? std::ranges::count(known.attributes, attribute.label, &Attribute::label) > 0
                              : known.attribute(attribute.name) != nullptr;
    if (!is_known) missing.push_back(attribute);
  }
  std::ranges::move(missing, std::back_inserter(known.attributes));
}

void fill_in(Object& known, const Object& other) {
  if (known.track_id == 0) known.track_id = other.track_id;
  fill_in(known.description, other.description);
}

PixelRect picture_in_buffer(const Frame& frame) {
  PixelRect picture{0, 0, frame.results().width, frame.results().height};
  if (const GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(frame.buffer)) {
    picture.x = static_cast<int>(crop->x);
    picture.y = static_cast<int>(crop->y);
  }
  return picture;
}

std::string valid_utf8(const char* text) {
  return text != nullptr ? Ref<gchar>(g_utf8_make_valid(text, -1)).get() : "";
}

float stated_confidence(double confidence) {
  return confidence > 0 && confidence < 1 ? static_cast<float>(confidence) : 1;
}

}  // namespace ocellus
