// `ocellus detect`: runs a model on pictures, videos or cameras, with no pipeline file.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "pipeline/api/allocator.hpp"
#include "tools/command/analysis/detect_inputs.hpp"
#include "tools/command/analysis/model_steps.hpp"
#include "tools/command/analysis/source_batch.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/process_limits.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct DetectOptions {
  std::string model;
  std::vector<std::string> sources;
  bool track = false;
  std::string save;
  std::string classes;
  StepOptions steps;
  bool quiet = false;
};

/// Prints JSON lines. Several files are analysed at once, but the lines of pictures keep their order.
class LinePrinter {
 public:
  explicit LinePrinter(const std::vector<DetectInput>& inputs) : inputs_(inputs) {}

  void add(std::size_t input, const std::string& line) {
    if (!inputs_[input].is_picture) return print(line + "\n");
    held_[input].lines += line + "\n";
  }

  void end(std::size_t input) {
    if (inputs_[input].is_picture) held_[input].has_ended = true;
    for (; next_ < inputs_.size(); ++next_) {
      if (!inputs_[next_].is_picture) continue;
      if (!held_[next_].has_ended) return;
      print(held_.extract(next_).mapped().lines);
    }
  }

 private:
  struct Held {
    std::string lines;
    bool has_ended = false;
  };

  static void print(const std::string& text) {
    if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0)
      throw RuntimeFailure("cannot write to the standard output");
  }

  const std::vector<DetectInput>& inputs_;
  std::map<std::size_t, Held> held_;
  std::size_t next_ = 0;
};

class DetectRun {
 public:
  DetectRun(const DetectOptions& options, const ModelSteps& steps)
      : options_(options),
        is_audio_(static_cast<bool>(steps.model().audio)),
        inputs_(list_inputs(options.sources, is_audio_)),
        printer_(inputs_) {
    std::filesystem::path sample;
    if (!options.save.empty()) {
      copies_ = unused_paths(inputs_, options.save);
      // The checks of a video output include its encoder, which pictures do not need.
      const bool has_video = !std::ranges::all_of(inputs_, &DetectInput::is_picture);
      sample = unused_paths({{.copy = has_video ? "copy.mp4" : "copy.png"}}, options.save).front();
    }
    config_ = steps.configure(options.track, sample);
  }

  ExitStatus run() {
    SourceBatch batch{.size = inputs_.size(),
                      .source = std::bind_front(&DetectRun::source_of, this),
                      .on_frame = std::bind_front(&DetectRun::on_frame, this),
                      .on_end = std::bind_front(&DetectRun::on_end, this)};
    // On a terminal the lines themselves show the progress.
    if (!options_.quiet && isatty(STDOUT_FILENO) == 0) batch.title = "";
    total_.elapsed = run_batch(batch);
    if (!options_.quiet) report_totals();
    return failures_ == 0 ? success : failed_while_running;
  }

 private:
  static constexpr std::size_t max_listed_copies = 10;

  pipeline::Source source_of(std::size_t index) const {
    pipeline::Source source = config_.sources.front();
    source.name = inputs_[index].name;
    source.uri = inputs_[index].uri;
    source.file_in_folder = inputs_[index].file;
    if (!copies_.empty()) source.outputs.front().path = copies_[index];
    return source;
  }

  bool on_frame(std::size_t index, const AnalysedFrame& frame) {
    if (!is_audio_ || !frame.results().empty())
      printer_.add(index, to_json(frame.results(), frame.timestamp()));
    return true;
  }

  void on_end(std::size_t index, const SourceStatus& status) {
    printer_.end(index);
    total_.frames += status.frames;
    total_.position += status.position;
    if (!status.error.empty()) ++failures_;
    if (std::error_code ignored; copies_.empty() || !exists(copies_[index], ignored)) return;
    ++saved_;
    const bool is_renamed = copies_[index].filename() != inputs_[index].copy.filename();
    if (!options_.quiet && (inputs_.size() <= max_listed_copies || is_renamed))
      report(message("{}: wrote {}", inputs_[index].name, copies_[index].string()));
  }

  void report_totals() const {
    if (total_.frames > 0) report(throughput_text(total_, is_audio_));
    if (inputs_.size() > max_listed_copies && saved_ > 0)
      report(message("wrote {} to {}", counted(saved_, "file"), options_.save));
    if (inputs_.size() > 1 && failures_ > 0)
      report(message("{} of {} sources failed", failures_, inputs_.size()));
  }

  const DetectOptions& options_;
  const bool is_audio_;
  const std::vector<DetectInput> inputs_;
  LinePrinter printer_;
  /// Empty without --save.
  std::vector<std::filesystem::path> copies_;
  pipeline::Config config_;
  SourceStatus total_;
  std::int64_t failures_ = 0;
  std::int64_t saved_ = 0;
};

ExitStatus detect(const DetectOptions& options) {
  install_exit_handler();
  raise_open_file_limit();
  use_one_arena_per_core();
  ModelSteps steps(options.model, options.steps);
  if (!options.classes.empty()) steps.set("classes", options.classes, "--classes");
  check(!options.track || steps.finds_objects(), "--track needs a detector, and {} finds no objects",
        steps.model().name);
  check(options.track || !steps.has_tracker_settings(), "--set: the tracker's keys need --track");
  DetectRun run(options, steps);
  // With SIGPIPE ignored, a closed pipe still lets the saved videos be finished.
  std::signal(SIGPIPE, SIG_IGN);
  const Interruption interruption;
  return run.run();
}

}  // namespace

Command detect_command() {
  const auto options = std::make_shared<DetectOptions>();
  Command command{
      .name = "detect",
      .summary = "Run a model on pictures, videos or cameras, and print a line of JSON for each frame",
      .arguments = {model_argument(options->model),
                    {"SOURCE", &options->sources, "", "Pictures, videos, folders, globs or cameras' URIs"},
                    {"--track", &options->track, "", "Give each object an id that lasts from frame to frame"},
                    {"--save", &options->save, "DIR",
                     "Save copies with the results drawn. No file is replaced"},
                    {"--classes", &options->classes, "A,B", "Report only these classes"},
                    {"--quiet", &options->quiet, "", "Report only warnings and errors"}},
      .run = [options] { return detect(*options); }};
  options->steps.add_arguments(command.arguments);
  return command;
}

}  // namespace ocellus::command
