// `ocellus inspect`: prints a model's ports, ops, state and resolved settings.
#include <cmath>
#include <nlohmann/json.hpp>

#include "models/resolve.hpp"
#include "ocellus/runtime/core.hpp"
#include "runtime/serving/incremental_runner.hpp"
#include "tools/command/download.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

using OrderedJson = nlohmann::ordered_json;

struct InspectOptions {
  std::string model;
  std::string model_proc;
  std::string labels_file;
  bool json = false;
};

/// The model as stored in its file, and the settings that the GStreamer elements would run it with.
struct Inspection {
  ResolvedModel resolved;
  Model model;
  std::map<std::string, int> ops;
  std::vector<std::string> variables;
  /// The reasons, if any, why the elements cannot run the model with these settings.
  std::vector<std::string> problems;
  /// Empty unless the elements can run the model on images.
  std::optional<serving::IncrementalPotential> incremental;
};

serving::IncrementalPotential incremental_potential_of(const ResolvedModel& resolved) {
  std::vector<serving::Feedback> feedback;
  for (const StatePair& pair : resolved.state) feedback.push_back({pair.input, pair.output, pair.batch_axis});
  try {
    return serving::incremental_potential(resolved.model, feedback, resolved.image.get().typical_format());
  } catch (const Error& error) {
    // A model that cannot run is the kind that most needs inspecting.
    return {error.what()};
  }
}

std::string to_text(const serving::IncrementalPotential& potential, const ImageTensorFormat& format) {
  if (!potential.obstacle.empty()) return "not used, because " + potential.obstacle;
  return message(
      "can skip up to {:.0f}% of the work on the device CPU, with {:.1f} MB of caches for each stream at "
      "{}x{}",
      std::floor(100 * potential.maskable_share), static_cast<double>(potential.cache_bytes) / 1e6,
      format.width, format.height);
}

Inspection examine(const InspectOptions& options) {
  fetch_model(options.model);
  const ResolvedModel resolved = resolve_model({options.model, options.model_proc, options.labels_file});
  Inspection result{resolved, resolved.file.empty() ? resolved.model : Core::read_model(resolved.file)};
  for (const NodePtr& node : result.model.ordered_nodes()) {
    if (!node->is<op::Parameter>() && !node->is<op::Result>()) ++result.ops[std::string(node->type_name())];
    if (const auto* assign = node->as<op::Assign>()) result.variables.push_back(assign->variable);
  }
  const std::string& input_problem = resolved.takes_audio ? resolved.audio.problem : resolved.image.problem;
  if (!input_problem.empty()) result.problems.push_back(input_problem);
  if (!resolved.decoder && resolved.decoder.problem != input_problem) {
    result.problems.push_back(resolved.decoder.problem);
  }
  // The card is shown once, after all the problems.
  for (std::string& problem : result.problems) {
    if (const std::string card = "\n" + resolved.card_to_fill_in; problem.ends_with(card))
      problem.resize(problem.size() - card.size());
  }
  if (!resolved.takes_audio && resolved.image) result.incremental = incremental_potential_of(resolved);
  return result;
}

Table port_table(const Ports& ports) {
  Table table;
  for (const Port& port : ports) {
    table.push_back({port.any_name(), message("{}{}", port.type(), port.shape())});
  }
  return table;
}

void print_section(std::string_view title, const Table& rows) {
  if (rows.empty()) return;
  fmt::print("\n{}\n", title);
  print_table(rows, "  ");
}

void describe_as_text(const Inspection& inspection) {
  const ResolvedModel& resolved = inspection.resolved;
  fmt::print("{} ({})\n", resolved.name, resolved.file.empty() ? "built in" : resolved.file.string());
  print_section("Inputs", port_table(inspection.model.inputs()));
  print_section("Outputs", port_table(inspection.model.outputs()));
  Table ops;
  Table state;
  Table settings;
  Table problems;
  for (const auto& [name, count] : inspection.ops) ops.push_back({name, std::to_string(count)});
  for (const std::string& variable : inspection.variables) state.push_back({variable, "a variable"});
  for (const StatePair& pair : resolved.state) state.push_back({pair.input, "fed from " + pair.output});
  for (const auto& [key, value, origin] : resolved.settings) {
    constexpr std::size_t longest = 48;
    settings.push_back(
        {key, value.size() > longest ? message("{:.{}}...", value, longest - 3) : value, origin});
  }
  for (const std::string& problem : inspection.problems) problems.push_back({problem});
  print_section("Ops", ops);
  print_section("State", state);
  print_section("Settings", settings);
  if (inspection.incremental)
    print_section("Incremental inference",
                  {{to_text(*inspection.incremental, resolved.image.get().typical_format())}});
  print_section("Unresolved", problems);
  if (!resolved.card_to_fill_in.empty()) fmt::print("\n{}\n", resolved.card_to_fill_in);
}

/// A dynamic dimension is written as -1, and a shape of unknown rank as null.
OrderedJson port_json(const Ports& ports) {
  OrderedJson list = OrderedJson::array();
  for (const Port& port : ports) {
    OrderedJson sizes;
    if (const PartialShape shape = port.shape(); shape.has_rank()) {
      sizes = OrderedJson::array();
      for (const Dimension size : shape.dimensions()) sizes.push_back(size.is_static() ? size.size() : -1);
    }
    list.push_back({{"name", port.any_name()}, {"type", to_string(port.type())}, {"shape", sizes}});
  }
  return list;
}

void describe_as_json(const Inspection& inspection) {
  const ResolvedModel& resolved = inspection.resolved;
  OrderedJson json{{"name", resolved.name},
                   {"file", resolved.file.empty() ? OrderedJson() : OrderedJson(resolved.file.string())},
                   {"inputs", port_json(inspection.model.inputs())},
                   {"outputs", port_json(inspection.model.outputs())},
                   {"ops", inspection.ops},
                   {"state", OrderedJson::array()},
                   {"settings", OrderedJson::object()},
                   {"problems", inspection.problems}};
  for (const std::string& variable : inspection.variables) json["state"].push_back({{"variable", variable}});
  for (const StatePair& pair : resolved.state)
    json["state"].push_back({{"input", pair.input}, {"output", pair.output}});
  for (const auto& [key, value, origin] : resolved.settings) {
    json["settings"][key] = {{"value", value}, {"origin", origin}};
  }
  if (!resolved.card_to_fill_in.empty()) json["card"] = resolved.card_to_fill_in;
  if (const auto& potential = inspection.incremental) {
    json["incremental"] = potential->obstacle.empty()
                              ? OrderedJson{{"maskable_share", potential->maskable_share},
                                            {"cache_bytes", potential->cache_bytes}}
                              : OrderedJson{{"obstacle", potential->obstacle}};
  }
  fmt::print("{}\n", json.dump(2, ' ', false, OrderedJson::error_handler_t::replace));
}

}  // namespace

Command inspect_command() {
  const auto options = std::make_shared<InspectOptions>();
  return {.name = "inspect",
          .summary = "Show a model's ports, ops and state, and the settings it will be run with",
          .arguments = {model_argument(options->model),
                        {"--model-proc", &options->model_proc, "FILE",
                         "Same as the elements' model-proc property"},
                        {"--labels-file", &options->labels_file, "FILE",
                         "Same as the elements' labels-file property"},
                        {"--json", &options->json, "", "Print JSON"}},
          .run = [options] {
            (options->json ? describe_as_json : describe_as_text)(examine(*options));
            return success;
          }};
}

}  // namespace ocellus::command
