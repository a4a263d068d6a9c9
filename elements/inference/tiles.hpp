// Cutting a region into overlapping tiles, and joining what was found in them.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

struct TileGrid {
  int columns = 1;
  int rows = 1;
  /// The share of a tile that its neighbour also covers.
  double overlap = 0;

  /// From text such as 3x2.
  static TileGrid parse(const std::string& text, double overlap);
  int count() const { return columns * rows; }
  /// Row by row, all of one size so that they can share a batch.
  std::vector<PixelRect> cut(const PixelRect& region) const;
};

struct TileObjects {
  PixelRect tile;
  std::vector<Object> objects;
};

/// One object for each that several tiles saw, whole or in parts; the most confident first.
std::vector<Object> merge_tiles(std::vector<TileObjects> tiles);

}  // namespace ocellus
