// The compiled part of ocellus.Pipeline and ocellus.run(), which _pipeline.py wraps. Only for a short time
// does any method wait, so that Python's loops around them notice Ctrl-C.
#include "ocellus/pipeline.hpp"

#include <pybind11/stl/filesystem.h>

#include <any>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "elements/base/element.hpp"
#include "elements/inference/analyser.hpp"
#include "pipeline/api/site.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/model_step.hpp"
#include "python/native/bindings.hpp"
#include "python/native/calls.hpp"
#include "python/native/user_results.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus::python {
namespace {

using Milliseconds = std::chrono::milliseconds;

/// Reads a node of _site.py: where it is, then its text, its items and its keys, each of which may be None.
Yaml yaml_of(const py::handle& node) {
  const auto parts = node.cast<py::tuple>();
  Yaml value{.source = std::make_shared<const std::string>(parts[0].cast<std::string>())};
  if (!parts[1].is_none()) {
    value.kind = Yaml::Kind::scalar;
    value.scalar = parts[1].cast<std::string>();
  }
  if (parts[2].is_none()) return value;
  value.kind = parts[3].is_none() ? Yaml::Kind::list : Yaml::Kind::map;
  for (const py::handle item : parts[2]) value.items.push_back(yaml_of(item));
  if (value.is_list()) return value;
  for (const py::handle key : parts[3]) value.keys.push_back(yaml_of(key));
  return value;
}

py::list texts_of(const Labels& labels) {
  py::list texts;
  for (const std::string& label : labels) texts.append(decode_utf8(label));
  return texts;
}

/// Returns the kind of step that suits the model, and the model's labels.
py::tuple kind_and_labels(const py::tuple& settings) {
  const Yaml map = yaml_of(settings);
  std::map<std::string, Yaml> by_key;
  for (std::size_t i = 0; i < map.keys.size(); ++i) by_key[map.keys[i].scalar] = map.items[i];
  const pipeline::ModelStep step = [&] {
    const WithoutGil released;
    return pipeline::read_model_step(by_key);
  }();
  return py::make_tuple(step.kind,
                        texts_of(step.kind == "audio" ? Labels() : step.model->decoder.get().labels()));
}

/// Gives `by_source` the labels of each detector of each source. Call it without the GIL.
void find_detector_labels(const pipeline::Config& config, const py::dict& by_source) {
  for (const pipeline::Source& source : config.sources) {
    std::vector<Labels> detectors;
    for (const pipeline::Step& step : source.steps) {
      if (step.kind != "detect") continue;
      // The configuration holds the model, so this does not read it again.
      const std::any setup = find_element_class(step.kind)->check(step.properties);
      detectors.push_back(std::any_cast<const Analyser::Setup&>(setup).model->decoder.get().labels());
    }
    with_gil([&] {
      py::list lists;
      for (const Labels& labels : detectors) lists.append(texts_of(labels));
      by_source[decode_utf8(source.name)] = lists;
    });
  }
}

/// A frame's pixels, until Python asks for them. The GIL guards it.
class Pixels {
 public:
  explicit Pixels(AnalysedFrame frame) : frame_(std::move(frame)) {}

  std::size_t size() const {
    return frame_ ? gst_buffer_get_size(gst_sample_get_buffer(frame_->sample())) : 0;
  }
  void release() { frame_.reset(); }

  void detach() {
    if (!frame_) return;
    AnalysedFrame frame = *frame_;
    {
      const WithoutGil released;
      frame = frame.detached();
    }
    if (frame_) frame_ = std::move(frame);
  }

  std::optional<py::array_t<std::uint8_t>> image(bool is_bgr) const {
    if (!frame_) return std::nullopt;
    const AnalysedFrame frame = *frame_;
    py::array_t<std::uint8_t> image(Shape{frame.results().height, frame.results().width, 3});
    const std::span bytes(image.mutable_data(), static_cast<std::size_t>(image.size()));
    {
      const WithoutGil released;
      frame.copy_image(bytes, is_bgr ? PixelFormat::bgr : PixelFormat::rgb);
    }
    return image;
  }

