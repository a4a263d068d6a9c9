#include <bit>
#include <cmath>

#include "runtime/devices/cpu/dynamic/dynamic.hpp"
#include "runtime/devices/cpu/kernels/overlaps.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::cpu {
namespace {

using op::CornerBox;

/// The boxes kept so far, listed in each of the parallel strips that they touch, so that a candidate is
/// compared only with those near it. Exporters suppress by class by moving each class's boxes far from the
/// others'.
class KeptBoxes {
 public:
  explicit KeptBoxes(std::span<const CornerBox> candidates) {
    constexpr std::size_t boxes_per_strip = 32;
    double last = first_;
    double total = 0;
    if (!candidates.empty()) first_ = last = candidates[0].top;
    for (const CornerBox& box : candidates) {
      first_ = std::min<double>(first_, box.top);
      last = std::max<double>(last, box.bottom);
      total += std::max(double{box.bottom} - box.top, 0.0);
    }
    // Strips that are twice as wide as the average box list it 1.5 times.
    const std::size_t most = candidates.size() / boxes_per_strip;
    const double width = std::max(2 * total / static_cast<double>(candidates.size() + 1),
                                  (last - first_) / static_cast<double>(most + 1));
    if (width > 0 && last > first_) density_ = 1 / width;
    strips_.resize(static_cast<std::size_t>((last - first_) * density_) + 1);
  }

  /// Keeps the box, unless it overlaps one that was kept before.
  bool add(const CornerBox& box, float threshold) {
    const std::size_t first = strip_at(box.top);
    const std::span touched =
        std::span(strips_).subspan(first, std::max(strip_at(box.bottom), first) + 1 - first);
    for (const Strip& strip : touched) {
      if (overlaps_any(box, strip.blocks, threshold)) return false;
    }
    for (Strip& strip : touched) {
      const std::size_t place = strip.count++ % BoxBlock::capacity;
      BoxBlock& block = place == 0 ? strip.blocks.emplace_back() : strip.blocks.back();
      block.top[place] = box.top;
      block.left[place] = box.left;
      block.bottom[place] = box.bottom;
      block.right[place] = box.right;
      block.area[place] = box.area();
    }
    return true;
  }

 private:
  struct Strip {
    std::vector<BoxBlock> blocks;
    std::size_t count = 0;
  };

  std::size_t strip_at(float position) const {
    return static_cast<std::size_t>(
        std::clamp((position - first_) * density_, 0.0, static_cast<double>(strips_.size() - 1)));
  }

  double first_ = 0;
  double density_ = 0;  ///< Strips per unit of length.
  std::vector<Strip> strips_;
};

/// An integer that sorts by descending score and then by index, which it holds in its low half.
std::uint64_t ranking_key(float score, std::int64_t index) {
  const auto bits = std::bit_cast<std::uint32_t>(score + 0.0F);  // The sum turns -0 into 0.
  const std::uint32_t descending = score < 0 ? bits : ~bits & 0x7fffffffU;
  return std::uint64_t{descending} << 32U | static_cast<std::uint64_t>(index);
}

class Suppression final : public DynamicKernel {
 public:
  explicit Suppression(const op::NonMaxSuppression& op) : centred_(op.center_boxes) {}

  std::string_view name() const override { return "suppression"; }

  bool run(Tensors inputs, Tensors outputs, int threads) const override {
    const op::Elements<float> boxes(inputs[0]);
    const op::Elements<float> scores(inputs[1]);
    const Limits limits{inputs[2].item<std::int64_t>(), inputs[3].item<float>(),
                        inputs.size() > 4 ? std::optional(inputs[4].item<float>()) : std::nullopt};
    // Below this, neither a corner nor an area overflows.
    const auto is_ordinary = [](float value) { return std::abs(value) < 1e18F; };
    if (scores.size() == 0 || !(limits.iou >= 0) || !std::ranges::all_of(boxes, is_ordinary)) return false;

    const std::int64_t classes = inputs[1].shape()[1];
    const std::int64_t count = inputs[1].shape()[2];
    std::vector<Shape> kept(static_cast<std::size_t>(scores.size() / count));
    for_ranges(threads, std::ssize(kept), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        kept[static_cast<std::size_t>(row)] =
            suppress(&boxes[row / classes * count * 4], &scores[row * count], count, limits);
      }
    });
    Shape rows;
    for (std::int64_t row = 0; row < std::ssize(kept); ++row) {
      for (const std::int64_t index : kept[static_cast<std::size_t>(row)])
        rows.insert(rows.end(), {row / classes, row % classes, index});
    }
    outputs[0].set_shape({std::ssize(rows) / 3, 3});
    outputs[0].assign(rows);
    return true;
  }

 private:
  struct Limits {
    std::int64_t boxes = 0;
    float iou = 0;
    std::optional<float> score;
  };

  /// The indices of the boxes that one class keeps.
  Shape suppress(const float* boxes, const float* scores, std::int64_t count, const Limits& limits) const {
    std::vector<std::uint64_t> ranking;
    for (std::int64_t i = 0; i < count; ++i) {
      if (limits.score ? scores[i] > *limits.score : !std::isnan(scores[i]))
        ranking.push_back(ranking_key(scores[i], i));
    }
    std::ranges::sort(ranking);
    const auto index_at = [&](std::size_t rank) {
      return static_cast<std::int64_t>(ranking[rank] & UINT32_MAX);
    };
    std::vector<CornerBox> candidates(ranking.size());
    for (std::size_t rank = 0; rank < ranking.size(); ++rank)
      candidates[rank] = CornerBox::from(boxes + 4 * index_at(rank), centred_);
    KeptBoxes kept(candidates);
    Shape indices;
    for (std::size_t rank = 0; rank < ranking.size() && std::ssize(indices) < limits.boxes; ++rank) {
      if (kept.add(candidates[rank], limits.iou)) indices.push_back(index_at(rank));
    }
    return indices;
  }

  bool centred_;
};

}  // namespace

DynamicLayer make_suppression(const Node& node) {
  const auto* op = node.as<op::NonMaxSuppression>();
  return op != nullptr ? std::make_unique<Suppression>(*op) : nullptr;
}

}  // namespace ocellus::cpu
