// The GPU layers that only rearrange elements: reshapes, Concat, Split, slices, transposes, Pad, Gather and
// so on.
#include "runtime/ops/movement.hpp"

#include <algorithm>

#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::opencl {
namespace {

/// Launches the kernels that move elements of one type.
class Mover {
 public:
  explicit Mover(const LayerSpec& spec)
      : size_(static_cast<int>(size_of(spec.node.input(0).type()))),
        move_(spec.context.entry("movement.cl", "move")),
        transpose_(spec.context.entry("movement.cl", "transpose")) {}

  Location advanced(Location location, std::int64_t elements) const {
    location.offset += static_cast<std::size_t>(elements * size_);
    return location;
  }

  void move(CommandQueue& queue, LoopNest loops, const Location& from, const Location& to) const {
    if (!bring_forward_adjacent_axis(loops)) return look_up(queue, loops, no_lookups(), from, from, from, to);
    const WorkGroups tiles{divide_up(loops.sizes[0], transposed_side),
                           divide_up(loops.sizes[1], transposed_side),
                           loops.count / loops.sizes[0] / loops.sizes[1]};
    queue.launch(transpose_, tiles, loops, from, to);
  }

  void look_up(CommandQueue& queue, const LoopNest& loops, const Lookups& lookups, const Location& table,
               const Location& filler, const Location& from, const Location& to) const {
    queue.launch(move_, groups_for(loops.count), size_, loops, lookups, table, filler, from, to);
  }

  static Lookups no_lookups() {
    Lookups lookups{};
    std::ranges::fill(lookups.starts, -1);
    return lookups;
  }

 private:
  /// If the copy suits the transpose kernel, moves the source's contiguous axis to position 1 and returns
  /// true.
  bool bring_forward_adjacent_axis(LoopNest& loops) const {
    const int* const strides = loops.tensors[0].strides;
    const auto axis = std::find(strides, strides + loops.rank, 1) - strides;
    if (size_ != sizeof(float) || axis == 0 || axis == loops.rank || loops.tensors[1].strides[0] != 1)
      return false;
    // A plane that thin would leave most of a tile empty.
    if (std::min(loops.sizes[0], loops.sizes[axis]) < transposed_side / 2) return false;
    for (int* values : {loops.sizes, loops.tensors[0].strides, loops.tensors[1].strides})
      std::swap(values[1], values[axis]);
    return true;
  }

  int size_;
  KernelEntry move_;
  KernelEntry transpose_;
};

Layer make_reshape(const LayerSpec& spec) {
  const std::size_t bytes = byte_size(spec.node.input(0).type(), spec.input_shape());
  return make_layer({.name = "copy", .embeddings = {{}}, .absorbed_inputs = spec.constants_from(1)},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.copy(inputs[0], outputs[0], bytes);
                    });
}

/// A part of a tensor, along one of its axes.
struct Part {
  Shape shape;
  std::int64_t start = 0;
};

/// Copies the parts into the whole tensor, or out of it. The memory planner can often place them so that no
/// copy is needed.
Layer make_parts(const LayerSpec& spec, const Shape& whole, std::size_t axis, const std::vector<Part>& parts,
                 bool joins) {
  // Each part is one contiguous range if `one_run`, and a range of columns in every row if `columns`.
  const bool one_run = product(whole, 0, axis) == 1;
  const bool columns = !one_run && axis + 1 == whole.size();
  Kernel::Traits traits{.name = "copy", .takes_pitch = !one_run};
  if (!joins) traits.absorbed_inputs = spec.constants_from(1);
  for (std::size_t i = 0; i < parts.size() && (one_run || columns); ++i) {
    if (parts[i].shape[axis] > 0)
      traits.embeddings.push_back(
          {joins, i, parts[i].start * product(whole, axis + 1, whole.size()), columns});
  }
  return make_layer(traits,
                    [=, mover = Mover(spec)](CommandQueue& queue, Locations inputs, Locations outputs) {
                      const Location& all = joins ? outputs[0] : inputs[0];
                      const Shape in_whole = strides_at(whole, all.pitch, whole.size());
                      for (std::size_t i = 0; i < parts.size(); ++i) {
                        const Shape& shape = parts[i].shape;
                        const Location& part = joins ? inputs[i] : outputs[i];
                        const Location place = mover.advanced(all, parts[i].start * in_whole[axis]);
                        if (shape[axis] == 0 || (place.buffer == part.buffer && place.offset == part.offset))
                          continue;
                        const Shape own = strides_at(shape, part.pitch, shape.size());
                        joins ? mover.move(queue, make_loop_nest(shape, {own, in_whole}), part, place)
                              : mover.move(queue, make_loop_nest(shape, {in_whole, own}), place, part);
                      }
                    });
}

