// GIL handling between Python's threads and the runtime's. To avoid deadlock, never hold the GIL while
// waiting for a runtime thread, and never acquire it while holding a runtime lock.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <memory>
#include <stdexcept>

namespace ocellus::python {

namespace py = pybind11;

/// Releases the GIL for the lifetime of this object.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Runs `work` with the GIL held, from any thread. If Python is exiting, skips `work` and returns false.
bool with_gil(const std::function<void()>& work);

/// A reference to a Python object that any thread may drop at any time, with or without the GIL.
using SharedObject = std::shared_ptr<const py::object>;
SharedObject share_object(py::object object);

/// Carries a Python exception through C++ code and threads. Python receives the original exception object.
struct PythonException : std::runtime_error {
  explicit PythonException(const py::error_already_set& error);
  SharedObject value;
};

/// Imports a name from a module of the ocellus package, such as ("_types", "Type").
py::object import_name(const char* module, const char* name);
/// Decodes UTF-8. Invalid bytes, which a corrupt file may contain, become U+FFFD.
py::str decode_utf8(std::string_view bytes);

void bind_interpreter(py::module_& module);

}  // namespace ocellus::python
