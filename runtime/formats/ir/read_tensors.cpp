// Readers of layers that move, index or select elements.
#include <cmath>
#include <set>

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/layer.hpp"
#include "runtime/formats/ir/vocabulary.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::ir {
namespace {

using enum ElementType;

constexpr std::int64_t to_the_end = std::numeric_limits<std::int64_t>::max();

Port as_attribute_type(const Port& x, const Layer& layer, std::string_view key, ElementType fallback = i64) {
  return convert(x, layer.data.get(key, fallback));
}

/// The number of elements in a list (a tensor with one value per axis), which has to be known.
std::int64_t length_of(const Port& list) {
  const PartialShape shape = list.shape();
  if (!shape.is_static()) unsupported("the length of a list has to be known, but it is {}", list.info());
  const std::int64_t length = element_count(shape.to_shape());
  check(length <= TensorInfo::max_inferred_elements, "expected a value for each axis, found {}", list.info());
  return length;
}

Port read_squeeze(const Layer& layer) {
  const Port& x = layer.input(0);
  if (layer.inputs.size() == 1 || length_of(layer.input(1)) == 0) return layer.apply(op::Squeeze{}, 1)[0];
  const bool may_skip = layer.data.get("allow_axis_skip", false);
  if (!may_skip && (!x.shape().has_rank() || !layer.input(1).info().value))
    return layer.apply(op::Squeeze{})[0];
  // An axis whose size is not 1 is left alone. A dynamic one is taken to have size 1.
  const Shape given = layer.constant_ints(1);
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : given) {
    const std::size_t index = normalize_axis(axis, layer.rank());
    const Dimension size = x.shape()[index];
    if (may_skip && !size.is_static())
      unsupported("cannot tell whether to squeeze axis {} of {}, which is dynamic", axis, x.info());
    if (size.compatible(1)) axes.insert(static_cast<std::int64_t>(index));
  }
  if (axes.size() == given.size()) return layer.apply(op::Squeeze{})[0];
  return axes.empty() ? x : squeeze(x, Shape(axes.begin(), axes.end()));
}

Port read_transpose(const Layer& layer) { return transpose(layer.input(0), layer.constant_ints(1)); }

Port read_broadcast(const Layer& layer) {
  Port x = layer.input(0);
  if (layer.data.choice("mode", {"numpy", "bidirectional", "explicit"}) == 2) {
    const Shape mapped = layer.constant_ints(2);
    Shape others;
    for (std::int64_t axis = 0; axis < length_of(layer.input(1)); ++axis) {
      if (std::ranges::count(mapped, axis) == 0) others.push_back(axis);
    }
    x = unsqueeze(x, others);
  }
  return make_node(op::Broadcast{}, {x, layer.input(1)});
}

/// If the data's shape and the repeats differ in length, the shorter is padded with leading ones.
Port read_tile(const Layer& layer) {
  Port x = layer.input(0);
  Port repeats = layer.input(1);
  const std::int64_t surplus = x.shape().has_rank() ? rank_of(x) - length_of(repeats) : 0;
  const Port ones = integers(Shape(static_cast<std::size_t>(std::abs(surplus)), 1));
  if (surplus > 0) repeats = concat({ones, convert(repeats, i64)}, 0);
  if (surplus < 0) x = reshape_to(x, {ones, shape_of(x)});
  return make_node(op::Tile{}, {x, repeats});
}

Port read_pad(const Layer& layer) {
  const auto mode = static_cast<op::Pad::Mode>(layer.data.choice("pad_mode", pad_names, "constant"));
  return layer.apply(op::Pad{mode}, mode == op::Pad::Mode::constant ? 4 : 3)[0];
}

/// Decomposes a StridedSlice. As in NumPy's indexing, each position is a range, an index, a new axis or an
/// ellipsis.
class StridedSlice {
 public:
  explicit StridedSlice(const Layer& layer) : layer_(layer), count_(length_of(layer.input(1))) {
    const auto size = static_cast<std::size_t>(count_);
    steps_ = layer.inputs.size() > 3 ? layer.constant_ints(3) : Shape(size, 1);
    check(steps_.size() == size && length_of(layer.input(2)) == count_,
          "begin, end and stride differ in length");
  }

