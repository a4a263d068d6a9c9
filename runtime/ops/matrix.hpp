// Matrix multiplication and determinants.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// Computes numpy.matmul, after swapping the last two axes of an operand that is to be transposed.
struct MatMul {
  bool transpose_a = false;
  bool transpose_b = false;

  static std::string_view name() { return "MatMul"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// The determinant of each square matrix in the last two axes.
struct Determinant {
  static std::string_view name() { return "Determinant"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// A non-owning view of a row-major matrix.
template <class T>
struct MatrixView {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stride = columns;
};

/// Sets `product` to a * b, or to a * transpose(b). Outside matrix.cpp, `T` must be float or double.
template <class T>
void multiply_matrices(MatrixView<T> a, MatrixView<T> b, bool transpose_b, MatrixView<T> product);

}  // namespace ocellus::op
