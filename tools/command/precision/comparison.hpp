// What `quantize` and `verify` share: running two forms of a model on the same frames, and the report.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ocellus/runtime/compiled_model.hpp"
#include "tools/command/command.hpp"
#include "tools/command/precision/sampled_frames.hpp"
#include "tools/evaluation/agreement.hpp"

namespace ocellus::command {

struct ComparedModelOptions {
  std::string model;
  std::string model_proc;
  std::string labels_file;

  void add_options(std::vector<Argument>& arguments);
  /// Throws unless it is a model of images. The graph has the settings in its runtime info.
  ResolvedModel resolve() const;
};

/// Runs a model on frames, and keeps its state from one frame of a file to the next.
class FrameRunner {
 public:
  /// `graph` is the model's own, or one with the same inputs and outputs.
  FrameRunner(const ResolvedModel& model, const Model& graph, const std::string& device = "CPU",
              const CompileOptions& options = {});

  /// Returns the outputs of the first sample, which the next call overwrites.
  std::vector<Tensor> infer(const SampledFrame& frame);
  evaluation::Observation observe(const SampledFrame& frame);
  /// For the model under test, outputs that the decoder rejects count as no results.
  evaluation::Observation observe_leniently(const SampledFrame& frame);

 private:
  const ResolvedModel& model_;
  InferRequest request_;
  std::optional<std::pair<std::size_t, Shape>> stream_;
};

/// Whether the graph ranks or selects, so that a near tie can reorder an output or change its shape.
bool makes_choices(const Model& model);
/// Shows what the command is doing, and throws RuntimeFailure if it has been interrupted.
void show_activity(const std::string& activity);
evaluation::Agreement compare_runs(FrameRunner& reference, FrameRunner& other,
                                   std::span<const SampledFrame> frames,
                                   const std::vector<double>& resolutions = {});
/// Prints a line for each output and a few for the results, in which the runs have these names.
void print_agreement(const evaluation::Agreement& agreement, const ResolvedModel& model,
                     const std::string& reference, const std::string& other);

}  // namespace ocellus::command
