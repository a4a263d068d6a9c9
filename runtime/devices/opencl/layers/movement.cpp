#include "runtime/ops/movement.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::opencl {
namespace {

/// Launches the kernels that move elements of one type.
class Mover {
 public:
  explicit Mover(const Site& site)
      : size_(static_cast<int>(size_of(site.node.input(0).type()))),
        move_(site.context.entry("movement.cl", "move")),
        transpose_(site.context.entry("movement.cl", "transpose")) {}

  Location advanced(Location location, std::int64_t elements) const {
    location.offset += static_cast<std::size_t>(elements * size_);
    return location;
  }

  void move(CommandQueue& queue, Walk walk, const Location& from, const Location& to) const {
    if (!bring_forward_adjacent_axis(walk)) return look_up(queue, walk, no_lookups(), from, from, from, to);
    const Groups tiles{divide_up(walk.sizes[0], transposed_side), divide_up(walk.sizes[1], transposed_side),
                       walk.count / walk.sizes[0] / walk.sizes[1]};
    queue.launch(transpose_, tiles, walk, from, to);
  }

  void look_up(CommandQueue& queue, const Walk& walk, const Lookups& lookups, const Location& table,
               const Location& filler, const Location& from, const Location& to) const {
    queue.launch(move_, groups_for(walk.count), size_, walk, lookups, table, filler, from, to);
  }

  static Lookups no_lookups() {
    Lookups lookups{};
    std::ranges::fill(lookups.starts, -1);
    return lookups;
  }

 private:
  /// Makes axis 1 the one along which the source's elements are adjacent, if the move is a transposition.
  bool bring_forward_adjacent_axis(Walk& walk) const {
    const int* const strides = walk.strides[0];
    const auto axis = std::find(strides, strides + walk.rank, 1) - strides;
    if (size_ != sizeof(float) || axis == 0 || axis == walk.rank || walk.strides[1][0] != 1) return false;
    // A plane that thin would leave most of a tile empty.
    if (std::min(walk.sizes[0], walk.sizes[axis]) < transposed_side / 2) return false;
    for (int* values : {walk.sizes, walk.strides[0], walk.strides[1]}) std::swap(values[1], values[axis]);
    return true;
  }

  int size_;
  Entry move_;
  Entry transpose_;
};

Layer make_reshape(const Site& site) {
  const std::size_t bytes = byte_size(site.node.input(0).type(), site.input_shape());
  return make_layer({.name = "copy", .embeddings = {{}}, .absorbed_inputs = site.constants_from(1)},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.copy(inputs[0], outputs[0], bytes);
                    });
}

/// A part of a tensor, along one of its axes.
struct Part {
  Shape shape;
  std::int64_t start = 0;
};

/// Copies the parts into the whole, or out of it. The planner can often put them there in the first place.
Layer make_parts(const Site& site, const Shape& whole, std::size_t axis, const std::vector<Part>& parts,
                 bool joins) {
  const bool one_run = product(whole, 0, axis) == 1;
  const bool columns = !one_run && axis + 1 == whole.size();
  Kernel::Traits traits{.name = "copy", .takes_pitch = !one_run};
  if (!joins) traits.absorbed_inputs = site.constants_from(1);
  for (std::size_t i = 0; i < parts.size() && (one_run || columns); ++i) {
    if (parts[i].shape[axis] > 0)
      traits.embeddings.push_back(
          {joins, i, parts[i].start * product(whole, axis + 1, whole.size()), columns});
  }
  return make_layer(traits,
                    [=, mover = Mover(site)](CommandQueue& queue, Locations inputs, Locations outputs) {
                      const Location& all = joins ? outputs[0] : inputs[0];
                      const Shape in_whole = strides_at(whole, all.pitch, whole.size());
                      for (std::size_t i = 0; i < parts.size(); ++i) {
                        const Shape& shape = parts[i].shape;
                        const Location& part = joins ? inputs[i] : outputs[i];
                        const Location place = mover.advanced(all, parts[i].start * in_whole[axis]);
                        if (shape[axis] == 0 || (place.buffer == part.buffer && place.offset == part.offset))
                          continue;
                        const Shape own = strides_at(shape, part.pitch, shape.size());
                        joins ? mover.move(queue, walk_over(shape, {own, in_whole}), part, place)
                              : mover.move(queue, walk_over(shape, {in_whole, own}), place, part);
                      }
                    });
}

