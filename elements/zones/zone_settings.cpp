#include "elements/zones/zone_settings.hpp"

#include <utility>

#include "elements/base/property.hpp"
#include "elements/support/video/polygons.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

std::vector<ZoneSettings> read_zone_settings(const Yaml& map, Zone::Kind kind) {
  Yaml shapes = map;
  std::vector<ZoneSettings> all(map.keys.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Yaml& keys = map.items[i];
    if (!keys.is_map()) continue;
    const auto read_keys = [&] {
      keys.expect_keys({"points", "object-class", "dwell-time", "reset"});
      shapes.items[i] = keys.at("points");
      if (const Yaml* classes = keys.find("object-class")) all[i].classes = read_string_list(*classes);
      if (const Yaml* reset = keys.find("reset")) all[i].reset = reset->text();
      if (const Yaml* seconds = keys.find("dwell-time")) {
        if (kind == Zone::Kind::line) seconds->fail("dwell-time has no effect on a line");
        all[i].dwell_time = read_duration(*seconds);
      }
    };
    with_context([&] { return message("the zone '{}'", map.keys[i].scalar); }, read_keys);
  }
  std::vector<Zone> zones = read_zones(shapes, kind);
  for (std::size_t i = 0; i < all.size(); ++i) all[i].zone = std::move(zones[i]);
  return all;
}

}  // namespace ocellus
