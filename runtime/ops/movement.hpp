// Ops that only copy elements, of any type. `moved_inputs` is how many leading inputs hold those elements.
#pragma once

#include "ocellus/runtime/image.hpp"
#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

struct Transpose {
  static constexpr std::size_t moved_inputs = 1;
  /// Output axis i is input axis order[i], counted from 0. Empty reverses the axes.
  std::vector<std::int64_t> order;

  static std::string_view name() { return "Transpose"; }
  void fields(Fields& field) { field("order", order); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

struct Concat {
  static constexpr std::size_t moved_inputs = all_inputs;
  std::int64_t axis = 0;

  static std::string_view name() { return "Concat"; }
  void fields(Fields& field) { field("axis", axis); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: the data and optionally the parts' sizes. Without sizes the parts are equal, except that the last
/// may be shorter. One size may be -1, which means the remainder of the axis.
struct Split {
  static constexpr std::size_t moved_inputs = 1;
  std::int64_t axis = 0;
  std::int64_t parts = 1;

  static std::string_view name() { return "Split"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: the data, start, stop, step and optionally the axes, all as in Python's slices.
struct Slice {
  static constexpr std::size_t moved_inputs = 1;

  struct Range {
    std::int64_t start = 0;
    std::int64_t step = 1;
    std::int64_t count = 0;
  };

  static std::string_view name() { return "Slice"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
  /// The selected range of every axis of `shape`. `bounds` are the inputs after the data.
  static std::vector<Range> ranges(const Shape& shape, Tensors bounds);
};

/// Inputs: the data and a shape. The output's shape is the two broadcast together.
struct Broadcast {
  static constexpr std::size_t moved_inputs = 1;

  static std::string_view name() { return "Broadcast"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and how often each of its axes is repeated.
struct Tile {
  static constexpr std::size_t moved_inputs = 1;

  static std::string_view name() { return "Tile"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data, the amounts before and after every axis (negative ones crop), and optionally the value.
struct Pad {
  using Mode = PadMode;
  Mode mode = Mode::constant;

  static std::string_view name() { return "Pad"; }
  void fields(Fields& field) { field("pad_mode", mode); }
  static std::vector<TensorInfo> infer(Infos inputs);
  void evaluate(Tensors inputs, Tensors outputs) const;
  /// The input position that supplies position `at`, which may be outside the axis. -1 means the constant.
  std::int64_t source(std::int64_t at, std::int64_t size) const;
};

}  // namespace ocellus::op
