#include "elements/base/contract.hpp"

#include <algorithm>
#include <set>

#include "elements/meta/camera_events.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The phrases of the error messages about one kind of result.
struct ResultWords {
  /// These follow "nothing before this".
  const char* gives_any;
  const char* gives_name;
  const char* element;
};

ResultWords words_for(ResultKind kind) {
  switch (kind) {
    case ResultKind::objects: return {"finds objects", "finds the class", "ocellusdetect"};
    case ResultKind::tracks: return {"gives objects an id", "tracks the class", "ocellustrack"};
    case ResultKind::events: return {"raises events", "raises the event", "ocelluszones"};
    case ResultKind::input_tensors: return {"makes input tensors", "", "ocelluspreprocess"};
    case ResultKind::output_tensors: break;
  }
  return {"makes output tensors", "", "ocellusinfer"};
}

bool is_class_number(const std::string& name) {
  return !name.empty() && name.find_first_not_of("0123456789") == std::string::npos;
}

std::string why_missing(const std::string& name, const Need& need, const Offer& offer) {
  if (const auto withheld = offer.withheld.find(name); withheld != offer.withheld.end())
    return withheld->second;
  if (need.kind == ResultKind::events && is_camera_event_type(name))
    return "it comes with no frame, so this has no use for it";
  if (offer.empty()) return need.remedy();
  if (offer.names.empty()) return "the model has no labels, so it numbers its classes; set its labels-file";
  return suggestion(name, offer.names);
}

std::vector<Mismatch> mismatches_of(const Need& need, const Offer& offer) {
  if (offer.is_open) return {};
  const ResultWords words = words_for(need.kind);
  if (need.names.empty() && offer.empty()) {
    const std::string cause = need.if_none == Effect::ignored_key ? need.property + " has no effect: " : "";
    return {{need.if_none, need.property, "",
             message("{}nothing before this {}; {}", cause, words.gives_any, need.remedy())}};
  }
  const bool has_some = std::ranges::any_of(need.names, [&](const auto& name) { return offer.has(name); });
  std::vector<Mismatch> found;
  for (const std::string& name : need.names) {
    if (offer.has(name)) continue;
    const std::string key =
        need.entry.empty() ? need.property : message("{}: {}: object-class", need.property, need.entry);
    found.push_back({has_some ? need.if_some : need.if_none, need.property, name,
                     message("{}: nothing before this {} '{}': {}", key, words.gives_name, name,
                             why_missing(name, need, offer)),
                     need.entry});
  }
  return found;
}

/// Returns the first setting on which two models disagree, in words, or "".
std::string disagreement(const TensorTraits& given, const TensorTraits& taken) {
  // Cards for one file differ on purpose, as when one stage has the card and another the bare file.
  if (given.file == taken.file) return "";
  const bool names_differ = given.model != taken.model;
  const auto name_of = [&](const TensorTraits& traits) {
    return names_differ ? traits.model : traits.file.string();
  };
  for (const auto& [key, value] : given.values) {
    const auto other = taken.values.find(key);
    if (other == taken.values.end() || other->second == value) continue;
    return message("{}, whose {} is {}, but that of {} is {}", name_of(given), key, value, name_of(taken),
                   other->second);
  }
  return "";
}

/// Reports a mismatch if tensors from upstream (`waiting`) differ from what the element expects (`taken`).
void add_tensor_clash(const std::vector<TensorTraits>& waiting, const std::optional<TensorTraits>& taken,
                      const char* origin, std::vector<Mismatch>& found) {
  if (!taken) return;
  for (const TensorTraits& given : waiting) {
    const std::string problem = disagreement(given, *taken);
    if (problem.empty()) continue;
    found.push_back(
        {Effect::wrong_result, "model", "",
         message(
             "model: the {} {}; name one model in all three stages, and finish them before the next model's",
             origin, problem)});
    return;
  }
}

Offer counted_classes(const ZoneDeclaration& zone, const AvailableResults& upstream) {
  return upstream[ResultKind::tracks].narrowed(zone.classes, "its object-class leaves it out");
}

