// The native classes behind _runtime.py: devices, compiled models and requests.
#include <pybind11/stl/filesystem.h>

#include "python/native/bindings.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus::python {
namespace {

/// Python gets copies of the ports, because it may edit them while inferences rely on the originals.
Ports copies_of(const Ports& ports) {
  Ports copies;
  for (const Port& port : ports) copies.emplace_back(port.node()->clone(copies_of(port.node()->inputs())));
  return copies;
}

/// An InferRequest that several Python threads may share. The GIL guards its fields.
class Request {
 public:
  explicit Request(const CompiledModel& model) : request_(model.create_infer_request()) {
    request_->set_callback([this](const std::exception_ptr& error) { with_gil([&] { finish(error); }); });
  }

  ~Request() {
    // Destroying the request waits for its callback, which needs the GIL.
    const WithoutGil released;
    request_.reset();
  }

  /// Returns the request for calls that are safe on any thread, even during an inference.
  InferRequest& unchecked() { return *request_; }

  InferRequest& checked_idle() {
    expect_threads();
    if (busy_) throw Error("the request is busy with an inference");
    return *request_;
  }

  /// Runs `work` with the request marked as busy. Other threads may get the GIL in the meantime: `work` may
  /// release it, and so may the finaliser of an array that `work` drops.
  void run_exclusively(const std::function<void(InferRequest&)>& work) {
    InferRequest& request = checked_idle();
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> clear_busy(&busy_, [](bool* busy) { *busy = false; });
    work(request);
  }

  /// `done` is called with a function that raises the inference's error, if there is one.
  void start(py::function done) {
    checked_idle().start_async();
    busy_ = true;
    done_ = std::move(done);
  }

 private:
  void finish(const std::exception_ptr& error) {
    busy_ = false;
    // Move the callback to a local, because releasing it may destroy this request.
    const py::function done = std::move(done_);
    try {
      done(py::cpp_function([error] {
        if (error) std::rethrow_exception(error);
      }));
    } catch (py::error_already_set& thrown) {
      thrown.discard_as_unraisable(done);
    }
  }

  std::optional<InferRequest> request_;
  bool busy_ = false;
  py::function done_;
};

void bind_request(py::module_& module) {
  bind_class<Request>(module, "Request")
      .def(py::init<const CompiledModel&>())
      .def("input_tensor",
           [](Request& self, std::size_t index) { return view_of(self.checked_idle().input_tensor(index)); })
      .def("output_tensor",
           [](Request& self, std::size_t index) { return view_of(self.checked_idle().output_tensor(index)); })
      .def("set_input_tensor",
           [](Request& self, std::size_t index, const Tensor& tensor) {
             self.run_exclusively(
                 [&](InferRequest& request) { request.set_input_tensor(index, view_of(tensor)); });
           })
      .def("set_output_tensor",
           [](Request& self, std::size_t index, const Tensor& tensor) {
             self.run_exclusively(
                 [&](InferRequest& request) { request.set_output_tensor(index, view_of(tensor)); });
           })
      .def("set_samples",
           [](Request& self, std::size_t index, const std::vector<Tensor>& samples) {
             self.run_exclusively([&](InferRequest& request) {
               request.set_tensors(request.inputs().at(index), views_of(samples));
             });
           })
      .def("set_array",
           [](Request& self, std::size_t index, const py::object& values, bool share) {
             const Sharing sharing = share ? Sharing::share : Sharing::copy;
             const HostArray array = host_array(values, sharing);
             self.run_exclusively([&](InferRequest& request) {
               request.set_input(request.inputs().at(index), array, sharing);
             });
           })
      .def("infer",
           [](Request& self) {
             // Copy the outputs before another thread can start the next inference.
             std::vector<Tensor> outputs;
             self.run_exclusively([&](InferRequest& request) {
               const WithoutGil released;
               for (const Tensor& output : request.infer(std::vector<Tensor>()))
                 outputs.push_back(output.clone());
             });
             return outputs;
           })
      .def("start", &Request::start)
      .def("wait_for",
           [](Request& self, std::chrono::milliseconds::rep milliseconds) {
             const WithoutGil released;
             return self.unchecked().wait_for(std::chrono::milliseconds(milliseconds));
           })
      .def("cancel", [](Request& self) { self.unchecked().cancel(); })
      .def("variables", [](Request& self) { return self.unchecked().variables(); })
      .def("state",
           [](Request& self, std::string_view variable) {
             Tensor value;
             self.run_exclusively([&](InferRequest& request) { value = request.state(variable); });
             return value;
           })
      .def("set_state", [](Request& self, std::string_view variable,
                           const Tensor& value) { self.checked_idle().set_state(variable, value); })
      .def("reset_state",
           [](Request& self, std::string_view variable) { self.checked_idle().reset_state(variable); });
}

void bind_core(py::module_& module) {
  bind_class<CompiledModel>(module, "Compiled")
      .def("inputs", [](const CompiledModel& self) { return copies_of(self.inputs()); })
      .def("outputs", [](const CompiledModel& self) { return copies_of(self.outputs()); })
      .def("optimal_requests", &CompiledModel::optimal_requests);
  bind_class<Core>(module, "Devices")
      .def(py::init())
      .def("names", &Core::available_devices)
      .def("alias", [](Core& self, const std::string& name,
                       std::string_view device) { self.register_device(name, self.device(device)); })
      .def("compile", [](const Core& self, const Model& model, const std::string& device,
                         const std::string& hint, int threads, const std::string& precision,
                         const DeviceOptions& device_options) {
        const CompileOptions options{.hint = parse_enum<PerformanceHint>(hint, {"latency", "throughput"}),
                                     .threads = threads,
                                     .precision = parse_enum<ComputePrecision>(precision, {"f32", "f16"}),
                                     .device_options = device_options};
        return [core = self, copy = checked_copy(model), &device, &options] {
          const WithoutGil released;
          return core.compile_model(copy, device, options);
        }();
      });
}

}  // namespace

void bind_execution(py::module_& module) {
  bind_core(module);
  bind_request(module);
  module.def("read_model",
             [](const std::filesystem::path& file, const std::optional<std::filesystem::path>& weights) {
               const ForkGuard guard;
               const WithoutGil released;
               return weights ? read_ir(file, *weights) : Core::read_model(file);
             });
  module.def("write_ir", [](const Model& model, const std::filesystem::path& xml,
                            const std::optional<std::filesystem::path>& weights) {
    const Model copy = checked_copy(model);
    const WithoutGil released;
    write_ir(copy, xml, weights.value_or(""));
  });
}

}  // namespace ocellus::python
