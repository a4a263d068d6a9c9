// What a layer needs to multiply in f16. Tensors stay f32, so neighbouring layers are unaffected: the layer
// rounds a block of its input to f16, and multiplies that block in f32 instead if it does not fit.
#pragma once

#include <cstdint>
#include <string>

#include "ocellus/device.hpp"
#include "runtime/devices/cpu/half/half_gemm.hpp"

namespace ocellus::cpu {

/// An f16 copy of the weights that a layer has packed for gemm(). Each column is scaled so that no sum of
/// inputs that narrow() accepts can overflow, whatever the magnitude of the weights.
class HalfWeights {
 public:
  /// The f32 weights are one or more matrices of this size, one after the other.
  struct Layout {
    std::int64_t depth = 0;
    std::int64_t columns = 0;
    /// How many inputs the layer has to round for each row of results.
    std::int64_t inputs_per_row = 0;
    /// How many matrices are interleaved, panel by panel.
    std::int64_t interleaved = 1;
  };

  /// Empty weights, with which narrow() accepts nothing.
  HalfWeights() = default;
  /// These are empty unless `precision` allows f16, the processor has it, and it would be faster.
  HalfWeights(ComputePrecision precision, const Tensor& packed, const Layout& layout, WeightCache& cache);

  /// A kernel's name, marked if it computes in f16.
  std::string name(const std::string& kernel) const { return panels_ ? kernel + " f16" : kernel; }
  /// The floats of scratch memory that narrow() needs for this many values.
  std::int64_t scratch_floats(std::int64_t values) const { return panels_ ? (values + 1) / 2 : 0; }

  /// Rounds a block of inputs into `scratch`, as rows of this pitch. The result's data is null if the block
  /// has to be multiplied in f32.
  HalfRows narrow(ConstRows in, Extent extent, float* scratch, std::int64_t pitch) const;

  /// Calls gemm() with these arguments or, if `halves` has data, reads the left operand from there and
  /// multiplies in f16. `packed` is the start of a panel.
  void multiply(const GemmRows& left, HalfRows halves, const float* packed, std::int64_t columns,
                const Store& store) const;

 private:
  Layout layout_;
  /// The layer keeps the f32 weights alive.
  const float* packed_ = nullptr;
  Tensor panels_;
};

}  // namespace ocellus::cpu
