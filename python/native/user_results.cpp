#include "python/native/user_results.hpp"

#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

[[noreturn]] void refuse_value(const std::string& place, const std::string& expected,
                               const py::handle& value) {
  const py::object shown = py::module_::import("reprlib").attr("repr")(value);
  throw py::type_error(place + ": expected " + expected + ", found " + shown.cast<std::string>());
}

/// An instance of one of the classes of results.py.
class Fields {
 public:
  Fields(const py::handle& instance, const char* kind, const char* place) : instance_(instance), kind_(kind) {
    if (!py::isinstance(instance, import_name("results", kind)))
      refuse_value(place, "an ocellus.results." + kind_, instance);
  }

  py::object operator[](const char* name) const { return instance_.attr(name); }

  template <class T>
  T get(const char* name, const char* expected) const {
    const py::object value = instance_.attr(name);
    py::detail::make_caster<T> caster;
    // pybind11 would take any object as an integer by cutting off its fraction.
    if (!caster.load(value, !std::is_integral_v<T> || std::is_same_v<T, bool>))
      refuse_value(kind_ + "." + name, expected, value);
    return py::detail::cast_op<T>(std::move(caster));
  }

  std::string text(const char* name) const { return get<std::string>(name, "a text"); }
  float number(const char* name) const { return get<float>(name, "a number"); }
  int integer(const char* name) const { return get<int>(name, "a whole number"); }
  std::int64_t long_integer(const char* name) const { return get<std::int64_t>(name, "a whole number"); }

  Box box(const char* name) const {
    const auto [x0, y0, x1, y1] = get<std::array<float, 4>>(name, "the four numbers x0, y0, x1 and y1");
    return {x0, y0, x1, y1};
  }

 private:
  py::handle instance_;
  std::string kind_;
};

py::list items_of(const py::handle& items, const char* place) {
  if (!py::isinstance<py::list>(items) && !py::isinstance<py::tuple>(items))
    refuse_value(place, "a list", items);
  // This is a copy, since another Python thread may change the original.
  return py::module_::import("builtins").attr("list")(items);
}

Attribute attribute_from(const py::handle& attribute) {
  const Fields fields(attribute, "Attribute", "attributes");
  return {.name = fields.text("name"),
          .label = fields.text("label"),
          .label_id = fields.get<std::optional<int>>("label_id", "a whole number or None"),
          .confidence = fields.get<std::optional<float>>("confidence", "a number or None"),
          .value = fields.get<std::optional<float>>("value", "a number or None"),
          .embedding = fields.get<std::optional<std::vector<float>>>("embedding", "a row of numbers or None")
                           .value_or(std::vector<float>()),
          .model = fields.text("model")};
}

Mask mask_from(const py::handle& mask) {
  if (mask.is_none()) return {};
  const Fields fields(mask, "Mask", "mask");
  const auto cells = py::array_t < std::uint8_t,
             py::array::c_style | py::array::forcecast > ::ensure(fields["cells"]);
  if (!cells || cells.ndim() != 2 || cells.size() == 0)
    refuse_value("Mask.cells", "an array with rows and columns", fields["cells"]);
  auto classes = fields.get<Labels>("classes", "a list of texts");
  return {
      .area = fields.box("area"),
      .width = static_cast<int>(cells.shape(1)),
      .height = static_cast<int>(cells.shape(0)),
      .cells = std::make_shared<const std::vector<std::uint8_t>>(cells.data(), cells.data() + cells.size()),
      .classes = classes.empty() ? nullptr : std::make_shared<const Labels>(std::move(classes))};
}

Object object_from(const py::handle& item, const FrameResults& before) {
  const Fields fields(item, "Object", "objects");
  Object object{.box = fields.box("box"),
                .rotation = fields.number("rotation"),
                .label = fields.text("label"),
                .label_id = fields.integer("label_id"),
                .confidence = fields.number("confidence"),
                .region_id = fields.integer("region_id"),
                .parent_id = fields.integer("parent_id"),
                .track_id = fields.long_integer("track_id"),
                .predicted = fields.get<bool>("predicted", "True or False")};
  const Object* const original = before.find(object.region_id);
  object.description = description_from(item, original != nullptr ? original->description : Description());
  const auto seconds = fields.get<std::map<std::string, double>>("stays", "a dict of seconds by area");
  for (const py::handle area : fields["stays"]) {
    const auto name = area.cast<std::string>();
    object.stays.push_back({name, seconds.at(name)});
  }
  return object;
}

