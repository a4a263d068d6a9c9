// Converts a frame's results to the dataclasses of results.py, and runs the pipeline behind ocellus.run().
#include <pybind11/stl/filesystem.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "ocellus/meta.hpp"
#include "ocellus/models.hpp"
#include "ocellus/pipeline.hpp"
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

/// Copies C++ results into Python dataclasses. The arguments must follow each dataclass's field order.
class ResultsConverter {
 public:
  py::object frame(const FrameResults& results, std::optional<std::int64_t> timestamp) const {
    return types_.attr("FrameResults")(
        *copy(results.description), decode_utf8(results.stream), results.frame, timestamp, results.width,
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
  py::object copy(const Box& box) const { return types_.attr("Box")(box.x0, box.y0, box.x1, box.y1); }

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
  py::tuple copy(const Description& description) const {
    const Labels names = description.skeleton ? description.skeleton->names : Labels();
    py::list keypoints;
    for (const Keypoint& point : description.keypoints) {
      const std::size_t index = keypoints.size();
      keypoints.append(types_.attr("Keypoint")(point.position.x, point.position.y, point.confidence,
                                               decode_utf8(index < names.size() ? names[index] : "")));
    }
    return py::make_tuple(copy(description.attributes), keypoints, copy(description.mask));
  }

  py::object copy(const Object& object) const {
    // The seconds that the object has spent in each area, by the area's name.
    py::dict stays;
    for (const Stay& stay : object.stays) stays[decode_utf8(stay.area)] = stay.seconds;
    return types_.attr("Object")(*copy(object.description), copy(object.box), object.rotation,
                                 decode_utf8(object.label), object.label_id, object.confidence,
                                 object.region_id, object.parent_id, object.track_id, object.predicted,
                                 stays);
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
};

/// Queues the results from the pipeline's callback for next() to return, so that the pipeline's threads never
/// need the GIL.
class Frames {
 public:
  Frames(const std::filesystem::path& file, std::map<std::string, std::string> sources) {
    const WithoutGil released;
    pipeline_.emplace(file, PipelineOptions{.sources = std::move(sources),
                                            .on_frame = [this](const AnalysedFrame& frame) { put(frame); }});
  }

  ~Frames() {
    const WithoutGil released;
    stop_and_discard();
    pipeline_.reset();
  }

  /// Returns the next frame's results. At the end, returns None, or throws if a source failed.
  py::object next() {
    while (true) {
      const auto [entry, is_over] = take();
      if (entry) return ResultsConverter().frame(entry->results, entry->timestamp);
      if (is_over) break;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    wait();
    return py::none();
  }

  /// Stops the pipeline, and waits until its outputs are finalised.
  void close() {
    stop_and_discard();
    try {
      wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): already logged, and the loop has ended.
    }
  }

 private:
  static constexpr std::size_t max_queued = 16;
  static constexpr std::chrono::milliseconds signal_check_interval{50};

  struct Entry {
    FrameResults results;
    std::optional<std::int64_t> timestamp;
  };

  void put(const AnalysedFrame& frame) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return discarding_ || queue_.size() < max_queued; });
    if (!discarding_) queue_.push_back({frame.results(), frame.timestamp()});
    changed_.notify_all();
  }

  /// Waits briefly for an entry. If there is none, the flag is true when all sources have ended.
  std::pair<std::optional<Entry>, bool> take() {
    const WithoutGil released;
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, signal_check_interval, [&] { return !queue_.empty(); })) {
      lock.unlock();
      const bool is_over = std::ranges::all_of(pipeline_->status(), &SourceStatus::is_over);
      lock.lock();
      if (queue_.empty()) return {std::nullopt, is_over};
    }
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return {std::move(entry), false};
  }

  void stop_and_discard() {
    pipeline_->stop();
    const std::scoped_lock lock(mutex_);
    discarding_ = true;
    changed_.notify_all();
  }

  void wait() {
    const WithoutGil released;
    pipeline_->wait();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> queue_;
  bool discarding_ = false;
  std::optional<Pipeline> pipeline_;
};

}  // namespace

py::object copy_results(const FrameResults& results) {
  return ResultsConverter().frame(results, std::nullopt);
}

void bind_results(py::module_& module) {
  bind_class<Frames>(module, "Frames")
      .def(py::init<const std::filesystem::path&, std::map<std::string, std::string>>())
      .def("next", &Frames::next)
      .def("close", &Frames::close);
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
