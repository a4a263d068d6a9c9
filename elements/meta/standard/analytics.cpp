#include "elements/meta/standard/analytics.hpp"

#include <gst/analytics/analytics.h>

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// A detection, a classification or a track in the relation meta. It is passed by value, because the
/// functions of GStreamer 1.24 do not take const pointers.
using Mtd = GstAnalyticsMtd;

/// Some trackers number tracks from 0, which in Ocellus means "no track". Track 0 gets this id instead, as
/// the one least likely to collide.
constexpr std::int64_t track_zero_id = G_MAXINT;
/// A classification may list every class. The best class is reported, and any other with at least this
/// confidence.
constexpr float min_extra_class_confidence = 0.5F;

std::vector<Mtd> mtds_in(GstAnalyticsRelationMeta* meta, GstAnalyticsMtdType type) {
  std::vector<Mtd> mtds;
  gpointer state = nullptr;
  Mtd mtd{};
  while (gst_analytics_relation_meta_iterate(meta, &state, type, &mtd) != FALSE) mtds.push_back(mtd);
  return mtds;
}

bool relates(Mtd from, Mtd to, GstAnalyticsRelTypes how = GST_ANALYTICS_REL_TYPE_ANY) {
  return (gst_analytics_relation_meta_get_relation(from.meta, from.id, to.id) & how) != 0;
}

void relate(Mtd from, GstAnalyticsRelTypes how, Mtd to) {
  gst_analytics_relation_meta_set_relation(from.meta, how, from.id, to.id);
}

void make_part_of(Mtd part, Mtd whole) {
  relate(whole, GST_ANALYTICS_REL_TYPE_CONTAIN, part);
  relate(part, GST_ANALYTICS_REL_TYPE_IS_PART_OF, whole);
}

MetaId detection_id(Mtd detection) { return {MetaId::Kind::detection, static_cast<int>(detection.id)}; }

std::int64_t track_id_in(Mtd track) {
  guint64 id = 0;
  GstClockTime first_seen = 0;
  GstClockTime last_seen = 0;
  gboolean lost = FALSE;
  gst_analytics_tracking_mtd_get_info(&track, &id, &first_seen, &last_seen, &lost);
  id &= G_MAXINT64;
  return id != 0 ? static_cast<std::int64_t>(id) : track_zero_id;
}

/// Returns the classes in the order in which the classification lists them.
std::vector<Attribute> classes_in(Mtd classification) {
  std::vector<Attribute> classes;
  for (gsize i = 0; i < gst_analytics_cls_mtd_get_length(&classification); ++i) {
    const float level = gst_analytics_cls_mtd_get_level(&classification, i);
    classes.push_back(
        {.name = unnamed_attribute,
         .label = valid_utf8(g_quark_to_string(gst_analytics_cls_mtd_get_quark(&classification, i))),
         .confidence = level > 0 ? std::min(level, 1.0F) : 0});
  }
  return classes;
}

/// A snapshot of a relation meta's entries, taken at construction.
class RelationGraph {
 public:
  explicit RelationGraph(GstAnalyticsRelationMeta* meta)
      : detections_(mtds_in(meta, gst_analytics_od_mtd_get_mtd_type())),
        tracks_(mtds_in(meta, gst_analytics_tracking_mtd_get_mtd_type())) {
    const std::vector<Mtd> classifications = mtds_in(meta, gst_analytics_cls_mtd_get_mtd_type());
    for (const Mtd& each : classifications) {
      std::vector<Attribute> classes = classes_in(each);
      // DL Streamer lists a model's labels as a classification with no confidence, to which results relate.
      const auto refers = [&](Mtd other) { return relates(other, each, GST_ANALYTICS_REL_TYPE_RELATE_TO); };
      const bool is_list = std::ranges::count(classes, 0.0F, &Attribute::confidence) == std::ssize(classes) &&
                           (classes.size() != 1 || std::ranges::any_of(detections_, refers) ||
                            std::ranges::any_of(classifications, refers));
      (is_list ? label_lists_ : classifications_).push_back({each, std::move(classes)});
    }
  }

  const std::vector<Mtd>& detections() const { return detections_; }

  std::optional<Mtd> parent_of(Mtd detection) const {
    const auto parent = std::ranges::find_if(detections_, [&](Mtd other) {
      return relates(other, detection, GST_ANALYTICS_REL_TYPE_CONTAIN) ||
             relates(detection, other, GST_ANALYTICS_REL_TYPE_IS_PART_OF);
    });
    return parent != detections_.end() ? std::optional(*parent) : std::nullopt;
  }

  std::vector<Mtd> tracks_of(Mtd detection) const {
    std::vector<Mtd> tracks;
    std::ranges::copy_if(tracks_, std::back_inserter(tracks),
                         [&](Mtd track) { return joined(detection, track); });
    return tracks;
  }

  /// Returns the label's index in a label list that the detection relates to, or else 0.
  int label_id_of(Mtd detection, const std::string& label) const {
    for (const auto& [list, classes] : label_lists_) {
      const auto found = std::ranges::find(classes, label, &Attribute::label);
      if (relates(detection, list) && found != classes.end())
        return static_cast<int>(found - classes.begin());
    }
    return 0;
  }

