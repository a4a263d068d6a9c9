// Converts a frame's results to the dataclasses of results.py.
#include "ocellus/meta.hpp"
#include "ocellus/models.hpp"
#include "ocellus/pipeline.hpp"
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

struct DescriptionFields {
  py::object attributes;
  py::object keypoints;
  py::object mask;
};

/// Copies C++ results into Python dataclasses. The arguments must follow each dataclass's field order.
class ResultsConverter {
 public:
  py::object frame(const FrameResults& results, std::optional<std::int64_t> timestamp) const {
    const auto [attributes, keypoints, mask] = copy(results.description);
    return types_.attr("FrameResults")(
        attributes, keypoints, mask, decode_utf8(results.stream), results.frame, timestamp, results.width,
        results.height, results.analysed, copy(results.objects), copy(results.events), copy(results.zones),
        copy(results.tensors), results.capture_time, decode_utf8(results.run), decode_utf8(results.file));
  }

 private:
  template <class T>
  py::list copy(const std::vector<T>& items) const {
    py::list copies;
    for (const T& item : items) copies.append(copy(item));
    return copies;
  }

  static py::object copy(const std::string& text) { return decode_utf8(text); }
  static py::object copy(const Point& point) { return py::make_tuple(point.x, point.y); }
  py::object copy(const Box& box) const { return box_type_(box.x0, box.y0, box.x1, box.y1); }

  py::object copy(const Attribute& attribute) const {
    const std::vector<float>& values = attribute.embedding;
    const py::object embedding =
        values.empty() ? py::none() : py::object(py::array_t<float>(std::ssize(values), values.data()));
    return types_.attr("Attribute")(decode_utf8(attribute.name), decode_utf8(attribute.label),
                                    attribute.label_id, attribute.confidence, attribute.value, embedding,
                                    decode_utf8(attribute.model));
  }

  py::object copy(const Mask& mask) const {
    if (!mask) return py::none();
    const py::array cells = py::array_t<std::uint8_t>(std::ssize(*mask.cells), mask.cells->data());
    return types_.attr("Mask")(copy(mask.area), cells.attr("reshape")(mask.height, mask.width),
                               copy(mask.classes ? *mask.classes : Labels()));
  }

  /// Returns the fields of Description, the base class of both Object and FrameResults.
  DescriptionFields copy(const Description& description) const {
    const Labels names = description.skeleton ? description.skeleton->names : Labels();
    py::list keypoints;
    for (const Keypoint& point : description.keypoints) {
      const std::size_t index = keypoints.size();
      keypoints.append(types_.attr("Keypoint")(point.position.x, point.position.y, point.confidence,
                                               decode_utf8(index < names.size() ? names[index] : "")));
    }
    return {copy(description.attributes), keypoints, copy(description.mask)};
  }

  py::object copy(const Object& object) const {
    // The seconds that the object has spent in each area, by the area's name.
    py::dict stays;
    for (const Stay& stay : object.stays) stays[decode_utf8(stay.area)] = stay.seconds;
    const auto [attributes, keypoints, mask] = copy(object.description);
    return object_type_(attributes, keypoints, mask, copy(object.box), object.rotation,
                        decode_utf8(object.label), object.label_id, object.confidence, object.region_id,
                        object.parent_id, object.track_id, object.predicted, stays);
  }

  py::object copy(const Event& event) const {
    return types_.attr("Event")(decode_utf8(event.type), decode_utf8(event.label), event.confidence,
                                event.start, event.end, event.region_id, event.track_id,
                                decode_utf8(event.object_label), decode_utf8(event.direction),
                                decode_utf8(event.id), decode_utf8(event.zone), event.count,
                                decode_utf8(event.snapshot), decode_utf8(event.clip));
  }

  py::object copy(const Zone& zone) const {
    py::dict counts;
    for (const auto& [label, count] : zone.counts)
      counts[decode_utf8(label)] = py::make_tuple(count.in, count.out);
    return types_.attr("Zone")(decode_utf8(zone.name), zone.kind == Zone::Kind::area ? "area" : "line",
                               copy(zone.points), counts);
  }

  py::object copy(const RegionTensors& region) const {
    py::dict outputs;
    for (const auto& [name, tensor] : region.outputs)
      outputs[decode_utf8(name)] = py::cast(tensor.clone()).attr("__array__")();
    return types_.attr("RegionTensors")(decode_utf8(region.model), region.region_id,
                                        copy(Box::of(region.placement.source)),
                                        copy(Box::of(region.placement.target)), outputs);
  }

  py::module_ types_ = py::module_::import("ocellus.results");
  /// A frame may need these hundreds of times.
  py::object box_type_ = types_.attr("Box");
  py::object object_type_ = types_.attr("Object");
};

}  // namespace

py::object copy_results(const FrameResults& results) {
  return ResultsConverter().frame(results, std::nullopt);
}

void bind_results(py::module_& module) {
  module.def("results_at", [](std::uintptr_t buffer) -> py::object {
    const FrameResults* const results = find_results(reinterpret_cast<GstBuffer*>(buffer));
    // Copy the results first: creating Python objects may let other threads run and edit the buffer.
    return results != nullptr ? copy_results(FrameResults(*results)) : py::none();
  });
  module.def("pull_model", [](const std::string& model) {
    const WithoutGil released;
    return pull_model(model,
                      [](const std::string& /*file*/, std::int64_t /*done*/, std::int64_t /*total*/) {
                        // This lets Ctrl-C end the download.
                        with_gil([] {
                          if (PyErr_CheckSignals() != 0) throw PythonException(py::error_already_set());
                        });
                      })
        .string();
  });
  module.def("load_plugin", [] {
    const WithoutGil released;
    start_gstreamer();
  });
}

}  // namespace ocellus::python