 private:
  std::optional<AnalysedFrame> frame_;
};

/// A frame, or the results of a camera's event.
using Arrival = std::variant<AnalysedFrame, FrameResults>;

/// The results, the timestamp and the pixels.
py::tuple parts_of(const Arrival& arrival) {
  const auto* const frame = std::get_if<AnalysedFrame>(&arrival);
  if (frame == nullptr)
    return py::make_tuple(copy_results(std::get<FrameResults>(arrival)), py::none(), py::none());
  return py::make_tuple(copy_results(frame->results()), frame->timestamp(), Pixels(*frame));
}

/// What the sources have for the loop of ocellus.run(). They wait while it is full.
class ArrivalQueue {
 public:
  void put(Arrival arrival) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || arrivals_.size() < max_size; });
    if (!is_closed_) arrivals_.push_back(std::move(arrival));
    changed_.notify_all();
  }

  std::optional<Arrival> take(Milliseconds time) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, time, [&] { return !arrivals_.empty(); })) return std::nullopt;
    Arrival arrival = std::move(arrivals_.front());
    arrivals_.pop_front();
    changed_.notify_all();
    return arrival;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    arrivals_.clear();
    changed_.notify_all();
  }

 private:
  static constexpr std::size_t max_size = 16;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Arrival> arrivals_;
  bool is_closed_ = false;
};

/// The way from a pipeline's threads to Python.
class Delivery {
 public:
  /// Only a thread with the GIL locks `callables`, so only such a thread ever destroys it.
  explicit Delivery(std::weak_ptr<py::dict> callables) : callables_(std::move(callables)) {}

  ArrivalQueue& queue() { return queue_; }

  void abort() {
    if (deadline_.load() == Clock::time_point::max()) deadline_ = Clock::now() + grace_period;
    queue_.close();
  }

  void call_step(const std::string& key, FrameResults& results, const AnalysedFrame& frame) const {
    const auto edited = std::make_shared<FrameResults>(results);
    call(
        key, [frame] { return parts_of(frame); },
        [edited](const py::object& returned) {
          edited->objects = objects_from(returned.attr("objects"), *edited);
          edited->description = description_from(returned, edited->description);
          edited->events = events_from(returned.attr("events"));
        });
    results = std::move(*edited);
  }

  void notify(const std::string& key, std::function<py::tuple()> arguments) const {
    try {
      call(key, std::move(arguments), nullptr);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): after an abort nobody waits for it.
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void call(const std::string& key, std::function<py::tuple()> arguments,
            std::function<void(const py::object&)> accept) const {
    auto prepare = [callables = callables_, key, arguments = std::move(arguments)]() -> py::tuple {
      const std::shared_ptr<py::dict> all = callables.lock();
      if (!all) return py::tuple();
      return py::make_tuple((*all)[py::str(key)]) + arguments();
    };
    call_python({std::move(prepare), std::move(accept)}, [&] { return Clock::now() > deadline_.load(); });
  }

  const std::weak_ptr<py::dict> callables_;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
  ArrivalQueue queue_;
};

py::tuple fields_of(const SourceStatus& source) {
  const std::array<const char*, 5> states{"starting", "running", "reconnecting", "ended", "failed"};
  const std::array<const char*, 6> output_states{"starting", "running", "retrying",
                                                 "stuck",    "ended",   "failed"};
  py::list outputs;
  for (const OutputStatus& output : source.outputs) {
    outputs.append(py::make_tuple(output.name, output_states.at(static_cast<std::size_t>(output.state)),
                                  decode_utf8(output.error)));
  }
  return py::make_tuple(outputs, decode_utf8(source.name), states.at(static_cast<std::size_t>(source.state)),
                        decode_utf8(source.error), source.frames, source.reconnects, source.position,
                        source.duration, source.elapsed, source.dropped, source.skipped, source.is_stuck,
                        source.abandoned_connections);
}

/// The array has rows, columns and 1, 3 or 4 channels, and the bytes of a row are adjacent.
ImageView pushed_view_of(const py::array_t<std::uint8_t>& image, bool is_bgr) {
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<py::ssize_t>(image.shape(axis), INT_MAX));
  };
  PixelFormat format = PixelFormat::gray8;
  if (side(2) == 3) format = is_bgr ? PixelFormat::bgr : PixelFormat::rgb;
  if (side(2) == 4) format = is_bgr ? PixelFormat::bgrx : PixelFormat::rgbx;
  const py::ssize_t stride = side(0) == 1 ? image.shape(1) * side(2) : image.strides(0);
  return {format, side(1), side(0), {{{image.data(), stride}}}};
}