/// Counts are kept by zone and class, so two steps may share a name if they count different classes.
void add_zone_clashes(const Contract& contract, const AvailableResults& upstream,
                      std::vector<Mismatch>& found) {
  for (const ZoneDeclaration& zone : contract.zones) {
    const auto clashes = [&](const CountedZone& earlier) {
      return earlier.name == zone.name &&
             (earlier.kind != zone.kind || earlier.classes.overlaps(counted_classes(zone, upstream)));
    };
    if (std::ranges::none_of(upstream.zones, clashes)) continue;
    const char* const property = zone.kind == Zone::Kind::area ? "areas" : "lines";
    found.push_back(
        {Effect::wrong_result, property, zone.name,
         message("{}: an earlier step has a zone '{}' too, so their counts and events would mix; rename one",
                 property, zone.name)});
  }
}

void add_rule_mismatches(const ZoneNeed& need, const AvailableResults& upstream,
                         std::vector<Mismatch>& found) {
  const auto add = [&](Effect effect, const std::string& name, const std::string& text) {
    found.push_back(
        {effect, "rules", name, text.empty() ? "" : message("rules: {}: {}", need.rule, text), need.rule});
  };
  if (std::ranges::count(upstream.rules, need.rule) > 0)
    return add(Effect::wrong_result, "", "an earlier step has a rule of this name too; rename one");
  Labels names;
  Offer classes;
  for (const CountedZone& zone : upstream.zones) {
    names.push_back(zone.name);
    if (zone.name != need.zone) continue;
    classes.add(zone.classes);
    const bool is_area = zone.kind == Zone::Kind::area;
    if (const std::string& key = is_area ? need.line_key : need.area_key; !key.empty()) {
      return add(Effect::wrong_result, "",
                 message("`{}` is for {}, but '{}' is {}", key, is_area ? "a line" : "an area", zone.name,
                         is_area ? "an area" : "a line"));
    }
  }
  const bool has_zone = std::ranges::count(names, need.zone) > 0;
  // Whatever may add events may add their zones too.
  if (!has_zone && upstream[ResultKind::events].is_open) return;
  if (!has_zone) {
    add(Effect::unused_name, "",
        message("nothing before this has the zone '{}': {}", need.zone,
                names.empty() ? "put ocelluszones before this" : suggestion(need.zone, names)));
  }
  for (const std::string& name : need.classes) {
    if (classes.is_open || classes.has(name)) continue;
    // Without the zone the class is of no use either, which counts if no other source has a use for it.
    add(Effect::unused_name, name,
        has_zone ? message("the zone '{}' does not count the class '{}': {}", need.zone, name,
                           why_missing(name, {.kind = ResultKind::tracks}, classes))
                 : "");
  }
}

/// Whether a value is a default that means "off", which a source may set to undo a step's shared setting.
bool is_switched_off(const Property& property, const PropertyValue& value) {
  static const std::set<std::string> off{"", "false", "0", "-1"};
  return value == property.initial && off.contains(value_text(value));
}

}  // namespace

bool Offer::has(const std::string& name) const {
  return std::ranges::count(names, name) > 0 || (has_numbers && is_class_number(name));
}

bool Offer::overlaps(const Offer& other) const {
  const auto includes_some = [](const Offer& a, const Offer& b) {
    return (a.is_open && (b.is_open || !b.empty())) || (a.has_numbers && b.has_numbers) ||
           std::ranges::any_of(b.names, [&](const std::string& name) { return a.has(name); });
  };
  return includes_some(*this, other) || includes_some(other, *this);
}

void Offer::add(const Offer& more) {
  std::set<std::string> known(names.begin(), names.end());
  for (const std::string& name : more.names) {
    if (known.insert(name).second) names.push_back(name);
  }
  withheld.insert(more.withheld.begin(), more.withheld.end());
  has_numbers |= more.has_numbers;
  is_open |= more.is_open;
}

void Offer::add_if(bool condition, const std::string& name, const std::string& reason) {
  if (condition) {
    names.push_back(name);
  } else {
    withheld[name] = reason;
  }
}