  Port build() {
    std::int64_t axis = 0;
    std::int64_t output_axis = 0;
    for (std::int64_t i = 0; i < count_; ++i) {
      if (masked("ellipsis_mask", i)) {
        const std::int64_t skipped = rank_of(layer_.input(0)) - axis - axes_after(i);
        check(skipped >= 0, "there are more subscripts than axes");
        axis += skipped;
        output_axis += skipped;
      } else if (masked("new_axis_mask", i)) {
        new_axes_.push_back(output_axis++);
      } else if (masked("shrink_axis_mask", i)) {
        indices_.emplace_back(
            axis++, masked("begin_mask", i) ? Operand(std::int64_t{0}).port() : gather(layer_.input(1), i));
      } else {
        add_range(i, axis++);
        ++output_axis;
      }
    }
    Port x = layer_.input(0);
    if (!axes_.empty()) {
      x = make_node(op::Slice{},
                    {x, concat(starts_, 0), concat(stops_, 0), integers(strides_), integers(axes_)});
    }
    for (auto index = indices_.rbegin(); index != indices_.rend(); ++index)
      x = gather(x, index->second, index->first);
    return new_axes_.empty() ? x : unsqueeze(x, new_axes_);
  }

 private:
  bool masked(std::string_view key, std::int64_t position) const {
    const Shape mask = layer_.data.get(key, Shape{});
    return position < std::ssize(mask) && mask[static_cast<std::size_t>(position)] != 0;
  }

  std::int64_t axes_after(std::int64_t position) const {
    std::int64_t axes = 0;
    while (++position < count_) axes += masked("new_axis_mask", position) ? 0 : 1;
    return axes;
  }

  void add_range(std::int64_t position, std::int64_t axis) {
    const std::int64_t step = steps_[static_cast<std::size_t>(position)];
    const auto bound = [&](std::size_t input, std::string_view mask, std::int64_t open) {
      return masked(mask, position) ? integers({open})
                                    : convert(gather(layer_.input(input), Shape{position}), i64);
    };
    starts_.push_back(bound(1, "begin_mask", step > 0 ? 0 : -1));
    stops_.push_back(bound(2, "end_mask", step > 0 ? to_the_end : -to_the_end));
    strides_.push_back(step);
    axes_.push_back(axis);
  }

  const Layer& layer_;
  std::int64_t count_;  ///< The number of positions (subscripts).
  Shape steps_;
  Ports starts_;
  Ports stops_;
  Shape strides_;
  Shape axes_;
  std::vector<std::pair<std::int64_t, Port>> indices_;  ///< The axis and index of each single-index position.
  Shape new_axes_;
};

Port read_reverse(const Layer& layer) {
  const bool by_mask = layer.data.choice("mode", {"index", "mask"}) == 1;
  Port x = layer.input(0);
  for (std::int64_t position = 0; const std::int64_t value : layer.constant_ints(1)) {
    if (!by_mask || value != 0) x = slice(x, by_mask ? position : value, -1, -to_the_end, -1);
    ++position;
  }
  return x;
}

Port read_roll(const Layer& layer) {
  Port x = layer.input(0);
  const Shape shifts = layer.constant_ints(1);
  const Shape axes = layer.constant_ints(2);
  check(shifts.size() == 1 || shifts.size() == axes.size(), "there are {} shifts for {} axes", shifts.size(),
        axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Port size = sizes_at(x, {axes[i]});
    x = gather(x, binary(op::BinaryKind::floor_mod, count_up(size) - shifts[i % shifts.size()], size),
               axes[i]);
  }
  return x;
}

