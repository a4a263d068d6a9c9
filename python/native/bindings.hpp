// How the runtime's values look from Python. The signatures and the documentation are in _native.pyi.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>

#include "ocellus/runtime.hpp"
#include "python/native/interpreter.hpp"

namespace ocellus::python {

using namespace py::literals;

/// A handle of its own to the same elements. Python and a request never hold the same handle, so one that is
/// resized by an inference leaves the other's shape and memory as they were.
Tensor view_of(const Tensor& tensor);
std::vector<Tensor> views_of(const std::vector<Tensor>& tensors);
/// Shares the elements, and keeps them alive.
py::array array_of(const Tensor& tensor);
/// Of anything that NumPy makes an array of. It keeps the array alive.
HostArray host_array(const py::handle& values, Sharing sharing);

/// A valid model that no Python thread can edit, for work that goes on without the GIL or outlasts the call.
Model checked_copy(const Model& model);

/// An input or an output by index or by name, or the only one.
using PortKey = std::optional<std::variant<std::size_t, std::string>>;

/// Calls `find` with the index, with the name, or with nothing.
template <class Find>
decltype(auto) by_key(const PortKey& key, const Find& find) {
  return key ? std::visit(find, *key) : find();
}

/// An enumerator by name. The names are in the order of the enum.
template <class Enum>
Enum choice(const std::string& name, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw py::value_error(py::str("expected one of {}, found {!r}").format(names, name).cast<std::string>());
}

/// A class that is not to be derived from. Pickling is refused here, as pybind11 would abort on it.
template <class T, class... Holder>
py::class_<T, Holder...> bind_class(py::module_& module, const char* name) {
  py::class_<T, Holder...> type(module, name, py::is_final());
  type.attr("__reduce__") = imported("_types", "refuse_pickling");
  return type;
}

void bind_tensor(py::module_& module);
void bind_graph(py::module_& module);
void bind_builder(py::module_& module);
void bind_processor(py::module_& module);
void bind_execution(py::module_& module);
void bind_results(py::module_& module);

/// pybind11 would hand on None as a null pointer, and what `__new__` alone has made as raw memory.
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

/// A node with one output will do for a port.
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
    value =
        ocellus::parse_element_type(ocellus::python::imported("_types", "Type")(source).cast<std::string>());
    return true;
  }
  static handle cast(ocellus::ElementType type, return_value_policy /*policy*/, handle /*parent*/) {
    return ocellus::python::imported("_types", "Type")(to_string(type)).release();
  }
};

/// A list with -1 for each unknown size, or None when the rank is unknown.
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
    return ocellus::python::imported("_types", "PartialShape")(sizes).release();
  }
};

}  // namespace pybind11::detail
// NOLINTEND(readability-identifier-naming)
