// The compiled parts of Detector, Classifier, ImageStream, Tracker and Zones, which _image_models.py and
// _stream_steps.py wrap.
#include <climits>

#include "ocellus/detector.hpp"
#include "ocellus/tracker.hpp"
#include "pipeline/images/input_checks.hpp"
#include "python/native/bindings.hpp"
#include "python/native/user_results.hpp"

namespace ocellus::python {
namespace {

using Timestamp = std::optional<std::int64_t>;

/// The array has rows, columns and channels. A fourth channel is never read.
StridedImage strided_image_of(const py::array& image, bool is_bgr) {
  if (!py::isinstance<py::array_t<std::uint8_t>>(image) || image.ndim() != 3)
    throw py::type_error("expected an array of uint8 with three axes");
  const py::ssize_t channels = image.shape(2);
  if (channels != 1 && channels != 3 && channels != 4) throw py::value_error("expected 1, 3 or 4 channels");
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<py::ssize_t>(image.shape(axis), INT_MAX));
  };
  PixelFormat format = PixelFormat::gray8;
  if (channels == 3) format = is_bgr ? PixelFormat::bgr : PixelFormat::rgb;
  if (channels == 4) format = is_bgr ? PixelFormat::bgrx : PixelFormat::rgbx;
  return {.format = format,
          .width = side(1),
          .height = side(0),
          .data = static_cast<const std::uint8_t*>(image.data()),
          .row_stride = image.strides(0),
          .pixel_stride = image.strides(1),
          .channel_stride = image.strides(2)};
}

py::list analyse_images(const ImageModel& model, const std::vector<py::array>& images, bool is_bgr) {
  // Ctrl-C is noticed between two groups.
  constexpr std::size_t group_size = 256;
  std::vector<StridedImage> views;
  views.reserve(images.size());
  for (const py::array& image : images) views.push_back(strided_image_of(image, is_bgr));
  py::list copies;
  for (std::size_t first = 0; first < views.size(); first += group_size) {
    std::vector<FrameResults> results;
    {
      const WithoutGil released;
      results = model(
          std::span<const StridedImage>(views).subspan(first, std::min(group_size, views.size() - first)));
    }
    for (FrameResults& each : results) {
      each.frame += static_cast<std::int64_t>(first);
      copies.append(copy_results(each));
    }
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return copies;
}

/// Runs `process` without the GIL, on a copy of `given` unless that is None. Returns the new results and the
/// step's warnings.
py::tuple run_stream_step(StreamStep& step, const py::object& given,
                          const std::function<void(FrameResults&)>& process) {
  FrameResults results = given.is_none() ? FrameResults() : results_from(given);
  std::vector<std::string> warnings;
  {
    const WithoutGil released;
    process(results);
    warnings = step.take_warnings();
  }
  return py::make_tuple(copy_results(results), warnings);
}

template <class Step>
py::tuple follow_results(Step& step, const py::object& given, Timestamp timestamp) {
  return run_stream_step(step, given, [&](FrameResults& results) { step(results, timestamp); });
}

py::tuple follow_image(ImageStream& stream, const py::array& image, bool is_bgr, const py::object& given,
                       Timestamp timestamp) {
  const StridedImage view = strided_image_of(image, is_bgr);
  const bool is_first_step = given.is_none();
  return run_stream_step(stream, given, [&](FrameResults& results) {
    if (is_first_step) {
      results = stream(view, timestamp);
    } else {
      stream(view, results, timestamp);
    }
  });
}

void bind_stream_steps(py::module_& module) {
  module.def("expect_frame_interval", expect_frame_interval);
  bind_class<ImageStream>(module, "ModelStep").def("process", follow_image);
  bind_class<Tracker>(module, "TrackerStep")
      .def(py::init([](const StepProperties& properties, double frame_rate) {
        const WithoutGil released;
        return Tracker(properties, frame_rate);
      }))
      .def("process", follow_results<Tracker>);
  bind_class<Zones>(module, "ZonesStep")
      .def(py::init([](const StepProperties& properties, double frame_rate) {
        const WithoutGil released;
        return Zones(properties, frame_rate);
      }))
      .def("process", follow_results<Zones>);
}

}  // namespace

void bind_image_model(py::module_& module) {
  bind_stream_steps(module);
  bind_class<ImageModel>(module, "ImageModel")
      .def(py::init([](bool detects, const std::string& model, const StepProperties& properties) {
        const WithoutGil released;
        const auto base_of = [](const ImageModel& derived) { return derived; };
        return detects ? base_of(Detector(model, properties)) : base_of(Classifier(model, properties));
      }))
      .def("analyse", analyse_images)
      .def("stream",
           [](const ImageModel& model, const StepProperties& more, double frame_rate) {
             const WithoutGil released;
             return model.stream(more, frame_rate);
           })
      .def("labels", [](const ImageModel& model) {
        py::list labels;
        for (const std::string& label : model.labels()) labels.append(decode_utf8(label));
        return labels;
      });
}

}  // namespace ocellus::python