Port read_shuffle_channels(const Layer& layer) {
  const Port& x = layer.input(0);
  const auto axis =
      static_cast<std::int64_t>(normalize_axis(layer.data.get<std::int64_t>("axis", 1), layer.rank()));
  const Port sizes = shape_of(x);
  Ports parts{integers({layer.data.get<std::int64_t>("group", 1), -1})};
  if (axis > 0) parts.insert(parts.begin(), slice(sizes, 0, 0, axis));
  if (axis + 1 < rank_of(x)) parts.push_back(slice(sizes, 0, axis + 1, to_the_end));
  Shape order = op::all_axes(layer.rank() + 1);
  std::iter_swap(order.begin() + axis, order.begin() + axis + 1);
  return reshape_to(transpose(reshape_to(x, parts), order), {sizes});
}

template <Port (*Move)(const Port&, std::int64_t, bool)>
Port read_blocks(const Layer& layer) {
  return Move(layer.input(0), layer.data.get<std::int64_t>("block_size", 1),
              layer.data.choice("mode", {"blocks_first", "depth_first"}) == 0);
}

/// The second input has a block size for each axis, and the first of them is 1.
Port read_space_to_batch(const Layer& layer) {
  const Port blocks = convert(layer.input(1), i64);
  const Port padded = make_node(op::Pad{}, {layer.input(0), layer.input(2), layer.input(3)});
  const Port counts = slice(shape_of(padded) / blocks, 0, 1, to_the_end);
  // Each axis after the batch becomes two, and the second of each pair moves in front of the batch.
  Ports split{sizes_at(padded, {0})};
  Shape order{0};
  for (std::int64_t axis = 1; axis < length_of(blocks); ++axis) {
    split.insert(split.end(), {gather(counts, Shape{axis - 1}), gather(blocks, Shape{axis})});
    order.insert(order.begin() + axis - 1, 2 * axis);
    order.push_back(2 * axis - 1);
  }
  const Port batch = sizes_at(padded, {0}) * reduce(op::ReduceKind::product, blocks, {0}, true);
  return reshape_to(transpose(reshape_to(padded, split), order), {batch, counts});
}

Port read_batch_to_space(const Layer& layer) {
  const Port& x = layer.input(0);
  const Port blocks = convert(layer.input(1), i64);
  const std::int64_t rank = length_of(blocks);
  const Port batch = sizes_at(x, {0}) / reduce(op::ReduceKind::product, blocks, {0}, true);
  const Port cell = slice(blocks, 0, 1, to_the_end);
  const Port counts = slice(shape_of(x), 0, 1, to_the_end);
  Shape order{rank - 1};
  for (std::int64_t axis = 1; axis < rank; ++axis) order.insert(order.end(), {rank - 1 + axis, axis - 1});
  const Port whole =
      reshape_to(transpose(reshape_to(x, {cell, batch, counts}), order), {batch, counts * cell});
  return make_node(op::Slice{},
                   {whole, convert(layer.input(2), i64), shape_of(whole) - convert(layer.input(3), i64),
                    integers(Shape(static_cast<std::size_t>(rank), 1))});
}

Port read_gather(const Layer& layer) {
  op::Gather op{layer.constant_int(2), layer.data.get<std::int64_t>("batch_dims", 0)};
  const PartialShape shape = layer.input(0).shape();
  const Dimension size = shape.has_rank() ? shape[normalize_axis(op.axis, shape.rank())] : Dimension();
  const auto is_inside = [&](std::int64_t index) { return index >= -size.size() && index < size.size(); };
  // The flag is left out where it changes nothing, which lets the passes recognise a plain Gather.
  op.zero_outside = layer.opset >= 8 && !(size.is_static() && layer.input(1).info().value &&
                                          std::ranges::all_of(layer.constant_ints(1), is_inside));
  return layer.apply(op, 2)[0];
}