class BoundPipeline {
 public:
  /// Without a `root`, the site is read from `file`. `callables` has each function under "step NAME", and the
  /// callbacks under their own names. A callback that is None puts its frames in the queue. `labels` is
  /// filled before any function is called. Unless `push_refusal` is empty, it says why a `push` source is an
  /// error.
  BoundPipeline(const std::filesystem::path& file, const py::object& root,
                std::map<std::string, std::string> sources, const py::dict& callables, const py::dict& labels,
                const std::string& push_refusal, bool tunes_allocator)
      : callables_(std::make_shared<py::dict>(callables)), delivery_(std::make_shared<Delivery>(callables_)) {
    PipelineOptions options = connected_options();
    options.sources = std::move(sources);
    options.tunes_allocator = tunes_allocator;
    const auto before_start = [&,
                               has_functions = !options.functions.empty()](const pipeline::Config& config) {
      for (const pipeline::Source& source : config.sources)
        check(!source.is_pushed() || push_refusal.empty(), "{}: {}", source.where, push_refusal);
      if (has_functions) find_detector_labels(config, labels);
    };
    std::optional<Yaml> given;
    if (!root.is_none()) given = yaml_of(root);
    const WithoutGil released;
    const std::filesystem::path path = file.empty() ? file : absolute(file);
    const Site site(std::make_shared<const Site::Contents>(
        Site::Contents{given ? std::move(*given) : Yaml::load(path), path, before_start}));
    pipeline_ = std::make_shared<Pipeline>(site, std::move(options));
  }

  ~BoundPipeline() {
    if (!are_threads_lost()) abort();
    release();
  }
  BoundPipeline(const BoundPipeline&) = delete;
  BoundPipeline& operator=(const BoundPipeline&) = delete;

  /// Runs `work` without the GIL, unless the pipeline has been released. Another thread may release it
  /// meanwhile, and the last to use it then destroys it, also without the GIL.
  void use(const std::function<void(Pipeline&)>& work) {
    expect_threads();
    std::shared_ptr<Pipeline> held = pipeline_;
    const WithoutGil released;
    if (const std::shared_ptr<Pipeline> owner = std::move(held)) work(*owner);
  }

  py::object take(int milliseconds) {
    std::optional<Arrival> arrival;
    use([&](Pipeline&) { arrival = delivery_->queue().take(Milliseconds(milliseconds)); });
    return arrival ? py::object(parts_of(*arrival)) : py::none();
  }

  /// Returns nothing if there was no room in time.
  std::optional<bool> push(const std::string& source, const py::array_t<std::uint8_t>& image, bool is_bgr,
                           std::int64_t timestamp, int milliseconds) {
    const ImageView view = pushed_view_of(image, is_bgr);
    std::optional<bool> is_taken = false;
    use([&](Pipeline& pipeline) {
      is_taken.reset();
      if (pipeline.wait_for_room(source, Milliseconds(milliseconds)))
        is_taken = pipeline.push(source, view, timestamp);
    });
    return is_taken;
  }

