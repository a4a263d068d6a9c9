// The execution plan of a model for one set of input shapes: its steps in order, and where each tensor is
// stored.
#pragma once

#include "runtime/execution/dynamic_kernel.hpp"
#include "runtime/execution/engine.hpp"

namespace ocellus {

class Program;
struct Plan;

/// A tensor of the plan, and where it is stored.
struct Slot {
  enum class Storage : std::uint8_t {
    /// The block of memory that a run's intermediate tensors share.
    arena,
    input,
    output,
    constant,
    /// The shape depends on the data, so the tensor is allocated when its step runs.
    dynamic,
  };

  ElementType type = ElementType::f32;
  Shape shape;
  Storage storage = Storage::arena;
  /// The index of the input, output or constant that holds the tensor.
  std::size_t index = 0;
  /// The offset in bytes from the start of that storage.
  std::size_t offset = 0;
  /// The distance from one row (the last axis) to the next, in elements.
  std::int64_t pitch = 0;
};

/// One node of the graph, ready to run. `inputs` and `outputs` are indices into Plan::slots.
struct Step {
  std::string node;
  std::string op_name;
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  /// Exactly one of these three computes the step: a kernel; a program of this node alone, planned once the
  /// shapes are known; or the op's reference implementation, with a program for each body (subgraph).
  std::unique_ptr<Kernel> kernel;
  std::shared_ptr<const Program> deferred;
  std::optional<Op> op;
  std::vector<std::shared_ptr<const Program>> bodies;
  /// If there is one, it is tried before the reference implementation of `op`.
  std::unique_ptr<DynamicKernel> dynamic_kernel;
  /// Whether a shape is unknown until the step runs.
  bool dynamic = false;
  /// The dynamic slots that no later step reads.
  std::vector<std::size_t> last_uses;

  RunBody body_runner(const RunOptions& options) const;
  /// Runs `op` into outputs that have the inferred shapes.
  void evaluate(Tensors arguments, Tensors results, const RunOptions& options) const;
  /// Runs a step that is dynamic or deferred, and returns its outputs.
  std::vector<Tensor> run_dynamic(const Plan& plan, Tensors arguments, const RunOptions& options) const;
  /// Adds a profile entry with the time since `start`, unless a nested program has added entries for its own
  /// steps.
  void record(std::chrono::steady_clock::time_point start, std::vector<ProfileEntry>& profile) const;
};

struct Plan {
  /// The inputs' slots come first.
  std::vector<Slot> slots;
  std::vector<Step> steps;
  /// The slot of each of the model's outputs.
  std::vector<std::size_t> results;
  std::vector<Tensor> constants;
  /// If the device has its own memory, the copies of the constants in that memory.
  std::vector<Tensor> resident_constants;
  std::size_t arena_bytes = 0;
  /// The largest scratch size that any kernel needs for one thread.
  std::size_t scratch_bytes = 0;
};

/// `model` must have static input shapes, and is rewritten in place.
Plan make_plan(const Model& model, const std::shared_ptr<const Device>& device, WeightCache& weights);

/// Assigns memory to each computed slot: inside another slot where that saves a copy, in the caller's output,
/// or in the arena, where tensors whose lifetimes do not overlap share memory.
void plan_memory(Plan& plan);

}  // namespace ocellus
