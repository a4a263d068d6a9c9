#pragma once

#include <limits>

#include "runtime/devices/cpu/layers/geometry.hpp"
#include "runtime/devices/cpu/layers/masked_layer.hpp"

namespace ocellus::cpu {

/// The lines (image rows) of a channels-last tensor, numbered across its whole batch. If `ring` is set, they
/// are in a ring buffer that holds only that many.
template <class T>
struct LinesOf {
  RowsOf<T> pixels;
  /// Elements from one line to the next.
  std::int64_t step = 0;
  std::int64_t ring = std::numeric_limits<std::int64_t>::max();

  static LinesOf of(const View& view, std::int64_t width) {
    return {{view.as<T>(), view.pitch}, width * view.pitch};
  }
  RowsOf<T> operator[](std::int64_t line) const { return pixels.from(0, line % ring * step); }
};

/// The arguments for computing one output line.
template <class T>
struct LineJobOf {
  /// Used only to find the epilogue's operands.
  const KernelArgs& args;
  LinesOf<T> input;
  std::int64_t line = 0;
  RowsOf<T> out;
  float* scratch = nullptr;
};

/// A layer that can work line by line, and so be part of a Chain. Its lines are floats or bytes.
template <class T>
class LineLayerOf : public Kernel, public MaskedLayer {
 public:
  explicit LineLayerOf(const Geometry& geometry) : g_(geometry) {}

  const Geometry& geometry() const { return g_; }
  virtual void compute_line(const LineJobOf<T>& job) const = 0;
  void run(const KernelArgs& args) const override;

 protected:
  /// Fills `lines` with the input lines under the output line's window, and returns the kernel rows they
  /// meet.
  WindowAxis::Taps window_lines(const LineJobOf<T>& job, const T** lines) const;
  /// The job for the line that a run is in. Its `out` is the run's first pixel.
  LineJobOf<T> job_for(const KernelArgs& args, const PixelRun& run) const {
    return {args, LinesOf<T>::of(args.inputs[0], g_.x.input), run.y,
            LinesOf<T>::of(args.outputs[0], 1).pixels.from(run.row), scratch_of(args)};
  }

  Geometry g_;
};

extern template class LineLayerOf<float>;
extern template class LineLayerOf<std::uint8_t>;

using Lines = LinesOf<float>;
using LineJob = LineJobOf<float>;
using LineLayer = LineLayerOf<float>;

}  // namespace ocellus::cpu
