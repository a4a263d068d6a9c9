#include "elements/meta/standard/regions.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using RegionMeta = GstVideoRegionOfInterestMeta;

constexpr const char* detection_param = "detection";
constexpr const char* track_param = "object_id";
constexpr int no_parent_region = -1;

/// Returns the buffer's region metas in order, each with its id.
std::vector<std::pair<MetaId, RegionMeta*>> regions_on(GstBuffer* buffer) {
  std::vector<std::pair<MetaId, RegionMeta*>> regions;
  std::map<int, int> repeats;
  gpointer state = nullptr;
  while (GstMeta* const meta =
             gst_buffer_iterate_meta_filtered(buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    auto* const region = reinterpret_cast<RegionMeta*>(meta);
    regions.emplace_back(MetaId{MetaId::Kind::region, region->id, repeats[region->id]++}, region);
  }
  return regions;
}

std::vector<GstStructure*> params_on(const RegionMeta& region) {
  std::vector<GstStructure*> params;
  for (const GList* link = region.params; link != nullptr; link = link->next) {
    params.push_back(static_cast<GstStructure*>(link->data));
  }
  return params;
}

bool is_reserved_param(std::string_view name) { return name == detection_param || name == track_param; }

/// Reads the fields of a param. A field of the wrong type counts as missing, and is reported in `problem`.
class ParamReader {
 public:
  ParamReader(const GstStructure* param, std::string& problem) : param_(param), problem_(problem) {}

  std::optional<std::string> text(const char* field) const {
    const GValue* const value = gst_structure_get_value(param_, field);
    if (value == nullptr) return std::nullopt;
    if (G_VALUE_HOLDS_STRING(value)) return valid_utf8(g_value_get_string(value));
    return reject(field, "text");
  }

  /// Accepts a field of any numeric type.
  std::optional<double> number(const char* field) const {
    const GValue* const value = gst_structure_get_value(param_, field);
    if (value == nullptr) return std::nullopt;
    GValue number = G_VALUE_INIT;
    const bool converted = g_value_transform(value, g_value_init(&number, G_TYPE_DOUBLE)) != FALSE;
    if (converted && std::abs(g_value_get_double(&number)) <= G_MAXFLOAT) return g_value_get_double(&number);
    return reject(field, "a number");
  }

  std::optional<int> integer(const char* field) const {
    const std::optional<double> value = number(field);
    if (!value) return std::nullopt;
    if (std::abs(*value) <= G_MAXINT && *value == std::floor(*value)) return static_cast<int>(*value);
    return reject(field, "a whole number of 32 bits");
  }

  /// Returns nothing if the param is not an attribute, but for example a tensor or an encoder's hint.
  std::optional<Attribute> attribute() const {
    const char* const name = gst_structure_get_name(param_);
    const std::string label = is_reserved_param(name) ? "" : text("label").value_or("");
    if (label.empty()) return std::nullopt;
    return Attribute{.name = text("attribute_name").value_or(name),
                     .label = label,
                     .label_id = integer("label_id"),
                     .confidence = number("confidence"),
                     .model = text("model_name").value_or("")};
  }

 private:
  std::nullopt_t reject(const char* field, std::string_view expected) const {
    const GValue* const value = gst_structure_get_value(param_, field);
    problem_ = message(
        "in the param '{}' of a region meta, expected {} for '{}', found {:.40}; such values are left out",
        gst_structure_get_name(param_), expected, field,
        valid_utf8(Ref<gchar>(g_strdup_value_contents(value)).get()));
    return std::nullopt;
  }

  const GstStructure* param_;
  std::string& problem_;
};

Object object_in(const RegionMeta& region, std::string& problem) {
  // Ignore the corners in the detection param, because a scaler updates only the region. Some producers store
  // negative positions in the region's unsigned fields.
  const auto pixels = [](guint value) { return static_cast<float>(static_cast<int>(value)); };
  Object object{.box = {pixels(region.x), pixels(region.y), pixels(region.x) + pixels(region.w),
                        pixels(region.y) + pixels(region.h)},
                .label = valid_utf8(g_quark_to_string(region.roi_type)),
                .confidence = 1};
  for (const GstStructure* const param : params_on(region)) {
    const ParamReader reader(param, problem);
    if (gst_structure_has_name(param, detection_param) != FALSE) {
      object.rotation = static_cast<float>(reader.number("rotation").value_or(0));
      object.label_id = reader.integer("label_id").value_or(0);
      object.confidence = confidence_or_one(reader.number("confidence").value_or(1));
    } else if (gst_structure_has_name(param, track_param) != FALSE) {
      object.track_id = std::max(reader.integer("id").value_or(0), 0);
    } else if (auto attribute = reader.attribute()) {
      object.description.attributes.push_back(std::move(*attribute));
    }
  }
  return object;
}

/// True if the object can be written as a rotated box. It must lie inside the frame: a region cannot have a
/// negative position, and clipping a rotated box would move it.
bool stays_rotated(const OutgoingObject& outgoing, const PixelRect& frame_rect) {
  const Box box = Box::of(outgoing.unrotated);
  return outgoing.object->rotation != 0 && !box.empty() && intersection(box, Box::of(frame_rect)) == box;
}

GstStructure* new_detection_param(const OutgoingObject& outgoing, const PixelRect& frame_rect) {
  const Object& object = *outgoing.object;
  const bool rotated = stays_rotated(outgoing, frame_rect);
  const Box box = rotated ? object.box : object.bounds();
  const auto normalised = [](double position, int length) { return std::clamp(position / length, 0.0, 1.0); };
  GstStructure* const param = gst_structure_new_empty(detection_param);
  for (const auto& [field, value] : {std::pair("x_min", normalised(box.x0, frame_rect.width)),
                                     {"x_max", normalised(box.x1, frame_rect.width)},
                                     {"y_min", normalised(box.y0, frame_rect.height)},
                                     {"y_max", normalised(box.y1, frame_rect.height)},
                                     {"rotation", rotated ? object.rotation : 0},
                                     {"confidence", object.confidence}}) {
    gst_structure_set(param, field, G_TYPE_DOUBLE, value, nullptr);
  }
  gst_structure_set(param, "label_id", G_TYPE_INT, object.label_id, nullptr);
  return param;
}

/// A structure's name allows few characters, so the attribute's real name is also stored in a field.
GstStructure* new_attribute_param(const Attribute& attribute) {
  const std::string& name = attribute.name;
  const auto allowed = [](char each) { return g_ascii_isalnum(each) || each == '_' || each == '-'; };
  const bool usable =
      g_ascii_isalpha(name[0]) && std::ranges::all_of(name, allowed) && !is_reserved_param(name);
  GstStructure* const param = gst_structure_new_empty(usable ? name.c_str() : unnamed_attribute);
  for (const auto& [field, text] : {std::pair("attribute_name", name.c_str()),
                                    {"label", attribute.label.c_str()},
                                    {"model_name", attribute.model.c_str()}}) {
    gst_structure_set(param, field, G_TYPE_STRING, valid_utf8(text).c_str(), nullptr);
  }
  if (attribute.label_id) {
    // This type tells DL Streamer that the relation meta has the same class, so that it is not shown twice.
    gst_structure_set(param, "label_id", G_TYPE_INT, *attribute.label_id, "type", G_TYPE_STRING,
                      "classification_result", nullptr);
  }
  if (attribute.confidence) {
    gst_structure_set(param, "confidence", G_TYPE_DOUBLE, double{*attribute.confidence}, nullptr);
  }
  return param;
}

void write_track_param(RegionMeta& region, std::int64_t track_id) {
  if (track_id <= 0 || track_id > G_MAXINT) return;
  if (gst_video_region_of_interest_meta_get_param(&region, track_param) == nullptr) {
    gst_video_region_of_interest_meta_add_param(&region, gst_structure_new_empty(track_param));
  }
  gst_structure_set(gst_video_region_of_interest_meta_get_param(&region, track_param), "id", G_TYPE_INT,
                    static_cast<int>(track_id), nullptr);
}

/// Leaves a param alone if it already has the attribute's label, because it may hold fields that we do not
/// read.
void write_attribute_params(RegionMeta& region, const Description& description) {
  std::vector<Attribute> unwritten;
  std::ranges::copy_if(description.attributes, std::back_inserter(unwritten),
                       [](const Attribute& each) { return !each.label.empty(); });
  std::string ignored;
  for (GstStructure* const param : params_on(region)) {
    const std::optional<Attribute> old = ParamReader(param, ignored).attribute();
    if (!old) continue;
    const auto same = std::ranges::find_if(unwritten, [&](const Attribute& each) {
      return valid_utf8(each.name.c_str()) == old->name && valid_utf8(each.label.c_str()) == old->label;
    });
    if (same != unwritten.end()) {
      unwritten.erase(same);
    } else if (description.attribute(old->name) != nullptr) {
      region.params = g_list_remove(region.params, param);
      gst_structure_free(param);
    }
  }
  for (const Attribute& attribute : unwritten) {
    gst_video_region_of_interest_meta_add_param(&region, new_attribute_param(attribute));
  }
}

RegionMeta* add_region_meta(GstBuffer* buffer, const OutgoingObject& outgoing, const PixelRect& frame_rect) {
  const PixelRect& rect = stays_rotated(outgoing, frame_rect) ? outgoing.unrotated : outgoing.bounds;
  return gst_buffer_add_video_region_of_interest_meta(
      buffer, valid_utf8(outgoing.object->label.c_str()).c_str(), rect.x, rect.y, rect.width, rect.height);
}

}  // namespace

