#include "elements/inference/tiles.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr int max_tiles_a_side = 16;
constexpr float duplicate_iou = 0.5F;

/// 0 unless it is a valid count.
int tile_count(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return end == text.data() + text.size() && count >= 1 && count <= max_tiles_a_side ? count : 0;
}

/// The start and the length of one of `count` spans that cover `length`.
std::pair<int, int> span_of(int index, int count, int length, double overlap) {
  const int size = std::min(length, static_cast<int>(std::ceil(length / (count - (count - 1) * overlap))));
  return {count == 1 ? 0 : index * (length - size) / (count - 1), size};
}

struct Sighting {
  Object* object;
  Box bounds;
  Box tile;
  std::size_t group;
};

/// Each tile may see only a part of the object, so the two are compared where both tiles look.
float agreement(const Sighting& a, const Sighting& b) {
  if (a.tile == b.tile || a.object->label_id != b.object->label_id) return 0;
  const Box shared = intersection(a.tile, b.tile);
  const Box part_a = intersection(a.bounds, shared);
  const Box part_b = intersection(b.bounds, shared);
  return shared.empty() || part_a.empty() || part_b.empty() ? 0 : iou(part_a, part_b);
}

/// The best matches go first, and two things that one tile told apart are never joined.
std::vector<std::vector<const Sighting*>> group(std::vector<Sighting>& sightings) {
  std::vector<std::tuple<float, std::size_t, std::size_t>> matches;
  std::vector<std::vector<const Sighting*>> groups;
  for (std::size_t a = 0; a < sightings.size(); ++a) {
    groups.push_back({&sightings[a]});
    for (std::size_t b = 0; b < a; ++b) {
      if (const float score = agreement(sightings[a], sightings[b]); score > duplicate_iou) {
        matches.emplace_back(score, a, b);
      }
    }
  }
  std::ranges::sort(matches, std::greater());
  for (const auto& [score, a, b] : matches) {
    const std::size_t into = sightings[a].group;
    auto& joined = groups[sightings[b].group];
    if (std::ranges::find_first_of(groups[into], joined, {}, &Sighting::tile, &Sighting::tile) !=
        groups[into].end()) {
      continue;
    }
    for (const Sighting* const member : joined) {
      sightings[static_cast<std::size_t>(member - sightings.data())].group = into;
      groups[into].push_back(member);
    }
    joined.clear();
  }
  return groups;
}

/// The largest part gives the keypoints and the mask.
Object joined(const std::vector<const Sighting*>& parts) {
  Object object =
      *std::ranges::max(parts, {}, [](const Sighting* part) { return part->bounds.area(); })->object;
  for (const Sighting* const part : parts) {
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
        max_tiles_a_side, text);
  return grid;
}

std::vector<PixelRect> TileGrid::cut(const PixelRect& region) const {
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
  std::vector<Sighting> sightings;
  for (TileObjects& tile : tiles) {
    for (Object& object : tile.objects) {
      sightings.push_back({&object, object.bounds(), Box::of(tile.tile), sightings.size()});
    }
  }
  std::vector<Object> objects;
  for (const auto& parts : group(sightings)) {
    if (!parts.empty()) objects.push_back(joined(parts));
  }
  std::ranges::sort(objects, {},
                    [](const Object& one) { return std::tuple(-one.confidence, one.box.y0, one.box.x0); });
  return objects;
}

}  // namespace ocellus
