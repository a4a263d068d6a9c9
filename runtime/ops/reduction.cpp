#include "runtime/ops/reduction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

/// Floats are summed as doubles, and integers unsigned so that they wrap.
template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

/// Accumulates each element of `input` into its total. `totals_shape` is the input's shape with 1 for each
/// reduced axis.
template <class T, class Total, class Fold>
std::vector<Total> fold(const Tensor& input, const Shape& totals_shape, Total first, const Fold& fold) {
  const Elements<T> x(input);
  std::vector<Total> totals(static_cast<std::size_t>(element_count(totals_shape)), first);
  for (Rows rows(input.shape(), {broadcast_strides(totals_shape, totals_shape.size())}); !rows.done();
       rows.advance()) {
    const T* row = &x[rows.position()];
    Total* total = totals.data() + rows.offset(0);
    const std::int64_t step = rows.step(0);
    for (std::int64_t i = 0, length = rows.length(); i < length; ++i, total += step) {
      *total = fold(*total, static_cast<Total>(row[i]));
    }
  }
  return totals;
}

/// The highest or lowest value of `type`, which is where a minimum or a maximum starts.
template <class T>
T extreme(ElementType type, bool highest) {
  if (type == ElementType::boolean) return highest;
  return Tensor::scalar(highest ? HUGE_VAL : -HUGE_VAL).as(type).item<T>();
}

template <class T>
void reduce(ReduceKind kind, const Tensor& input, const Shape& totals_shape, const Tensor& output) {
  using enum ReduceKind;
  if (kind == minimum || kind == maximum) {
    const auto better = [&](T best, T value) {
      return std::isnan(value) || (kind == minimum ? value < best : value > best) ? value : best;
    };
    return output.assign(fold<T>(input, totals_shape, extreme<T>(input.type(), kind == minimum), better));
  }
  if (kind == product) return output.assign(fold<T>(input, totals_shape, Sum<T>{1}, std::multiplies()));
  std::vector<Sum<T>> sums = fold<T>(input, totals_shape, Sum<T>{0}, std::plus());
  const std::size_t count = sums.empty() ? 0 : input.size() / sums.size();
  if (kind == mean && (count > 0 || std::is_floating_point_v<T>)) {
    using Signed = std::conditional_t<std::is_integral_v<T>, T, double>;
    for (Sum<T>& sum : sums) {
      sum = static_cast<Sum<T>>(static_cast<Signed>(sum) / static_cast<Signed>(count));
    }
  }
  output.assign(sums);
}

template <class T>
void softmax(const Tensor& input, const Lines& lines, bool log, const Tensor& output) {
  const Elements<T> x(input);
  const auto y = Elements<T>::for_output(output);
  for (std::int64_t line = 0; line < lines.count(); ++line) {
    const std::int64_t begin = lines.start(line);
    const std::int64_t end = begin + lines.length * lines.inner;
    T largest = x[begin];
    for (std::int64_t i = begin; i < end; i += lines.inner) largest = std::max(largest, x[i]);
    double sum = 0;
    for (std::int64_t i = begin; i < end; i += lines.inner) {
      const T shifted = x[i] - largest;
      const T power = std::exp(shifted);
      sum += power;
      y[i] = log ? shifted : power;
    }
    const auto total = static_cast<T>(log ? std::log(sum) : sum);
    for (std::int64_t i = begin; i < end; i += lines.inner) y[i] = log ? y[i] - total : y[i] / total;
  }
  y.store();
}

}  // namespace

std::string_view Reduce::name() const {
  constexpr std::array names{"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<TensorInfo> Reduce::infer(Infos inputs) const {
  expect_inputs(inputs, 2);
  const PartialShape& shape = inputs[0].shape;
  const std::optional<Shape> axes = list_of(inputs[1], "the axes");
  if (!shape.has_rank()) return {{inputs[0].type, shape}};
  if (!axes)
    return {{inputs[0].type, keep_dims ? PartialShape::dynamic(shape.rank()) : PartialShape::dynamic()}};
  const std::vector<std::size_t> reduced = normalize_axes(*axes, shape.rank());
  std::vector<Dimension> sizes;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::count(reduced, axis) == 0) {
      sizes.push_back(shape[axis]);
    } else if (keep_dims) {
      sizes.emplace_back(1);
    }
  }
  return {{inputs[0].type, sizes}};
}

void Reduce::evaluate(Tensors inputs, Tensors outputs) const {
  Shape totals_shape = inputs[0].shape();
  for (const std::size_t axis : normalize_axes(inputs[1].to_vector<std::int64_t>(), totals_shape.size())) {
    totals_shape[axis] = 1;
  }
  with_wide_type(inputs[0].type(), [&]<class T>(T) { reduce<T>(kind, inputs[0], totals_shape, outputs[0]); });
}

std::vector<TensorInfo> Softmax::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  expect_float(inputs[0], "the data");
  if (inputs[0].shape.has_rank()) normalize_axis(axis, inputs[0].shape.rank());
  return {{inputs[0].type, inputs[0].shape}};
}

void Softmax::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Lines lines(inputs[0].shape(), normalize_axis(axis, inputs[0].shape().size()));
  if (inputs[0].type() == ElementType::f64) return softmax<double>(inputs[0], lines, log, outputs[0]);
  softmax<float>(inputs[0], lines, log, outputs[0]);
}

void CumSum::fields(Fields& field) {
  field("exclusive", exclusive);
  field("reverse", reverse);
}

std::vector<TensorInfo> CumSum::infer(Infos inputs) {
  expect_inputs(inputs, 2);
  expect_integer(inputs[1], "the axis");
  expect_single(inputs[1], "the axis");
  return {{inputs[0].type, inputs[0].shape}};
}

void CumSum::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Lines lines(inputs[0].shape(),
                    normalize_axis(inputs[1].item<std::int64_t>(), inputs[0].shape().size()));
  const auto accumulate = [&]<class T>(T) {
    const Elements<T> x(inputs[0]);
    const auto y = Elements<T>::for_output(outputs[0]);
    for (std::int64_t line = 0; line < lines.count(); ++line) {
      T sum = 0;
      for (std::int64_t k = 0; k < lines.length; ++k) {
        const std::int64_t i = lines.start(line) + (reverse ? lines.length - 1 - k : k) * lines.inner;
        const T before = std::exchange(sum, sum + x[i]);
        y[i] = exclusive ? before : sum;
      }
    }
    y.store();
  };
  is_float(inputs[0].type()) ? accumulate(double{}) : accumulate(std::uint64_t{});
}

}  // namespace ocellus::op
