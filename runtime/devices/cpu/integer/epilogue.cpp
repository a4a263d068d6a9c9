#include "runtime/devices/cpu/integer/epilogue.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ocellus::cpu {

IntegerEpilogue::IntegerEpilogue(const Node& node)
    : writes_bytes_(node.output_info().type == ElementType::u8),
      channels_(node.output_info().shape.to_shape().back()) {
  const Quantized& quantized = *node.as<Quantized>();
  for (const EpilogueStep& step : epilogue_of(quantized.op)) {
    Stage& stage = stages_.emplace_back(Stage{activation_of(step.op), arithmetic_of(step.op)});
    if (!step.input) continue;
    stage.input = *step.input;
    stage.per_channel = element_count(static_shape(node.input(stage.input))) == channels_;
    if (const ByteGrid& grid = quantized.grids[stage.input]) stage.grid = dequantizing_table(grid);
  }
  if (!writes_bytes_) return;
  stages_.pop_back();
  const std::optional<Activation> last = stages_.empty() ? std::nullopt : stages_.back().activation;
  const bool clamps = last && last->function == Function::clamp && last->alpha <= last->beta;
  ends_in_swish_ = last && last->function == Function::swish;
  if (clamps || ends_in_swish_) stages_.pop_back();
  quantizer_ = quantizing_table(value_of(node.inputs().back()), clamps ? last : std::nullopt);
}

IntegerEpilogue::IntegerEpilogue(const Node& node, const std::vector<float>& zeros, bool needs_block)
    : IntegerEpilogue(node) {
  const std::vector<ByteGrid>& grids = node.as<Quantized>()->grids;
  const Tensor& levels = value_of(node.input(1));
  const std::int64_t depth = std::ssize(levels) / channels_;
  for (std::int64_t filter = 0; filter < channels_; ++filter) {
    // The input's channels differ only for a depthwise layer, where each filter has its own.
    const std::int64_t channel = filter % std::ssize(grids[0].steps);
    const float excess = zeros[filter] - grids[0].zeros[channel];
    const std::int16_t* weights = levels.data<std::int16_t>() + filter * depth;
    const double sum = excess != 0 ? std::accumulate(weights, weights + depth, 0.0) : 0;
    scales_.push_back(grids[0].steps[channel] * grids[1].steps[filter]);
    biases_.push_back(static_cast<float>(sum * excess * scales_.back()));
  }
  while (!stages_.empty() && fold_first_stage(node)) stages_.erase(stages_.begin());
  if (writes_bytes_ && stages_.empty() && !ends_in_swish_ && !needs_block)
    fold_rounding(static_cast<double>(depth) * UINT8_MAX * UINT8_MAX);
  uses_block_ = needs_block || (writes_bytes_ && !stores_bytes_);
  for (std::vector<float>* values : {&scales_, &biases_, &lowest_, &highest_}) {
    if (!values->empty()) values->resize(values->size() + max_lanes);
  }
}

bool IntegerEpilogue::fold_first_stage(const Node& node) {
  const Stage& stage = stages_.front();
  if (!stage.arithmetic || !stage.per_channel || stage.grid || !value_of(node.input(stage.input)))
    return false;
  const bool multiplies = stage.arithmetic == Arithmetic::multiply || stage.arithmetic == Arithmetic::divide;
  if (!multiplies && stage.arithmetic != Arithmetic::add && stage.arithmetic != Arithmetic::subtract)
    return false;
  std::vector<float> operand = value_of(node.input(stage.input)).to_vector<float>();
  for (float& value : operand) {
    if (stage.arithmetic == Arithmetic::divide) value = 1 / value;
    if (stage.arithmetic == Arithmetic::subtract) value = -value;
    if (!std::isfinite(value)) return false;
  }
  for (std::int64_t c = 0; c < channels_; ++c) {
    if (multiplies) scales_[c] *= operand[c];
    biases_[c] = multiplies ? biases_[c] * operand[c] : biases_[c] + operand[c];
  }
  return true;
}