Offer Offer::narrowed(const Labels& wanted, const std::string& reason) const {
  if (wanted.empty()) return *this;
  Offer kept{.withheld = withheld};
  for (const std::string& name : wanted) {
    if (is_open || has(name)) kept.names.push_back(name);
  }
  for (const std::string& name : names) {
    if (!kept.has(name)) kept.withheld[name] = reason;
  }
  return kept;
}

void AvailableResults::add(const AvailableResults& more) {
  for (std::size_t i = 0; i < offers_.size(); ++i) offers_.at(i).add(more.offers_.at(i));
  waiting_inputs.insert(waiting_inputs.end(), more.waiting_inputs.begin(), more.waiting_inputs.end());
  waiting_outputs.insert(waiting_outputs.end(), more.waiting_outputs.begin(), more.waiting_outputs.end());
  zones.insert(zones.end(), more.zones.begin(), more.zones.end());
  rules.insert(rules.end(), more.rules.begin(), more.rules.end());
  trackers += more.trackers;
}

void AvailableResults::open() {
  for (Offer& offer : offers_) offer.is_open = true;
  waiting_inputs.clear();
  waiting_outputs.clear();
}

void Hidden::add(const Hidden& more) {
  classes.insert(more.classes.begin(), more.classes.end());
  areas.insert(more.areas.begin(), more.areas.end());
  every_object |= more.every_object;
  is_unknown |= more.is_unknown;
}

Offer Need::offer_in(const AvailableResults& upstream) const {
  Offer offer = upstream[kind];
  if (takes_camera_events && !names.empty()) offer.add({.names = {camera_down_type, camera_up_type}});
  return offer;
}

std::string Need::remedy() const {
  return message("put {} before this{}", words_for(kind).element,
                 alternative.empty() ? "" : ", or " + alternative);
}

void Contract::ignores_if(bool condition, const std::string& property, const std::string& reason) {
  if (condition)
    mistakes.push_back({Effect::ignored_key, property, "", message("{} has no effect {}", property, reason)});
}

std::vector<Mismatch> Contract::unmet_needs(const AvailableResults& upstream) const {
  std::vector<Mismatch> found;
  for (const Need& need : needs) {
    for (Mismatch& mismatch : mismatches_of(need, need.offer_in(upstream))) {
      // A class that is not found is not tracked either, which is one mistake.
      const auto is_same = [&](const Mismatch& earlier) {
        return earlier.property == mismatch.property && earlier.name == mismatch.name &&
               earlier.entry == mismatch.entry;
      };
      if (std::ranges::none_of(found, is_same)) found.push_back(std::move(mismatch));
    }
    if (std::ranges::any_of(found, [](const Mismatch& each) { return each.effect >= Effect::idle_step; }))
      return found;
  }
  add_tensor_clash(upstream.waiting_inputs, takes_inputs, "input tensors were made for", found);
  add_tensor_clash(upstream.waiting_outputs, takes_outputs, "output tensors come from", found);
  add_zone_clashes(*this, upstream, found);
  for (const ZoneNeed& need : zone_needs) add_rule_mismatches(need, upstream, found);
  return found;
}

void Contract::extend(AvailableResults& available) const {
  if (tracks) {
    available[ResultKind::tracks].add(
        available[ResultKind::objects].narrowed(*tracks, "the tracker's object-class leaves it out"));
    ++available.trackers;
  }
  for (const ZoneDeclaration& zone : zones)
    available.zones.push_back({zone.name, zone.kind, counted_classes(zone, available)});
  if (takes_inputs) available.waiting_inputs.clear();
  if (takes_outputs) available.waiting_outputs.clear();
  available.add(gives);
}

Contract contract_of(const ElementClass& type, const PropertyValues& values, const std::any& setup) {
  Contract contract;
  type.declare(type, values, setup, contract);
  std::erase_if(contract.mistakes, [&](const Mismatch& mistake) {
    if (mistake.effect != Effect::ignored_key) return false;
    const auto given = values.find(mistake.property);
    return given == values.end() || is_switched_off(*type.property(given->first), given->second);
  });
  return contract;
}

}  // namespace ocellus
