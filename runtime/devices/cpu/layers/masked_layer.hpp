// Layers that can compute only some output pixels (the mask). Incremental inference uses them to recompute
// only the parts of a frame that have changed.
#pragma once

#include "runtime/devices/cpu/layers/layers.hpp"

namespace ocellus::cpu {

/// Adjacent pixels of one image row (line).
struct PixelRun {
  std::int32_t y = 0;
  std::int32_t x = 0;
  std::int32_t length = 0;
  /// The number of pixels in the runs before this one, which is its first row in a packed tensor.
  std::int32_t row = 0;
};

/// Runs in raster order, which do not touch.
using PixelRuns = std::span<const PixelRun>;

inline std::int64_t pixel_count(PixelRuns runs) {
  return runs.empty() ? 0 : runs.back().row + runs.back().length;
}

/// A layer on one channels-last image. Its output is packed: the rows are the pixels of the runs, with no
/// gaps, so that matrix multiplications stay long and the next layer finds them in the cache. An input that
/// is read pixel for pixel is packed too. One that is read through a window is a whole feature map.
class MaskedLayer {
 public:
  virtual ~MaskedLayer() = default;
  /// Runs on the calling thread.
  virtual void run_masked(const KernelArgs& args, PixelRuns runs) const = 0;
  /// What run_masked() needs, if that is more than the kernel's own scratch memory.
  virtual std::size_t masked_scratch_bytes() const { return 0; }
};

inline float* scratch_of(const KernelArgs& args) { return reinterpret_cast<float*>(args.scratch); }

}  // namespace ocellus::cpu
