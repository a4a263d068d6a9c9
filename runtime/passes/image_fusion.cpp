#include "runtime/passes/image_fusion.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/color.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/reduction.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus {
namespace {

constexpr std::size_t rank = 4;

bool is_valid_image_side(Dimension size) {
  return !size.is_static() || (size.size() > 0 && size.size() <= ImageView::max_side);
}

/// A chain of preprocessing nodes, extended one node at a time while a single ImageToTensor can replace it.
class Chain {
 public:
  Chain(Ports planes, const op::ImageToTensor& op, Port end)
      : planes_(std::move(planes)), op_(op), end_(std::move(end)) {}

  const Port& end() const { return end_; }

  /// Adds the next node. Returns false if the node cannot be fused; the chain must not be used after that.
  bool extend(const NodePtr& node) {
    if (node->output_count() != 1 || node->input(0) != end_) return false;
    std::vector<Tensor> settings;
    for (const Port& input : std::span(node->inputs()).subspan(1)) settings.push_back(input.info().value);
    if (!std::ranges::all_of(settings, &Tensor::operator bool) || !absorb(*node, settings)) return false;
    end_ = node;
    return true;
  }

  /// The ImageToTensor node that replaces the chain so far, or null if the op cannot produce this tensor.
  NodePtr fused() const {
    if (end_.type() != ElementType::f32 || (axes_ != "NCHW" && axes_ != "NHWC") || size('C') == 4)
      return nullptr;
    if (!has_known_size()) return nullptr;
    op::ImageToTensor op = op_;
    op.format.height = pixels('H');
    op.format.width = pixels('W');
    op.format.channels_last = axes_.back() == 'C';
    if (!padded_) op.target = {0, 0, op.format.width, op.format.height};
    return make_node(op, planes_);
  }

 private:
  std::size_t axis(char name) const {
    return static_cast<std::size_t>(std::ranges::find(axes_, name) - axes_.begin());
  }
  Dimension size(char name) const { return end_.shape()[axis(name)]; }
  int pixels(char name) const { return static_cast<int>(size(name).size()); }
  bool has_known_size() const {
    return std::ranges::all_of(std::array{size('H'), size('W')},
                               [](Dimension side) { return side.is_static() && is_valid_image_side(side); });
  }

  /// Merges the node into `op_`, or returns false. `settings` are the node's constant inputs after the data.
  bool absorb(const Node& node, Tensors settings) {
    if (const auto* op = node.as<op::Convert>()) return op->type == ElementType::f32;
    if (const auto* op = node.as<op::Transpose>()) return reorder(op->order);
    if (const auto* op = node.as<op::Gather>()) {
      return op->batch_dims == 0 && !op->zero_outside && normalize_axis(op->axis, rank) == axis('C') &&
             settings[0].shape().size() == 1 && pick_channels(settings[0].to_vector<std::int64_t>());
    }
    if (node.is<op::Slice>()) return fuse_slice(settings);
    if (const auto* op = node.as<op::Pad>()) return op->mode == op::Pad::Mode::constant && pad(settings);
    // The remaining ops would round on integers, whereas ImageToTensor computes in float.
    if (end_.type() != ElementType::f32) return false;
    if (const auto* op = node.as<op::Resize>()) return resize(*op, settings[0]);
    if (const auto* op = node.as<op::Binary>()) return normalize(op->kind, settings[0]);
    const auto* reduce = node.as<op::Reduce>();
    return reduce != nullptr && reduce->kind == op::ReduceKind::sum && reduce->keep_dims &&
           fuse_gray_sum(settings[0]);
  }

  bool reorder(const Shape& order) {
    const std::string before = axes_;
    for (std::size_t i = 0; i < rank; ++i)
      axes_[i] = before[order.empty() ? rank - 1 - i : normalize_axis(order[i], rank)];
    return true;
  }

  bool pick_channels(const Shape& channels) {
    if (size('C') == 1) return channels == Shape{0};
    if (channels != Shape{2, 1, 0}) return channels == Shape{0, 1, 2};
    ImageTensorFormat& format = op_.format;
    format.color = format.color == ColorOrder::rgb ? ColorOrder::bgr : ColorOrder::rgb;
    for (auto* values : {&format.mean, &format.scale, &format.pad}) std::ranges::reverse(*values);
    return true;
  }