Zone zone_from(const py::handle& item) {
  const Fields fields(item, "Zone", "zones");
  Zone zone{.name = fields.text("name"),
            .kind = parse_enum<Zone::Kind>(fields.text("kind"), {"area", "line"})};
  for (const auto& [x, y] : fields.get<std::vector<std::array<float, 2>>>("points", "a list of (x, y)"))
    zone.points.push_back({x, y});
  using Counts = std::map<std::string, std::array<std::int64_t, 2>>;
  for (const auto& [label, count] : fields.get<Counts>("counts", "a dict of (in, out) by class"))
    zone.counts[label] = {count[0], count[1]};
  return zone;
}

}  // namespace

Description description_from(const py::handle& description, const Description& original) {
  Description read{.mask = mask_from(description.attr("mask"))};
  for (const py::handle attribute : items_of(description.attr("attributes"), "attributes"))
    read.attributes.push_back(attribute_from(attribute));
  Labels names;
  for (const py::handle keypoint : items_of(description.attr("keypoints"), "keypoints")) {
    const Fields fields(keypoint, "Keypoint", "keypoints");
    read.keypoints.push_back({{fields.number("x"), fields.number("y")}, fields.number("confidence")});
    names.push_back(fields.text("name"));
  }
  Labels old_names = original.skeleton ? original.skeleton->names : Labels();
  old_names.resize(original.keypoints.size());
  if (names == old_names) {
    read.skeleton = original.skeleton;
  } else if (!std::ranges::all_of(names, &std::string::empty)) {
    read.skeleton = std::make_shared<const Skeleton>(Skeleton{.names = std::move(names)});
  }
  return read;
}

std::vector<Object> objects_from(const py::handle& objects, const FrameResults& before) {
  std::vector<Object> read;
  for (const py::handle item : items_of(objects, "objects")) read.push_back(object_from(item, before));
  return read;
}

std::vector<Event> events_from(const py::handle& events) {
  std::vector<Event> read;
  for (const py::handle item : items_of(events, "events")) {
    const Fields fields(item, "Event", "events");
    read.push_back({.type = fields.text("type"),
                    .label = fields.text("label"),
                    .confidence = fields.get<std::optional<float>>("confidence", "a number or None"),
                    .start = fields.long_integer("start"),
                    .end = fields.long_integer("end"),
                    .region_id = fields.integer("region_id"),
                    .track_id = fields.long_integer("track_id"),
                    .object_label = fields.text("object_label"),
                    .direction = fields.text("direction"),
                    .id = fields.text("id"),
                    .zone = fields.text("zone"),
                    .count = fields.get<std::optional<int>>("count", "a whole number or None"),
                    .snapshot = fields.text("snapshot"),
                    .clip = fields.text("clip")});
  }
  return read;
}

FrameResults results_from(const py::handle& frame) {
  const Fields fields(frame, "FrameResults", "results");
  FrameResults results{
      .stream = fields.text("stream"),
      .frame = fields.long_integer("frame"),
      .capture_time = fields.get<std::optional<std::int64_t>>("capture_time", "a whole number or None"),
      .run = fields.text("run"),
      .file = fields.text("file"),
      .width = fields.integer("width"),
      .height = fields.integer("height"),
      .analysed = fields.get<bool>("analysed", "True or False"),
      .objects = objects_from(fields["objects"]),
      .description = description_from(frame),
      .events = events_from(fields["events"])};
  for (const py::handle zone : items_of(fields["zones"], "zones")) results.zones.push_back(zone_from(zone));
  return results;
}

}  // namespace ocellus::python
