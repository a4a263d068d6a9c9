// An element's contract: the results (objects, tracks, events, tensors) that it needs from upstream, and
// those that it adds to frames ("gives"). `ocellus check` and the start-up check both compare these
// contracts; docs/checks.md has the rules.
#pragma once

#include <any>
#include <array>
#include <filesystem>
#include <functional>
#include <set>

#include "elements/base/element.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

enum class ResultKind : std::uint8_t { objects, tracks, events, input_tensors, output_tensors };

/// The results of one kind that frames can carry, by name: classes, or the types and labels of events.
struct Offer {
  Labels names;
  /// Names that a setting filters out or turns off, each with the reason, for error messages.
  std::map<std::string, std::string> withheld;
  /// True after a model with no labels, which names each class by its number.
  bool has_numbers = false;
  /// True if `names` may be incomplete, because something that cannot be examined, such as an application's
  /// pad probe, may add results with any other name.
  bool is_open = false;

  bool empty() const { return names.empty() && !has_numbers; }
  bool has(const std::string& name) const;
  bool overlaps(const Offer& other) const;
  void add(const Offer& more);
  /// Adds the name if `condition` holds, and otherwise withholds it for this reason.
  void add_if(bool condition, const std::string& name, const std::string& reason);
  /// Keeps only `wanted`, unless that is empty, and withholds the other names for this reason.
  Offer narrowed(const Labels& wanted, const std::string& reason) const;
};

/// How a model's input or output tensors are to be read. `values` maps a setting, such as "color" or "mean",
/// to its value. A setting that is not known is left out.
struct TensorTraits {
  std::string model;
  /// Empty for a built-in model.
  std::filesystem::path file;
  std::map<std::string, std::string> values;
};

/// A zone (an area or a line in the picture), with the classes that it counts.
struct CountedZone {
  std::string name;
  Zone::Kind kind = Zone::Kind::area;
  Offer classes;
};

/// Everything that frames can carry at one point in a pipeline.
class AvailableResults {
 public:
  Offer& operator[](ResultKind kind) { return offers_.at(static_cast<std::size_t>(kind)); }
  const Offer& operator[](ResultKind kind) const { return offers_.at(static_cast<std::size_t>(kind)); }
  void add(const AvailableResults& more);
  /// Sets `is_open` for every kind: any result may come, and the tensors so far may have been replaced.
  void open();

  /// The tensors that wait for ocellusinfer, and those that wait for ocellusdecode.
  std::vector<TensorTraits> waiting_inputs;
  std::vector<TensorTraits> waiting_outputs;
  std::vector<CountedZone> zones;
  /// The names of the alerts' rules.
  Labels rules;
  int trackers = 0;

 private:
  std::array<Offer, 5> offers_;
};

/// What a mistake leads to, mildest first: a listed name never matches, a property is ignored, the step (an
/// element in a YAML pipeline file) never acts, or results are wrong. Sources that share a step may differ,
/// so a pipeline file tolerates all but the last in some of its sources.
enum class Effect : std::uint8_t { unused_name, ignored_key, idle_step, wrong_result };

/// Results that an element requires from upstream.
struct Need {
  ResultKind kind = ResultKind::objects;
  /// The property that lists the names, or else the one that causes the need. May be empty.
  std::string property;
  /// If there are none, any result of the kind meets the need.
  Labels names;
  /// The effect if upstream produces none of the names, and if it lacks only some.
  Effect if_none = Effect::wrong_result;
  Effect if_some = Effect::unused_name;
  /// Follows "put the missing element before this, or", as in "set inference-region=full-frame".
  std::string alternative;
  /// True if the names may include camera-down and camera-up, which no step has to raise.
  bool takes_camera_events = false;
  /// If the property is a map, the entry whose `object-class` lists the names.
  std::string entry;

  /// What can meet the need.
  Offer offer_in(const AvailableResults& upstream) const;
  /// Says which element to add.
  std::string remedy() const;
};

/// A zone that an alert's rule watches.
struct ZoneNeed {
  std::string rule;
  std::string zone;
  /// An empty list means all.
  Labels classes;
  /// A key of the rule that only a line can have, and one that only an area can. Either may be empty.
  std::string line_key;
  std::string area_key;
};

/// A zone in which an element counts the tracks of some classes. An empty list means all.
struct ZoneDeclaration {
  std::string name;
  Zone::Kind kind = Zone::Kind::area;
  Labels classes;
};

/// A need that is not met, or a property that is wrongly set, with its error text.
struct Mismatch {
  Effect effect = Effect::ignored_key;
  std::string property;
  /// The item of the property's list, if the mistake is in one.
  std::string name;
  /// Empty if the mistake only follows from another, which has the text.
  std::string text;
  /// If the property is a map, the entry that has the mistake. `name` is then one of its `object-class`, or
  /// empty for the whole entry.
  std::string entry;
};

/// What is redacted in a picture.
struct Hidden {
  std::set<std::string> classes;
  std::set<std::string> areas;
  bool every_object = false;
  /// True after an element whose settings cannot be examined.
  bool is_unknown = false;

  bool empty() const { return classes.empty() && areas.empty() && !every_object && !is_unknown; }
  void add(const Hidden& more);
};

struct Contract {
  std::vector<Need> needs;
  std::vector<ZoneNeed> zone_needs;
  /// Why frames must have their capture times, or empty if they need not.
  std::string needs_capture_time;
  /// The results that the element adds to frames.
  AvailableResults gives;
  /// The classes to which the element gives track ids. An empty list means all.
  std::optional<Labels> tracks;
  /// The element uses up all the waiting tensors of the kind, and reads them as these.
  std::optional<TensorTraits> takes_inputs;
  std::optional<TensorTraits> takes_outputs;
  std::vector<ZoneDeclaration> zones;
  Hidden hides;
  /// If set, this throws unless the element can work on the stream of that name.
  std::function<void(const std::string& stream)> expect_stream;
  /// The mistakes that do not depend on other elements.
  std::vector<Mismatch> mistakes;

  /// If `condition` holds, it is a mistake to set the property. `reason` follows "has no effect".
  void ignores_if(bool condition, const std::string& property, const std::string& reason);
  /// Returns the needs that cannot be met, and the clashes with what comes from upstream. An Offer with
  /// `is_open` meets every need of its kind.
  std::vector<Mismatch> unmet_needs(const AvailableResults& upstream) const;
  /// Adds what the element gives to what comes from upstream.
  void extend(AvailableResults& available) const;
};

/// `setup` is what ElementClass::check() returned for these values: the validated settings and loaded models.
Contract contract_of(const ElementClass& type, const PropertyValues& values, const std::any& setup);

}  // namespace ocellus
