// Marks the parts of a model's input image that incremental inference has to recompute.
#pragma once

#include <functional>
#include <vector>

#include "runtime/core/image.hpp"
#include "runtime/devices/cpu/layers/masked_layer.hpp"

namespace ocellus::incremental {

/// The height and width of an image or a feature map.
struct MapSize {
  int height = 0;
  int width = 0;
  auto operator<=>(const MapSize&) const = default;
};

/// A flag for each square block of a model's input.
class BlockMask {
 public:
  /// A block's side, in input pixels.
  static constexpr int block = 8;

  BlockMask() = default;
  /// No block is marked at first.
  explicit BlockMask(MapSize input);

  MapSize input() const { return input_; }
  bool is_marked(int row, int column) const { return marks_[row * columns_ + column] != 0; }
  bool any() const;

  void mark(int row, int column) { marks_[row * columns_ + column] = 1; }
  /// Marks the blocks that these input pixels touch.
  void mark(const PixelRect& pixels);
  void mark_all() { mark({0, 0, input_.width, input_.height}); }
  BlockMask& operator|=(const BlockMask& other);
  BlockMask& operator&=(const BlockMask& other);
  /// A mask that also has the blocks within this many blocks of a marked one.
  BlockMask widened(int blocks) const;
  /// Dilates each connected group of marked blocks by `share` times the square root of its area, and by at
  /// most `max_blocks`.
  BlockMask widened_by_size(double share, int max_blocks) const;
  /// Keeps only the patches of neighbouring blocks that have at least this many.
  BlockMask large_patches(int blocks) const;

  /// The marked blocks as rectangles of input pixels, which do not overlap.
  std::vector<PixelRect> rectangles() const;
  /// Lists the pixels of a feature map that touch a marked block, when the map is stretched over the input.
  /// They come as runs: adjacent pixels of one line.
  void find_runs(MapSize map, std::vector<cpu::PixelRun>& runs) const;

 private:
  /// The row and column of each block in a patch.
  using Patch = std::vector<std::pair<int, int>>;
  void for_patches(const std::function<void(const Patch&)>& take) const;

  MapSize input_;
  int rows_ = 0;
  int columns_ = 0;
  std::vector<std::uint8_t> marks_;
};

}  // namespace ocellus::incremental
