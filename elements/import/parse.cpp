#include "elements/import/parse.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "elements/meta/camera_events.hpp"
#include "ocellus/runtime/image.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using Json = nlohmann::json;

[[noreturn]] void fail_expecting(std::string_view what, std::string_view key, const Json& found) {
  fail("expected {} for '{}', found {:.40}", what, key,
       found.is_structured() ? found.type_name() : found.dump());
}

template <class T>
T as(const Json& value, std::string_view key) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (!value.is_string()) fail_expecting("text", key, value);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!value.is_boolean()) fail_expecting("true or false", key, value);
  } else {
    const double number = value.is_number() ? value.get<double>() : NAN;
    const bool fits = std::abs(number) < static_cast<double>(std::numeric_limits<T>::max());
    if (!fits || (std::is_integral_v<T> && number != std::floor(number))) {
      fail_expecting(std::is_integral_v<T> ? "a whole number" : "a number", key, value);
    }
  }
  return value.get<T>();
}

/// Returns the value at `key`, or nullptr if the key is missing or its value is a JSON null.
const Json* member(const Json& map, const char* key) {
  check(map.is_object(), "expected an object with '{}', found {}", key, map.type_name());
  const auto found = map.find(key);
  return found == map.end() || found->is_null() ? nullptr : &*found;
}

template <class T>
std::optional<T> optional(const Json& map, const char* key) {
  const Json* value = member(map, key);
  return value != nullptr ? std::optional(as<T>(*value, key)) : std::nullopt;
}

template <class T>
T required(const Json& map, const char* key) {
  const Json* value = member(map, key);
  check(value != nullptr, "the key '{}' is missing", key);
  return as<T>(*value, key);
}

const Json::array_t& list(const Json& map, const char* key) {
  static const Json::array_t empty;
  const Json* value = member(map, key);
  if (value != nullptr && !value->is_array()) fail_expecting("a list", key, *value);
  return value != nullptr ? value->get_ref<const Json::array_t&>() : empty;
}

int image_side(const Json& map, const char* key) {
  const int length = required<int>(map, key);
  check(length > 0 && length <= ImageView::max_side, "expected from 1 to {} for '{}', found {}",
        ImageView::max_side, key, length);
  return length;
}

Box pixel_box(const Json& json) {
  const Point corner{required<float>(json, "x"), required<float>(json, "y")};
  return {corner.x, corner.y, corner.x + required<float>(json, "w"), corner.y + required<float>(json, "h")};
}

Attribute read_attribute(const Json& json, const std::string& name, const std::string& model) {
  Attribute attribute{.name = name,
                      .label = optional<std::string>(json, "label").value_or(""),
                      .label_id = optional<int>(json, "label_id"),
                      .confidence = optional<float>(json, "confidence"),
                      .value = optional<float>(json, "value"),
                      .model = model};
  float squares = 0;
  for (const Json& each : list(json, "embedding")) {
    squares += std::pow(attribute.embedding.emplace_back(as<float>(each, "embedding")), 2.0F);
  }
  // Embeddings from other programs may not be L2-normalised.
  if (std::isnormal(squares) && std::abs(squares - 1) > 1e-3F) {
    for (float& each : attribute.embedding) each /= std::sqrt(squares);
  }
  return attribute;
}

Mask read_mask(const Json& json) {
  Mask mask{
      .area = pixel_box(json), .width = image_side(json, "columns"), .height = image_side(json, "rows")};
  const std::int64_t total = std::int64_t{mask.width} * mask.height;
  std::vector<std::uint8_t> cells;
  const Json::array_t& runs = list(json, "runs");
  for (std::size_t i = 0; i + 1 < runs.size(); i += 2) {
    const int value = as<int>(runs[i], "runs");
    const int length = as<int>(runs[i + 1], "runs");
    check(value >= 0 && value < 256 && length >= 0 && length <= total - std::ssize(cells),
          "a run of {} cells of {} does not fit a mask of {} bytes", length, value, total);
    cells.insert(cells.end(), length, value);
  }
  check(std::ssize(cells) == total, "expected runs of {} cells, found {}", total, cells.size());
  if (const Json* labels = member(json, "labels")) {
    Labels classes(std::ranges::max(cells) + 1);
    for (std::size_t id = 0; id < classes.size(); ++id) {
      classes[id] = optional<std::string>(*labels, std::to_string(id).c_str()).value_or("");
    }
    mask.classes = std::make_shared<Labels>(std::move(classes));
  }
  mask.cells = std::make_shared<std::vector<std::uint8_t>>(std::move(cells));
  return mask;
}

const Json::object_t& entries(const Json& map, const char* key) {
  static const Json::object_t empty;
  const Json* value = member(map, key);
  if (value != nullptr && !value->is_object()) fail_expecting("an object", key, *value);
  return value != nullptr ? value->get_ref<const Json::object_t&>() : empty;
}

bool is_attribute(const std::string& key, const Json& value) {
  const auto has = [&](const char* field) { return value.contains(field); };
  return key != "detection" && key != "dwell" &&
         std::ranges::any_of(std::array{"label", "label_id", "value", "embedding", "model"}, has);
}

