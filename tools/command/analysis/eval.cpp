// `ocellus eval`: scores detectors against annotations.
#include <glib.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "models/support/text.hpp"
#include "pipeline/api/allocator.hpp"
#include "tools/command/analysis/score_report.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct EvalOptions {
  std::vector<std::string> models;
  std::string data;
  std::string truth;
  std::string names;
  std::string classes;
  std::vector<std::string> matches;
  int frames = 0;
  StepOptions steps;
  bool json = false;
  std::string plot;
};

evaluation::ClassChoices class_choices(const EvalOptions& options) {
  evaluation::ClassChoices choices{.only = detail::parse_list(options.classes, "--classes")};
  for (const std::string& match : options.matches) {
    const std::size_t equals = match.find('=');
    const Labels partners =
        equals == std::string::npos ? Labels() : detail::parse_list(match.substr(equals + 1), "--match");
    check(!partners.empty(), "--match: expected the truth's class, = and the model's classes, found '{}'",
          match);
    std::ranges::copy(partners,
                      std::back_inserter(choices.matches[std::string(trimmed(match.substr(0, equals)))]));
  }
  return choices;
}

/// Fails before the models run, which may take long.
void prepare_plot_file(const std::filesystem::path& file) {
  check(lower_case(file.extension().string()) == ".svg" && !is_directory(file),
        "--plot: expected a file that ends in .svg, found '{}'", file.string());
  const std::filesystem::path folder = absolute(file).parent_path();
  std::error_code error;
  create_directories(folder, error);
  check(!error && access(folder.c_str(), W_OK) == 0, "--plot: cannot write to {}: {}", folder.string(),
        error ? error.message() : "no permission");
}

void write_plot(const std::string& file, const std::string& svg) {
  g_autoptr(GError) error = nullptr;
  if (g_file_set_contents(file.c_str(), svg.data(), std::ssize(svg), &error) == FALSE)
    throw RuntimeFailure(message("{}: cannot be written: {}", file, error->message));
}

/// Exports are often all called best.onnx or model.onnx.
void make_names_distinct(std::vector<ModelScores>& models) {
  const auto is_shared = [&](const ModelScores& each) {
    return std::ranges::count(models, each.name, &ModelScores::name) > 1;
  };
  if (std::ranges::none_of(models, is_shared)) return;
  for (ModelScores& each : models) each.name = each.model;
}

ExitStatus evaluate(const EvalOptions& options) {
  install_exit_handler();
  use_one_arena_per_core();
  const evaluation::ClassChoices choices = class_choices(options);
  const evaluation::Truth truth = evaluation::read_truth({options.data, options.truth, options.names});
  check(options.frames == 0 || truth.is_video(), "--frames needs a video");
  for (const std::string& note : truth.notes) report_error(note);
  std::list<Trial> trials;
  for (const std::string& model : options.models)
    trials.emplace_back(model, options.steps, truth, choices, options.frames);
  if (!options.plot.empty()) prepare_plot_file(options.plot);

  const Interruption interruption;
  std::vector<ModelScores> scores;
  for (; !trials.empty(); trials.pop_front()) scores.push_back(trials.front().run());
  make_names_distinct(scores);
  (options.json ? print_score_json : print_score_tables)(scores);
  if (!options.plot.empty()) write_plot(options.plot, score_plot(scores));
  const bool is_complete =
      std::ranges::all_of(scores, [](const ModelScores& each) { return each.failed == 0; });
  return is_complete ? success : failed_while_running;
}

}  // namespace

Command eval_command() {
  const auto options = std::make_shared<EvalOptions>();
  Command command{
      .name = "eval",
      .summary = "Score detectors, and the tracker after them, against annotations",
      .arguments =
          {{"MODEL", &options->models, "", "One or more detectors, to be shown side by side"},
           {"--data", &options->data, "FOLDER|VIDEO", "The pictures, or a video or a folder of its frames",
            true},
           {"--truth", &options->truth, "PATH",
            "A folder of YOLO text files or its data.yaml, a COCO JSON file, or a MOTChallenge gt.txt", true},
           {"--json", &options->json, "", "Print JSON"},
           {"--plot", &options->plot, "FILE.svg", "Draw precision against recall"},
           {"--names", &options->names, "FILE",
            "The names of the truth's classes, if they are not beside it"},
           {"--classes", &options->classes, "A,B", "Score only these classes of the truth"},
           {"--match", &options->matches, "TRUTH=A,B", "The model's classes that stand for one of the truth"},
           {"--frames", &options->frames, "N", "Score only the first N frames of a video"}},
      .run = [options] { return evaluate(*options); }};
  options->steps.add_arguments(command.arguments);
  return command;
}

}  // namespace ocellus::command
