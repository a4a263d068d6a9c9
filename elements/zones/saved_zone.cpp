#include "elements/zones/saved_zone.hpp"

#include <nlohmann/json.hpp>

namespace ocellus {

SavedZone SavedZone::parse(const std::string& text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  SavedZone zone{.kind = json.at("type") == "area" ? Zone::Kind::area : Zone::Kind::line,
                 .resets = json.at("resets").get<Resets>(),
                 .time = json.at("time").get<std::int64_t>()};
  for (const auto& [label, count] : json.at("classes").items())
    zone.counts[label] = {count.at("in").get<std::int64_t>(), count.at("out").get<std::int64_t>()};
  for (const nlohmann::json& each : json.at("occupants")) {
    zone.occupants.push_back({each.at("class").get<std::string>(),
                              {each.at("x").get<float>(), each.at("y").get<float>()},
                              each.at("seconds").get<double>(),
                              each.at("dwelling").get<bool>()});
  }
  return zone;
}

std::string SavedZone::text() const {
  nlohmann::json json{{"type", kind == Zone::Kind::area ? "area" : "line"},
                      {"resets", resets},
                      {"time", time},
                      {"classes", nlohmann::json::object()},
                      {"occupants", nlohmann::json::array()}};
  for (const auto& [label, count] : counts) json["classes"][label] = {{"in", count.in}, {"out", count.out}};
  for (const Occupant& each : occupants) {
    json["occupants"].push_back({{"class", each.label},
                                 {"x", each.position.x},
                                 {"y", each.position.y},
                                 {"seconds", each.seconds_inside},
                                 {"dwelling", each.dwelling}});
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace ocellus