  /// Returns the classes of a detection or, if none is given, those of the whole frame.
  std::vector<Attribute> classes_of(std::optional<Mtd> detection) const {
    std::vector<Attribute> attributes;
    for (const Classification& each : classifications_) {
      const auto is_related = [&](Mtd other) { return joined(other, each.mtd); };
      if (detection ? !is_related(*detection) : std::ranges::any_of(detections_, is_related)) continue;
      const Attribute& best = *std::ranges::max_element(each.classes, {}, &Attribute::confidence);
      if (!best.label.empty()) attributes.push_back(best);
      std::ranges::copy_if(each.classes, std::back_inserter(attributes), [&](const Attribute& other) {
        return &other != &best && other.confidence >= min_extra_class_confidence && !other.label.empty();
      });
    }
    return attributes;
  }

 private:
  struct Classification {
    Mtd mtd;
    std::vector<Attribute> classes;
  };

  static bool joined(Mtd a, Mtd b) { return relates(a, b) || relates(b, a); }

  std::vector<Mtd> detections_;
  std::vector<Mtd> tracks_;
  std::vector<Classification> classifications_;
  std::vector<Classification> label_lists_;
};

Object object_of_detection(Mtd detection, const RelationGraph& graph) {
  PixelRect rect;
  float rotation = 0;
  float confidence = 0;
#if GST_CHECK_VERSION(1, 26, 0)
  gst_analytics_od_mtd_get_oriented_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                             &rotation, &confidence);
#else
  gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height, &confidence);
#endif
  const Point corner{static_cast<float>(rect.x), static_cast<float>(rect.y)};
  Object object{.box = {corner.x, corner.y, corner.x + static_cast<float>(rect.width),
                        corner.y + static_cast<float>(rect.height)},
                .rotation = std::isfinite(rotation) ? rotation : 0,
                .label = valid_utf8(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection))),
                .confidence = confidence_or_one(confidence)};
  // Some detectors give the object's class only as a classification, and some give it as both.
  std::vector<Attribute> classes = graph.classes_of(detection);
  if (object.label.empty() && !classes.empty()) object.label = classes[0].label;
  if (const auto own = std::ranges::find(classes, object.label, &Attribute::label); own != classes.end()) {
    if (object.confidence == 1) object.confidence = confidence_or_one(own->confidence.value_or(1));
    classes.erase(own);
  }
  object.description.attributes = std::move(classes);
  object.label_id = graph.label_id_of(detection, object.label);
  if (const auto tracks = graph.tracks_of(detection); !tracks.empty())
    object.track_id = track_id_in(tracks[0]);
  return object;
}

/// GStreamer 1.28.1 loses detections when it copies a buffer, and leaves entries with no type in their place.
bool copying_loses_detections() {
  const Ref<GstBuffer> buffer(gst_buffer_new());
  Mtd detection{};
  gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(buffer.get()), 0, 0, 0, 1, 1,
                                         1, &detection);
  const Ref<GstBuffer> copy(gst_buffer_copy(buffer.get()));
  return mtds_in(gst_buffer_get_analytics_relation_meta(copy.get()), gst_analytics_od_mtd_get_mtd_type())
      .empty();
}

bool may_have_lost_detections(GstAnalyticsRelationMeta* meta) {
  static const bool possible = copying_loses_detections();
  const auto is_blank = [](Mtd mtd) {
    return gst_analytics_mtd_get_mtd_type(&mtd) == GST_ANALYTICS_MTD_TYPE_ANY;
  };
  return possible && std::ranges::any_of(mtds_in(meta, GST_ANALYTICS_MTD_TYPE_ANY), is_blank);
}

void expect_added(gboolean added) {
  check(added != FALSE, "the buffer's relation meta has no room for more results");
}

Mtd add_detection_mtd(GstAnalyticsRelationMeta* meta, const OutgoingObject& outgoing) {
  const Object& object = *outgoing.object;
  const GQuark label = g_quark_from_string(valid_utf8(object.label.c_str()).c_str());
  Mtd detection{};
#if GST_CHECK_VERSION(1, 26, 0)
  const PixelRect& rect = object.rotation != 0 ? outgoing.unrotated : outgoing.bounds;
  expect_added(gst_analytics_relation_meta_add_oriented_od_mtd(
      meta, label, rect.x, rect.y, rect.width, rect.height, object.rotation, object.confidence, &detection));
#else
  const PixelRect& rect = outgoing.bounds;
  expect_added(gst_analytics_relation_meta_add_od_mtd(meta, label, rect.x, rect.y, rect.width, rect.height,
                                                      object.confidence, &detection));
#endif
  return detection;
}

