// Reads the polygons and lines of zones from a configuration, and tests points against them.
#pragma once

#include <span>

#include "models/support/yaml.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Reads zones from a map of names to lists of [x, y]. The coordinates are normalised, from 0 to 1, and stay
/// so.
std::vector<Zone> read_zones(const Yaml& map, Zone::Kind kind);
std::vector<Point> in_pixels(std::vector<Point> normalised, int width, int height);

/// Returns the x coordinates at which the polygon's edges cross the row `y`, in ascending order. The span
/// between the first and the second is inside the polygon, and so on in pairs.
std::vector<float> edges_at(std::span<const Point> polygon, float y);
bool contains(std::span<const Point> polygon, Point point);
/// Returns the distance to the nearest point of a line, or of an area's outline.
float distance_to(const Zone& zone, Point point);
/// Returns the number of times that the move from `from` to `to` crosses the line inward, minus the number of
/// times outward. Inward is from left to right, looking along the line from its first point.
int crossings(std::span<const Point> line, Point from, Point to);

}  // namespace ocellus