Layer make_concat_or_split(const Site& site) {
  const Node& node = site.node;
  const bool joins = node.is<op::Concat>();
  const Shape whole = joins ? site.output_shape() : site.input_shape();
  const std::size_t axis =
      normalize_axis(joins ? node.as<op::Concat>()->axis : node.as<op::Split>()->axis, whole.size());
  std::vector<Part> parts;
  std::int64_t start = 0;
  for (std::size_t i = 0; i < (joins ? node.inputs().size() : node.output_count()); ++i) {
    parts.push_back({joins ? site.input_shape(i) : site.output_shape(i), start});
    start += parts.back().shape[axis];
  }
  return make_parts(site, whole, axis, parts, joins);
}

/// What each axis of the output takes from the input.
struct Source {
  /// The input's axis. Nothing repeats the input.
  std::optional<std::size_t> axis;
  std::int64_t start = 0;
  std::int64_t step = 1;
};

Layer make_strided(const Site& site, const std::vector<Source>& sources) {
  const auto enqueue = [sources, mover = Mover(site), in = site.input_shape(), out = site.output_shape()](
                           CommandQueue& queue, Locations inputs, Locations outputs) {
    const Shape steps = strides_at(in, inputs[0].pitch, in.size());
    Shape strides;
    std::int64_t first = 0;
    for (const Source& source : sources) {
      const std::int64_t step = source.axis ? steps[*source.axis] : 0;
      strides.push_back(step * source.step);
      first += step * source.start;
    }
    mover.move(queue, walk_over(out, {strides, strides_at(out, outputs[0].pitch, out.size())}),
               mover.advanced(inputs[0], first), outputs[0]);
  };
  return make_layer({.name = "strided copy", .takes_pitch = true, .absorbed_inputs = site.constants_from(1)},
                    enqueue);
}

Layer make_slice(const Site& site) {
  const auto ranges = lowering::slice_ranges(site.node);
  if (!ranges) return nullptr;
  const Shape in = site.input_shape();
  std::vector<Source> sources;
  std::vector<std::size_t> cut;
  for (const op::Slice::Range& range : *ranges) {
    const std::size_t axis = sources.size();
    sources.push_back({axis, range.start, range.count > 1 ? range.step : 1});
    if (range.count != in[axis] || sources.back().step != 1) cut.push_back(axis);
  }
  if (cut.size() != 1 || sources[cut[0]].step != 1) return make_strided(site, sources);
  return make_parts(site, in, cut[0], {{site.output_shape(), sources[cut[0]].start}}, false);
}

Layer make_transpose_or_broadcast(const Site& site) {
  std::vector<Source> sources;
  if (site.node.is<op::Transpose>()) {
    for (const std::int64_t axis : lowering::transpose_order(site.node)) sources.push_back({axis});
  } else {
    sources.resize(site.output_shape().size() - site.input_shape().size());
    for (std::size_t axis = 0; axis < site.input_shape().size(); ++axis) sources.push_back({axis});
  }
  return make_strided(site, sources);
}

/// The axes stay apart, since each has its own table.
Walk walk_by_axis(const Shape& out, const Shape& from, const Shape& to) {
  Walk walk{.count = narrow(element_count(out))};
  for (std::size_t axis = out.size(); axis-- > 0; ++walk.rank) {
    walk.sizes[walk.rank] = narrow(out[axis]);
    walk.strides[0][walk.rank] = narrow(from[axis]);
    walk.strides[1][walk.rank] = narrow(to[axis]);
  }
  return walk;
}

/// `index_at(axis, position)` gives the input position that an output position takes, or -1 for the filler.
Layer make_lookup(const Site& site, const std::function<std::int64_t(std::size_t, std::int64_t)>& index_at,
                  const Tensor& filler = {}) {
  const Shape in = site.input_shape();
  const Shape out = site.output_shape();
  if (out.size() > most_axes) return nullptr;
  Lookups lookups = Mover::no_lookups();
  std::vector<int> indices;
  for (std::size_t axis = 0; axis < out.size(); ++axis) {
    lookups.starts[out.size() - 1 - axis] = narrow(std::ssize(indices));
    for (std::int64_t at = 0; at < out[axis]; ++at) indices.push_back(narrow(index_at(axis, at)));
  }
  const Location table = site.context.upload(Tensor::of({std::ssize(indices)}, indices));
  const Location fill = filler ? site.context.upload(filler) : table;
  return make_layer({.name = "lookup", .takes_pitch = true, .absorbed_inputs = site.constants_from(1)},
                    [=, mover = Mover(site)](CommandQueue& queue, Locations inputs, Locations outputs) {
                      const Walk walk = walk_by_axis(out, strides_at(in, inputs[0].pitch, in.size()),
                                                     strides_at(out, outputs[0].pitch, out.size()));
                      mover.look_up(queue, walk, lookups, table, fill, inputs[0], outputs[0]);
                    });
}

