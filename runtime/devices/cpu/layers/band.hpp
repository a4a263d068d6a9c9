// What direct convolution in floats and in integers share: where the input lies once it has been copied, with
// its padding, into a block that stays in the cache. There each line of a window is contiguous, and borders
// need no special case.
#pragma once

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "runtime/devices/cpu/layers/geometry.hpp"
#include "runtime/devices/cpu/layers/masked_layer.hpp"

namespace ocellus::cpu {

/// A band holds the whole input lines under some output lines. Under a mask, a strip holds the input under
/// each PixelRun, side by side, as if it were one long line. Sizes and offsets have the unit of `pixel_size`.
///
/// `copy(y, columns, offset)` must copy those columns of the image's line `y`, or padding, to that offset.
class BandLayout {
 public:
  /// About how many output pixels one GEMM computes.
  static constexpr std::int64_t pixels = 192;

  BandLayout() = default;
  /// `strip_padding` follows each line of a strip.
  BandLayout(const Geometry& geometry, std::int64_t pixel_size, std::int64_t strip_padding = 0)
      : x_(geometry.x),
        y_(geometry.y),
        pixel_size_(pixel_size),
        lines_(divide_up(y_.output, divide_up(y_.output, divide_up(pixels, x_.output)))),
        strip_line_size_(strip_pixels() * pixel_size + strip_padding) {
    for (std::int64_t tap = 0; tap < geometry.taps(); tap += run_taps(geometry)) {
      const std::int64_t across = tap % x_.kernel * x_.dilation * pixel_size;
      runs_.push_back(tap / x_.kernel * y_.dilation * line_size() + across);
      strip_runs_.push_back(tap / x_.kernel * strip_line_size_ + across);
    }
    for (std::int64_t pixel = 0; pixel < lines_ * x_.output; ++pixel)
      windows_.push_back(pixel / x_.output * y_.stride * line_size() +
                         pixel % x_.output * x_.stride * pixel_size);
  }

  /// The taps in a run, which is a contiguous part of a window.
  static std::int64_t run_taps(const Geometry& g) { return g.x.dilation == 1 ? g.x.kernel : 1; }

  /// The output lines of the band that starts at `line`, counted across the batch, and ends by `end`.
  std::int64_t lines_from(std::int64_t line, std::int64_t end) const {
    return std::min({lines_, end - line, y_.output - line % y_.output});
  }
  std::int64_t line_size() const { return x_.span(x_.output) * pixel_size_; }
  std::int64_t size() const { return y_.span(lines_) * line_size(); }
  /// Where each output pixel's window starts in a band, and where each run starts in a window.
  const std::int64_t* windows() const { return windows_.data(); }
  std::span<const std::int64_t> runs() const { return runs_; }

  std::int64_t strip_line_size() const { return strip_line_size_; }
  std::int64_t strip_size() const { return y_.kernel * strip_line_size_; }
  std::span<const std::int64_t> strip_runs() const { return strip_runs_; }

  /// Copies the input of `count` output lines from `line` on, except the lines that a stride steps over.
  template <class Copy>
  void fill_band(std::int64_t line, std::int64_t count, const Copy& copy) const {
    for (std::int64_t i = 0; i < y_.span(count); i += y_.kernel == 1 ? y_.stride : 1)
      copy(y_.source(line % y_.output) + i, WindowAxis::Taps{-x_.pad, x_.span(x_.output)}, i * line_size());
  }

  /// Fills one strip after another, and calls `multiply(row, windows, used)` for each. `row` counts the
  /// output pixels before it, and `used` is the filled size of its lines.
  template <class Copy, class Multiply>
  void for_each_strip(PixelRuns runs, const Copy& copy, const Multiply& multiply) const {
    std::array<std::int64_t, pixels> windows;
    std::int64_t row = 0;
    std::int64_t count = 0;
    std::int64_t used = 0;
    const auto flush = [&] {
      multiply(row, std::span<const std::int64_t>(windows.data(), count),
               std::exchange(used, 0) * pixel_size_);
      row += std::exchange(count, 0);
    };
    for (const PixelRun& run : runs) {
      for (std::int64_t x = run.x, length = 0; x < run.x + run.length; x += length) {
        length = std::min(run.x + run.length - x, pixels - count);
        if (used + x_.span(length) > strip_pixels()) flush();
        for (std::int64_t tap = 0; tap < y_.kernel; ++tap) {
          copy(y_.source(run.y, tap), WindowAxis::Taps{x_.source(x), x_.span(length)},
               tap * strip_line_size_ + used * pixel_size_);
        }
        for (std::int64_t i = 0; i < length; ++i) windows[count++] = (used + i * x_.stride) * pixel_size_;
        used += x_.span(length);
        if (count == pixels) flush();
      }
    }
    if (count > 0) flush();
  }

 private:
  std::int64_t strip_pixels() const { return 2 * x_.span(pixels); }

  WindowAxis x_;
  WindowAxis y_;
  std::int64_t pixel_size_ = 0;
  std::int64_t lines_ = 1;
  std::int64_t strip_line_size_ = 0;
  std::vector<std::int64_t> windows_;
  std::vector<std::int64_t> runs_;
  std::vector<std::int64_t> strip_runs_;
};

}  // namespace ocellus::cpu
