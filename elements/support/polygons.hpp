// Polygons and lines, as a configuration gives them.
#pragma once

#include <span>

#include "models/support/yaml.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// From a map of names to lists of [x, y], each from 0 to 1. The zones keep those coordinates.
std::vector<Zone> read_zones(const Yaml& map, Zone::Kind kind);
std::vector<Point> in_pixels(std::vector<Point> normalised, int width, int height);

/// Where the polygon's edges meet that height, from the left. Between the first and the second is inside it.
std::vector<float> edges_at(std::span<const Point> polygon, float y);
bool contains(std::span<const Point> polygon, Point point);
/// To the nearest point of the line, or of the area's outline.
float distance_to(const Zone& zone, Point point);
/// How many times a straight move crosses the line inward, less how many times outward.
int crossings(std::span<const Point> line, Point from, Point to);

}  // namespace ocellus
