#include "elements/inference/tiles.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr int max_tiles_per_side = 16;
constexpr float duplicate_iou = 0.5F;

/// Parses a number of columns or rows. Returns 0 if it is invalid.
int tile_count(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return end == text.data() + text.size() && count >= 1 && count <= max_tiles_per_side ? count : 0;
}

/// The start and the length of one of `count` spans that cover `length`.
std::pair<int, int> span_of(int index, int count, int length, double overlap) {
  const int size = std::min(length, static_cast<int>(std::ceil(length / (count - (count - 1) * overlap))));
  return {count == 1 ? 0 : index * (length - size) / (count - 1), size};
}

struct TileDetection {
  Object* object;
  Box bounds;
  Box tile;
  /// The index of its group of duplicates in group_duplicates().
  std::size_t group;
};

/// Returns the IoU of two detections within the overlap of their tiles, because each tile may contain only a
/// part of the object.
float iou_in_overlap(const TileDetection& a, const TileDetection& b) {
  if (a.tile == b.tile || a.object->label_id != b.object->label_id) return 0;
  const Box shared = intersection(a.tile, b.tile);
  const Box part_a = intersection(a.bounds, shared);
  const Box part_b = intersection(b.bounds, shared);
  return shared.empty() || part_a.empty() || part_b.empty() ? 0 : iou(part_a, part_b);
}

/// Groups the detections of each object, best matches first. Two detections from the same tile never share a
/// group.
std::vector<std::vector<const TileDetection*>> group_duplicates(std::vector<TileDetection>& detections) {
  std::vector<std::tuple<float, std::size_t, std::size_t>> matches;
  std::vector<std::vector<const TileDetection*>> groups;
  for (std::size_t a = 0; a < detections.size(); ++a) {
    groups.push_back({&detections[a]});
    for (std::size_t b = 0; b < a; ++b) {
      if (const float score = iou_in_overlap(detections[a], detections[b]); score > duplicate_iou) {
        matches.emplace_back(score, a, b);
      }
    }
  }
  std::ranges::sort(matches, std::greater());
  for (const auto& [score, a, b] : matches) {
    const std::size_t into = detections[a].group;
    auto& absorbed = groups[detections[b].group];
    if (std::ranges::find_first_of(groups[into], absorbed, {}, &TileDetection::tile, &TileDetection::tile) !=
        groups[into].end()) {
      continue;
    }
    for (const TileDetection* const member : absorbed) {
      detections[static_cast<std::size_t>(member - detections.data())].group = into;
      groups[into].push_back(member);
    }
    absorbed.clear();
  }
  return groups;
}

/// Merges a group into one object, which takes its keypoints and mask from the largest part.
Object merge_group(const std::vector<const TileDetection*>& parts) {
  Object object =
      *std::ranges::max(parts, {}, [](const TileDetection* part) { return part->bounds.area(); })->object;
  for (const TileDetection* const part : parts) {
    object.confidence = std::max(object.confidence, part->object->confidence);
    if (object.rotation != 0) continue;
    const Box& box = part->bounds;
    object.box = {std::min(object.box.x0, box.x0), std::min(object.box.y0, box.y0),
                  std::max(object.box.x1, box.x1), std::max(object.box.y1, box.y1)};
  }
  return object;
}

}  // namespace

TileGrid TileGrid::parse(const std::string& text, double overlap) {
  const std::vector<std::string> counts = split(text, 'x');
  const TileGrid grid{tile_count(counts.front()), counts.size() == 2 ? tile_count(counts.back()) : 0,
                      overlap};
  check(grid.count() > 0, "tiles: expected columns and rows from 1 to {}, such as 3x2, found '{}'",
        max_tiles_per_side, text);
  return grid;
}

std::vector<PixelRect> TileGrid::tiles_of(const PixelRect& region) const {
  std::vector<PixelRect> tiles;
  for (int index = 0; index < count(); ++index) {
    const auto [x, width] = span_of(index % columns, columns, region.width, overlap);
    const auto [y, height] = span_of(index / columns, rows, region.height, overlap);
    const PixelRect tile{region.x + x, region.y + y, width, height};
    // A region of a few pixels has fewer tiles than were asked for.
    if (std::ranges::find(tiles, tile) == tiles.end()) tiles.push_back(tile);
  }
  return tiles;
}

std::vector<Object> merge_tiles(std::vector<TileObjects> tiles) {
  if (tiles.size() == 1) return std::move(tiles.front().objects);
  std::vector<TileDetection> detections;
  for (TileObjects& tile : tiles) {
    for (Object& object : tile.objects) {
      detections.push_back({&object, object.bounds(), Box::of(tile.tile), detections.size()});
    }
  }
  std::vector<Object> objects;
  for (const auto& parts : group_duplicates(detections)) {
    if (!parts.empty()) objects.push_back(merge_group(parts));
  }
  std::ranges::sort(objects, {},
                    [](const Object& one) { return std::tuple(-one.confidence, one.box.y0, one.box.x0); });
  return objects;
}

}  // namespace ocellus