Layer make_pad(const Site& site, const op::Pad& pad) {
  const Node& node = site.node;
  const Shape in = site.input_shape();
  const Shape before = value_of(node.input(1)).to_vector<std::int64_t>();
  const Shape after = value_of(node.input(2)).to_vector<std::int64_t>();
  const auto index_at = [&](std::size_t axis, std::int64_t at) {
    // What is cut goes first, so that it is not mirrored or wrapped back in.
    const std::int64_t first = -std::clamp<std::int64_t>(before[axis], -in[axis], 0);
    const std::int64_t kept = in[axis] - first + std::clamp<std::int64_t>(after[axis], -in[axis], 0);
    const std::int64_t index =
        pad.source(at - std::max<std::int64_t>(before[axis], 0), std::max<std::int64_t>(kept, 0));
    return index < 0 ? index : first + index;
  };
  const ElementType type = node.input(0).type();
  return make_lookup(site, index_at,
                     node.inputs().size() > 3 ? value_of(node.input(3)).as(type) : Tensor(type, {}));
}

Tensor checked_positions(Shape indices, std::int64_t size) {
  for (std::int64_t& index : indices) {
    check(index >= -size && index < size, "index {} is out of range for an axis of size {}", index, size);
    if (index < 0) index += size;
  }
  return Tensor::of({std::ssize(indices)}, indices).as(ElementType::i32);
}

/// Indices that are computed are checked on the host, since a kernel cannot report a wrong one.
Layer make_gather(const Site& site, const op::Gather& gather) {
  const Shape in = site.input_shape();
  const std::size_t axis = normalize_axis(gather.axis, in.size());
  const TensorInfo indices = site.node.input(1).info();
  const std::int64_t inner = product(in, axis + 1, in.size());
  const Shape out{product(in, 0, axis), element_count(indices.shape.to_shape()), inner};
  const Walk walk = walk_by_axis(out, {in[axis] * inner, inner, 1}, strides_of(out));
  Lookups lookups = Mover::no_lookups();
  lookups.starts[1] = 0;
  const Location fixed =
      indices.value
          ? site.context.upload(checked_positions(indices.value.to_vector<std::int64_t>(), in[axis]))
          : Location();
  return make_layer({.name = "lookup", .absorbed_inputs = site.constants_from(1)},
                    [=, mover = Mover(site)](CommandQueue& queue, Locations inputs, Locations outputs) {
                      const Location table = fixed.buffer
                                                 ? fixed
                                                 : queue.locate(checked_positions(
                                                       read_integers(queue, inputs[1], indices), in[axis]));
                      mover.look_up(queue, walk, lookups, table, table, inputs[0], outputs[0]);
                    });
}

bool takes_movement(const Node& node) {
  if (const auto* gather = node.as<op::Gather>()) return gather->batch_dims == 0;
  if (const auto* resize = node.as<op::Resize>())
    return resize->mode == op::Resize::Mode::nearest && resize->coordinates != op::Resize::Coordinates::crop;
  return node.is<op::Reshape>() || node.is<op::Squeeze>() || node.is<op::Unsqueeze>() ||
         node.is<op::Transpose>() || node.is<op::Broadcast>() || node.is<op::Concat>() ||
         node.is<op::Split>() || node.is<op::Slice>() || node.is<op::Tile>() || node.is<op::Pad>();
}

Layer make_movement(const Site& site) {
  const Node& node = site.node;
  if (lowering::keeps_element_order(node)) return make_reshape(site);
  if (const auto* gather = node.as<op::Gather>()) return make_gather(site, *gather);
  if (!can_walk(site.input_shape()) || !can_walk(site.output_shape())) return nullptr;
  if (node.is<op::Concat>() || node.is<op::Split>()) return make_concat_or_split(site);
  if (node.is<op::Transpose>() || node.is<op::Broadcast>()) return make_transpose_or_broadcast(site);
  if (node.is<op::Slice>()) return make_slice(site);

  const Shape in = site.input_shape();
  if (!lowering::has_constant_settings(node) || in.size() != site.output_shape().size()) return nullptr;
  if (const auto* pad = node.as<op::Pad>()) return make_pad(site, *pad);
  if (node.is<op::Tile>())
    return make_lookup(site, [&](std::size_t axis, std::int64_t at) { return at % in[axis]; });
  const std::vector<op::ResizeTaps> taps = node.as<op::Resize>()->taps(in, value_of(node.input(1)));
  return make_lookup(site, [&](std::size_t axis, std::int64_t at) { return taps[axis].indices[at]; });
}

}  // namespace

const Family movement_family{takes_movement, make_movement};

}  // namespace ocellus::opencl
