// `ocellus quantize`: calibrates a model on the user's frames, and writes it as IR with 8-bit layers.
#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

#include "models/support/text.hpp"
#include "runtime/core/sorting.hpp"
#include "runtime/quantizer/quantizer.hpp"
#include "tools/command/analysis/bench_inputs.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/precision/comparison.hpp"
#include "tools/command/precision/staged_model.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct QuantizeOptions {
  ComparedModelOptions model;
  std::string output;
  std::vector<std::string> sources;
  int frames = 100;
  double agreement = 0.98;
};

/// A model with no decoder has only its tensors to be judged by, and they move more than results do.
double deviation_of(const evaluation::Agreement& agreement, const ResolvedModel& model) {
  return model.decoder ? agreement.results().deviation() : agreement.tensor_error() / 2;
}

/// Measures candidates against what the float model gave for some of the calibration frames.
class CandidateJudge {
 public:
  CandidateJudge(const ResolvedModel& model, const std::vector<SampledFrame>& frames) : model_(model) {
    constexpr std::size_t max_frames = 32;
    constexpr std::size_t max_bytes = std::size_t{256} << 20U;
    FrameRunner runner(model, model.model);
    // Each round is spread over all the frames, since the first rounds may already give enough.
    const std::size_t rounds = (frames.size() + max_frames - 1) / max_frames;
    std::size_t bytes = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
      for (std::size_t i = round; i < frames.size() && cases_.size() < max_frames && bytes < max_bytes;
           i += rounds) {
        show_activity("running the float model");
        evaluation::Observation seen = runner.observe(frames[i]);
        if (model.decoder && seen.result_count() == 0) continue;
        if (!ranks_by_tensors(seen)) seen.outputs.clear();
        for (Tensor& output : seen.outputs) {
          output = output.clone();
          bytes += output.byte_size();
        }
        cases_.push_back({&frames[i], std::move(seen)});
      }
    }
    check(
        !cases_.empty(),
        "--calibrate: {} finds nothing in these frames, so they cannot show what it needs. Give frames that "
        "show what it should find",
        model.name);
    sort_stably_by(cases_, [](const Case& each) { return -each.expected.result_count(); });
  }

  double operator()(const Model& candidate, quantizer::Purpose purpose) const {
    constexpr std::size_t ranking_frames = 4;
    const bool ranks = purpose == quantizer::Purpose::ranking;
    FrameRunner runner(model_, candidate);
    evaluation::Agreement agreement;
    for (const Case& each :
         std::span(cases_).first(ranks ? std::min(ranking_frames, cases_.size()) : cases_.size()))
      agreement.add(each.frame->name, each.expected, runner.observe_leniently(*each.frame));
    if (ranks && !agreement.outputs().empty()) return agreement.tensor_error();
    return deviation_of(agreement, model_);
  }

 private:
  struct Case {
    const SampledFrame* frame = nullptr;
    evaluation::Observation expected;
  };

  /// A few classes say little about the noise, whereas a detector's tensors are mostly background.
  bool ranks_by_tensors(const evaluation::Observation& seen) const {
    return !model_.decoder || (!model_.decoder.get().finds_objects() && !seen.reported.description.mask);
  }

  const ResolvedModel& model_;
  std::vector<Case> cases_;
};

double thread_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e3 * static_cast<double>(now.tv_sec) + 1e-6 * static_cast<double>(now.tv_nsec);
}

/// The two take turns, and CPU time is counted, so that other work on the machine affects neither.
std::array<double, 2> median_milliseconds(std::array<FrameRunner*, 2> runners, const SampledFrame& frame) {
  std::array<std::vector<double>, 2> times;
  const double start = thread_milliseconds();
  while (times[0].size() < 3 || (times[0].size() < 200 && thread_milliseconds() - start < 500)) {
    show_activity("timing");
    for (std::size_t i = 0; i < runners.size(); ++i) {
      const double before = thread_milliseconds();
      runners[i]->infer(frame);
      times[i].push_back(thread_milliseconds() - before);
    }
  }
  show_progress("");
  for (std::vector<double>& each : times) std::ranges::sort(each);
  return {times[0][times[0].size() / 2], times[1][times[1].size() / 2]};
}

void print_layers(const quantizer::Quantized& quantized) {
  constexpr std::size_t max_names = 8;
  std::vector<std::string> names = quantized.float_layers;
  fmt::print("{} of {} layers are in int8, with {:.0f}% of the multiplications.\n", quantized.integer_layers,
             quantized.integer_layers + names.size(), 100 * quantized.integer_share);
  if (names.empty()) return;
  const std::size_t others = names.size() - std::min(names.size(), max_names);
  names.resize(names.size() - others);
  fmt::print("  Kept in float: {}{}\n", join(names), others > 0 ? message(" and {} more", others) : "");
}

void print_speed(double original, double quantized) {
  fmt::print("On one core of this machine, a frame takes {:.3g} ms in float and {:.3g} ms in int8: ",
             original, quantized);
  if (original >= 1.05 * quantized) {
    fmt::print("a speed-up of {:.2f}.\n", original / quantized);
  } else {
    fmt::print(
        "there is no speed-up.\nKeep the float model, unless the file is for another machine or device.\n");
  }
}

