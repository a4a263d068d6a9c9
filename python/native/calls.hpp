// Calls from the pipelines' and the models' threads to the user's Python functions. A function may never
// return, and must then hold up neither the outputs nor the interpreter's exit. So a native thread does not
// run it: it hands the call to a daemon thread of Python's (see _calls.py), and can give up waiting.
#pragma once

#include <chrono>
#include <functional>

#include "python/native/interpreter.hpp"

namespace ocellus::python {

/// How long the user's functions may go on once a pipeline has been aborted.
inline constexpr std::chrono::seconds grace_period(2);

/// Both functions run with the GIL. They may outlive the caller, so they must own what they use, and any
/// thread may destroy them, so that must include no Python object.
struct PythonCall {
  /// Returns the function and then its arguments, or nothing to skip the call.
  std::function<py::tuple()> prepare;
  /// Gets what the function has returned. It may be empty.
  std::function<void(const py::object& returned)> accept{};
};

/// Blocks until the call is over, and must not be given the GIL. One native thread's calls all go to the same
/// Python thread. Throws ApplicationError for a Python exception, and Cancelled once `gives_up()` is true or
/// Python is exiting.
void call_python(PythonCall call, const std::function<bool()>& gives_up);

/// While one exists, a pipeline is waiting for its steps after an abort.
class PendingAbort {
 public:
  PendingAbort();
  ~PendingAbort();
  PendingAbort(const PendingAbort&) = delete;
  PendingAbort& operator=(const PendingAbort&) = delete;

  static bool exists();
};

}  // namespace ocellus::python
