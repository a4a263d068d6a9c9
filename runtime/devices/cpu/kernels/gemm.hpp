// Matrix multiplication (GEMM) by weights that were packed into panels. A panel is a range of columns, stored
// row by row.
#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"

namespace ocellus::cpu {

/// The rows that the innermost loop works on at once.
inline constexpr std::int64_t gemm_tile_rows = 6;

/// The vector and panel sizes of the instruction set in use.
struct VectorShape {
  std::int64_t lanes = 1;  ///< The floats in one SIMD vector.
  /// The columns of a panel. The last panel may be narrower, by whole vectors.
  std::int64_t panel_width = 1;

  std::int64_t padded(std::int64_t columns) const { return (columns + lanes - 1) / lanes * lanes; }
};

VectorShape vector_shape();

/// A matrix with any strides.
struct StridedMatrix {
  const float* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

/// `packed` holds rows * padded(columns) values.
void pack_panels(const StridedMatrix& matrix, float* packed);

/// The left operand. A row is made of runs of adjacent values, such as the lines of a convolution's window.
struct GemmRows {
  static constexpr std::int64_t one_run[] = {0};

  ConstRows rows;
  std::int64_t count = 0;
  std::int64_t run_length = 0;
  /// Where each run starts within a row.
  std::span<const std::int64_t> runs = one_run;
  /// Where each row starts, if they are not evenly spaced.
  const std::int64_t* row_starts = nullptr;

  std::int64_t depth() const { return run_length * std::ssize(runs); }
  const float* row(std::int64_t index) const {
    return row_starts != nullptr ? rows.data + row_starts[index] : rows.row(index);
  }
};

/// Multiplies by the `columns` whose panels start at `packed`. What follows each panel in memory is
/// prefetched.
void gemm(const GemmRows& left, const float* packed, std::int64_t columns, const Store& store);

}  // namespace ocellus::cpu
