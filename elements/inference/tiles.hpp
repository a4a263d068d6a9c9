// Splits a region into overlapping tiles, and merges the objects that were detected in them.
#pragma once

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct TileGrid {
  int columns = 1;
  int rows = 1;
  /// The fraction of a tile that overlaps its neighbour.
  double overlap = 0;

  /// Parses columns and rows, written as in 3x2.
  static TileGrid parse(const std::string& text, double overlap);
  int count() const { return columns * rows; }
  /// Returns the tiles row by row. They all have the same size, so that they can share a batch.
  std::vector<PixelRect> tiles_of(const PixelRect& region) const;
};

struct TileObjects {
  PixelRect tile;
  std::vector<Object> objects;
};

/// Merges the detections of an object that appears, whole or in part, in several tiles. The merged list is
/// sorted by descending confidence.
std::vector<Object> merge_tiles(std::vector<TileObjects> tiles);

}  // namespace ocellus
