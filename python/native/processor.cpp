// Bindings for PrePostProcessor and its builder classes.
#include "python/native/bindings.hpp"

namespace pybind11::detail {

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

template <class T>
struct type_caster<T, std::enable_if_t<is_one_of<T, ocellus::PrePostProcessor, ocellus::InputInfo,
                                                 ocellus::OutputInfo, ocellus::InputTensor,
                                                 ocellus::OutputTensor, ocellus::ModelSide, ocellus::Steps>>>
    : ocellus::python::StrictCaster<T> {};

}  // namespace pybind11::detail

namespace ocellus::python {
namespace {

constexpr auto internal_ref = py::return_value_policy::reference_internal;

ColorFormat color_format(const std::string& name) {
  return parse_enum<ColorFormat>(name, {"unknown", "rgb", "bgr", "rgbx", "bgrx", "gray", "nv12_single_plane",
                                        "nv12_two_planes", "i420_single_plane", "i420_three_planes"});
}

using PerChannel = std::variant<std::vector<float>, float>;

template <class Side>
Side& set_layout(Side& self, std::string_view layout) {
  return self.set_layout(layout);
}

Steps& add_custom_step(Steps& steps, const py::function& step) {
  return steps.custom([step](const Port& input) {
    const py::object output = step(Port(input));
    if (!py::isinstance<Port>(output))
      throw py::type_error(
          py::str("a custom step should return a Port, but {!r} gave {!r}").format(step, output));
    return output.cast<Port>();
  });
}

void bind_steps(py::module_& module) {
  bind_class<Steps>(module, "Steps")
      .def("convert_element_type", &Steps::convert_element_type, "element_type"_a = py::none(), internal_ref)
      .def(
          "convert_layout",
          [](Steps& self, std::string_view layout) -> Steps& { return self.convert_layout(layout); },
          "layout"_a = "", internal_ref)
      .def("permute_axes", &Steps::permute_axes, "order"_a, internal_ref)
      .def(
          "convert_color",
          [](Steps& self, const std::string& format) -> Steps& {
            return self.convert_color(color_format(format));
          },
          "format"_a, internal_ref)
      .def("reverse_channels", &Steps::reverse_channels, internal_ref)
      .def(
          "mean",
          [](Steps& self, const PerChannel& values) -> Steps& {
            return values.index() == 0 ? self.mean(std::get<0>(values)) : self.mean(std::get<1>(values));
          },
          "values"_a, internal_ref)
      .def(
          "scale",
          [](Steps& self, const PerChannel& values) -> Steps& {
            return values.index() == 0 ? self.scale(std::get<0>(values)) : self.scale(std::get<1>(values));
          },
          "values"_a, internal_ref)
      .def(
          "resize",
          [](Steps& self, const std::string& mode, std::int64_t height, std::int64_t width) -> Steps& {
            return self.resize(parse_enum<ResizeMode>(mode, {"nearest", "linear", "cubic", "area"}), height,
                               width);
          },
          "mode"_a, "height"_a = -1, "width"_a = -1, internal_ref)
      .def("crop", &Steps::crop, "begin"_a, "end"_a, internal_ref)
      .def(
          "pad",
          [](Steps& self, const Shape& before, const Shape& after, float value,
             const std::string& mode) -> Steps& {
            return self.pad(before, after, value,
                            parse_enum<PadMode>(mode, {"constant", "edge", "reflect", "symmetric", "wrap"}));
          },
          "before"_a, "after"_a, "value"_a = 0, "mode"_a = "constant", internal_ref)
      .def("custom", &add_custom_step, "step"_a, internal_ref);
}

void bind_port_builders(py::module_& module) {
  bind_class<InputTensor>(module, "InputTensor")
      .def("set_element_type", &InputTensor::set_element_type, "element_type"_a, internal_ref)
      .def("set_shape", &InputTensor::set_shape, "shape"_a, internal_ref)
      .def(
          "set_from",
          [](InputTensor& self, const py::object& sample) -> InputTensor& {
            if (py::isinstance<Tensor>(sample)) return self.set_from(sample.cast<Tensor>());
            const HostArray array = host_array(sample, Sharing::copy);
            return self.set_element_type(array.type).set_shape(array.shape);
          },
          "sample"_a, internal_ref)
      .def("set_layout", &set_layout<InputTensor>, "layout"_a, internal_ref)
      .def(
          "set_spatial_shape",
          [](InputTensor& self, std::int64_t height, std::int64_t width) -> InputTensor& {
            return self.set_spatial_shape(height, width);
          },
          "height"_a, "width"_a, internal_ref)
      .def("set_spatial_dynamic_shape", &InputTensor::set_spatial_dynamic_shape, internal_ref)
      .def(
          "set_color_format",
          [](InputTensor& self, const std::string& format, const std::string& matrix,
             const std::string& range) -> InputTensor& {
            return self.set_color_format(color_format(format),
                                         parse_enum<ColorMatrix>(matrix, {"bt601", "bt709", "bt2020"}),
                                         parse_enum<ColorRange>(range, {"limited", "full"}));
          },
          "format"_a, "matrix"_a = "bt601", "range"_a = "limited", internal_ref)
      .def("set_memory_type", &InputTensor::set_memory_type, "memory_type"_a, internal_ref);
  bind_class<OutputTensor>(module, "OutputTensor")
      .def("set_element_type", &OutputTensor::set_element_type, "element_type"_a, internal_ref)
      .def("set_layout", &set_layout<OutputTensor>, "layout"_a, internal_ref);
  bind_class<ModelSide>(module, "ModelSide")
      .def("set_layout", &set_layout<ModelSide>, "layout"_a, internal_ref);
  bind_class<InputInfo>(module, "InputInfo")
      .def("tensor", &InputInfo::tensor, internal_ref)
      .def("preprocess", &InputInfo::preprocess, internal_ref)
      .def("model", &InputInfo::model, internal_ref);
  bind_class<OutputInfo>(module, "OutputInfo")
      .def("model", &OutputInfo::model, internal_ref)
      .def("postprocess", &OutputInfo::postprocess, internal_ref)
      .def("tensor", &OutputInfo::tensor, internal_ref);
}

}  // namespace

void bind_processor(py::module_& module) {
  bind_steps(module);
  bind_port_builders(module);
  bind_class<PrePostProcessor>(module, "PrePostProcessor")
      .def(py::init([](const Model& model) { return PrePostProcessor(checked_copy(model)); }), "model"_a)
      .def(
          "input",
          [](PrePostProcessor& self, const PortKey& key) {
            return by_key(key, [&](const auto&... which) { return &self.input(which...); });
          },
          "key"_a = py::none(), internal_ref)
      .def(
          "output",
          [](PrePostProcessor& self, const PortKey& key) {
            return by_key(key, [&](const auto&... which) { return &self.output(which...); });
          },
          "key"_a = py::none(), internal_ref)
      // Work on a copy, because a custom step could add more steps while the list is being applied.
      .def("build", [](const PrePostProcessor& self) { return PrePostProcessor(self).build(); })
      .def("__str__",
           [](const PrePostProcessor& self) { return decode_utf8(to_string(PrePostProcessor(self))); });
}

}  // namespace ocellus::python
