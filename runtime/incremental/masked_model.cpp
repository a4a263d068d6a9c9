#include "runtime/incremental/masked_model.hpp"

#include <algorithm>

#include "runtime/incremental/masked_nodes.hpp"

namespace ocellus::incremental {
namespace {

/// Layers of at least this stride have larger receptive fields and fewer pixels, so they get a wider margin.
constexpr double deep_stride = 12;

/// Adds `reach` pixels on each side. The rectangles may then overlap.
void grow(std::vector<PixelRect>& rectangles, int reach, MapSize limits) {
  for (PixelRect& rect : rectangles) {
    const int left = std::max(rect.x - reach, 0);
    const int top = std::max(rect.y - reach, 0);
    rect = {left, top, std::min(rect.x + rect.width + reach, limits.width) - left,
            std::min(rect.y + rect.height + reach, limits.height) - top};
  }
}

}  // namespace

BlockMask Marks::for_stride(double stride) const {
  BlockMask mask = changed.widened(stride < deep_stride ? 1 : 2);
  mask |= refreshed;
  return mask;
}

MaskedModel::MaskedModel(const MaskedGraph& graph, MapSize input, ComputePrecision precision)
    : input_(input),
      levels_(graph.levels),
      reach_(graph.reach),
      summaries_(graph.summaries),
      program_(std::make_shared<Model>(graph.model), masked_device(precision)) {
  for (const Port& port : graph.model.inputs()) inputs_.push_back(port.info());
  program_.freeze();
}

MaskedModel::Caches MaskedModel::make_caches() const {
  Caches caches{.inputs = {Tensor()}};
  for (std::size_t i = 0; i < summaries_; ++i) caches.summaries.emplace_back(ElementType::f32, Shape{0});
  for (const TensorInfo& input : std::span(inputs_).subspan(1))
    caches.inputs.emplace_back(input.type, input.shape.to_shape());
  return caches;
}

void MaskedModel::plan(const Marks& marks, Work& work) const {
  const BlockMask shallow = marks.for_stride(1);
  const BlockMask deep = marks.for_stride(deep_stride);
  work.runs.resize(levels_.size());
  work.share = 1;
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    const auto& [size, share] = levels_[i];
    (input_.width < deep_stride * size.width ? shallow : deep).find_runs(size, work.runs[i]);
    work.share -=
        share * (1 - static_cast<double>(cpu::pixel_count(work.runs[i])) / (size.height * size.width));
  }
  // A first layer with a deep stride reads a margin that is wider by a block, but then so is its reach.
  work.image_parts =
      reach_ ? shallow.rectangles() : std::vector<PixelRect>{{0, 0, input_.width, input_.height}};
  grow(work.image_parts, reach_.value_or(0), input_);
}

void MaskedModel::run(const Work& work, const Tensor& image, Caches& caches, Tensors outputs,
                      const RunOptions& options) const {
  caches.inputs[0] = image;
  for (std::size_t i = 0; i < levels_.size(); ++i) write_runs(work.runs[i], caches.inputs[1 + i]);
  std::vector<Tensor> all_outputs(outputs.begin(), outputs.end());
  all_outputs.insert(all_outputs.end(), caches.summaries.begin(), caches.summaries.end());
  program_.run(caches.inputs, all_outputs, options);
}

}  // namespace ocellus::incremental