/// Replaces a slice of the data. Slicing each axis's positions in the same way gives the places to write to.
Port read_slice_scatter(const Layer& layer) {
  const Port& x = layer.input(0);
  const Shape listed = layer.inputs.size() > 5
                           ? layer.constant_ints(5)
                           : op::all_axes(static_cast<std::size_t>(length_of(layer.input(2))));
  const std::vector<std::size_t> axes = op::normalize_axes(listed, layer.rank());
  Port places = Operand(std::int64_t{0}).port();
  for (std::int64_t axis = 0; axis < rank_of(x); ++axis) {
    Ports positions{count_up(size_at(x, axis))};
    if (const auto found = std::ranges::find(axes, static_cast<std::size_t>(axis)); found != axes.end()) {
      for (const std::size_t bound : {2, 3, 4})
        positions.push_back(gather(convert(layer.input(bound), i64), Shape{found - axes.begin()}));
      positions = {make_node(op::Slice{}, positions)};
    }
    places = unsqueeze(places, {-1}) * size_at(x, axis) + positions[0];
  }
  const Port flat = make_node(op::ScatterElements{},
                              {reshape(x, {-1}), reshape(places, {-1}), reshape(layer.input(1), {-1})});
  return reshape_to(flat, {shape_of(x)});
}

op::ScatterMode scatter_mode(const Layer& layer) {
  if (!layer.data.get("use_init_val", true)) unsupported("use_init_val=false is not supported");
  return static_cast<op::ScatterMode>(layer.data.choice("reduction", scatter_names, "none"));
}

/// ScatterUpdate replaces whole slices along one axis. Broadcasting its indices to the shape of the updates
/// turns it into ScatterElements.
Port read_scatter_update(const Layer& layer) {
  const Port& x = layer.input(0);
  const auto axis = static_cast<std::int64_t>(normalize_axis(layer.constant_int(3), layer.rank()));
  const Port sizes = shape_of(x);
  const Port updates = reshape_to(
      layer.input(2), {slice(sizes, 0, 0, axis), integers({-1}), slice(sizes, 0, axis + 1, to_the_end)});
  const Port indices = along_axis(reshape(layer.input(1), {-1}), x, axis);
  return make_node(op::ScatterElements{axis},
                   {x, make_node(op::Broadcast{}, {indices, shape_of(updates)}), updates});
}

Port read_range(const Layer& layer) {
  const ElementType type = widened(layer.data.get("output_type", layer.input(0).type()));
  return make_node(op::Range{}, {convert(layer.input(0), type), convert(layer.input(1), type),
                                 convert(layer.input(2), type)});
}

Port read_one_hot(const Layer& layer) {
  const Port depth = convert(layer.input(1), i64);
  Port indices = convert(layer.input(0), i64);
  if (layer.data.choice("negative_indices_mode", {"ignore_negative", "normalize"}) == 1) {
    indices = select(less(indices, 0), indices + depth, indices);
  }
  return select(one_hot(indices, depth, layer.data.get<std::int64_t>("axis")), layer.input(2),
                layer.input(3));
}

Port read_reverse_sequence(const Layer& layer) {
  return reverse_sequence(layer.input(0), convert(layer.input(1), i64),
                          layer.data.get<std::int64_t>("batch_axis", 0),
                          layer.data.get<std::int64_t>("seq_axis", 1));
}

Ports read_top_k(const Layer& layer) {
  const auto axis = layer.data.get<std::int64_t>("axis");
  Ports best = layer.apply(op::TopK{axis, layer.data.choice("mode", {"max", "min"}) == 0});
  if (layer.data.choice("sort", {"value", "none", "index"}) == 2) {
    const Ports order = make_node(op::TopK{axis, false}, {best[1], layer.input(1)})->outputs();
    best = {make_node(op::GatherElements{axis}, {best[0], order[1]}), order[0]};
  }
  return {best[0], as_attribute_type(best[1], layer, "index_element_type", i32)};
}

Ports read_unique(const Layer& layer) {
  const bool flat = layer.inputs.size() == 1;
  const op::Unique unique{flat ? 0 : layer.constant_int(1), layer.data.get("sorted", true)};
  const Ports found = make_node(unique, {flat ? reshape(layer.input(0), {-1}) : layer.input(0)})->outputs();
  return {found[0], as_attribute_type(found[1], layer, "index_element_type"),
          as_attribute_type(found[2], layer, "index_element_type"),
          as_attribute_type(found[3], layer, "count_element_type")};
}

