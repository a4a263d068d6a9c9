// A model that is compiled to compute only some blocks of an image of one size. Streams share it, and each
// has its own caches.
#pragma once

#include "runtime/execution/program.hpp"
#include "runtime/incremental/masked_graph.hpp"

namespace ocellus::incremental {

/// The blocks to compute in one inference.
struct Marks {
  /// Blocks whose pixels have changed. Layers compute a margin around these too, and deep layers a wider one.
  BlockMask changed;
  /// Blocks that are computed only because their cached values are old.
  BlockMask refreshed;

  /// The blocks to compute in a feature map of this stride (input pixels per map pixel, along one axis).
  BlockMask for_stride(double stride) const;
};

class MaskedModel {
 public:
  /// What one stream keeps between inferences.
  struct Caches {
    /// The graph's inputs: a place for the image, the runs of marked pixels, and the cached feature maps.
    std::vector<Tensor> inputs;
    /// The latest inference's summaries of whole feature maps, such as the inputs of squeeze-and-excitation.
    std::vector<Tensor> summaries;
  };

  /// The pixels to compute at each level (each size of feature map).
  struct Work {
    std::vector<std::vector<cpu::PixelRun>> runs;
    /// The parts of the image that they need.
    std::vector<PixelRect> image_parts;
    /// Their estimated time, as a share of a whole inference's. It includes the layers that always run whole.
    double share = 0;
  };

  MaskedModel(const MaskedGraph& graph, MapSize input, ComputePrecision precision = ComputePrecision::f32);

  /// The caches are invalid until an inference has run with every block marked.
  Caches make_caches() const;
  void plan(const Marks& marks, Work& work) const;
  /// Reads only the work's parts of `image`, which is channels-last. Sets the outputs' shapes, and writes to
  /// them. If it throws, the caches are invalid.
  void run(const Work& work, const Tensor& image, Caches& caches, Tensors outputs,
           const RunOptions& options = {}) const;

 private:
  MapSize input_;
  std::vector<Level> levels_;
  std::optional<int> reach_;
  std::size_t summaries_;
  std::vector<TensorInfo> inputs_;
  Program program_;
};

}  // namespace ocellus::incremental
