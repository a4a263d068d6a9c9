#include <array>

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/dynamic/dynamic.hpp"
#include "runtime/devices/cpu/dynamic/ops.hpp"
#include "runtime/devices/cpu/kernels/reductions.hpp"
#include "runtime/devices/cpu/kernels/transpose.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::cpu {
namespace {

/// For each bin of an axis, the rows or columns that its samples read, each once, with their weights.
class BinWeights {
 public:
  using Entry = std::pair<std::int64_t, float>;

  void compute(const op::RoiBins& bins, std::int64_t count, std::int64_t side) {
    entries_.clear();
    starts_.assign(1, 0);
    for (std::int64_t bin = 0; bin < count; ++bin) {
      for (std::int64_t sample = 0; sample < bins.samples; ++sample) {
        const float at = bins.at(bin, sample);
        if (!(at >= -1 && at <= op::real(side))) continue;
        const float inside = std::clamp(at, 0.0F, op::real(side - 1));
        const auto below = std::min(static_cast<std::int64_t>(inside), side - 1);
        const float fraction = inside - op::real(below);
        add(below, (1 - fraction) / op::real(bins.samples));
        add(std::min(below + 1, side - 1), fraction / op::real(bins.samples));
      }
      starts_.push_back(entries_.size());
    }
  }

  std::span<const Entry> of(std::int64_t bin) const {
    const auto index = static_cast<std::size_t>(bin);
    return std::span(entries_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

 private:
  void add(std::int64_t index, float weight) {
    // The samples are in order, so only the last two entries can be for the same place.
    for (std::size_t i = entries_.size(); i > starts_.back() && i + 2 > entries_.size(); --i) {
      if (entries_[i - 1].first != index) continue;
      entries_[i - 1].second += weight;
      return;
    }
    entries_.emplace_back(index, weight);
  }

  std::vector<Entry> entries_;
  std::vector<std::size_t> starts_;
};

/// Pools one region after another, on all the channels of a pixel at once.
class RegionPooler {
 public:
  RegionPooler(const op::RoiAlign& op, const Shape& input)
      : op_(op),
        height_(input[1]),
        width_(input[2]),
        channels_(input[3]),
        pooled_(static_cast<std::size_t>(op.height * op.width * channels_)) {}

  void pool(const float* image, const std::array<op::RoiBins, 2>& bins, float* out) {
    down_.compute(bins[0], op_.height, height_);
    across_.compute(bins[1], op_.width, width_);
    const Rows pooled{pooled_.data(), channels_};
    const std::int64_t count = op_.height * op_.width;
    for (std::int64_t bin = 0; bin < count; ++bin) {
      pixels_.clear();
      weights_.clear();
      for (const auto& [y, y_weight] : down_.of(bin / op_.width)) {
        for (const auto& [x, x_weight] : across_.of(bin % op_.width)) {
          pixels_.push_back(image + (y * width_ + x) * channels_);
          weights_.push_back(y_weight * x_weight);
        }
      }
      weighted_sum_of({pixels_}, weights_.data(), pooled.from(bin), {1, channels_});
    }
    transpose(pooled, {out, count}, {count, channels_});
  }

 private:
  const op::RoiAlign& op_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t channels_;
  BinWeights down_;
  BinWeights across_;
  std::vector<const float*> pixels_;
  std::vector<float> weights_;
  std::vector<float> pooled_;  ///< The region's output, with the channels last.
};

class RoiAlignLayer final : public DynamicKernel {
 public:
  explicit RoiAlignLayer(const op::RoiAlign& op) : op_(op) {}

  std::string_view name() const override { return "roi align"; }

  bool run(Tensors inputs, Tensors outputs, int threads) const override {
    if (inputs[0].size() == 0 || outputs[0].size() == 0) return false;
    const Shape& shape = inputs[0].shape();
    const op::Elements<float> corners(inputs[1]);
    const op::Elements<std::int64_t> images(inputs[2]);
    std::vector<std::array<op::RoiBins, 2>> bins;
    for (std::int64_t r = 0; r < images.size(); ++r) {
      check(images[r] >= 0 && images[r] < shape[0], "a batch of {} has no sample {}", shape[0], images[r]);
      const float* box = &corners[4 * r];
      bins.push_back({op::RoiBins(op_, box[1], box[3], op_.height, shape[1]),
                      op::RoiBins(op_, box[0], box[2], op_.width, shape[2])});
    }
    const ConstRows in{inputs[0].data<float>(), std::ssize(inputs[0]) / shape[0]};
    const Rows out{outputs[0].data<float>(), std::ssize(outputs[0]) / images.size()};
    for_ranges(threads, images.size(), [&](std::int64_t begin, std::int64_t end) {
      RegionPooler pooler(op_, shape);
      for (std::int64_t r = begin; r < end; ++r)
        pooler.pool(in.row(images[r]), bins[static_cast<std::size_t>(r)], out.row(r));
    });
    return true;
  }

 private:
  op::RoiAlign op_;
};

}  // namespace

DynamicLayer make_roi_align(const Node& node) {
  const auto* align = node.as<ChannelsLastRoiAlign>();
  return align != nullptr ? std::make_unique<RoiAlignLayer>(align->op) : nullptr;
}

}  // namespace ocellus::cpu