Layer make_concat_or_split(const LayerSpec& spec) {
  const Node& node = spec.node;
  const bool joins = node.is<op::Concat>();
  const Shape whole = joins ? spec.output_shape() : spec.input_shape();
  const std::size_t axis =
      normalize_axis(joins ? node.as<op::Concat>()->axis : node.as<op::Split>()->axis, whole.size());
  std::vector<Part> parts;
  std::int64_t start = 0;
  for (std::size_t i = 0; i < (joins ? node.inputs().size() : node.output_count()); ++i) {
    parts.push_back({joins ? spec.input_shape(i) : spec.output_shape(i), start});
    start += parts.back().shape[axis];
  }
  return make_parts(spec, whole, axis, parts, joins);
}

/// What each axis of the output takes from the input.
struct Source {
  /// The input's axis, or nullopt to broadcast the input along this axis.
  std::optional<std::size_t> axis;
  std::int64_t start = 0;
  std::int64_t step = 1;
};

Layer make_strided(const LayerSpec& spec, const std::vector<Source>& sources) {
  const auto enqueue = [sources, mover = Mover(spec), in = spec.input_shape(), out = spec.output_shape()](
                           CommandQueue& queue, Locations inputs, Locations outputs) {
    const Shape steps = strides_at(in, inputs[0].pitch, in.size());
    Shape strides;
    std::int64_t first = 0;
    for (const Source& source : sources) {
      const std::int64_t step = source.axis ? steps[*source.axis] : 0;
      strides.push_back(step * source.step);
      first += step * source.start;
    }
    mover.move(queue, make_loop_nest(out, {strides, strides_at(out, outputs[0].pitch, out.size())}),
               mover.advanced(inputs[0], first), outputs[0]);
  };
  return make_layer({.name = "strided copy", .takes_pitch = true, .absorbed_inputs = spec.constants_from(1)},
                    enqueue);
}

Layer make_slice(const LayerSpec& spec) {
  const auto ranges = lowering::slice_ranges(spec.node);
  if (!ranges) return nullptr;
  const Shape in = spec.input_shape();
  std::vector<Source> sources;
  std::vector<std::size_t> cut;
  for (const op::Slice::Range& range : *ranges) {
    const std::size_t axis = sources.size();
    sources.push_back({axis, range.start, range.count > 1 ? range.step : 1});
    if (range.count != in[axis] || sources.back().step != 1) cut.push_back(axis);
  }
  if (cut.size() != 1 || sources[cut[0]].step != 1) return make_strided(spec, sources);
  return make_parts(spec, in, cut[0], {{spec.output_shape(), sources[cut[0]].start}}, false);
}

Layer make_transpose_or_broadcast(const LayerSpec& spec) {
  std::vector<Source> sources;
  if (spec.node.is<op::Transpose>()) {
    for (const std::int64_t axis : lowering::transpose_order(spec.node)) sources.push_back({axis});
  } else {
    sources.resize(spec.output_shape().size() - spec.input_shape().size());
    for (std::size_t axis = 0; axis < spec.input_shape().size(); ++axis) sources.push_back({axis});
  }
  return make_strided(spec, sources);
}

/// Builds loops without merging axes, because each axis has its own lookup table.
LoopNest unmerged_loop_nest(const Shape& out, const Shape& from, const Shape& to) {
  LoopNest loops{.count = narrow(element_count(out))};
  for (std::size_t axis = out.size(); axis-- > 0; ++loops.rank) {
    loops.sizes[loops.rank] = narrow(out[axis]);
    loops.tensors[0].strides[loops.rank] = narrow(from[axis]);
    loops.tensors[1].strides[loops.rank] = narrow(to[axis]);
  }
  return loops;
}

/// `index_at(axis, position)` gives the input position that an output position takes, or -1 for `filler`, the
/// padding value.
Layer make_lookup(const LayerSpec& spec,
                  const std::function<std::int64_t(std::size_t, std::int64_t)>& index_at,
                  const Tensor& filler = {}) {
  const Shape in = spec.input_shape();
  const Shape out = spec.output_shape();
  if (out.size() > max_axes) return nullptr;
  Lookups lookups = Mover::no_lookups();
  std::vector<int> indices;
  for (std::size_t axis = 0; axis < out.size(); ++axis) {
    lookups.starts[out.size() - 1 - axis] = narrow(std::ssize(indices));
    for (std::int64_t at = 0; at < out[axis]; ++at) indices.push_back(narrow(index_at(axis, at)));
  }
  const Location table = spec.context.upload(Tensor::of({std::ssize(indices)}, indices));
  const Location fill = filler ? spec.context.upload(filler) : table;
  return make_layer({.name = "lookup", .takes_pitch = true, .absorbed_inputs = spec.constants_from(1)},
                    [=, mover = Mover(spec)](CommandQueue& queue, Locations inputs, Locations outputs) {
                      const LoopNest loops =
                          unmerged_loop_nest(out, strides_at(in, inputs[0].pitch, in.size()),
                                             strides_at(out, outputs[0].pitch, out.size()));
                      mover.look_up(queue, loops, lookups, table, fill, inputs[0], outputs[0]);
                    });
}

