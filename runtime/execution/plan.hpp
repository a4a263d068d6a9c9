// A model made ready for one set of input shapes: its steps in order, and a place for every tensor.
#pragma once

#include "runtime/execution/engine.hpp"

namespace ocellus {

class Program;
struct Plan;

struct Slot {
  enum class Home : std::uint8_t {
    arena,
    input,
    output,
    constant,
    /// Its shape depends on the data, so it is allocated when it is made.
    dynamic,
  };

  ElementType type = ElementType::f32;
  Shape shape;
  Home home = Home::arena;
  /// Which input, output or constant.
  std::size_t index = 0;
  /// Bytes from the start of its home.
  std::size_t offset = 0;
  std::int64_t pitch = 0;
};

struct Step {
  std::string node;
  std::string op_name;
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  /// One of these three does the work: a kernel; a program of this node alone, planned when the shapes are
  /// known; or the op's reference maths, with a program for each of its bodies.
  std::unique_ptr<Kernel> kernel;
  std::shared_ptr<const Program> deferred;
  std::optional<Op> op;
  std::vector<std::shared_ptr<const Program>> bodies;
  /// Whether a shape is unknown until the step runs.
  bool dynamic = false;

  RunBody body_runner(const RunOptions& options) const;
  /// For a step that is dynamic or deferred.
  std::vector<Tensor> run_dynamic(const Plan& plan, Tensors arguments, const RunOptions& options) const;
  /// Adds the time since `start`, unless the steps of an inner program have made entries of their own.
  void record(std::chrono::steady_clock::time_point start, std::vector<ProfileEntry>& profile) const;
};

struct Plan {
  /// The inputs' slots come first.
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<std::size_t> results;
  std::vector<Tensor> constants;
  /// On a device with memory of its own, the same constants there.
  std::vector<Tensor> resident_constants;
  std::size_t arena_bytes = 0;
  /// The most that a kernel needs for one thread.
  std::size_t scratch_bytes = 0;
};

/// `model` has static inputs, and is rewritten on the way.
Plan make_plan(const Model& model, const std::shared_ptr<const Device>& device, WeightCache& weights);

/// Gives each computed slot its place: inside another where that saves a copy, in the caller's output, or in
/// the arena, where tensors that are never alive together share memory.
void plan_memory(Plan& plan);

}  // namespace ocellus
