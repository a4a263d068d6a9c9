#include "tools/command/analysis/model_steps.hpp"

#include "elements/support/placeholders.hpp"
#include "pipeline/config/model_step.hpp"
#include "tools/command/download.hpp"
#include "tools/command/model_argument.hpp"

namespace ocellus::command {
namespace {

Yaml yaml_node(Yaml::Kind kind, const std::string& where, const std::string& scalar = "") {
  return {.kind = kind, .scalar = scalar, .source = std::make_shared<const std::string>(where)};
}

Yaml yaml_text(const std::string& text, const std::string& where) {
  return yaml_node(Yaml::Kind::scalar, where, text);
}

/// An error about a key names the option that gave its value.
Yaml yaml_map(const std::map<std::string, Yaml>& entries, const std::string& where) {
  Yaml map = yaml_node(Yaml::Kind::map, where);
  for (const auto& [key, value] : entries) {
    map.keys.push_back(yaml_text(key, value.where()));
    map.items.push_back(value);
  }
  return map;
}

/// Drops the line and the column, which say nothing of an option.
void forget_positions(Yaml& value) {
  value.line = 0;
  for (Yaml& key : value.keys) forget_positions(key);
  for (Yaml& item : value.items) forget_positions(item);
}

/// The shell has already expanded what the user wanted it to.
void escape_variables(Yaml& value) {
  value.scalar = substitute(value.scalar, "${", "$${");
  for (Yaml& item : value.items) escape_variables(item);
}

}  // namespace

void StepOptions::add_arguments(std::vector<Argument>& arguments) {
  arguments.insert(
      arguments.end(),
      {{"--threshold", &threshold, "T", "The minimum confidence of a result (default: the model's)"},
       {"--device", &device, "DEVICE", "One of `ocellus devices` (default: CPU)"},
       precision_argument(precision),
       {"--model-proc", &model_proc, "FILE", "A DL Streamer model-proc file"},
       {"--labels-file", &labels_file, "FILE", "The names of the model's classes, one on each line"},
       {"--set", &settings, "KEY=VALUE",
        "Any other key of the model's step, such as tiles=2x2, or of the tracker, such as track.max-age=5"}});
}

ModelSteps::ModelSteps(const std::string& model, const StepOptions& options) : argument_(model) {
  set("model", model, model);
  const std::map<std::string, std::string> named{{"device", options.device},
                                                 {"precision", options.precision},
                                                 {"threshold", options.threshold},
                                                 {"model-proc", options.model_proc},
                                                 {"labels-file", options.labels_file}};
  for (const auto& [key, value] : named) {
    if (!value.empty()) set(key, value, "--" + key);
  }
  for (const std::string& setting : options.settings) {
    const std::size_t equals = setting.find('=');
    check(equals != std::string::npos, "--set: expected KEY=VALUE, found '{}'", setting);
    const std::string key = setting.substr(0, equals);
    Yaml value = Yaml::parse(setting.substr(equals + 1), "--set " + key);
    value.source = std::make_shared<const std::string>("--set " + key);
    forget_positions(value);
    constexpr std::string_view prefix = "track.";
    const bool is_trackers = key.starts_with(prefix);
    check((is_trackers ? tracker_ : step_).emplace(key.substr(is_trackers ? prefix.size() : 0), value).second,
          "--set: {} is given twice", key);
  }
  read_model();
}

void ModelSteps::read_model() {
  const pipeline::ModelStep step = pipeline::read_model_step(step_, fetch_model);
  kind_ = step.kind;
  model_ = step.model;
  if (kind_ == "classify") step_.emplace("inference-region", yaml_text("full-frame", argument_));
}

double ModelSteps::threshold() const {
  if (step_.contains("threshold")) return step_.at("threshold").number();
  for (const SettingOrigin& setting : model_->settings) {
    if (setting.key.starts_with("decoder") && setting.key.ends_with(".threshold"))
      return Yaml::parse(setting.value, setting.origin).number();
  }
  return 0;
}

void ModelSteps::set(const std::string& key, const std::string& value, const std::string& option) {
  step_[key] = yaml_text(value, option);
}

pipeline::Config ModelSteps::configure(bool tracks, const std::filesystem::path& video) const {
  Yaml steps = yaml_node(Yaml::Kind::list, argument_);
  steps.items.push_back(yaml_map({{kind_, yaml_map(step_, argument_)}}, argument_));
  if (tracks) steps.items.push_back(yaml_map({{"track", yaml_map(tracker_, "--track")}}, "--track"));
  Yaml outputs = yaml_node(Yaml::Kind::list, "--save");
  if (!video.empty())
    outputs.items.push_back(yaml_map({{"video", yaml_text(video.filename(), "--save")}}, "--save"));
  Yaml site = yaml_map({{"pipeline", steps}, {"outputs", outputs}}, argument_);
  escape_variables(site);
  return pipeline::read_config(site, {},
                               {.sources = {{"source", "file:///source"}},
                                .prints_by_default = false,
                                .output_folder = video.parent_path()});
}

}  // namespace ocellus::command