Layer make_pad(const LayerSpec& spec, const op::Pad& pad) {
  const Node& node = spec.node;
  const Shape in = spec.input_shape();
  const Shape before = value_of(node.input(1)).to_vector<std::int64_t>();
  const Shape after = value_of(node.input(2)).to_vector<std::int64_t>();
  const auto index_at = [&](std::size_t axis, std::int64_t at) {
    // Crop for negative padding first, so that the removed elements are not mirrored or wrapped back in.
    const std::int64_t first = -std::clamp<std::int64_t>(before[axis], -in[axis], 0);
    const std::int64_t kept = in[axis] - first + std::clamp<std::int64_t>(after[axis], -in[axis], 0);
    const std::int64_t index =
        pad.source(at - std::max<std::int64_t>(before[axis], 0), std::max<std::int64_t>(kept, 0));
    return index < 0 ? index : first + index;
  };
  const ElementType type = node.input(0).type();
  return make_lookup(spec, index_at,
                     node.inputs().size() > 3 ? value_of(node.input(3)).as(type) : Tensor(type, {}));
}

/// Indices that are not constant are checked on the host, because a kernel cannot report an error.
Layer make_gather(const LayerSpec& spec, const op::Gather& gather) {
  const Shape in = spec.input_shape();
  const std::size_t axis = normalize_axis(gather.axis, in.size());
  const TensorInfo indices = spec.node.input(1).info();
  const std::int64_t inner = product(in, axis + 1, in.size());
  const Shape out{product(in, 0, axis), element_count(indices.shape.to_shape()), inner};
  const LoopNest loops = unmerged_loop_nest(out, {in[axis] * inner, inner, 1}, strides_of(out));
  Lookups lookups = Mover::no_lookups();
  lookups.starts[1] = 0;
  const auto positions = [gather, size = in[axis]](const Shape& values) {
    return Tensor::of({std::ssize(values)}, gather.positions(values, size)).as(ElementType::i32);
  };
  const Location fixed =
      indices.value ? spec.context.upload(positions(indices.value.to_vector<std::int64_t>())) : Location();
  const Location zero =
      gather.zero_outside ? spec.context.upload(Tensor(spec.node.input(0).type(), {})) : Location();
  return make_layer(
      {.name = "lookup", .absorbed_inputs = spec.constants_from(1)},
      [=, mover = Mover(spec)](CommandQueue& queue, Locations inputs, Locations outputs) {
        const Location table =
            fixed.buffer ? fixed : queue.locate(positions(read_integers(queue, inputs[1], indices)));
        mover.look_up(queue, loops, lookups, table, zero.buffer ? zero : table, inputs[0], outputs[0]);
      });
}

bool supports_movement(const Node& node) {
  if (const auto* gather = node.as<op::Gather>()) return gather->batch_dims == 0;
  if (const auto* resize = node.as<op::Resize>())
    return resize->mode == op::Resize::Mode::nearest && resize->coordinates != op::Resize::Coordinates::crop;
  return node.is<op::Reshape>() || node.is<op::Squeeze>() || node.is<op::Unsqueeze>() ||
         node.is<op::Transpose>() || node.is<op::Broadcast>() || node.is<op::Concat>() ||
         node.is<op::Split>() || node.is<op::Slice>() || node.is<op::Tile>() || node.is<op::Pad>();
}

Layer make_movement(const LayerSpec& spec) {
  const Node& node = spec.node;
  if (lowering::keeps_element_order(node)) return make_reshape(spec);
  if (const auto* gather = node.as<op::Gather>()) return make_gather(spec, *gather);
  if (!fits_loop_nest(spec.input_shape()) || !fits_loop_nest(spec.output_shape())) return nullptr;
  if (node.is<op::Concat>() || node.is<op::Split>()) return make_concat_or_split(spec);
  if (node.is<op::Transpose>() || node.is<op::Broadcast>()) return make_transpose_or_broadcast(spec);
  if (node.is<op::Slice>()) return make_slice(spec);

  const Shape in = spec.input_shape();
  if (!lowering::has_constant_trailing_inputs(node) || in.size() != spec.output_shape().size())
    return nullptr;
  if (const auto* pad = node.as<op::Pad>()) return make_pad(spec, *pad);
  if (node.is<op::Tile>())
    return make_lookup(spec, [&](std::size_t axis, std::int64_t at) { return at % in[axis]; });
  const std::vector<op::ResizeTaps> taps = node.as<op::Resize>()->taps(in, value_of(node.input(1)));
  return make_lookup(spec, [&](std::size_t axis, std::int64_t at) { return taps[axis].indices[at]; });
}

}  // namespace

const LayerFactory movement_factory{supports_movement, make_movement};

}  // namespace ocellus::opencl