void IntegerEpilogue::fold_rounding(double largest_sum) {
  std::vector<float> scales;
  std::vector<float> biases;
  std::vector<float> lowest;
  std::vector<float> highest;
  bool needs_limits = false;
  for (std::int64_t c = 0; c < channels_; ++c) {
    const auto entry = [&](ByteRow row) { return static_cast<double>(quantizer_.row(row)[c]); };
    const double zero = entry(byte_zero);
    const float scale = scales.emplace_back(scales_[c] * entry(byte_scale));
    const float bias = biases.emplace_back(biases_[c] * entry(byte_scale) + entry(byte_shift) + zero);
    // Adding an odd zero point before rounding turns halves the wrong way. They are common only with a scale
    // that is a power of two.
    int exponent = 0;
    if (std::fmod(zero, 2) != 0 && std::abs(std::frexp(scale, &exponent)) == 0.5F) return;
    if (!std::isfinite(scale) || !std::isfinite(bias)) return;
    lowest.push_back(static_cast<float>(std::rint(entry(byte_lowest)) + zero));
    highest.push_back(static_cast<float>(std::rint(entry(byte_highest)) + zero));
    needs_limits = needs_limits || lowest.back() > 0 || highest.back() < UINT8_MAX ||
                   std::abs(scale) * largest_sum + std::abs(bias) > 0x1p30;
  }
  stores_bytes_ = true;
  scales_ = std::move(scales);
  biases_ = std::move(biases);
  if (!needs_limits) return;
  lowest_ = std::move(lowest);
  highest_ = std::move(highest);
}

SumStore IntegerEpilogue::store(const View& out, std::int64_t column, Rows block) const {
  const SumStore whole{.type = stores_bytes_ ? SumStore::Type::bytes : SumStore::Type::floats,
                       .out = out.data,
                       .pitch = out.pitch,
                       .scales = scales_.data(),
                       .biases = biases_.data(),
                       .lowest = lowest_.empty() ? nullptr : lowest_.data(),
                       .highest = highest_.empty() ? nullptr : highest_.data()};
  if (!uses_block_) return whole.from(0, column);
  return {.out = reinterpret_cast<std::byte*>(block.data),
          .pitch = block.pitch,
          .scales = whole.scales + column,
          .biases = whole.biases + column};
}

void IntegerEpilogue::finish(const KernelArgs& args, std::int64_t row, std::int64_t column, ConstRows values,
                             Rows block, const View& out, Extent extent) const {
  for (const Stage& stage : stages_) {
    View operand = args.inputs[stage.input];
    if (stage.per_channel) operand.pitch = 0;
    if (stage.activation) {
      apply(*stage.activation, values, block, extent);
    } else if (stage.grid) {
      if (values.data != block.data) copy_rows(values, block, extent);
      stage.grid->apply(add_dequantized_rows, bytes_of(operand).from(row, column), block, column, extent);
    } else if (stage.arithmetic) {
      apply(*stage.arithmetic, {values}, {rows_of(operand).from(row, column)}, block, extent);
    } else {
      requantize(rows_of(operand).from(0, column), values, block, extent);
    }
    values = block;
  }
  if (writes_bytes_) {
    quantizer_.apply(ends_in_swish_ ? quantize_swish_rows : quantize_rows, values,
                     bytes_of(out).from(0, column), column, extent);
  } else if (const Rows to = rows_of(out).from(0, column); to.data != values.data) {
    copy_rows(values, to, extent);
  }
}

IntegerEpilogue gemm_epilogue(const Node& node, bool needs_block) {
  const auto filters = static_cast<std::size_t>(static_shape(node.input(1))[0]);
  return {node, std::vector(filters, static_cast<float>(input_zero_of(node))), needs_block};
}

}  // namespace ocellus::cpu
