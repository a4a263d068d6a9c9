#include "runtime/devices/opencl/layers/epilogue.hpp"

#include <cstring>

#include "runtime/devices/opencl/sources.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::opencl {
namespace {

bool has_operand(const Op& step) { return step.as<op::Unary>() == nullptr; }

std::int64_t channels_of(const Node& node) {
  const Shape shape = node.output_info().shape.to_shape();
  return shape.empty() ? 1 : shape.back();
}

/// Whether the operand is a per-channel constant, which is uploaded in one table with the epilogue's steps.
bool goes_in_table(const Node& node, const Op& step, const Port& operand) {
  return step.as<lowering::Requantize>() != nullptr ||
         (value_of(operand) && element_count(static_shape(operand)) == channels_of(node));
}

/// How many of the epilogue's leading steps a kernel can apply.
std::size_t steps_that_fit(const Node& node, const lowering::Fused& fused) {
  std::size_t steps = 0;
  std::size_t next = lowering::Fused::head_inputs;
  int tensors = 0;
  for (const Op& step : fused.epilogue) {
    if (has_operand(step) && !goes_in_table(node, step, node.input(next))) ++tensors;
    if (has_operand(step)) ++next;
    if (tensors > 1 || steps == max_epilogue_steps ||
        !(is_epilogue_op(step) || step.as<lowering::Requantize>() != nullptr))
      break;
    ++steps;
  }
  return steps;
}

Ports shorten(const NodePtr& node) {
  const auto* fused = node->as<lowering::Fused>();
  if (fused == nullptr) return {};
  const std::span kept = std::span(fused->epilogue).first(steps_that_fit(*node, *fused));
  if (kept.size() == fused->epilogue.size()) return {};
  auto next = node->inputs().begin() + lowering::Fused::head_inputs;
  for (const Op& step : kept) next += has_operand(step) ? 1 : 0;
  Port result = make_node(lowering::Fused{fused->head, {kept.begin(), kept.end()}},
                          {node->inputs().begin(), next}, node->name());
  for (const Op& step : std::span(fused->epilogue).subspan(kept.size()))
    result = make_node(step, has_operand(step) ? Ports{result, *next++} : Ports{result}, node->name());
  return {result};
}

}  // namespace

void limit_epilogues(const Model& model) { rewrite(model, shorten); }

Epilogue::Epilogue(const LayerSpec& spec) {
  const Node& node = spec.node;
  const auto* fused = node.as<lowering::Fused>();
  const std::vector<Op> steps =
      fused != nullptr ? fused->epilogue : std::vector(node.is<lowering::Requantize>() ? 1 : 0, node.op());
  const auto channels = static_cast<std::size_t>(channels_of(node));
  // Rows are padded so that a float4 can be read at the last channel. Row 0 is for steps without an operand.
  const std::size_t width = channels + 3;
  EpilogueHeader epilogue{.width = static_cast<int>(width)};
  std::vector<float> table(width);
  std::size_t next = fused != nullptr ? lowering::Fused::head_inputs : 1;
  for (const Op& op : steps) {
    EpilogueStep& step = epilogue.steps[epilogue.count++];
    step.op = op_number(op.name());
    if (const auto* unary = op.as<op::Unary>()) {
      step.alpha = unary->alpha;
      step.beta = unary->beta;
    } else if (const Port& operand = node.input(next); goes_in_table(node, op, operand)) {
      step.row = static_cast<int>(table.size() / width);
      for (std::span<const float> rest = value_of(operand).values<float>(); !rest.empty();
           rest = rest.subspan(channels)) {
        table.insert(table.end(), rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(channels));
        table.resize(table.size() + width - channels);
      }
      absorbed_.push_back(next++);
    } else {
      step.row = -1;
      operand_by_channel_ = element_count(static_shape(operand)) == channels_of(node);
      operand_ = next++;
    }
  }
  const Tensor bytes(ElementType::u8,
                     {static_cast<std::int64_t>(sizeof epilogue + table.size() * sizeof(float))});
  std::memcpy(bytes.bytes(), &epilogue, sizeof epilogue);
  std::memcpy(bytes.bytes() + sizeof epilogue, table.data(), table.size() * sizeof(float));
  table_ = spec.context.upload(bytes);
}

StoreArgs Epilogue::store_args(Locations inputs, const Location& output) const {
  const Location& operand = operand_ ? inputs[*operand_] : table_;
  return {table_,
          operand,
          output,
          {pitch_of(inputs[0]), operand_by_channel_ ? 0 : pitch_of(operand), pitch_of(output)}};
}

}  // namespace ocellus::opencl