  bool wait_for(int milliseconds, bool raises) {
    bool is_over = true;
    use([&](Pipeline& pipeline) {
      try {
        is_over = pipeline.wait_for(Milliseconds(milliseconds));
      } catch (const std::exception&) {
        if (raises) throw;
      }
    });
    return is_over;
  }

  py::list status() {
    std::vector<SourceStatus> sources;
    use([&](Pipeline& pipeline) { sources = pipeline.status(); });
    py::list all;
    for (const SourceStatus& source : sources) all.append(fields_of(source));
    return all;
  }

  /// Stops the pipeline, and gives the user's functions only a short time more.
  void abort() {
    if (pipeline_ && !abort_) abort_.emplace();
    use([&](Pipeline& pipeline) {
      pipeline.stop();
      delivery_->abort();
    });
  }

  /// Frees the models, and the references to Python objects, which the cycle collector cannot see here.
  void release() {
    std::shared_ptr<Pipeline> held = std::move(pipeline_);
    {
      const WithoutGil released;
      held.reset();
    }
    abort_.reset();
    callables_.reset();
  }

 private:
  PipelineOptions connected_options() const {
    const auto receiver = [&](const char* key) -> std::function<void(const Arrival&)> {
      if (!callables_->contains(key)) return nullptr;
      if ((*callables_)[key].is_none())
        return [delivery = delivery_](const Arrival& arrival) { delivery->queue().put(arrival); };
      return [delivery = delivery_, key](const Arrival& arrival) {
        delivery->notify(key, [arrival] { return parts_of(arrival); });
      };
    };
    PipelineOptions options{.on_frame = receiver("on_frame"), .on_camera_event = receiver("on_camera_event")};
    if (callables_->contains("on_message")) {
      options.on_message = [delivery = delivery_](const std::string& line) {
        delivery->notify("on_message", [line]() -> py::tuple { return py::make_tuple(decode_utf8(line)); });
      };
    }
    constexpr std::string_view prefix = "step ";
    for (const auto& entry : *callables_) {
      const auto key = entry.first.cast<std::string>();
      if (!key.starts_with(prefix)) continue;
      options.functions[key.substr(prefix.size())] = [delivery = delivery_, key](FrameResults& results,
                                                                                 const AnalysedFrame& frame) {
        delivery->call_step(key, results, frame);
      };
    }
    return options;
  }

  std::shared_ptr<py::dict> callables_;
  const std::shared_ptr<Delivery> delivery_;
  std::shared_ptr<Pipeline> pipeline_;
  std::optional<PendingAbort> abort_;
};

}  // namespace

void bind_pipeline(py::module_& module) {
  module.def("read_model_step", kind_and_labels);
  bind_class<Pixels>(module, "Pixels")
      .def("size", &Pixels::size)
      .def("release", &Pixels::release)
      .def("detach", &Pixels::detach)
      .def("image", &Pixels::image);
  bind_class<BoundPipeline>(module, "Pipeline")
      .def(py::init<const std::filesystem::path&, const py::object&, std::map<std::string, std::string>,
                    const py::dict&, const py::dict&, const std::string&, bool>())
      .def("take", &BoundPipeline::take)
      .def("push", &BoundPipeline::push)
      .def("end",
           [](BoundPipeline& self, const std::string& source) {
             self.use([&](Pipeline& pipeline) { pipeline.end(source); });
           })
      .def("finish", [](BoundPipeline& self) { self.use(&Pipeline::finish); })
      .def("stop", [](BoundPipeline& self) { self.use(&Pipeline::stop); })
      .def("wait_for", &BoundPipeline::wait_for)
      .def("status", &BoundPipeline::status)
      .def("abort", &BoundPipeline::abort)
      .def("release", &BoundPipeline::release);
}

}  // namespace ocellus::python
