// Vector loops over blocks of f32 rows. An output may be the same block as an input.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/devices/lowering/requantize_table.hpp"

namespace ocellus::cpu {

template <class T>
struct RowsOf {  // A strided 2-D view of memory. Its size is passed separately, as an Extent.
  T* data = nullptr;
  /// Elements from one row to the next; 0 repeats one row.
  std::int64_t pitch = 0;

  T* row(std::int64_t index) const { return data + index * pitch; }
  RowsOf from(std::int64_t row_index, std::int64_t column = 0) const {
    return {row(row_index) + column, pitch};
  }
  operator RowsOf<const T>() const { return {data, pitch}; }
};

using Rows = RowsOf<float>;
using ConstRows = RowsOf<const float>;

struct Extent {
  std::int64_t rows = 0;
  std::int64_t width = 0;
};

enum class Function : std::uint8_t {
  clamp,
  leaky_relu,
  elu,
  sigmoid,
  hard_sigmoid,
  swish,
  hard_swish,
  tanh,
  mish,
  gelu,
  gelu_tanh,
  erf,
  exp,
  sqrt,
  abs,
  negate,
  round,
};

/// Alpha and beta are those of op::Unary.
struct Activation {
  Function function = Function::clamp;
  float alpha = 0;
  float beta = 0;
};

enum class Arithmetic : std::uint8_t { add, subtract, multiply, divide, minimum, maximum, prelu };

struct RowOperand {
  ConstRows rows;
  /// Whether each row is one value that stands for all its columns.
  bool one_per_row = false;
};

void fill(float* out, std::int64_t count, float value);
void copy_rows(ConstRows in, Rows out, Extent extent);
void apply(const Activation& activation, ConstRows in, Rows out, Extent extent);
/// At most one of the operands is one_per_row.
void apply(Arithmetic arithmetic, RowOperand a, RowOperand b, Rows out, Extent extent);

/// Names the rows of requantize()'s table of per-channel quantisation parameters. `grid_rows` counts them.
using enum lowering::GridRow;

/// round(clamp(x * in_scale + in_shift, lowest_level, highest_level)) * out_scale + out_shift.
void requantize(ConstRows table, ConstRows in, Rows out, Extent extent);

}  // namespace ocellus::cpu
