// Rewrites a model so that its local layers (convolutions, pooling, elementwise ops) compute only the pixels
// that a BlockMask marks. A window that reaches beyond them reads cached pixels. Any other op computes its
// whole output from its cached input, and the mask applies again after it.
#pragma once

#include "ocellus/runtime/model.hpp"
#include "runtime/incremental/block_mask.hpp"

namespace ocellus::incremental {

/// The feature maps of one size. They share one list of the pixels to compute, as runs (cpu::PixelRun).
struct Level {
  MapSize size;
  /// The share of an inference's estimated time that goes into computing these maps.
  double share = 0;
};

struct MaskedGraph {
  /// Its inputs are the image as [1, height, width, channels], the runs of each level, and the caches. An
  /// inference updates the caches in place.
  Model model;
  std::vector<Level> levels;
  /// How many pixels of the image the first layers read beyond the marked blocks. It is empty if one of them
  /// reads the whole image.
  std::optional<int> reach;
  /// How many outputs follow the model's own. Each sums a whole feature map up: see Alignment::summarises().
  std::size_t summaries = 0;
};

/// `model` has no state. Its one input is an f32 image, here of this size, and channels-last or not.
MaskedGraph mask_graph(const Model& model, const ImageTensorFormat& format);

/// The share of an inference's estimated time that a mask can save.
double maskable_share(const MaskedGraph& graph);
/// The memory that a stream needs for the graph's inputs. The image is not kept.
std::size_t cache_bytes(const MaskedGraph& graph);
/// If a mask can save less than half of the time, the caches cost more than they gain.
inline bool is_worthwhile(const MaskedGraph& graph) { return maskable_share(graph) >= 0.5; }

}  // namespace ocellus::incremental
