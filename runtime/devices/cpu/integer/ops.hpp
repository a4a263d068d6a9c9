// The ops that only graphs with bytes have, besides lowering::Quantized.
#pragma once

#include <optional>

#include "runtime/devices/cpu/ops.hpp"
#include "runtime/devices/lowering/quantized.hpp"

namespace ocellus::cpu {

using lowering::ByteGrid;
using lowering::float_op_of;
using lowering::Quantized;

/// An epilogue with no layer before it. Inputs: the data, and then the operands, as for Fused. With no steps,
/// and wrapped in Quantized, it dequantises.
struct Elementwise {
  std::vector<Op> steps;

  std::string_view name() const { return steps.empty() ? "Dequantize" : steps.front().name(); }
  static std::vector<TensorInfo> infer(Infos inputs) { return {{inputs[0].type, inputs[0].shape}}; }
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Moves an image's channels last, and then applies Requantize. Inputs as for Requantize.
struct RequantizePlanes {
  static std::string_view name() { return "RequantizePlanes"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Replaces each byte, signed or not, with an entry of a table of 256 u8.
struct Lookup {
  Tensor table;

  static std::string_view name() { return "Lookup"; }
  static std::vector<TensorInfo> infer(Infos inputs) { return {{ElementType::u8, inputs[0].shape}}; }
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// One op of an epilogue.
struct EpilogueStep {
  Op op;
  /// The node's input that is its second operand, if it has one.
  std::optional<std::size_t> input;
};

/// The steps of a Fused or an Elementwise op. Any other op has none.
std::vector<EpilogueStep> epilogue_of(const Op& op);

/// A tensor of bytes, and what they stand for.
struct StoredBytes {
  Port port;
  ByteGrid grid;

  /// The bytes that a tensor of f32 is dequantised from, if it is.
  static std::optional<StoredBytes> behind(const Port& floats);
  Port dequantized() const;
};

/// The grid of the bytes that can hold the results of Requantize with this table, if there is one.
std::optional<ByteGrid> byte_grid_of(const Tensor& table);
/// Requantize's table for one channel, if all the channels share it. Otherwise it is null.
Tensor shared_column(const Tensor& table);

/// If the Requantize node's result is a function of one tensor of bytes, the same for all its channels,
/// returns that result as bytes on `grid`. Otherwise it returns null.
Port by_lookup_table(const NodePtr& requantize, const ByteGrid& grid);

}  // namespace ocellus::cpu
