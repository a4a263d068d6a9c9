#include "runtime/execution/agreement.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace ocellus {
namespace {

/// Sums of squares over some of a tensor's elements.
struct Deviation {
  double error = 0;
  double expected = 0;

  void add(double actual_value, double expected_value) {
    if (actual_value == expected_value && std::isinf(expected_value)) return;
    if (std::isnan(actual_value) && std::isnan(expected_value)) return;
    error += (actual_value - expected_value) * (actual_value - expected_value);
    expected += expected_value * expected_value;
  }

  bool is_within(double relative, double absolute) const {
    return std::isfinite(error) && std::sqrt(error) <= relative * std::sqrt(expected) + absolute;
  }
};

}  // namespace

std::vector<Tensor> run_trial(const Engine& engine, Tensors inputs, std::span<const ElementType> output_types,
                              const RunOptions& options) {
  std::vector<Tensor> outputs;
  outputs.reserve(output_types.size());
  for (const ElementType type : output_types) outputs.emplace_back(type, Shape{0});
  engine.run(inputs, outputs, options);
  return outputs;
}

bool tensors_agree(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return false;
  const std::vector<float> found = actual.to_vector<float>();
  const std::vector<float> wanted = expected.to_vector<float>();
  Deviation whole;
  for (std::size_t i = 0; i < wanted.size(); ++i) whole.add(found[i], wanted[i]);
  if (!whole.is_within(0.05, 1e-3)) return false;

  // A detector's scores share a tensor with coordinates that are hundreds of times as large, and would hide
  // any error in them. So each slice along each axis must agree too.
  std::size_t inner = wanted.size();
  for (const std::int64_t size : expected.shape()) {
    if (wanted.empty()) break;
    std::vector<Deviation> slices(static_cast<std::size_t>(size));
    inner /= slices.size();
    for (std::size_t i = 0; i < wanted.size(); ++i)
      slices[i / inner % slices.size()].add(found[i], wanted[i]);
    if (!std::ranges::all_of(slices, [](const Deviation& slice) { return slice.is_within(0.2, 0.1); }))
      return false;
  }
  return true;
}

}  // namespace ocellus
