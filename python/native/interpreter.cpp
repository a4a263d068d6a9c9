#include "python/native/interpreter.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "ocellus/runtime/error.hpp"
#include "pipeline/images/input_checks.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus::python {
namespace {

/// Counts the threads inside with_gil(). A thread that acquires the GIL during Python's finalisation is
/// killed or crashes, so close() runs first: it blocks new threads and waits for those still inside.
class GilGate {
 public:
  bool enter() {
    const std::scoped_lock lock(mutex_);
    // After close(), only the thread that called it, which is finalising Python, may enter.
    const bool is_open = closed_by_ == std::thread::id() || closed_by_ == std::this_thread::get_id();
    if (!is_open || Py_IsInitialized() == 0) return false;
    ++active_threads_;
    return true;
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    --active_threads_;
    thread_left_.notify_all();
  }

  void close() {
    std::unique_lock lock(mutex_);
    closed_by_ = std::this_thread::get_id();
    thread_left_.wait(lock, [&] { return active_threads_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable thread_left_;
  std::thread::id closed_by_;
  int active_threads_ = 0;
};

GilGate& gate() {
  // Never destroyed, because the libraries' static destructors also drop Python references.
  static auto* const instance = new GilGate;
  return *instance;
}

void set_exception(const char* kind, const std::exception& error) {
  PyErr_SetObject(import_name("_types", kind).ptr(), decode_utf8(error.what()).ptr());
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const PythonException& error) {
    PyErr_SetObject(py::type::handle_of(*error.value).ptr(), error.value->ptr());
  } catch (const Cancelled& error) {
    set_exception("Cancelled", error);
  } catch (const Unsupported& error) {
    set_exception("Unsupported", error);
  } catch (const InvalidValue& error) {
    PyErr_SetObject(PyExc_ValueError, decode_utf8(error.what()).ptr());
  } catch (const Error& error) {
    set_exception("Error", error);
  }
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit, Python ends a daemon thread by unwinding its stack. Unwinding out of a destructor would abort
    // the process, so block here instead.
    while (true) pause();
  }
}

bool with_gil(const std::function<void()>& work) {
  if (!gate().enter()) return false;
  const std::unique_ptr<GilGate, void (*)(GilGate*)> leave_on_exit(
      &gate(), [](GilGate* entered) { entered->leave(); });
  const py::gil_scoped_acquire gil;
  work();
  return true;
}

SharedObject share_object(py::object object) {
  return {new py::object(std::move(object)), [](py::object* held) {
            with_gil([&] { *held = {}; });
            held->release();
            delete held;
          }};
}

PythonException::PythonException(const py::error_already_set& error)
    : std::runtime_error(error.what()), value(share_object(error.value())) {
  if (error.trace()) PyException_SetTraceback(value->ptr(), error.trace().ptr());
}

py::object import_name(const char* module, const char* name) {
  return py::module_::import((std::string("ocellus.") + module).c_str()).attr(name);
}

py::str decode_utf8(std::string_view bytes) {
  PyObject* const text = PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
  if (text == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

void bind_interpreter(py::module_& module) {
  py::register_local_exception_translator(translate);
  module.def("are_threads_lost", are_threads_lost);
  module.def("expect_threads", expect_threads);
  module.def("block_native_threads", [] {
    const WithoutGil released;
    gate().close();
  });
}

}  // namespace ocellus::python
