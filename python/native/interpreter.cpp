#include "python/native/interpreter.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "ocellus/runtime/error.hpp"

namespace ocellus::python {
namespace {

/// A thread that asks for the GIL while Python is being finalised is killed, or crashes. So the gate is shut
/// before that, once everyone has left.
class Gate {
 public:
  bool enter() {
    const std::scoped_lock lock(mutex_);
    const bool is_open = shut_by_ == std::thread::id() || shut_by_ == std::this_thread::get_id();
    if (!is_open || Py_IsInitialized() == 0) return false;
    ++inside_;
    return true;
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    --inside_;
    left_.notify_all();
  }

  void shut() {
    std::unique_lock lock(mutex_);
    shut_by_ = std::this_thread::get_id();
    left_.wait(lock, [&] { return inside_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  std::thread::id shut_by_;
  int inside_ = 0;
};

Gate& gate() {
  // Never destroyed: references are dropped by the libraries' static destructors too.
  static auto* const instance = new Gate;
  return *instance;
}

void set_exception(const char* kind, const std::exception& error) {
  PyErr_SetObject(imported("_types", kind).ptr(), text_of(error.what()).ptr());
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
  } catch (const Error& error) {
    set_exception("Error", error);
  }
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit, Python ends a daemon thread by unwinding it, which from a destructor would abort the process.
    while (true) pause();
  }
}

bool with_gil(const std::function<void()>& work) {
  if (!gate().enter()) return false;
  const std::unique_ptr<Gate, void (*)(Gate*)> leaver(&gate(), [](Gate* entered) { entered->leave(); });
  const py::gil_scoped_acquire gil;
  work();
  return true;
}

Kept keep(py::object object) {
  return {new py::object(std::move(object)), [](py::object* kept) {
            with_gil([&] { *kept = {}; });
            kept->release();
            delete kept;
          }};
}

PythonException::PythonException(const py::error_already_set& error)
    : std::runtime_error(error.what()), value(keep(error.value())) {
  if (error.trace()) PyException_SetTraceback(value->ptr(), error.trace().ptr());
}

py::object imported(const char* module, const char* name) {
  return py::module_::import((std::string("ocellus.") + module).c_str()).attr(name);
}

py::str text_of(std::string_view bytes) { return py::bytes(bytes).attr("decode")("utf-8", "replace"); }

void bind_interpreter(py::module_& module) {
  py::register_local_exception_translator(translate);
  module.def("shut_out_threads", [] {
    const WithoutGil released;
    gate().shut();
  });
}

}  // namespace ocellus::python
