// Bindings for Tensor, and conversions to and from NumPy arrays.
#include "python/native/bindings.hpp"

namespace ocellus::python {
namespace {

Tensor tensor_of(const py::object& values, bool shared_memory) {
  const HostArray array = host_array(values, shared_memory ? Sharing::share : Sharing::copy);
  Tensor tensor = to_tensor(array, array.type);
  if (!shared_memory) return tensor.clone();
  const bool is_shared = py::isinstance<py::array>(values) &&
                         (tensor.size() == 0 || tensor.bytes() == values.cast<py::array>().data());
  if (is_shared) return tensor;
  throw py::value_error("only a writable, aligned, row-major array in native byte order can be shared");
}

}  // namespace

Tensor view_of(const Tensor& tensor) { return tensor.reshaped(tensor.shape()); }

std::vector<Tensor> views_of(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> views;
  std::ranges::transform(tensors, std::back_inserter(views), view_of);
  return views;
}

py::array array_of(const Tensor& tensor) {
  const py::object owner = py::cast(view_of(tensor));
  return {py::cast(tensor.type()).attr("dtype").cast<py::dtype>(), tensor.shape(), tensor.bytes(), owner};
}

HostArray host_array(const py::handle& values, Sharing sharing) {
  const py::array array = import_name("_types", "plain_array")(values, sharing == Sharing::share);
  return {.type = array.dtype().cast<ElementType>(),
          .shape = {array.shape(), array.shape() + array.ndim()},
          .data = const_cast<void*>(array.data()),
          .strides = {array.strides(), array.strides() + array.ndim()},
          .owner = share_object(array)};
}

void bind_tensor(py::module_& module) {
  bind_class<Tensor>(module, "Tensor")
      .def(py::init(&tensor_of), "array"_a, py::kw_only(), "shared_memory"_a = false)
      .def(py::init<ElementType, Shape>(), "element_type"_a, "shape"_a)
      .def_property_readonly("element_type", &Tensor::type)
      .def_property_readonly("shape", [](const Tensor& self) { return py::tuple(py::cast(self.shape())); })
      .def_property_readonly("data", &array_of)
      .def(
          "__array__",
          [](const Tensor& self, const py::object& dtype, std::optional<bool> copy) {
            const bool has_dtype = self.type() != ElementType::bf16;
            const py::array array = array_of(has_dtype ? self : self.as(ElementType::f32));
            return array.attr("astype")(dtype.is_none() ? array.dtype() : dtype, "copy"_a = copy == true);
          },
          "dtype"_a = py::none(), "copy"_a = py::none())
      .def("__repr__", [](const Tensor& self) { return "<Tensor " + to_string(self) + ">"; });
}

}  // namespace ocellus::python