StandardResults read_regions(GstBuffer* buffer) {
  const auto regions = regions_on(buffer);
  // GStreamer leaves `parent_id` at 0, which normally means "no parent". It means region 0 only if the
  // producer uses a negative id for "no parent".
  const bool zero_is_a_parent = std::ranges::any_of(
      regions, [](const auto& each) { return each.second->id == 0 && each.second->parent_id < 0; });
  StandardResults found{.present = !regions.empty()};
  for (const auto& [id, region] : regions) {
    StandardObject& each =
        found.objects.emplace_back(StandardObject{object_in(*region, found.problem), {id}});
    if (region->parent_id > 0 || (region->parent_id == 0 && zero_is_a_parent)) {
      each.parent = MetaId{MetaId::Kind::region, region->parent_id};
    }
  }
  return found;
}

void write_regions(GstBuffer* buffer, std::span<const OutgoingObject> objects, const PixelRect& frame_rect) {
  MetaLinks& links = meta_links(buffer);
  const auto earlier = regions_on(buffer);
  std::map<MetaId, RegionMeta*> regions(earlier.begin(), earlier.end());
  std::vector<std::pair<RegionMeta*, int>> children;
  for (const OutgoingObject& outgoing : objects) {
    const Object& object = *outgoing.object;
    std::optional<MetaId> id = linked_meta(links, object.region_id, MetaId::Kind::region);
    if (!id) {
      const auto detection = linked_meta(links, object.region_id, MetaId::Kind::detection);
      id = MetaId{MetaId::Kind::region, detection ? detection->id : object.region_id};
      while (regions.contains(*id)) ++id->id;
      RegionMeta* const added = regions[*id] = add_region_meta(buffer, outgoing, frame_rect);
      added->id = id->id;
      links[*id] = object.region_id;
      children.emplace_back(added, object.parent_id);
    }
    RegionMeta& region = *regions.at(*id);
    if (gst_video_region_of_interest_meta_get_param(&region, detection_param) == nullptr) {
      gst_video_region_of_interest_meta_add_param(&region, new_detection_param(outgoing, frame_rect));
    }
    write_track_param(region, object.track_id);
    write_attribute_params(region, object.description);
  }
  for (const auto& [region, parent_id] : children) {
    const auto parent = linked_meta(links, parent_id, MetaId::Kind::region);
    region->parent_id = parent ? parent->id : no_parent_region;
  }
}

}  // namespace ocellus
