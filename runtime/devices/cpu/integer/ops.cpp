#include "runtime/devices/cpu/integer/ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/graph/evaluate.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::cpu {
namespace {

Op planes_to_pixels() { return op::Transpose{{0, 2, 3, 1}}; }

}  // namespace

void Elementwise::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector values{inputs[0]};
  for (const EpilogueStep& step : epilogue_of(*this)) {
    if (step.input) values.push_back(inputs[*step.input]);
    values = step.op.run(values);
  }
  copy_results(values, outputs);
}

std::vector<TensorInfo> RequantizePlanes::infer(Infos inputs) {
  return {{ElementType::f32, planes_to_pixels().infer(inputs.first(1)).front().shape}};
}

void RequantizePlanes::evaluate(Tensors inputs, Tensors outputs) {
  Requantize::evaluate(std::array{planes_to_pixels().run(inputs.first(1)).front(), inputs[1]}, outputs);
}

void Lookup::evaluate(Tensors inputs, Tensors outputs) const {
  for (std::size_t i = 0; i < inputs[0].size(); ++i)
    outputs[0].bytes()[i] = table.bytes()[static_cast<std::size_t>(inputs[0].bytes()[i])];
}

std::vector<EpilogueStep> epilogue_of(const Op& op) {
  const auto* fused = op.as<Fused>();
  const auto* elementwise = op.as<Elementwise>();
  if (fused == nullptr && elementwise == nullptr) return {};
  std::size_t next = fused != nullptr ? Fused::head_inputs : 1;
  std::vector<EpilogueStep> steps;
  for (const Op& step : fused != nullptr ? fused->epilogue : elementwise->steps)
    steps.push_back({step, step.as<op::Unary>() == nullptr ? std::optional(next++) : std::nullopt});
  return steps;
}

std::optional<StoredBytes> StoredBytes::behind(const Port& floats) {
  const auto* quantized = floats.node()->as<Quantized>();
  const auto* elementwise = quantized != nullptr ? quantized->op.as<Elementwise>() : nullptr;
  if (elementwise == nullptr || !elementwise->steps.empty()) return std::nullopt;
  return StoredBytes{floats.node()->input(0), quantized->grids[0]};
}

Port StoredBytes::dequantized() const { return make_node(Quantized{Elementwise{}, {grid}}, {port}); }

std::optional<ByteGrid> byte_grid_of(const Tensor& table) {
  const ConstRows rows{table.data<float>(), table.shape().back()};
  ByteGrid grid;
  for (std::int64_t c = 0; c < rows.pitch; ++c) {
    const float step = rows.row(out_scale)[c];
    const float lowest = rows.row(lowest_level)[c];
    const float zero = -lowest - rows.row(out_shift)[c] / step;
    const bool rises = std::isnormal(step) && step > 0 && std::isnormal(rows.row(in_scale)[c]) &&
                       rows.row(in_scale)[c] > 0 && std::isfinite(rows.row(in_shift)[c]);
    if (!rises || !(rows.row(highest_level)[c] - lowest <= UINT8_MAX) || !(std::abs(zero) < 0x1p15F))
      return std::nullopt;
    grid.steps.push_back(step);
    // FakeQuantize gives a range, from which a whole zero point follows only up to rounding.
    grid.zeros.push_back(std::abs(zero - std::rint(zero)) < 2e-4F ? std::rint(zero) : zero);
  }
  return grid;
}

Tensor shared_column(const Tensor& table) {
  const ConstRows rows{table.data<float>(), table.shape().back()};
  std::vector<float> column;
  for (int row = 0; row < grid_rows; ++row) {
    column.push_back(*rows.row(row));
    if (std::count(rows.row(row), rows.row(row + 1), column.back()) != rows.pitch) return {};
  }
  return Tensor::of({grid_rows, 1}, column);
}

}  // namespace ocellus::cpu
