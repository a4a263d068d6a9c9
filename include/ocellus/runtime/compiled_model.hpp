// A model compiled for a device, and the options for compiling it.
#pragma once

#include <map>

#include "ocellus/runtime/infer_request.hpp"
#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

class Device;

enum class PerformanceHint : std::uint8_t {
  /// One inference uses every core.
  latency,
  /// One inference uses one core, and several requests run at once.
  throughput,
};

/// The narrowest type in which a device may compute a model's f32 layers. A device that is no faster in f16
/// stays in f32.
enum class ComputePrecision : std::uint8_t { f32, f16 };

/// Settings that only some devices know, such as those of a vendor's runtime.
using DeviceOptions = std::map<std::string, std::string>;

struct CompileOptions {
  PerformanceHint hint = PerformanceHint::latency;
  /// The number of threads that one inference uses. With 0, the hint decides.
  int threads = 0;
  /// Whether requests time each kernel, for InferRequest::profile().
  bool profile = false;
  ComputePrecision precision = ComputePrecision::f32;
  DeviceOptions device_options;

  auto operator<=>(const CompileOptions&) const = default;
};

/// A model compiled for a device. Copies share it, and any thread may use it. If the inputs have dynamic
/// shapes, an execution plan is built when each shape is first seen.
class CompiledModel {
 public:
  CompiledModel(const Model& model, std::shared_ptr<const Device> device, const CompileOptions& options = {});

  /// These ports have the model's types, shapes, names and layouts, but are not connected to its graph.
  const Ports& inputs() const;
  const Ports& outputs() const;
  /// The overloads with no argument require a model with exactly one input, or exactly one output.
  Port input() const;
  Port input(std::size_t index) const;
  Port input(std::string_view name) const;
  Port output() const;
  Port output(std::size_t index) const;
  Port output(std::string_view name) const;

  /// How many requests should run at once to keep the device busy.
  int optimal_requests() const;
  /// A request owns only its inputs, outputs and state. It borrows working memory from a pool while it runs.
  InferRequest create_infer_request() const;

 private:
  std::shared_ptr<const Executable> executable_;
};

}  // namespace ocellus