  bool fuse_slice(Tensors bounds) {
    // Give a dynamic dimension a size larger than any image. The slice must then keep all of that axis.
    Shape shape;
    for (const Dimension size : end_.info().shape.dimensions())
      shape.push_back(size.is_static() ? size.size() : 1 << 30);
    const std::vector<op::Slice::Range> ranges = op::Slice::ranges(shape, bounds);
    const auto whole = [&](char name) {
      return ranges[axis(name)].step == 1 && ranges[axis(name)].count == shape[axis(name)];
    };
    const op::Slice::Range& channels = ranges[axis('C')];
    Shape picked;
    for (std::int64_t i = 0; i < channels.count; ++i) picked.push_back(channels.start + i * channels.step);
    if (!whole('N') || (!whole('C') && !pick_channels(picked))) return false;
    if (whole('H') && whole('W')) return true;

    const op::Slice::Range& rows = ranges[axis('H')];
    const op::Slice::Range& columns = ranges[axis('W')];
    if (resized_ || padded_ || !has_known_size() || rows.step != 1 || columns.step != 1 ||
        rows.count * columns.count == 0)
      return false;
    op_.region = {op_.region.x + static_cast<int>(columns.start), op_.region.y + static_cast<int>(rows.start),
                  static_cast<int>(columns.count), static_cast<int>(rows.count)};
    return true;
  }

  bool resize(const op::Resize& op, const Tensor& target) {
    if (resized_ || padded_ || is_float(target.type())) return false;
    resized_ = true;
    std::vector<std::size_t> axes = op::normalize_axes(op.axes, rank);
    return op.mode == op::Resize::Mode::linear && op.coordinates == op::Resize::Coordinates::half_pixel &&
           !op.antialias && op.aspect == op::Resize::Aspect::stretch &&
           std::ranges::is_permutation(axes, std::array{axis('H'), axis('W')});
  }

  bool pad(Tensors settings) {
    const Shape before = settings[0].to_vector<std::int64_t>();
    const Shape after = settings[1].to_vector<std::int64_t>();
    for (std::size_t i = 0; i < rank; ++i) {
      const std::int64_t most = axes_[i] == 'H' || axes_[i] == 'W' ? ImageView::max_side : 0;
      if (std::min(before[i], after[i]) < 0 || std::max(before[i], after[i]) > most) return false;
    }
    if (padded_ || !has_known_size()) return false;
    padded_ = true;
    op_.target = {static_cast<int>(before[axis('W')]), static_cast<int>(before[axis('H')]), pixels('W'),
                  pixels('H')};
    const float value = settings.size() > 2 ? settings[2].as(end_.type()).item<float>() : 0;
    ImageTensorFormat& format = op_.format;
    for (std::size_t c = 0; c < 3; ++c) format.pad[c] = value * format.scale[c] + format.mean[c];
    return true;
  }

  bool normalize(op::BinaryKind kind, const Tensor& operand) {
    Shape shape = operand.shape();
    if (shape.size() > rank || size('C') == 4) return false;
    shape.insert(shape.begin(), rank - shape.size(), 1);
    const std::vector<float> values = operand.to_vector<float>();
    if (values.size() != 1 && (values.size() != 3 || shape[axis('C')] != 3 || size('C') != 3)) return false;
    for (std::size_t c = 0; c < 3; ++c) {
      float& mean = op_.format.mean[c];
      float& scale = op_.format.scale[c];
      const float value = values[c % values.size()];
      switch (kind) {
        case op::BinaryKind::add: mean -= value * scale; break;
        case op::BinaryKind::subtract: mean += value * scale; break;
        case op::BinaryKind::multiply: scale /= value; break;
        case op::BinaryKind::divide: scale *= value; break;
        default: return false;
      }
      if (!std::isnormal(scale) || !std::isfinite(mean)) return false;
    }
    return true;
  }

