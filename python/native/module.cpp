// The entry point of ocellus._native, the compiled part of the Python package.
#include "python/native/bindings.hpp"

PYBIND11_MODULE(_native, module) {
  using namespace ocellus::python;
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
