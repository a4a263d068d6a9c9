#include "pipeline/config/step_checker.hpp"

#include <algorithm>

#include "elements/base/upstream_results.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/launch/launch.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/outputs.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/file_versions.hpp"

namespace ocellus::pipeline {
namespace {

bool writes_pictures(const Step& step) {
  return step.flag("picture") || std::ranges::any_of(output_kinds(), [&](const OutputKind& kind) {
           return kind.needs_video && kind.element == step.kind;
         });
}

/// Removes a zone or a rule from its map, or else one of its classes. One with no class left goes too.
void remove_from_map(PropertyValue& value, const Mismatch& mismatch) {
  Yaml map = Yaml::parse(value_text(value), mismatch.property);
  const auto index = std::ranges::find(map.keys, mismatch.entry, &Yaml::scalar) - map.keys.begin();
  if (index == std::ssize(map.keys)) return;
  Labels names;
  if (!mismatch.name.empty()) {
    Yaml& entry = *(map.items.begin() + index);
    Yaml& classes = *(entry.items.begin() +
                      (std::ranges::find(entry.keys, "object-class", &Yaml::scalar) - entry.keys.begin()));
    names = read_string_list(classes);
    std::erase(names, mismatch.name);
    classes = {.kind = Yaml::Kind::scalar, .scalar = detail::list_text(names)};
  }
  if (names.empty()) {
    map.keys.erase(map.keys.begin() + index);
    map.items.erase(map.items.begin() + index);
  }
  value = to_string(map);
}

/// Removes the key or the list item that has no effect in this source. Otherwise the element's own start-up
/// check would reject it, as in the line from --print-launch.
void remove_unused(Step& step, const Mismatch& mismatch) {
  if (mismatch.effect == Effect::ignored_key) step.properties.erase(mismatch.property);
  if (mismatch.effect != Effect::unused_name) return;
  PropertyValue& list = step.properties.at(mismatch.property);
  if (!mismatch.entry.empty()) return remove_from_map(list, mismatch);
  Labels names = detail::parse_list(value_text(list), mismatch.property);
  std::erase(names, mismatch.name);
  list = detail::list_text(names);
}

/// Whether a step reads a file of each stream's own, as `import: {file: "{stream}.jsonl"}` does.
bool names_a_file_per_stream(const Step* step) {
  return std::ranges::any_of(step->file_properties(), [&](const std::string& key) {
    return !is_written_path(key) &&
           value_text(step->properties.at(key)).find("{stream}") != std::string::npos;
  });
}

/// Says why the step cannot work on one of the source's streams. A step with a file for each stream
/// is checked by check_later_files() instead.
std::optional<Mismatch> stream_refusal(const Contract& contract, const Step& step, const Source& source) {
  if (!contract.expect_stream || source.name.empty()) return std::nullopt;
  const std::size_t streams = names_a_file_per_stream(&step) ? 1 : source.stream_count();
  try {
    for (std::size_t i = 0; i < streams; ++i)
      contract.expect_stream(source.files ? source.name_of_file(i) : source.name);
  } catch (const Error& error) {
    return Mismatch{Effect::wrong_result, "file",
                    source.folder_name.empty() ? source.name : source.folder_name, error.what()};
  }
  return std::nullopt;
}

}  // namespace

void StepChecker::check_source(Source& source) {
  if (!source.files || std::ranges::none_of(source.all_steps(), names_a_file_per_stream))
    return check_stream(source);
  const Source as_written = source;
  check_stream(source);
  check_later_files(as_written);
}

void StepChecker::check_later_files(const Source& folder) {
  constexpr std::size_t max_errors = 20;
  const std::size_t kept = config_.loaded.size();
  for (std::size_t index = 1; index < folder.stream_count() && reader_.error_count() < max_errors; ++index) {
    Source file = folder.stream(index);
    check_stream(file);
    steps_.clear();
    config_.loaded.resize(kept);
  }
}

void StepChecker::check_stream(Source& source) {
  source_ = &source;
  pictures_.clear();
  Flow flow;
  // Frames from an application or from unknown elements may already carry any result, which open() records.
  if (source.is_pushed() || (!source.launch.empty() && launch_may_add_results(source.launch, false)))
    flow.available.open();
  check_steps(source.steps, flow);
  source.available = std::make_shared<const AvailableResults>(flow.available);
  for (Output& output : source.outputs) check_output(output, flow);
  for (const std::string& note : describe_unredacted(pictures_, flow.hidden)) add_note(note);
}

void StepChecker::finish() { settings_.report(reader_); }

const Contract* StepChecker::contract_for(Step step) {
  if (step.where.empty()) return nullptr;
  if (source_->files) step.fill_in_stream_name(source_->name_of_file(0));
  const auto [entry, is_new] = steps_.try_emplace({step.where, step.kind, step.properties});
  std::optional<Contract>& contract = entry->second.contract;
  const auto load = [&] {
    const auto model = step.properties.find("model");
    if (options_.prepare_model && model != step.properties.end())
      options_.prepare_model(value_text(model->second));
    const ElementClass& type = *find_element_class(step.kind);
    contract = contract_of(type, step.properties, config_.loaded.emplace_back(type.check(step.properties)));
  };
  if (is_new) {
    const FileRecorder recorder;
    reader_.attempt([&] { with_context([&] { return message("{}: {}", step.where, step.name); }, load); });
    entry->second.file_versions = recorder.files().text();
    for (const auto& [file, version] : recorder.files().versions())
      config_.files_read.emplace(file, message("a file that the step '{}' reads", step.name));
  }
  source_->model_versions += entry->second.file_versions;
  return contract ? &*contract : nullptr;
}

bool StepChecker::launch_may_add_results(const std::string& launch, bool has_input) {
  const std::string line = trial_launch(launch, has_input);
  const auto [entry, is_new] = launches_.try_emplace(line);
  if (is_new) entry->second = may_add_results(parse_launch(line).get());
  return entry->second;
}

void StepChecker::check_output(Output& output, Flow flow) {
  const bool has_video = output.needs_video;
  const auto last = std::ranges::find_if(output.steps.rbegin(), output.steps.rend(),
                                         [](const Step& step) { return step.kind != "select"; });
  if (!has_video && last != output.steps.rend()) {
    if (last->kind == "overlay")
      report(*last, {.text = message("it has no effect, since {} writes no pictures", output.kind)});
    // This is a note and not a mistake, because the HTTP monitor's pictures pass every redact step.
    if (last->kind == "redact")
      add_note(
          message("{}: redact changes only pixels, so {} still has every result", last->where, output.kind));
  }
  check_steps(output.steps, flow);
  if (output.writer) {
    check_step(*output.writer, flow);
  } else if (has_video) {
    pictures_.push_back({output.where, output.kind, flow.hidden});
  }
}

void StepChecker::check_steps(std::vector<Step>& steps, Flow& flow) {
  for (auto step = steps.begin(); step != steps.end();)
    step = check_step(*step, flow) ? std::next(step) : steps.erase(step);
}

bool StepChecker::check_step(Step& step, Flow& flow) {
  if (!step.is_element() && !step.where.empty()) {
    if (step.is_function() || launch_may_add_results(step.launch, true)) flow.available.open();
    flow.hidden.is_unknown |= step.launch.find("ocellusredact") != std::string::npos;
    return true;
  }
  // An invalid step may have been meant to add any result. Assume so, and it causes no errors in later steps.
  const Contract* contract = contract_for(step);
  if (contract == nullptr) {
    flow.available.open();
    return true;
  }
  for (const auto& [key, position] : step.positions) settings_.add_use(position);
  std::vector<Mismatch> mismatches = contract->unmet_needs(flow.available);
  mismatches.insert(mismatches.end(), contract->mistakes.begin(), contract->mistakes.end());
  if (const auto refusal = stream_refusal(*contract, step, *source_)) mismatches.push_back(*refusal);
  check_schedules(step, *contract, mismatches);
  Effect worst = Effect::unused_name;
  for (const Mismatch& mismatch : mismatches) {
    report(step, mismatch);
    remove_unused(step, mismatch);
    worst = std::max(worst, mismatch.effect);
  }
  const auto names_entry = [](const Mismatch& mismatch) { return !mismatch.entry.empty(); };
  if (worst < Effect::idle_step && std::ranges::any_of(mismatches, names_entry)) {
    // The step has lost zones or rules, and so gives less, or nothing.
    if (const Contract* const reduced = contract_for(step)) contract = reduced;
    for (const Mismatch& mistake : contract->mistakes) {
      remove_unused(step, mistake);
      worst = std::max(worst, mistake.effect);
    }
  }
  if (worst == Effect::idle_step) {
    const std::string& source = source_->folder_name.empty() ? source_->name : source_->folder_name;
    add_note(message("{}: {} has nothing to do for the source '{}'", step.where, step.name, source));
    // Without its `select` step, an output would get every frame instead of none.
    return step.kind == "select";
  }
  if (worst == Effect::wrong_result && contract->hides.empty()) flow.available.open();
  contract->extend(flow.available);
  flow.hidden.add(contract->hides);
  if (writes_pictures(step)) pictures_.push_back({step.where, step.name, flow.hidden});
  return true;
}

void StepChecker::check_schedules(const Step& step, const Contract& contract,
                                  std::vector<Mismatch>& mismatches) {
  if (contract.needs_capture_time.empty() || source_->file().empty() ||
      source_->properties.contains("start-time"))
    return;
  const std::string& name = source_->folder_name.empty() ? source_->name : source_->folder_name;
  const std::string need =
      message("the recording '{}' needs a start-time, such as 2026-03-02T08:00:00", name);
  // A clip may stand in for a camera with no change to the file, as for `ocellus capacity`.
  if (std::ranges::any_of(options_.sources, [&](const auto& given) { return given.first == name; })) {
    return add_note(message("{}: {}: {}, so {}; without one, no schedule applies", step.where, step.name,
                            contract.needs_capture_time, need));
  }
  const Yaml rules = Yaml::parse(value_text(step.properties.at("rules")), "rules");
  for (std::size_t i = 0; i < rules.keys.size(); ++i) {
    const std::string& rule = rules.keys[i].scalar;
    const Yaml* const during = rules.items[i].find("during");
    const auto removes_it = [&](const Mismatch& each) { return each.entry == rule && each.name.empty(); };
    if (during == nullptr || (during->scalar.empty() && during->items.empty()) ||
        std::ranges::any_of(mismatches, removes_it))
      continue;
    const std::string text = message("the rule '{}' has a schedule, so {}", rule, need);
    mismatches.push_back({.effect = Effect::unused_name, .property = "rules", .text = text, .entry = rule});
    add_note(message("{}: {}: {}; without one, the rule is left out", step.where, step.name, text));
  }
}

void StepChecker::report(const Step& step, const Mismatch& mismatch) {
  const std::string& position = step.position_of(mismatch.property);
  const std::string subject = join({mismatch.property, mismatch.entry, mismatch.name}, "\n");
  const std::string text = mismatch.text.empty() ? "" : message("{}: {}", step.name, mismatch.text);
  if (mismatch.effect == Effect::wrong_result) {
    settings_.add_mistake(position, subject, text, source_->name);
  } else {
    settings_.add_useless(position, subject, text);
  }
}

void StepChecker::add_note(const std::string& note) {
  if (std::ranges::count(config_.notes, note) == 0) config_.notes.push_back(note);
}

}  // namespace ocellus::pipeline
