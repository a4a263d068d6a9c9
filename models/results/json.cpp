// Results as JSON. docs/json.md lists the fields.
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "models/support/text.hpp"
#include "ocellus/results.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// Attributes are written at the same level as these keys, so an attribute with one of these names gets a
/// prefix.
constexpr auto reserved_json_keys = std::to_array<std::string_view>(
    {"stream",    "frame",       "timestamp", "resolution", "analysed",  "objects",   "events", "x",
     "y",         "w",           "h",         "roi_type",   "region_id", "parent_id", "id",     "predicted",
     "detection", "rotated_box", "keypoints", "mask",       "zones",     "dwell"});
/// These keys of a JSON line's top level are reserved only for the attributes of the whole frame.
constexpr auto reserved_line_keys = std::to_array<std::string_view>({"time", "run", "file"});

/// Rounds to a multiple of 1 / `steps`. Without this, a float such as 0.1 would print as 0.10000000149011612.
double rounded(double value, double steps) { return std::round(value * steps) / steps; }
double pixels(float value) { return rounded(value, 100); }
double fraction(double value) { return rounded(value, 1e6); }

OrderedJson attribute_json(const Attribute& attribute) {
  OrderedJson json = OrderedJson::object();
  if (!attribute.label.empty()) json["label"] = attribute.label;
  if (attribute.label_id) json["label_id"] = *attribute.label_id;
  if (attribute.confidence) json["confidence"] = fraction(*attribute.confidence);
  if (attribute.value) json["value"] = fraction(*attribute.value);
  for (const float value : attribute.embedding) json["embedding"].push_back(fraction(value));
  return json;
}

OrderedJson keypoints_json(const Description& description) {
  OrderedJson json = OrderedJson::array();
  for (const Keypoint& keypoint : description.keypoints) {
    OrderedJson point;
    if (description.skeleton && json.size() < description.skeleton->names.size()) {
      point["name"] = description.skeleton->names[json.size()];
    }
    point["x"] = pixels(keypoint.position.x);
    point["y"] = pixels(keypoint.position.y);
    point["confidence"] = fraction(keypoint.confidence);
    json.push_back(std::move(point));
  }
  return json;
}

OrderedJson mask_json(const Mask& mask) {
  OrderedJson json{{"x", pixels(mask.area.x0)},      {"y", pixels(mask.area.y0)},
                   {"w", pixels(mask.area.width())}, {"h", pixels(mask.area.height())},
                   {"columns", mask.width},          {"rows", mask.height}};
  // Run-length encoding, row by row: a cell's value, and then how many cells in a row have it.
  OrderedJson runs = OrderedJson::array();
  std::array<bool, 256> present{};
  for (auto start = mask.cells->begin(); start != mask.cells->end();) {
    const auto end =
        std::find_if(start, mask.cells->end(), [&](std::uint8_t cell) { return cell != *start; });
    runs.push_back(*start);
    runs.push_back(end - start);
    present.at(*start) = true;
    start = end;
  }
  for (std::size_t id = 0; mask.classes && id < std::min(mask.classes->size(), present.size()); ++id) {
    if (present.at(id)) json["labels"][std::to_string(id)] = (*mask.classes)[id];
  }
  json["runs"] = std::move(runs);
  return json;
}

void add_description(const Description& description, OrderedJson& json,
                     std::span<const std::string_view> also_reserved = {}) {
  for (const Attribute& attribute : description.attributes) {
    const bool reserved = std::ranges::count(reserved_json_keys, attribute.name) > 0 ||
                          std::ranges::count(also_reserved, attribute.name) > 0;
    OrderedJson& slot = json[reserved ? "attribute_" + attribute.name : attribute.name];
    if (slot.is_null()) {
      slot = attribute_json(attribute);
      slot["model"]["name"] = attribute.model;
    } else {
      slot["others"].push_back(attribute_json(attribute));
    }
  }
  if (!description.keypoints.empty()) json["keypoints"] = keypoints_json(description);
  if (description.mask) json["mask"] = mask_json(description.mask);
}

