#pragma once

#include <limits>

#include "runtime/devices/cpu/layers/geometry.hpp"

namespace ocellus::cpu {

/// The lines of a channels-last tensor, counted through its whole batch. A ring holds only the last few.
struct Lines {
  Rows pixels;
  /// Elements from one line to the next.
  std::int64_t step = 0;
  std::int64_t ring = std::numeric_limits<std::int64_t>::max();

  static Lines of(const View& view, std::int64_t width) { return {rows_of(view), width * view.pitch}; }
  Rows operator[](std::int64_t line) const { return pixels.from(0, line % ring * step); }
};

/// One output line to be made.
struct LineJob {
  /// For the epilogue's operands only.
  const KernelArgs& args;
  Lines input;
  std::int64_t line = 0;
  Rows out;
  float* scratch = nullptr;
};

/// A layer that can work line by line, and so be part of a Chain.
class LineLayer : public Kernel {
 public:
  explicit LineLayer(const Geometry& geometry) : g_(geometry) {}

  const Geometry& geometry() const { return g_; }
  virtual void make_line(const LineJob& job) const = 0;
  void run(const KernelArgs& args) const override;

 protected:
  /// Lists the input lines under an output line's window, and says which taps they are.
  Slide::Taps window_lines(const LineJob& job, const float** lines) const;

  Geometry g_;
};

}  // namespace ocellus::cpu
