#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// The discrete Fourier transform along one axis. The last axis holds the real and the imaginary part.
struct Fourier {
  std::int64_t axis = -2;
  /// The inverse divides by the length.
  bool inverse = false;

  std::string_view name() const { return inverse ? "IDFT" : "DFT"; }
  void fields(Fields& field) { field("axis", axis); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
