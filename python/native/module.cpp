// The entry point of ocellus._native, the compiled part of the Python package.
#include "python/native/bindings.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace ocellus::python;
#if PYBIND11_VERSION_HEX < 0x020C0000
  // This pybind11 would misread NumPy 2's element sizes, and so give wrong arrays.
  const auto numpy = py::module_::import("numpy").attr("__version__").cast<std::string>();
  if (!numpy.starts_with("1."))
    throw py::import_error("this build of ocellus needs NumPy 1, found " + numpy +
                           "; for NumPy 2, install ocellus with pip");
#endif
  module.attr("version") = OCELLUS_VERSION;
  bind_interpreter(module);
  bind_tensor(module);
  bind_graph(module);
  bind_builder(module);
  bind_processor(module);
  bind_execution(module);
  bind_calls(module);
  bind_decoder(module);
  bind_pipeline(module);
  bind_results(module);
  bind_image_model(module);
}