OrderedJson object_json(const Object& object, const Box& frame) {
  const Box bounds = object.bounds();
  const Box box{std::clamp(bounds.x0, 0.0F, frame.x1), std::clamp(bounds.y0, 0.0F, frame.y1),
                std::clamp(bounds.x1, 0.0F, frame.x1), std::clamp(bounds.y1, 0.0F, frame.y1)};
  const PixelRect rect = box.rounded();
  OrderedJson json;
  json["x"] = rect.x;
  json["y"] = rect.y;
  json["w"] = rect.width;
  json["h"] = rect.height;
  json["roi_type"] = object.label;
  json["region_id"] = object.region_id;
  if (object.parent_id != 0) json["parent_id"] = object.parent_id;
  if (object.track_id != 0) json["id"] = object.track_id;
  if (object.predicted) json["predicted"] = true;

  OrderedJson& detection = json["detection"];
  detection["label"] = object.label;
  detection["label_id"] = object.label_id;
  detection["confidence"] = fraction(object.confidence);
  OrderedJson& normalised = detection["bounding_box"];
  normalised["x_min"] = fraction(box.x0 / frame.x1);
  normalised["y_min"] = fraction(box.y0 / frame.y1);
  normalised["x_max"] = fraction(box.x1 / frame.x1);
  normalised["y_max"] = fraction(box.y1 / frame.y1);

  if (object.rotation != 0) {
    json["rotated_box"] = {{"x_center", pixels(object.box.center().x)},
                           {"y_center", pixels(object.box.center().y)},
                           {"w", pixels(object.box.width())},
                           {"h", pixels(object.box.height())},
                           {"angle", fraction(object.rotation)}};
  }
  for (const Stay& stay : object.stays) json["dwell"][stay.area] = rounded(stay.seconds, 1000);
  add_description(object.description, json);
  return json;
}

OrderedJson event_json(const Event& event) {
  OrderedJson json{{"type", event.type}, {"label", event.label}};
  if (event.confidence) json["confidence"] = fraction(*event.confidence);
  json["start"] = event.start;
  json["end"] = event.end;
  if (event.region_id != 0) json["region_id"] = event.region_id;
  if (event.track_id != 0) json["id"] = event.track_id;
  if (!event.object_label.empty()) json["roi_type"] = event.object_label;
  if (!event.direction.empty()) json["direction"] = event.direction;
  if (!event.zone.empty()) json["zone"] = event.zone;
  if (event.count) json["count"] = *event.count;
  if (!event.id.empty()) json["event_id"] = event.id;
  if (!event.snapshot.empty()) json["snapshot"] = event.snapshot;
  if (!event.clip.empty()) json["clip"] = event.clip;
  return json;
}

OrderedJson zone_json(const Zone& zone) {
  const bool is_area = zone.kind == Zone::Kind::area;
  const auto count_json = [&](const Zone::Count& count) {
    OrderedJson json{{"in", count.in}, {"out", count.out}};
    if (is_area) json["occupancy"] = count.in - count.out;
    return json;
  };
  OrderedJson json{{"name", zone.name}, {"type", is_area ? "area" : "line"}};
  json.update(count_json(zone.total()));
  json["classes"] = OrderedJson::object();
  for (const auto& [label, count] : zone.counts) json["classes"][label] = count_json(count);
  return json;
}

}  // namespace

std::string to_json(const FrameResults& results, std::optional<std::int64_t> timestamp) {
  OrderedJson json;
  json["stream"] = results.stream;
  if (!results.file.empty()) json["file"] = results.file;
  if (!results.run.empty()) json["run"] = results.run;
  if (results.frame >= 0) json["frame"] = results.frame;
  if (results.capture_time) json["time"] = utc_text(*results.capture_time);
  if (timestamp) json["timestamp"] = *timestamp;
  if (results.width > 0) json["resolution"] = {{"width", results.width}, {"height", results.height}};
  if (!results.analysed) json["analysed"] = false;
  if (results.width > 0) json["objects"] = OrderedJson::array();
  const Box frame = Box::of({0, 0, results.width, results.height});
  for (const Object& object : results.objects) json["objects"].push_back(object_json(object, frame));
  add_description(results.description, json, reserved_line_keys);
  for (const Event& event : results.events) json["events"].push_back(event_json(event));
  for (const Zone& zone : results.zones) json["zones"].push_back(zone_json(zone));
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace ocellus
