// The rules for crossing between Python's threads and ours. The GIL is never held while waiting for one of
// our threads, and never asked for while holding one of our locks.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <memory>
#include <stdexcept>

namespace ocellus::python {

namespace py = pybind11;

/// Lets other Python threads run for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Runs `work` with the GIL, from any thread. Once Python is exiting it does not, and returns false.
bool with_gil(const std::function<void()>& work);

/// A reference that any thread may drop, at any time.
using Kept = std::shared_ptr<const py::object>;
Kept keep(py::object object);

/// A Python exception on its way through our threads. Python gets the very same object back.
struct PythonException : std::runtime_error {
  explicit PythonException(const py::error_already_set& error);
  Kept value;
};

/// A name from one of the package's own modules, as ("_types", "Type").
py::object imported(const char* module, const char* name);
/// Bytes that are not UTF-8, as a damaged file may hold, become U+FFFD.
py::str text_of(std::string_view bytes);

void bind_interpreter(py::module_& module);

}  // namespace ocellus::python
