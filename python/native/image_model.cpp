// The compiled part of ocellus.Detector and ocellus.Classifier, which _image_models.py wraps.
#include <climits>

#include "ocellus/detector.hpp"
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

/// The array has rows, columns and channels, and the bytes of a row are adjacent.
ImageView image_view_of(const py::array& image, bool is_bgr) {
  if (!py::isinstance<py::array_t<std::uint8_t>>(image) || image.ndim() != 3)
    throw py::type_error("expected an array of uint8 with three axes");
  const py::ssize_t channels = image.shape(2);
  const bool is_packed =
      (channels == 1 || image.strides(2) == 1) && (image.shape(1) == 1 || image.strides(1) == channels);
  if (!is_packed || (channels != 1 && channels != 3 && channels != 4))
    throw py::value_error("expected rows of adjacent pixels with 1, 3 or 4 channels");
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<py::ssize_t>(image.shape(axis), INT_MAX));
  };
  PixelFormat format = PixelFormat::gray8;
  if (channels == 3) format = is_bgr ? PixelFormat::bgr : PixelFormat::rgb;
  if (channels == 4) format = is_bgr ? PixelFormat::bgrx : PixelFormat::rgbx;
  // NumPy's stride for an axis of size 1 is arbitrary.
  const py::ssize_t stride = image.shape(0) == 1 ? image.shape(1) * channels : image.strides(0);
  return {format, side(1), side(0), {{{static_cast<const std::uint8_t*>(image.data()), stride}}}};
}

py::list analyse_images(const ImageModel& model, const std::vector<std::pair<py::array, bool>>& images) {
  std::vector<ImageView> views;
  views.reserve(images.size());
  for (const auto& [image, is_bgr] : images) views.push_back(image_view_of(image, is_bgr));
  std::vector<FrameResults> results;
  {
    const WithoutGil released;
    results = model(views);
  }
  py::list copies;
  for (const FrameResults& each : results) copies.append(copy_results(each));
  return copies;
}

}  // namespace

void bind_image_model(py::module_& module) {
  bind_class<ImageModel>(module, "ImageModel")
      .def(py::init([](bool detects, const std::string& model, const ModelProperties& properties) {
        const WithoutGil released;
        const auto base_of = [](const ImageModel& derived) { return derived; };
        return detects ? base_of(Detector(model, properties)) : base_of(Classifier(model, properties));
      }))
      .def("analyse", analyse_images)
      .def("labels", [](const ImageModel& model) {
        py::list labels;
        for (const std::string& label : model.labels()) labels.append(decode_utf8(label));
        return labels;
      });
}

}  // namespace ocellus::python
