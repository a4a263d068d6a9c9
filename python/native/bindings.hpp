// Helpers and type conversions shared by the bindings. The Python signatures and docstrings are in
// _native.pyi.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>

#include "ocellus/results.hpp"
#include "ocellus/runtime.hpp"
#include "python/native/interpreter.hpp"

namespace ocellus::python {

using namespace py::literals;

/// Returns a separate handle to the same memory. Python and an InferRequest never share a handle, so when an
/// inference resizes one of them, the other keeps its shape and memory.
Tensor view_of(const Tensor& tensor);
std::vector<Tensor> views_of(const std::vector<Tensor>& tensors);
/// Returns a NumPy array that shares the tensor's memory and keeps it alive.
py::array array_of(const Tensor& tensor);
/// Wraps any value that NumPy can convert to an array. The result keeps that array alive.
HostArray host_array(const py::handle& values, Sharing sharing);

/// Returns a validated copy that no Python thread can edit, for work that runs without the GIL or continues
/// after the call returns.
Model checked_copy(const Model& model);

/// Returns the dataclass ocellus.results.FrameResults.
py::object copy_results(const FrameResults& results);

/// Selects an input or output by index or by name. An empty key selects the model's only one.
using PortKey = std::optional<std::variant<std::size_t, std::string>>;

/// Calls `find` with the index, with the name, or with nothing.
template <class Find>
decltype(auto) by_key(const PortKey& key, const Find& find) {
  return key ? std::visit(find, *key) : find();
}

/// Looks up an enumerator by name. `names` must be in the order of the enum.
template <class Enum>
Enum parse_enum(const std::string& name, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw py::value_error(py::str("expected one of {}, found {!r}").format(names, name).cast<std::string>());
}

/// Binds a final class. Pickling it raises TypeError, because pybind11 would otherwise abort the process.
template <class T, class... Holder>
py::class_<T, Holder...> bind_class(py::module_& module, const char* name) {
  py::class_<T, Holder...> type(module, name, py::is_final());
  type.attr("__reduce__") = import_name("_types", "reject_pickling");
  return type;
}

void bind_tensor(py::module_& module);
void bind_graph(py::module_& module);
void bind_builder(py::module_& module);
void bind_processor(py::module_& module);
void bind_execution(py::module_& module);
void bind_calls(py::module_& module);
void bind_decoder(py::module_& module);
void bind_pipeline(py::module_& module);
void bind_results(py::module_& module);
void bind_image_model(py::module_& module);

/// Rejects None, which pybind11 would pass as a null pointer, and objects created by `__new__` without
/// `__init__`, which it would pass as uninitialised memory.
template <class T>
struct StrictCaster : py::detail::type_caster_base<T> {
  bool load(py::handle source, bool /*convert*/) {
    return py::isinstance<T>(source) &&
           reinterpret_cast<py::detail::instance*>(source.ptr())->get_value_and_holder().value_ptr() &&
           py::detail::type_caster_base<T>::load(source, false);
  }
};

}  // namespace ocellus::python

// NOLINTBEGIN(readability-identifier-naming): the names are pybind11's.
namespace pybind11::detail {

template <>
struct type_caster<ocellus::Tensor> : ocellus::python::StrictCaster<ocellus::Tensor> {};
template <>
struct type_caster<ocellus::Node> : ocellus::python::StrictCaster<ocellus::Node> {};
template <>
struct type_caster<ocellus::Model> : ocellus::python::StrictCaster<ocellus::Model> {};

/// A node with a single output is accepted wherever a port is expected.
template <>
struct type_caster<ocellus::Port> : ocellus::python::StrictCaster<ocellus::Port> {
  bool load(handle source, bool convert) {
    if (!isinstance<ocellus::Node>(source)) return StrictCaster::load(source, convert);
    only_output = source.cast<ocellus::Node&>().shared_from_this();
    value = &only_output;
    return true;
  }
  ocellus::Port only_output;
};

template <>
struct type_caster<ocellus::ElementType> {
  PYBIND11_TYPE_CASTER(ocellus::ElementType, const_name("Type"));

  bool load(handle source, bool /*convert*/) {
    value = ocellus::parse_element_type(
        ocellus::python::import_name("_types", "Type")(source).cast<std::string>());
    return true;
  }
  static handle cast(ocellus::ElementType type, return_value_policy /*policy*/, handle /*parent*/) {
    return ocellus::python::import_name("_types", "Type")(to_string(type)).release();
  }
};

/// In Python, a shape is a list with -1 for each dynamic dimension, or None when the rank is unknown.
template <>
struct type_caster<ocellus::PartialShape> {
  PYBIND11_TYPE_CASTER(ocellus::PartialShape, const_name("Sequence[int] | None"));

  bool load(handle source, bool convert) {
    make_caster<ocellus::Shape> sizes;
    if (!source.is_none() && !sizes.load(source, convert)) return false;
    value = source.is_none() ? ocellus::PartialShape::dynamic() : cast_op<ocellus::Shape&>(sizes);
    return true;
  }
  static handle cast(const ocellus::PartialShape& shape, return_value_policy /*policy*/, handle /*parent*/) {
    if (!shape.has_rank()) return none().release();
    ocellus::Shape sizes;
    for (const auto size : shape.dimensions()) sizes.push_back(size.is_static() ? size.size() : -1);
    return ocellus::python::import_name("_types", "PartialShape")(sizes).release();
  }
};

}  // namespace pybind11::detail
// NOLINTEND(readability-identifier-naming)
