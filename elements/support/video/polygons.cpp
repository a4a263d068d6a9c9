#include "elements/support/video/polygons.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The cross product: positive if the point is to the right of the direction from `from` to `to`, in screen
/// coordinates.
double cross_product(Point from, Point to, Point point) {
  return double{to.x - from.x} * (point.y - from.y) - double{to.y - from.y} * (point.x - from.x);
}

/// A point on a line always counts as on its left, so that a move that stops there is not counted twice.
bool is_right_of(Point from, Point to, Point point) { return cross_product(from, to, point) > 0; }

float distance_to_segment(Point from, Point to, Point point) {
  const Point along{to.x - from.x, to.y - from.y};
  const Point offset{point.x - from.x, point.y - from.y};
  const float length_squared = std::max(along.x * along.x + along.y * along.y, 1e-12F);
  const float fraction = std::clamp((offset.x * along.x + offset.y * along.y) / length_squared, 0.0F, 1.0F);
  return std::hypot(offset.x - fraction * along.x, offset.y - fraction * along.y);
}

Point read_point(const Yaml& point, const std::string& zone) {
  if (!point.is_list() || point.items.size() != 2) point.fail_expecting(message("[x, y] in '{}'", zone));
  const auto fraction = [&](const Yaml& value) {
    if (value.number() < 0 || value.number() > 1) {
      value.fail_expecting(message("a fraction of the frame's width or height, from 0 to 1, in '{}'", zone));
    }
    return static_cast<float>(value.number());
  };
  return {fraction(point.items[0]), fraction(point.items[1])};
}

Zone read_zone(const std::string& name, const Yaml& points, Zone::Kind kind) {
  if (!points.is_list()) points.fail_expecting(message("a list of [x, y] for '{}'", name));
  Zone zone{.name = name, .kind = kind};
  for (const Yaml& point : points.items) zone.points.push_back(read_point(point, name));
  zone.points.erase(std::unique(zone.points.begin(), zone.points.end()), zone.points.end());

  const std::size_t needed = kind == Zone::Kind::area ? 3 : 2;
  if (zone.points.size() < needed) {
    points.fail(message("expected at least {} different points for '{}', found {}", needed, name,
                        zone.points.size()));
  }
  const auto is_collinear = [&](Point point) {
    return std::abs(cross_product(zone.points[0], zone.points[1], point)) < 1e-7;
  };
  if (kind == Zone::Kind::area && std::ranges::all_of(zone.points, is_collinear)) {
    points.fail(message("expected an area for '{}', found points in one straight line", name));
  }
  return zone;
}

}  // namespace

std::vector<Zone> read_zones(const Yaml& map, Zone::Kind kind) {
  if (!map.is_null() && !map.is_map())
    map.fail_expecting("a map from names to points, as {name: [[x, y], ...]}");
  std::vector<Zone> zones;
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    zones.push_back(read_zone(map.keys[i].text(), map.items[i], kind));
  }
  return zones;
}

std::vector<Point> in_pixels(std::vector<Point> normalised, int width, int height) {
  for (Point& point : normalised) {
    point = {point.x * static_cast<float>(width), point.y * static_cast<float>(height)};
  }
  return normalised;
}

std::vector<float> edges_at(std::span<const Point> polygon, float y) {
  std::vector<float> edges;
  Point from = polygon.back();
  for (const Point to : polygon) {
    if ((from.y > y) != (to.y > y)) edges.push_back(std::lerp(from.x, to.x, (y - from.y) / (to.y - from.y)));
    from = to;
  }
  std::ranges::sort(edges);
  return edges;
}

bool contains(std::span<const Point> polygon, Point point) {
  return std::ranges::count_if(edges_at(polygon, point.y), [&](float x) { return x <= point.x; }) % 2 == 1;
}

float distance_to(const Zone& zone, Point point) {
  float nearest = HUGE_VALF;
  Point from = zone.kind == Zone::Kind::area ? zone.points.back() : zone.points.front();
  for (const Point to : zone.points) {
    nearest = std::min(nearest, distance_to_segment(from, to, point));
    from = to;
  }
  return nearest;
}

int crossings(std::span<const Point> line, Point from, Point to) {
  int inward = 0;
  for (std::size_t i = 1; i < line.size(); ++i) {
    const bool between_ends = is_right_of(from, to, line[i - 1]) != is_right_of(from, to, line[i]);
    if (!between_ends) continue;
    inward += int{is_right_of(line[i - 1], line[i], to)} - int{is_right_of(line[i - 1], line[i], from)};
  }
  return inward;
}

}  // namespace ocellus