void warn_of_weak_evidence(const evaluation::Agreement& agreement, const ResolvedModel& model,
                           const QuantizeOptions& options, std::size_t given) {
  constexpr std::size_t advised_frames = 20;
  if (model.decoder && agreement.results().in_reference == 0) {
    report_error(
        "warning: the model finds nothing in the frames that were held out, so its results are untested");
  } else if (deviation_of(agreement, model) > 2 * (1 - options.agreement)) {
    report_error(
        message("warning: on the frames that were held out, the agreement is well below {:g}%. "
                "Calibrate on more frames, or on more varied ones",
                100 * options.agreement));
  } else if (given < advised_frames) {
    report_error(message("warning: {} cannot show all that a camera will see; give {} or more",
                         counted(static_cast<std::int64_t>(given), "frame"), advised_frames));
  }
}

quantizer::Quantized calibrate(const Model& prepared, const ResolvedModel& model,
                               const std::vector<SampledFrame>& frames, const QuantizeOptions& options) {
  const CandidateJudge judge(model, frames);
  quantizer::Calibration calibration{.input_range = range_of(model.image.get().format),
                                     .deviation = std::cref(judge),
                                     .max_deviation = 1 - options.agreement,
                                     .progress = show_activity};
  for (const SampledFrame& frame : frames) calibration.samples.push_back(frame.input);
  std::optional<quantizer::Quantized> quantized;
  as_runtime_failure([&] { quantized = quantizer::quantize(prepared, calibration); });
  if (quantized.value().integer_layers == 0) {
    throw RuntimeFailure(
        message("{}: no layer can be in int8 with an agreement of {:g}%, so nothing is written; try a lower "
                "--agreement",
                options.model.model, 100 * options.agreement));
  }
  return std::move(quantized).value();
}

ExitStatus quantize(const QuantizeOptions& options) {
  install_exit_handler();
  check(options.agreement < 1, "--agreement: expected a fraction below 1, such as 0.95, found {}",
        options.agreement);
  const ResolvedModel model = options.model.resolve();
  check(model.image.get().frames == 0,
        "{}: it takes clips, and only a model of single images can be quantised", options.model.model);
  const auto name = [&] { return options.model.model; };
  const Model prepared = with_context(name, [&] { return quantizer::prepare(model.model); });
  const Interruption interruption;
  const StagedModel staged(options.output, model.file);
  // If IR cannot express the model, that shows before the long work.
  with_context(name, [&] { staged.write(prepared); });

  std::vector<SampledFrame> frames;
  std::vector<SampledFrame> held_out;
  for (SampledFrame& frame : sample_frames(options.sources, "--calibrate", model, options.frames))
    ((frames.size() + held_out.size()) % 5 == 1 ? held_out : frames).push_back(std::move(frame));
  check(!held_out.empty(),
        "--calibrate: one frame is not enough, since some are held out to test the result");
  const quantizer::Quantized quantized = calibrate(prepared, model, frames, options);

  evaluation::Agreement agreement;
  std::array<double, 2> times{};
  std::uintmax_t size = 0;
  as_runtime_failure([&] {
    // What is measured is the file, read as its users will read it.
    const ResolvedModel written = resolve_model({staged.write(quantized.model)});
    written.image.get();
    if (model.decoder) written.decoder.get();
    FrameRunner original(model, model.model, "CPU", {.threads = 1});
    // The original's decoder is used, since an attribute may be named after its model's file.
    FrameRunner integer(model, written.model, "CPU", {.threads = 1});
    agreement = compare_runs(original, integer, held_out);
    times = median_milliseconds({&original, &integer}, held_out.front());
    size = staged.commit();
  });

  fmt::print("Wrote {} ({:.3g} MB with its .bin), calibrated on {}.\n", options.output,
             static_cast<double>(size) / 1e6, counted(std::ssize(frames), "frame"));
  print_layers(quantized);
  fmt::print("Against the float model, on {} held out from calibration:\n",
             counted(agreement.frames(), "frame"));
  print_agreement(agreement, model, "float", "int8");
  print_speed(times[0], times[1]);
  std::fflush(stdout);
  warn_of_weak_evidence(agreement, model, options, frames.size() + held_out.size());
  return success;
}

}  // namespace

Command quantize_command() {
  const auto options = std::make_shared<QuantizeOptions>();
  Command command{
      .name = "quantize",
      .summary = "Write a model in int8, calibrated on your own pictures or video",
      .arguments = {model_argument(options->model.model),
                    {"OUT", &options->output, "",
                     "The .xml file to write; the weights go to the .bin beside it"},
                    {"--calibrate", &options->sources, "FOLDER|VIDEO...",
                     "Pictures or videos like those that the model will see", true},
                    {"--frames", &options->frames, "N", "How many frames to take from them (default: 100)"},
                    {"--agreement", &options->agreement, "A",
                     message("Keep layers in float until the results agree this well (default: {})",
                             options->agreement)}},
      .run = [options] { return quantize(*options); }};
  options->model.add_options(command.arguments);
  return command;
}

}  // namespace ocellus::command
