// Quantisation ops. The model readers express every quantised op as a float op with these ops around it, and
// each device matches the patterns that it can run in integers.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// round(x / scale) + zero point, saturated to the zero point's type. Inputs: x, the scale and the zero
/// point, which broadcast to x.
struct Quantize {
  static std::string_view name() { return "Quantize"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// (x - zero point) * scale, in the scale's type. Inputs as for Quantize.
struct Dequantize {
  static std::string_view name() { return "Dequantize"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Rounds x to one of `levels` values. Inputs: x, the input's low and high, and the output's low and high.
struct FakeQuantize {
  std::int64_t levels = 256;

  static std::string_view name() { return "FakeQuantize"; }
  void fields(Fields& field) { field("levels", levels); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
