// ocellusalerts: raises one event for each incident in the areas and on the lines of an ocelluszones.
//
//   ... ! ocellustrack ! ocelluszones areas="{floor: [[0, 0.4], [1, 0.4], [1, 1], [0, 1]]}"
//       ! ocellusalerts rules="{intruder: {zone: floor, for: 2, during: 22:00-06:00}}" ! ...
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "elements/alerts/rule_watcher.hpp"
#include "elements/base/contract.hpp"
#include "elements/base/frame_interval.hpp"
#include "elements/base/step_state.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/support/errors.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::string memory_text(const RuleWatcher::Memory& memory) {
  nlohmann::json json = nlohmann::json::object();
  if (memory.raised_at) json["raised_at"] = *memory.raised_at;
  if (memory.open_at) json["open_at"] = *memory.open_at;
  if (const auto& crowd = memory.crowd)
    json["crowd"] = {{"condition", crowd->condition}, {"seconds", crowd->seconds}, {"time", crowd->time}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

RuleWatcher::Memory read_memory(const std::string& text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  RuleWatcher::Memory memory;
  if (json.contains("raised_at")) memory.raised_at = json.at("raised_at").get<std::int64_t>();
  if (json.contains("open_at")) memory.open_at = json.at("open_at").get<std::int64_t>();
  if (const auto crowd = json.find("crowd"); crowd != json.end()) {
    memory.crowd = {crowd->at("condition").get<std::string>(), crowd->at("seconds").get<double>(),
                    crowd->at("time").get<std::int64_t>()};
  }
  return memory;
}

ZoneNeed zone_need_of(const Rule& rule) {
  ZoneNeed need{.rule = rule.name, .zone = rule.zone, .classes = rule.classes};
  if (!rule.direction.empty()) need.line_key = "direction";
  if (rule.seconds || rule.at_least) need.area_key = rule.at_least ? "at-least" : "for";
  return need;
}

class Alerts : public SyncElement {
 public:
  static constexpr ElementInfo info{
      "alerts", "Ocellus alerts", "Raises one event for each incident in an area or on a line", Media::video};
  struct Settings : StateSettings {
    Yaml rules;
    std::string timezone;
  };
  struct Setup {
    std::vector<RuleWatcher> watchers;
    StateSettings state;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("rules", &Settings::rules,
              "Rules by name, as {intruder: {zone: floor}}. A rule may also have object-class, direction, "
              "for, at-least, during and cooldown");
    table.add("timezone", &Settings::timezone,
              "The time zone of the schedules, such as Europe/London; by default the site's or the system's");
    table.include<StateSettings>();
  }

  static Setup prepare(const Settings& settings) {
    const TimeZone zone(settings.timezone);
    Setup setup{.state = static_cast<const StateSettings&>(settings)};
    for (Rule& rule : read_rules(settings.rules)) setup.watchers.emplace_back(std::move(rule), zone);
    return setup;
  }

  static void declare(Contract& contract, const Settings& /*settings*/, const Setup& setup) {
    if (setup.watchers.empty()) {
      contract.mistakes.push_back({.effect = Effect::idle_step, .text = "there are no rules"});
      return;
    }
    Labels& events = contract.gives[ResultKind::events].names;
    events.emplace_back("alert");
    for (const RuleWatcher& watcher : setup.watchers) {
      const Rule& rule = watcher.rule();
      events.push_back(rule.name);
      contract.gives.rules.push_back(rule.name);
      contract.zone_needs.push_back(zone_need_of(rule));
      if (rule.schedule && contract.needs_capture_time.empty())
        contract.needs_capture_time = message("the rule '{}' has a schedule", rule.name);
    }
  }

  Alerts(Setup setup, GstElement* element)
      : watchers_(std::move(setup.watchers)),
        state_(std::move(setup.state), "rule", element),
        element_(element),
        log_(element) {}

  void process(const Frame& frame) override {
    const FrameStep step = interval_.step_to(frame);
    time_ = frame.time.value_or(time_ + std::llround(step.seconds * 1e9));
    FrameResults& results = frame.edit_results();
    if (!std::exchange(has_started_, true)) warn_of_idle_rules(results);
    state_.restore(results, [&](const std::string& name, const std::string& text) {
      for (RuleWatcher& watcher : watchers_) {
        if (watcher.rule().name == name) watcher.restore(read_memory(text), *results.capture_time);
      }
    });
    const Geometry geometry = geometry_of(frame.buffer);
    StepState::Texts changed;
    for (RuleWatcher& watcher : watchers_) {
      const std::string& name = watcher.rule().name;
      // These were replayed from a results file, and the rule's own alerts replace them.
      std::erase_if(results.events,
                    [&](const Event& event) { return event.type == "alert" && event.label == name; });
      state_.repeat_events(frame, "alert", name);
      for (Event& alert : watcher.update(results, geometry, time_, step)) {
        log_.info("frame {}: '{}' is raised by track {} ({})", results.frame, name, alert.track_id,
                  alert.object_label);
        results.events.push_back(std::move(alert));
      }
      if (!state_.is_kept()) continue;
      if (const auto memory = watcher.take_memory()) changed[name] = memory_text(*memory);
    }
    state_.save_with_events(std::move(changed), frame, "alert");
  }

 private:
  /// Contracts cannot know whether frames have times, nor which zones a results file or an application gives.
  void warn_of_idle_rules(const FrameResults& results) const {
    Labels zones;
    for (const Zone& zone : results.zones) zones.push_back(zone.name);
    for (const RuleWatcher& watcher : watchers_) {
      const Rule& rule = watcher.rule();
      const auto warn = [&](const std::string& reason) {
        post_warning(element_, bus_code_for(ErrorKind::settings),
                     message("the rule '{}' cannot be raised: {}", rule.name, reason));
      };
      if (std::ranges::count(zones, rule.zone) == 0) {
        warn(message("frames have no zone '{}'; {}", rule.zone,
                     zones.empty() ? "put ocelluszones before this" : suggestion(rule.zone, zones)));
      }
      if (rule.schedule && !results.capture_time)
        warn("it has a schedule, but frames have no time; give the recording a start-time");
    }
  }

  std::vector<RuleWatcher> watchers_;
  StepState state_;
  GstElement* element_;
  Log log_;
  FrameInterval interval_;
  std::int64_t time_ = 0;
  bool has_started_ = false;
};

}  // namespace

ElementClass alerts_element() { return describe_element<Alerts>(); }

}  // namespace ocellus