/// Entries cannot be removed from a relation meta, so another tracker's track is only unlinked.
void write_track_mtd(Mtd detection, const OutgoingObject& outgoing, const RelationGraph& before) {
  const std::int64_t id = outgoing.object->track_id;
  const std::vector<Mtd> tracks = before.tracks_of(detection);
  if (id <= 0 || std::ranges::count(tracks, id, track_id_in) > 0) return;
  for (const Mtd& other : tracks) {
    relate(detection, GST_ANALYTICS_REL_TYPE_NONE, other);
    relate(other, GST_ANALYTICS_REL_TYPE_NONE, detection);
  }
  Mtd track{};
  expect_added(
      gst_analytics_relation_meta_add_tracking_mtd(detection.meta, id, outgoing.track.first_seen, &track));
  gst_analytics_tracking_mtd_update_last_seen(&track, outgoing.track.last_seen);
  relate(detection, GST_ANALYTICS_REL_TYPE_RELATE_TO, track);
}

/// Adds one classification for each attribute name, unless its first label is in `known`. Free text and
/// numbers are left out: labels are stored as quarks, which are never freed, so memory would grow without
/// limit.
std::vector<Mtd> add_classification_mtds(GstAnalyticsRelationMeta* meta, const Description& description,
                                         const std::vector<Attribute>& known) {
  std::vector<Mtd> added;
  for (const Attribute& first : description.attributes) {
    if (description.attribute(first.name) != &first ||
        std::ranges::count(known, valid_utf8(first.label.c_str()), &Attribute::label) > 0) {
      continue;
    }
    std::vector<GQuark> labels;
    std::vector<gfloat> levels;
    for (const Attribute& each : description.attributes) {
      if (each.name != first.name || !each.label_id) continue;
      labels.push_back(g_quark_from_string(valid_utf8(each.label.c_str()).c_str()));
      levels.push_back(each.confidence.value_or(1));
    }
    if (labels.empty()) continue;
    expect_added(gst_analytics_relation_meta_add_cls_mtd(meta, labels.size(), levels.data(), labels.data(),
                                                         &added.emplace_back()));
  }
  return added;
}

/// Finds or adds the relation meta. A new one is sized for all the results, because its table of relations is
/// copied whenever it grows.
GstAnalyticsRelationMeta* relation_meta_for(GstBuffer* buffer, const FrameResults& results) {
  constexpr std::size_t bytes_each = 64;
  std::size_t count = 1 + results.description.attributes.size();
  for (const Object& object : results.objects) count += 2 + object.description.attributes.size();
  GstAnalyticsRelationMetaInitParams sizes{count, count * bytes_each};
  GstAnalyticsRelationMeta* const meta = gst_buffer_get_analytics_relation_meta(buffer);
  return meta != nullptr ? meta : gst_buffer_add_analytics_relation_meta_full(buffer, &sizes);
}

}  // namespace

StandardResults read_analytics(GstBuffer* buffer) {
  GstAnalyticsRelationMeta* const meta = gst_buffer_get_analytics_relation_meta(buffer);
  if (meta == nullptr) return {};
  const RelationGraph graph(meta);
  StandardResults found{.description = {.attributes = graph.classes_of(std::nullopt)}, .present = true};
  for (const Mtd& detection : graph.detections()) {
    found.objects.push_back({object_of_detection(detection, graph), {detection_id(detection)}});
    if (const auto parent = graph.parent_of(detection)) found.objects.back().parent = detection_id(*parent);
  }
  if (may_have_lost_detections(meta)) {
    found.is_complete = false;
    found.problem =
        "this GStreamer loses detections when it copies a buffer, as after a tee; use 1.28.3 or later";
  }
  return found;
}

void write_analytics(GstBuffer* buffer, std::span<const OutgoingObject> objects,
                     const FrameResults& results) {
  // An empty meta means that a detector ran (`searched`) and found nothing. Without one, GStreamer's overlay
  // keeps the previous boxes.
  if (objects.empty() && results.description.attributes.empty() && !(results.searched && results.analysed))
    return;
  GstAnalyticsRelationMeta* const meta = relation_meta_for(buffer, results);
  const RelationGraph before(meta);
  MetaLinks& links = meta_links(buffer);
  const auto detection_for = [&](int region_id) -> std::optional<Mtd> {
    const auto id = linked_meta(links, region_id, MetaId::Kind::detection);
    return id ? std::optional(Mtd{static_cast<guint>(id->id), meta}) : std::nullopt;
  };

  std::vector<Mtd> detections;
  for (const OutgoingObject& outgoing : objects) {
    const std::optional<Mtd> earlier = detection_for(outgoing.object->region_id);
    detections.push_back(earlier ? *earlier : add_detection_mtd(meta, outgoing));
    links[detection_id(detections.back())] = outgoing.object->region_id;
  }
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const Object& object = *objects[i].object;
    if (const auto parent = detection_for(object.parent_id)) make_part_of(detections[i], *parent);
    write_track_mtd(detections[i], objects[i], before);
    // Add classifications as parts of the detection. If they were only related to it, GStreamer's overlay
    // would show one in place of the object's own label.
    for (const Mtd& classification :
         add_classification_mtds(meta, object.description, before.classes_of(detections[i]))) {
      make_part_of(classification, detections[i]);
    }
  }
  add_classification_mtds(meta, results.description, before.classes_of(std::nullopt));
}

}  // namespace ocellus
