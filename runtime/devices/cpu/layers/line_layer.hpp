#pragma once

#include <limits>

#include "runtime/devices/cpu/layers/geometry.hpp"
#include "runtime/devices/cpu/layers/masked_layer.hpp"

namespace ocellus::cpu {

/// The lines (image rows) of a channels-last tensor, numbered across its whole batch. If `ring` is set, they
/// are in a ring buffer that holds only that many.
struct Lines {
  Rows pixels;
  /// Elements from one line to the next.
  std::int64_t step = 0;
  std::int64_t ring = std::numeric_limits<std::int64_t>::max();

  static Lines of(const View& view, std::int64_t width) { return {rows_of(view), width * view.pitch}; }
  Rows operator[](std::int64_t line) const { return pixels.from(0, line % ring * step); }
};

/// The arguments for computing one output line.
struct LineJob {
  /// Used only to find the epilogue's operands.
  const KernelArgs& args;
  Lines input;
  std::int64_t line = 0;
  Rows out;
  float* scratch = nullptr;
};

/// A layer that can work line by line, and so be part of a Chain.
class LineLayer : public Kernel, public MaskedLayer {
 public:
  explicit LineLayer(const Geometry& geometry) : g_(geometry) {}

  const Geometry& geometry() const { return g_; }
  virtual void compute_line(const LineJob& job) const = 0;
  void run(const KernelArgs& args) const override;

 protected:
  /// Fills `lines` with the input lines under the output line's window, and returns the kernel rows they
  /// meet.
  WindowAxis::Taps window_lines(const LineJob& job, const float** lines) const;
  /// The job for the line that a run is in. Its `out` is the run's first pixel.
  LineJob job_for(const KernelArgs& args, const PixelRun& run) const {
    return {args, Lines::of(args.inputs[0], g_.x.input), run.y, rows_of(args.outputs[0]).from(run.row),
            scratch_of(args)};
  }

  Geometry g_;
};

}  // namespace ocellus::cpu
