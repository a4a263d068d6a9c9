#include <utility>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/reshape.hpp"

namespace ocellus::onnx_format {
namespace {

Ports identity(const OnnxNode& node) { return {node.input(0)}; }

Ports make_constant(const OnnxNode& node) {
  if (node.has_attribute("value_int")) return {Operand(node.attribute<std::int64_t>("value_int")).port()};
  if (node.has_attribute("value_float")) return {Operand(node.attribute<float>("value_float")).port()};
  if (node.has_attribute("value_ints")) return {integers(node.attribute<Shape>("value_ints"))};
  if (node.has_attribute("value_floats"))
    return {Operand(node.attribute<std::vector<float>>("value_floats")).port()};
  if (node.has_attribute("value_string") || node.has_attribute("value_strings"))
    unsupported("strings are not supported");
  return {constant(node.attribute<Tensor>(node.has_attribute("sparse_value") ? "sparse_value" : "value"))};
}

Ports constant_of_shape(const OnnxNode& node) {
  return {broadcast_to(node.attribute("value", Tensor::scalar(0.0F)).reshaped({}), node.input(0))};
}

Ports shape(const OnnxNode& node) {
  const Port sizes = shape_of(node.input(0));
  if (!node.has_attribute("start") && !node.has_attribute("end")) return {sizes};
  return {slice(sizes, 0, integer(node, "start", 0), integer(node, "end", to_the_end))};
}

Ports size(const OnnxNode& node) {
  return {reduce(ReduceKind::product, shape_of(node.input(0)), {0}, false)};
}

Ports reshape_node(const OnnxNode& node) {
  return {make_node(op::Reshape{.special_zero = !node.attribute("allowzero", false)}, node.inputs())};
}

Ports flatten(const OnnxNode& node) { return {as_matrix(node.input(0), integer(node, "axis", 1))}; }

/// The first input, followed by the list (an attribute or the second input) if the node has one.
Ports with_list(const OnnxNode& node, std::string_view name) {
  const Port list = list_argument(node, 1, name);
  return list ? Ports{node.input(0), list} : Ports{node.input(0)};
}

Ports squeeze_node(const OnnxNode& node) { return {make_node(op::Squeeze{}, with_list(node, "axes"))}; }

Ports unsqueeze_node(const OnnxNode& node) {
  const Ports inputs = with_list(node, "axes");
  return {inputs.size() == 1 ? inputs[0] : make_node(op::Unsqueeze{}, inputs)};
}

Ports transpose_node(const OnnxNode& node) {
  return {transpose(node.input(0), node.attribute("perm", Shape{}))};
}

Ports concat_node(const OnnxNode& node) {
  return {concat(node.inputs(), node.attribute<std::int64_t>("axis"))};
}

Ports split(const OnnxNode& node) {
  const op::Split op{integer(node, "axis", 0),
                     integer(node, "num_outputs", static_cast<std::int64_t>(node.output_count()))};
  check(std::cmp_equal(op.parts, node.output_count()), "num_outputs is {}, but it has {} outputs", op.parts,
        node.output_count());
  return make_node(op, with_list(node, "split"))->outputs();
}

Ports slice_node(const OnnxNode& node) {
  const Port starts = list_argument(node, 1, "starts");
  const Port ends = list_argument(node, 2, "ends");
  const Port axes = list_argument(node, 3, "axes");
  if (!starts && !ends) return {node.input(0)};
  check(starts && ends, "it needs both starts and ends");
  const Tensor fixed = constant_value(starts);
  const Port ones =
      fixed ? integers(Shape(fixed.size(), 1)) : broadcast_to(std::int64_t{1}, shape_of(starts));
  Ports inputs{node.input(0), starts, ends, node.has_input(4) ? node.input(4) : ones};
  if (axes) inputs.push_back(axes);
  return {make_node(op::Slice{}, inputs)};
}

Ports expand(const OnnxNode& node) { return {make_node(op::Broadcast{}, node.inputs())}; }

Ports tile(const OnnxNode& node) { return {make_node(op::Tile{}, node.inputs())}; }

Ports pad(const OnnxNode& node) {
  using enum op::Pad::Mode;
  const op::Pad op{choice<op::Pad::Mode>(node, "mode",
                                         {{"constant", constant},
                                          {"edge", edge},
                                          {"reflect", reflect},
                                          {"symmetric", symmetric},
                                          {"wrap", wrap}})};
  const Port& x = node.input(0);
  const Port amounts = list_argument(node, 1, "pads");
  if (!amounts) return {x};
  Ports halves = make_node(op::Split{.parts = 2}, {amounts})->outputs();
  if (node.has_input(3)) {
    for (Port& half : halves) half = for_all_axes(half, node.input(3), x);
  }
  const Port given = nonempty_input(node, 2);
  return {make_node(
      op, {x, halves[0], halves[1], given ? given : number(node.attribute("value", 0.0), x.type())})};
}

Ports center_crop_pad(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Port axes = node.has_attribute("axes") ? integers(node.attribute<Shape>("axes")) : axes_from(x, 0);
  const Port growth = convert(node.input(1), ElementType::i64) - gather(shape_of(x), axes);
  const Port before = growth / 2;
  return {make_node(op::Pad{}, {x, for_all_axes(before, axes, x), for_all_axes(growth - before, axes, x)})};
}

/// Crop was removed in opset 10. `border` is left, top, right and bottom; `scale` is a height and a width.
Ports crop(const OnnxNode& node) {
  const auto border = node.attribute<Shape>("border");
  check(border.size() == 4, "expected a border with 4 sides, found {}", border);
  const Port& x = node.input(0);
  const Port starts = integers({border[1], border[0]});
  const Port stops = node.has_attribute("scale") ? starts + node.attribute<Shape>("scale")
                                                 : sizes_at(x, {2, 3}) - Shape{border[3], border[2]};
  return {make_node(op::Slice{}, {x, starts, stops, integers({1, 1}), integers({2, 3})})};
}

template <Port (*Rearrange)(const Port&, std::int64_t, bool)>
Ports blocks(const OnnxNode& node) {
  return {Rearrange(node.input(0), node.attribute<std::int64_t>("blocksize"),
                    choice<bool>(node, "mode", {{"DCR", true}, {"CRD", false}}))};
}

Ports reverse_sequence_node(const OnnxNode& node) {
  return {reverse_sequence(node.input(0), node.input(1), integer(node, "batch_axis", 1),
                           integer(node, "time_axis", 0))};
}

constexpr auto shape_table = std::to_array<Builtin>({
    {"CenterCropPad", center_crop_pad},
    {"Concat", concat_node},
    {"Constant", make_constant},
    {"ConstantOfShape", constant_of_shape},
    {"Crop", crop},
    {"DepthToSpace", blocks<depth_to_space>},
    {"Expand", expand},
    {"Flatten", flatten},
    {"Identity", identity, Inputs::sequences},
    {"Pad", pad},
    {"Reshape", reshape_node},
    {"ReverseSequence", reverse_sequence_node},
    {"Shape", shape, Inputs::exact},
    {"Size", size, Inputs::exact},
    {"Slice", slice_node},
    {"SpaceToDepth", blocks<space_to_depth>},
    {"Split", split},
    {"Squeeze", squeeze_node},
    {"Tile", tile},
    {"Transpose", transpose_node},
    {"Unsqueeze", unsqueeze_node},
});

}  // namespace

Builtins shape_converters() { return shape_table; }

}  // namespace ocellus::onnx_format
