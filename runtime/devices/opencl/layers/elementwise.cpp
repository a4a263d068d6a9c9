#include "runtime/ops/elementwise.hpp"

#include <algorithm>

#include "runtime/devices/opencl/layers/epilogue.hpp"
#include "runtime/devices/opencl/sources.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::opencl {
namespace {

constexpr std::size_t operand_count = 3;

/// The element types of three operands and of the result. If the op has fewer operands, its last one is
/// repeated.
std::array<ElementType, operand_count + 1> types_of(const Node& node) {
  const auto type = [&](std::size_t i) { return node.input(std::min(i, node.inputs().size() - 1)).type(); };
  return {type(0), type(1), type(2), node.output_info().type};
}

/// Integer division is left to the host, which reports a divisor of 0.
bool has_integer_kernel(const Node& node) {
  if (const auto* unary = node.as<op::Unary>()) {
    using enum op::UnaryKind;
    return unary->kind == abs || unary->kind == negate || unary->kind == logical_not ||
           unary->kind == bitwise_not;
  }
  const auto* binary = node.as<op::Binary>();
  if (binary == nullptr) return true;
  using enum op::BinaryKind;
  const op::BinaryKind kind = binary->kind;
  return kind <= multiply || kind == minimum || kind == maximum || (kind >= equal && kind <= bitwise_xor);
}

bool supports_elementwise(const Node& node) {
  if (node.is<lowering::Requantize>()) return true;
  // Lowering turns a FakeQuantize into a Requantize.
  if (node.is<op::FakeQuantize>())
    return lowering::is_f32(node) && lowering::has_constant_trailing_inputs(node);
  if (!node.is<op::Unary>() && !node.is<op::Binary>() && !node.is<op::Select>() && !node.is<op::Convert>() &&
      !node.is<op::Quantize>() && !node.is<op::Dequantize>())
    return false;
  const auto types = types_of(node);
  const auto is_known = [](ElementType type) {
    return type != ElementType::u64 && type != ElementType::bf16 && type != ElementType::f64;
  };
  return std::ranges::all_of(types, is_known) &&
         (std::ranges::any_of(types, is_float) || has_integer_kernel(node));
}

Layer make_requantize(const LayerSpec& spec) {
  const Shape shape = spec.output_shape();
  const int channels = narrow(shape.back());
  const int rows = narrow(element_count(shape) / channels);
  const KernelEntry entry = spec.context.entry("elementwise.cl", "map_rows");
  const Epilogue epilogue(spec);
  return make_layer({.name = entry.name, .takes_pitch = true, .absorbed_inputs = epilogue.absorbed()},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      const StoreArgs store_args = epilogue.store_args(inputs, outputs[0]);
                      queue.launch(entry, groups_for(divide_up(rows, 4) * divide_up(channels, 4)), rows,
                                   channels, inputs[0], store_args.epilogue, store_args.operand,
                                   store_args.output, store_args.pitches);
                    });
}

/// Whether the innermost axis is contiguous or broadcast in every tensor, as the float4 kernel map_quads
/// needs.
bool suits_quads(const LoopNest& loops) {
  return loops.tensors[0].strides[0] <= 1 && loops.tensors[1].strides[0] <= 1 &&
         loops.tensors[operand_count].strides[0] <= 1;
}

Layer make_elementwise(const LayerSpec& spec) {
  const Node& node = spec.node;
  if (node.is<lowering::Requantize>()) return make_requantize(spec);
  const Shape shape = spec.output_shape();
  if (node.is<op::FakeQuantize>() || !fits_loop_nest(shape)) return nullptr;

  const auto types = types_of(node);
  std::array<int, operand_count + 1> type_numbers{};
  std::ranges::transform(types, type_numbers.begin(),
                         [](ElementType type) { return static_cast<int>(type); });
  std::vector<Shape> shapes;
  for (const Port& input : node.inputs()) shapes.push_back(static_shape(input));
  const KernelEntry general = spec.context.entry(
      "elementwise.cl", std::ranges::any_of(types, is_float) ? "map_reals" : "map_integers");
  const KernelEntry quads = spec.context.entry("elementwise.cl", "map_quads");
  const bool cheap = is_epilogue_op(node.op()) && lowering::is_f32(node);
  const op::Unary unary = node.is<op::Unary>() ? *node.as<op::Unary>() : op::Unary();
  const int op = op_number(node.type_name());

  return make_layer({"elementwise", true}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    const auto index = [&](std::size_t operand) { return std::min(operand, inputs.size() - 1); };
    const auto strides = [&](std::size_t operand) {
      return strides_at(shapes[index(operand)], inputs[index(operand)].pitch, shape.size());
    };
    const LoopNest loops = make_loop_nest(
        shape, {strides(0), strides(1), strides(2), strides_at(shape, outputs[0].pitch, shape.size())});
    const bool in_quads = cheap && suits_quads(loops);
    // A work-item of map_quads handles four quads (float4 values).
    const std::int64_t items =
        in_quads ? divide_up(loops.count / loops.sizes[0] * divide_up(loops.sizes[0], 4), 4) : loops.count;
    queue.launch(in_quads ? quads : general, groups_for(items), op, unary.alpha, unary.beta, type_numbers,
                 loops, inputs[0], inputs[index(1)], inputs[index(2)], outputs[0]);
  });
}

}  // namespace

const LayerFactory elementwise_factory{supports_elementwise, make_elementwise};

}  // namespace ocellus::opencl