Description read_description(const Json& json) {
  Description description;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (!is_attribute(name, value)) continue;
    const Json* source = member(value, "model");
    const std::string model = source != nullptr ? required<std::string>(*source, "name") : "";
    description.attributes.push_back(read_attribute(value, name, model));
    for (const Json& other : list(value, "others"))
      description.attributes.push_back(read_attribute(other, name, model));
  }
  Skeleton skeleton;
  for (const Json& point : list(json, "keypoints")) {
    description.keypoints.push_back({{required<float>(point, "x"), required<float>(point, "y")},
                                     optional<float>(point, "confidence").value_or(1)});
    if (const auto name = optional<std::string>(point, "name")) skeleton.names.push_back(*name);
  }
  if (!skeleton.names.empty()) description.skeleton = std::make_shared<Skeleton>(std::move(skeleton));
  if (const Json* mask = member(json, "mask")) description.mask = read_mask(*mask);
  return description;
}

Object read_object(const Json& json, float width, float height) {
  static const Json empty = Json::object();
  const Json* given = member(json, "detection");
  const Json& detection = given != nullptr ? *given : empty;
  Object object{.label = optional<std::string>(json, "roi_type").value_or(""),
                .label_id = optional<int>(detection, "label_id").value_or(0),
                .confidence = optional<float>(detection, "confidence").value_or(1),
                .region_id = optional<int>(json, "region_id").value_or(0),
                .parent_id = optional<int>(json, "parent_id").value_or(0),
                .track_id = optional<std::int64_t>(json, "id").value_or(0),
                .predicted = optional<bool>(json, "predicted").value_or(false),
                .description = read_description(json)};
  object.label = optional<std::string>(detection, "label").value_or(object.label);

  for (const auto& [area, seconds] : entries(json, "dwell"))
    object.stays.push_back({area, as<double>(seconds, area)});

  // Use the most precise box available. The top-level x, y, w and h come last, because they are rounded.
  if (const Json* rotated = member(json, "rotated_box")) {
    object.box = Box::around({required<float>(*rotated, "x_center"), required<float>(*rotated, "y_center")},
                             required<float>(*rotated, "w"), required<float>(*rotated, "h"));
    object.rotation = required<float>(*rotated, "angle");
  } else if (const Json* box = member(detection, "bounding_box")) {
    object.box = {required<float>(*box, "x_min") * width, required<float>(*box, "y_min") * height,
                  required<float>(*box, "x_max") * width, required<float>(*box, "y_max") * height};
  } else {
    object.box = pixel_box(json);
  }
  return object;
}

/// The snapshot and the clip are left out. They are the earlier run's files, which this one must not replace.
Event read_event(const Json& json) {
  return {.type = required<std::string>(json, "type"),
          .label = required<std::string>(json, "label"),
          .confidence = optional<float>(json, "confidence"),
          .start = required<std::int64_t>(json, "start"),
          .end = required<std::int64_t>(json, "end"),
          .region_id = optional<int>(json, "region_id").value_or(0),
          .track_id = optional<std::int64_t>(json, "id").value_or(0),
          .object_label = optional<std::string>(json, "roi_type").value_or(""),
          .direction = optional<std::string>(json, "direction").value_or(""),
          .id = optional<std::string>(json, "event_id").value_or(""),
          .zone = optional<std::string>(json, "zone").value_or(""),
          .count = optional<int>(json, "count")};
}

/// The JSON has a zone's counts but not its geometry, so the returned zone has no points.
Zone read_zone_counts(const Json& json) {
  Zone zone{.name = required<std::string>(json, "name"),
            .kind = required<std::string>(json, "type") == "line" ? Zone::Kind::line : Zone::Kind::area};
  for (const auto& [label, count] : entries(json, "classes"))
    zone.counts[label] = {required<int>(count, "in"), required<int>(count, "out")};
  return zone;
}

Json parse(std::string_view line) {
  try {
    return Json::parse(line);
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    fail("expected a whole JSON object on each line: {}", text.substr(text.find(']') + 2));
  }
}

}  // namespace

bool is_cut_short(std::string_view line) { return line.starts_with('{') && !Json::accept(line); }

FrameResults results_from_json(std::string_view line, int width, int height) {
  const Json json = parse(line);
  if (member(json, "frame") == nullptr) {
    for (const Json& event : list(json, "events")) {
      if (is_camera_event_type(required<std::string>(event, "type"))) return {};
    }
  }
  const Json* resolution = member(json, "resolution");
  FrameResults results{.stream = optional<std::string>(json, "stream").value_or(""),
                       .frame = required<std::int64_t>(json, "frame"),
                       .run = optional<std::string>(json, "run").value_or(""),
                       .width = resolution != nullptr ? image_side(*resolution, "width") : width,
                       .height = resolution != nullptr ? image_side(*resolution, "height") : height,
                       .analysed = optional<bool>(json, "analysed").value_or(true),
                       .description = read_description(json)};
  check(results.frame >= 0, "expected a frame number from 0 up, found {}", results.frame);
  for (const Json& object : list(json, "objects")) {
    results.objects.push_back(
        read_object(object, static_cast<float>(results.width), static_cast<float>(results.height)));
  }
  for (const Json& event : list(json, "events")) results.events.push_back(read_event(event));
  for (const Json& zone : list(json, "zones")) results.zones.push_back(read_zone_counts(zone));
  return results;
}

}  // namespace ocellus
