// Ops that run a subgraph, called a body. A body's parameters take the shapes of the values that are bound to
// them, whatever shapes they declare. An unbound parameter gets zeros.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {
namespace op {

/// The value of an index that refers to nothing.
inline constexpr std::int64_t unbound = -1;

/// Inputs: the condition, then whatever the branches read.
struct If {
  struct Branch {
    using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

    Body body;
    /// For each body parameter, the node's input that feeds it.
    std::vector<std::int64_t> inputs;
    /// For each of the node's outputs, the body result that gives it.
    std::vector<std::int64_t> outputs;

    /// Takes (node input, body parameter) and (body result, node output) pairs.
    static Branch bound(Body body, const Pairs& inputs, const Pairs& outputs);
    void bind_input(std::size_t node_input, std::size_t parameter);
    void bind_output(std::size_t result, std::size_t node_output);
    /// The types, shapes and known values of the body's parameters, given those of the node's inputs.
    std::vector<TensorInfo> body_inputs(Infos node_inputs) const;
  };

  Branch then_branch;
  Branch else_branch;

  static std::string_view name() { return "If"; }
  void fields(Fields& field);
  /// If shape inference fails for a branch, that branch is assumed never to run.
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const;
  /// Copies one branch's body, connected to the node's inputs, and returns the ports that replace the node's
  /// outputs.
  Ports inline_branch(bool condition, const Ports& node_inputs) const;
};

/// How an input is sliced into one part for each iteration. Negative positions count from the end, and `end`
/// is inclusive, so a whole axis backwards is start -1, stride -1, end 0.
struct Slicing {
  std::int64_t axis = 0;
  std::int64_t start = 0;
  std::int64_t stride = 1;
  std::int64_t part_size = 1;
  std::int64_t end = -1;

  /// The number of parts in an axis of this size.
  std::int64_t count(std::int64_t size) const;
  /// Where a part begins.
  std::int64_t offset(std::int64_t size, std::int64_t part) const;
};

/// Where a body parameter gets its value.
struct Feed {
  std::int64_t input = unbound;  ///< The index of the node's input.
  /// The body result that feeds the parameter after the first iteration.
  std::int64_t back_edge = unbound;
  std::optional<Slicing> slicing{};

  static Feed invariant(std::int64_t input) { return {input}; }
  static Feed carried(std::int64_t input, std::int64_t result) { return {input, result}; }
  static Feed sliced(std::int64_t input, Slicing slicing) { return {input, unbound, slicing}; }
};

/// How a body result becomes an output.
struct Yield {
  std::int64_t result = 0;
  /// Concatenates every iteration's value along this axis. If it is not set, the output is the last
  /// iteration's value, or after zero iterations the initial value of the parameter that the result feeds.
  std::optional<std::int64_t> axis{};
  bool reversed = false;

  static Yield last(std::int64_t result) { return {result}; }
  static Yield joined(std::int64_t result, std::int64_t axis, bool reversed = false) {
    return {result, axis, reversed};
  }
};

/// Runs its body until the trip count, a false condition or the end of a sliced input. Inputs: the trip count
/// (negative for no limit), the first condition, then whatever the body reads.
struct Loop {
  Body body;
  /// One feed for each body parameter. Parameters beyond the end of the list are unbound.
  std::vector<Feed> feeds;
  /// One for each output.
  std::vector<Yield> yields;
  /// The body parameter that gets the iteration's number, from 0.
  std::int64_t counter = unbound;
  /// The body result that says whether to continue.
  std::int64_t condition = unbound;

  static std::string_view name() { return "Loop"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const;
  /// The types, shapes and known values of the body's parameters that hold in every iteration.
  std::vector<TensorInfo> body_inputs(Infos node_inputs) const;
};

/// Runs its body once for each part of its sliced inputs, of which it needs at least one.
struct TensorIterator {
  Body body;
  std::vector<Feed> feeds;
  std::vector<Yield> yields;

  static std::string_view name() { return "TensorIterator"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const;
  std::vector<TensorInfo> body_inputs(Infos node_inputs) const;
};

}  // namespace op
}  // namespace ocellus