/// Before version 5 there is only the first output. As in OpenVINO, it is not padded to its largest size.
Ports read_non_max_suppression(const Layer& layer) {
  if (layer.inputs.size() > 5 && layer.constant_float(5) != 0)
    unsupported("soft suppression is not supported");
  const Port& scores = layer.input(1);
  Ports inputs = layer.inputs;
  if (inputs.size() == 2) inputs.push_back(integers({0}));
  inputs.resize(5, constant(Tensor(f32, {})));
  Port kept =
      make_node(op::NonMaxSuppression{layer.data.choice("box_encoding", {"corner", "center"}) == 1}, inputs);
  const auto scores_of = [&](const Port& rows) { return make_node(op::GatherND{}, {scores, rows}); };
  const Port count = sizes_at(kept, {0});
  if (layer.data.get("sort_result_descending", true)) {
    kept = gather(kept, make_node(op::TopK{0}, {scores_of(kept), count})->output(1));
  }
  const Port scored =
      concat({convert(slice(kept, 1, 0, 2), scores.type()), unsqueeze(scores_of(kept), {1})}, 1);
  return {as_attribute_type(kept, layer, "output_type"), scored,
          as_attribute_type(count, layer, "output_type")};
}

Ports read_split(const Layer& layer) {
  const op::Split split{layer.constant_int(1), static_cast<std::int64_t>(layer.output_count)};
  return layer.inputs.size() > 2 ? make_node(split, {layer.input(0), layer.input(2)})->outputs()
                                 : layer.apply(split, 1);
}

Port read_cumulative_sum(const Layer& layer) {
  const Port axis = layer.inputs.size() > 1 ? layer.input(1) : integers({0});
  return make_node(layer.data.fill(op::CumSum{}), {layer.input(0), axis});
}

Port read_gather_nd(const Layer& layer) {
  const auto batch_dims = layer.data.get<std::int64_t>("batch_dims", 0);
  Port found = layer.apply(op::GatherND{batch_dims})[0];
  // Before opset 8, the batch axes of the output are flattened into one.
  if (layer.opset >= 8 || batch_dims < 2) return found;
  return reshape_to(found, {integers({-1}), slice(shape_of(found), 0, batch_dims, to_the_end)});
}

}  // namespace

void add_tensor_readers(LayerReaders& readers) {
  using In = const Layer&;
  add_readers(
      readers,
      {
          {"Squeeze", read_squeeze},
          {"Transpose", read_transpose},
          {"Broadcast", read_broadcast},
          {"Tile", read_tile},
          {"Pad", read_pad},
          {"Reverse", read_reverse},
          {"ReverseSequence", read_reverse_sequence},
          {"Roll", read_roll},
          {"ShuffleChannels", read_shuffle_channels},
          {"DepthToSpace", read_blocks<depth_to_space>},
          {"SpaceToDepth", read_blocks<space_to_depth>},
          {"SpaceToBatch", read_space_to_batch},
          {"BatchToSpace", read_batch_to_space},
          {"SliceScatter", read_slice_scatter},
          {"Gather", read_gather},
          {"GatherND", read_gather_nd},
          {"ScatterUpdate", read_scatter_update},
          {"Range", read_range},
          {"OneHot", read_one_hot},
          {"CumSum", read_cumulative_sum},
          {"StridedSlice", [](In layer) { return StridedSlice(layer).build(); }},
          {"ShapeOf",
           [](In layer) { return as_attribute_type(shape_of(layer.input(0)), layer, "output_type"); }},
          {"NonZero",
           [](In layer) { return as_attribute_type(layer.apply(op::NonZero{})[0], layer, "output_type"); }},
          {"ScatterNDUpdate", [](In layer) { return layer.apply(op::ScatterND{scatter_mode(layer)})[0]; }},
          {"ScatterElementsUpdate",
           [](In layer) {
             return layer.apply(op::ScatterElements{layer.constant_int(3), scatter_mode(layer)}, 3)[0];
           }},
      });
  readers["Split"] = read_split;
  readers["VariadicSplit"] = read_split;
  readers["TopK"] = read_top_k;
  readers["Unique"] = read_unique;
  readers["NonMaxSuppression"] = read_non_max_suppression;
}

}  // namespace ocellus::ir
