// What results.py is made of: copies of a frame's results as its dataclasses, and a pipeline that gives them.
#include <pybind11/stl/filesystem.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "ocellus/meta.hpp"
#include "ocellus/pipeline.hpp"
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

/// Each dataclass is given its fields in the order that it declares them.
class Copier {
 public:
  py::object frame(const FrameResults& results, std::optional<std::int64_t> timestamp) const {
    return types_.attr("FrameResults")(*copy(results.description), text_of(results.stream), results.frame,
                                       timestamp, results.width, results.height, results.analysed,
                                       copy(results.objects), copy(results.events), copy(results.zones),
                                       copy(results.tensors));
  }

 private:
  template <class T>
  py::list copy(const std::vector<T>& items) const {
    py::list copies;
    for (const T& item : items) copies.append(copy(item));
    return copies;
  }

  static py::object copy(const std::string& text) { return text_of(text); }
  static py::object copy(const Point& point) { return py::make_tuple(point.x, point.y); }
  py::object copy(const Box& box) const { return types_.attr("Box")(box.x0, box.y0, box.x1, box.y1); }

  py::object copy(const Attribute& attribute) const {
    const std::vector<float>& values = attribute.embedding;
    const py::object embedding =
        values.empty() ? py::none() : py::object(py::array_t<float>(std::ssize(values), values.data()));
    return types_.attr("Attribute")(text_of(attribute.name), text_of(attribute.label), attribute.label_id,
                                    attribute.confidence, attribute.value, embedding,
                                    text_of(attribute.model));
  }

  py::object copy(const Mask& mask) const {
    if (!mask) return py::none();
    const py::array cells = py::array_t<std::uint8_t>(std::ssize(*mask.cells), mask.cells->data());
    return types_.attr("Mask")(copy(mask.area), cells.attr("reshape")(mask.height, mask.width),
                               copy(mask.classes ? *mask.classes : Labels()));
  }

  /// The first fields of an object and of a frame.
  py::tuple copy(const Description& description) const {
    const Labels names = description.skeleton ? description.skeleton->names : Labels();
    py::list keypoints;
    for (const Keypoint& point : description.keypoints) {
      const std::size_t index = keypoints.size();
      keypoints.append(types_.attr("Keypoint")(point.position.x, point.position.y, point.confidence,
                                               text_of(index < names.size() ? names[index] : "")));
    }
    return py::make_tuple(copy(description.attributes), keypoints, copy(description.mask));
  }

  py::object copy(const Object& object) const {
    py::dict stays;
    for (const Stay& stay : object.stays) stays[text_of(stay.area)] = stay.seconds;
    return types_.attr("Object")(*copy(object.description), copy(object.box), object.rotation,
                                 text_of(object.label), object.label_id, object.confidence, object.region_id,
                                 object.parent_id, object.track_id, object.predicted, stays);
  }

  py::object copy(const Event& event) const {
    return types_.attr("Event")(text_of(event.type), text_of(event.label), event.confidence, event.start,
                                event.end, event.region_id, event.track_id, text_of(event.object_label),
                                text_of(event.direction));
  }

  py::object copy(const Zone& zone) const {
    py::dict counts;
    for (const auto& [label, count] : zone.counts)
      counts[text_of(label)] = py::make_tuple(count.in, count.out);
    return types_.attr("Zone")(text_of(zone.name), zone.kind == Zone::Kind::area ? "area" : "line",
                               copy(zone.points), counts);
  }

  py::object copy(const RegionTensors& region) const {
    py::dict outputs;
    for (const auto& [name, tensor] : region.outputs)
      outputs[text_of(name)] = py::cast(tensor.clone()).attr("__array__")();
    return types_.attr("RegionTensors")(text_of(region.model), region.region_id,
                                        copy(Box::of(region.placement.source)),
                                        copy(Box::of(region.placement.target)), outputs);
  }

  py::module_ types_ = py::module_::import("ocellus.results");
};

/// Turns the pipeline's callback into calls of next(). The pipeline's threads never need the GIL for it.
class Frames {
 public:
  Frames(const std::filesystem::path& file, std::map<std::string, std::string> sources) {
    const WithoutGil released;
    pipeline_.emplace(file, PipelineOptions{.sources = std::move(sources),
                                            .on_frame = [this](const AnalysedFrame& frame) { put(frame); }});
  }

  ~Frames() {
    const WithoutGil released;
    abandon();
    pipeline_.reset();
  }

  /// None at the end, unless a source failed.
  py::object next() {
    while (true) {
      const auto [entry, is_over] = take();
      if (entry) return Copier().frame(entry->results, entry->timestamp);
      if (is_over) break;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    wait();
    return py::none();
  }

  /// Returns when the outputs are finished.
  void close() {
    abandon();
    try {
      wait();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has been logged, and the caller has left.
    }
  }

 private:
  static constexpr std::size_t max_waiting = 16;
  static constexpr std::chrono::milliseconds between_signal_checks{50};

  struct Entry {
    FrameResults results;
    std::optional<std::int64_t> timestamp;
  };

  void put(const AnalysedFrame& frame) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return abandoned_ || waiting_.size() < max_waiting; });
    if (!abandoned_) waiting_.push_back({frame.results(), frame.timestamp()});
    changed_.notify_all();
  }

  /// Without an entry, says whether none will come.
  std::pair<std::optional<Entry>, bool> take() {
    const WithoutGil released;
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, between_signal_checks, [&] { return !waiting_.empty(); })) {
      lock.unlock();
      const bool is_over = std::ranges::all_of(pipeline_->status(), &SourceStatus::is_over);
      lock.lock();
      if (waiting_.empty()) return {std::nullopt, is_over};
    }
    Entry entry = std::move(waiting_.front());
    waiting_.pop_front();
    changed_.notify_all();
    return {std::move(entry), false};
  }

  void abandon() {
    pipeline_->stop();
    const std::scoped_lock lock(mutex_);
    abandoned_ = true;
    changed_.notify_all();
  }

  void wait() {
    const WithoutGil released;
    pipeline_->wait();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> waiting_;
  bool abandoned_ = false;
  std::optional<Pipeline> pipeline_;
};

}  // namespace

void bind_results(py::module_& module) {
  bind_class<Frames>(module, "Frames")
      .def(py::init<const std::filesystem::path&, std::map<std::string, std::string>>())
      .def("next", &Frames::next)
      .def("close", &Frames::close);
  module.def("results_at", [](std::uintptr_t buffer) -> py::object {
    const FrameResults* const results = find_results(reinterpret_cast<GstBuffer*>(buffer));
    // Making Python objects lets other threads run, which could edit the buffer.
    return results != nullptr ? Copier().frame(FrameResults(*results), std::nullopt) : py::none();
  });
  module.def("load_plugin", [] {
    const WithoutGil released;
    start_gstreamer();
  });
}

}  // namespace ocellus::python