  /// Fuses a sum over the channels, if they have so far only been multiplied by the greyscale weights.
  bool fuse_gray_sum(const Tensor& axes) {
    ImageTensorFormat& format = op_.format;
    if (padded_ || size('C') != 3 || axes.size() != 1 ||
        normalize_axis(axes.item<std::int64_t>(), rank) != axis('C'))
      return false;
    if (format.color == ColorOrder::bgr) std::ranges::reverse(format.scale);
    const auto has_weights = [&] {
      return std::ranges::equal(format.scale, gray_weights, [](float scale, float weight) {
        return std::abs(scale * weight - 1) < 1e-6F;
      });
    };
    if (!has_weights() && (op_.source == PixelFormat::rgb || op_.source == PixelFormat::rgbx)) {
      op_.source = op_.source == PixelFormat::rgb ? PixelFormat::bgr : PixelFormat::bgrx;
      std::ranges::reverse(format.scale);
    }
    if (!has_weights() || format.mean != std::array<float, 3>{}) return false;
    format = {.color = ColorOrder::gray};
    return true;
  }

  /// The image input: one port if it is packed, or one for each YUV plane.
  Ports planes_;
  op::ImageToTensor op_;
  /// The output of the chain's last node, and the layout of that output.
  Port end_;
  std::string axes_ = "NHWC";
  bool resized_ = false;
  bool padded_ = false;
};

bool is_pixel_input(const Port& port) {
  const PartialShape& shape = port.info().shape;
  return port.node()->is<op::Parameter>() && port.type() == ElementType::u8 && shape.has_rank() &&
         shape.rank() == rank && is_valid_image_side(shape[1]) && is_valid_image_side(shape[2]);
}

/// Starts a chain at a packed image input or at a YuvToRgb node. A packed input is treated as RGB whatever
/// its real channel order, because that assumption changes no value.
std::optional<Chain> start_at(const NodePtr& node) {
  if (node->is<op::Parameter>() && is_pixel_input(node)) {
    const Dimension channels = node->output_info().shape[3];
    if (channels == 1)
      return Chain({node}, {.source = PixelFormat::gray8, .format{.color = ColorOrder::gray}}, node);
    if (channels != 3 && channels != 4) return std::nullopt;
    return Chain({node}, {.source = channels == 3 ? PixelFormat::rgb : PixelFormat::rgbx}, node);
  }
  const auto* yuv = node->as<op::YuvToRgb>();
  if (yuv == nullptr || node->output_info().type != ElementType::f32) return std::nullopt;
  Ports planes;
  for (const Port& plane : node->inputs()) {
    if (!plane.node()->is<op::Convert>() || !is_pixel_input(plane.node()->input(0))) return std::nullopt;
    planes.push_back(plane.node()->input(0));
  }
  const ColorOrder color = yuv->bgr ? ColorOrder::bgr : ColorOrder::rgb;
  return Chain(planes, {yuv->format, yuv->matrix, yuv->range, {}, {}, {.color = color}}, node);
}

}  // namespace

void fuse_image_to_tensor(const Model& model) {
  if (std::ranges::none_of(model.inputs(), is_pixel_input)) return;
  const Consumers consumers(model);
  std::map<NodePtr, NodePtr> replacements;
  for (const NodePtr& start : model.ordered_nodes()) {
    std::optional<Chain> chain = start_at(start);
    std::pair<NodePtr, NodePtr> longest;
    for (NodePtr next = start; chain && next;) {
      // Fusing a single Convert would not make it faster.
      const bool worthwhile = !next->is<op::Convert>() || longest.first || next->input(0).node() != start;
      if (NodePtr fused = worthwhile ? chain->fused() : nullptr) longest = {next, std::move(fused)};
      next = consumers.sole(chain->end());
      if (next && !chain->extend(next)) next = nullptr;
    }
    if (longest.first) replacements.insert(longest);
  }
  rewrite(model, [&](const NodePtr& node) {
    return replacements.contains(node) ? Ports{replacements.at(node)} : Ports{};
  });
}

}  // namespace ocellus
