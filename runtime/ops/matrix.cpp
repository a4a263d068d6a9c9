#include "runtime/ops/matrix.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

auto in_eigen(MatrixView<float> view) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(view.data, view.rows, view.columns,
                                                                    Eigen::OuterStride<>(view.stride));
}

/// An operand's shape as a batch of matrices. A vector is one row, or one column if it is the right operand.
PartialShape as_matrices(const PartialShape& shape, bool transposed, bool on_right) {
  check(shape.rank() > 0, "an operand cannot be a scalar");
  if (shape.rank() == 1) return on_right ? PartialShape{shape[0], 1} : PartialShape{1, shape[0]};
  PartialShape result = shape;
  if (transposed) std::swap(result[shape.rank() - 2], result[shape.rank() - 1]);
  return result;
}

Tensor with_last_axes_swapped(const Tensor& tensor) {
  Shape shape = tensor.shape();
  Shape strides = strides_of(shape);
  for (Shape* list : {&shape, &strides}) std::iter_swap(list->end() - 2, list->end() - 1);
  Tensor swapped(tensor.type(), shape);
  copy_strided(tensor, 0, strides, shape, swapped);
  return swapped;
}

/// Uses Gaussian elimination with partial pivoting, which overwrites the matrix.
double determinant(double* matrix, std::int64_t size) {
  const auto row = [&](std::int64_t index) { return matrix + index * size; };
  double product = 1;
  for (std::int64_t k = 0; k < size; ++k) {
    std::int64_t pivot = k;
    for (std::int64_t i = k + 1; i < size; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(pivot)[k])) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    product *= pivot == k ? row(k)[k] : -row(k)[k];
    for (std::int64_t i = k + 1; i < size; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (std::int64_t j = k; j < size; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return product;
}

}  // namespace

template <class T>
void multiply_matrices(MatrixView<T> a, MatrixView<T> b, bool transpose_b, MatrixView<T> product) {
  if constexpr (!std::is_same_v<T, float>) {
    // Integers are summed unsigned, so that they wrap.
    using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    const std::int64_t down = transpose_b ? 1 : b.stride;
    const std::int64_t across = transpose_b ? b.stride : 1;
    for (std::int64_t i = 0; i < product.rows; ++i) {
      T* row = product.data + i * product.stride;
      std::fill_n(row, product.columns, 0);
      for (std::int64_t k = 0; k < a.columns; ++k) {
        const auto factor = static_cast<Sum>(a.data[i * a.stride + k]);
        for (std::int64_t j = 0; j < product.columns; ++j) {
          row[j] = static_cast<T>(static_cast<Sum>(row[j]) +
                                  factor * static_cast<Sum>(b.data[k * down + j * across]));
        }
      }
    }
  } else if (transpose_b) {
    in_eigen(product).noalias() = in_eigen(a) * in_eigen(b).transpose();
  } else {
    in_eigen(product).noalias() = in_eigen(a) * in_eigen(b);
  }
}

template void multiply_matrices(MatrixView<float>, MatrixView<float>, bool, MatrixView<float>);
template void multiply_matrices(MatrixView<double>, MatrixView<double>, bool, MatrixView<double>);

void MatMul::fields(Fields& field) {
  field("transpose_a", transpose_a);
  field("transpose_b", transpose_b);
}

std::vector<TensorInfo> MatMul::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  expect_same_type(inputs);
  if (!inputs[0].shape.has_rank() || !inputs[1].shape.has_rank())
    return {{inputs[0].type, PartialShape::dynamic()}};
  const PartialShape a = as_matrices(inputs[0].shape, transpose_a, false);
  const PartialShape b = as_matrices(inputs[1].shape, transpose_b, true);
  check(a[a.rank() - 1].compatible(b[b.rank() - 2]), "matrices of {} and {} cannot be multiplied", a, b);
  std::vector<Dimension> shape =
      broadcast(dimensions_of(a, 0, a.rank() - 2), dimensions_of(b, 0, b.rank() - 2)).dimensions();
  if (inputs[0].shape.rank() > 1) shape.push_back(a[a.rank() - 2]);
  if (inputs[1].shape.rank() > 1) shape.push_back(b[b.rank() - 1]);
  return {{inputs[0].type, shape}};
}

void MatMul::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Tensor left =
      transpose_a && inputs[0].shape().size() > 1 ? with_last_axes_swapped(inputs[0]) : inputs[0];
  const bool transposed = transpose_b && inputs[1].shape().size() > 1;
  const Shape a_shape = as_matrices(left.shape(), false, false).to_shape();
  const Shape b_shape = as_matrices(inputs[1].shape(), transposed, true).to_shape();
  const Shape b_stack = sizes_of(b_shape, 0, b_shape.size() - 2);
  // If the right operand is a single matrix, all the rows of the left are multiplied in one call.
  const std::size_t a_stacked = b_stack.empty() ? 0 : a_shape.size() - 2;
  const Shape a_stack = sizes_of(a_shape, 0, a_stacked);
  const std::int64_t m = element_count(sizes_of(a_shape, a_stacked, a_shape.size() - 1));
  const std::int64_t k = a_shape.back();
  const std::int64_t n = b_shape.back();
  const Shape stack = broadcast(a_stack, b_stack).to_shape();
  Rows rows(stack, {broadcast_strides(a_stack, stack.size()), broadcast_strides(b_stack, stack.size())});
  with_wide_type(left.type(), [&]<class T>(T) {
    const Elements<T> a(left);
    const Elements<T> b(inputs[1]);
    const auto y = Elements<T>::for_output(outputs[0]);
    for (; !rows.done(); rows.advance()) {
      for (std::int64_t i = 0; i < rows.length(); ++i) {
        multiply_matrices<T>(
            {a.begin() + (rows.offset(0) + i * rows.step(0)) * m * k, m, k},
            {b.begin() + (rows.offset(1) + i * rows.step(1)) * k * n, transposed ? n : k, transposed ? k : n},
            transposed, {&y[(rows.position() + i) * m * n], m, n});
      }
    }
    y.store();
  });
}

std::vector<TensorInfo> Determinant::infer(Infos inputs) {
  expect_inputs(inputs, 1);
  expect_float(inputs[0], "the matrices");
  const PartialShape& shape = inputs[0].shape;
  if (!shape.has_rank()) return {{inputs[0].type, shape}};
  check(shape.rank() >= 2 && shape[shape.rank() - 1].compatible(shape[shape.rank() - 2]),
        "expected square matrices, found {}", shape);
  return {{inputs[0].type, dimensions_of(shape, 0, shape.rank() - 2)}};
}

void Determinant::evaluate(Tensors inputs, Tensors outputs) {
  std::vector<double> matrices = inputs[0].to_vector<double>();
  const std::int64_t size = inputs[0].shape().back();
  const auto y = Elements<double>::for_output(outputs[0]);
  for (std::int64_t i = 0; i < y.size(); ++i) y[i] = determinant(matrices.data() + i * size * size, size);
  y.store();
}

}  // namespace ocellus::op
