#pragma once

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

struct CompileOptions {
  PerformanceHint hint = PerformanceHint::latency;
  /// The threads inside one inference; 0 leaves it to the hint.
  int threads = 0;
  /// Whether requests time each step, for InferRequest::profile().
  bool profile = false;

  auto operator<=>(const CompileOptions&) const = default;
};

/// A model made ready for a device. Copies share it, and any thread may use it. Inputs with dynamic shapes
/// are planned when a shape is first seen.
class CompiledModel {
 public:
  CompiledModel(const Model& model, std::shared_ptr<const Device> device, const CompileOptions& options = {});

  /// These have the model's types, shapes, names and layouts, but not its graph.
  const Ports& inputs() const;
  const Ports& outputs() const;
  /// With no argument: the only one.
  Port input() const;
  Port input(std::size_t index) const;
  Port input(std::string_view name) const;
  Port output() const;
  Port output(std::size_t index) const;
  Port output(std::string_view name) const;

  /// How many requests should run at once to keep the device busy.
  int optimal_requests() const;
  /// A request holds only its inputs, outputs and state; working memory is lent to it while it runs.
  InferRequest create_infer_request() const;

 private:
  std::shared_ptr<const Executable> executable_;
};

}  // namespace ocellus
