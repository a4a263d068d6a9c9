#include "tools/command/precision/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/self_contained.hpp"
#include "ocellus/runtime/core.hpp"
#include "tools/command/download.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

Tensor initial_state(const Port& input) {
  Shape shape;
  const PartialShape declared = input.shape();
  for (std::size_t axis = 0; declared.has_rank() && axis < declared.rank(); ++axis)
    shape.push_back(declared[axis].is_static() ? declared[axis].size() : 1);
  return {input.type(), shape};
}

Sample sample_of(const std::vector<Tensor>& outputs, const SampledFrame& frame) {
  return {outputs, frame.plan.placement, frame.plan.format.width, frame.plan.format.height};
}

}  // namespace

void ComparedModelOptions::add_options(std::vector<Argument>& arguments) {
  arguments.insert(arguments.end(), {{"--model-proc", &model_proc, "FILE", "A DL Streamer model-proc file"},
                                     {"--labels-file", &labels_file, "FILE",
                                      "The names of the model's classes, one on each line"}});
}

ResolvedModel ComparedModelOptions::resolve() const {
  fetch_model(model);
  ResolvedModel resolved = resolve_self_contained_model({model, model_proc, labels_file});
  check(!resolved.takes_audio, "{}: it is a model of sound, and this command takes only models of images",
        model);
  resolved.image.get();  // Throws unless the preprocessing is known.
  return resolved;
}

FrameRunner::FrameRunner(const ResolvedModel& model, const Model& graph, const std::string& device,
                         const CompileOptions& options)
    : model_(model), request_(Core().compile_model(graph, device, options).create_infer_request()) {}

std::vector<Tensor> FrameRunner::infer(const SampledFrame& frame) {
  const std::pair stream(frame.file, frame.input.shape());
  const bool continues = stream_ == stream;
  stream_ = stream;
  if (!continues) request_.reset_state();
  for (const StatePair& pair : model_.state) {
    request_.set_tensor(pair.input, continues ? request_.tensor(pair.output).clone()
                                              : initial_state(model_.model.input(pair.input)));
  }
  std::vector<Tensor> outputs = request_.infer(std::vector{frame.input});
  const std::int64_t batch = frame.input.shape()[0];
  for (Tensor& output : outputs) {
    Shape shape = output.shape();
    if (batch == 1 || shape.empty() || shape[0] != batch) continue;
    shape[0] = 1;
    output = Tensor(output.type(), shape, output.bytes());
  }
  return outputs;
}

evaluation::Observation FrameRunner::observe(const SampledFrame& frame) {
  evaluation::Observation seen{infer(frame)};
  if (model_.decoder) seen.decode(model_.decoder.get(), sample_of(seen.outputs, frame));
  return seen;
}

evaluation::Observation FrameRunner::observe_leniently(const SampledFrame& frame) {
  evaluation::Observation seen{infer(frame)};
  try {
    if (model_.decoder) seen.decode(model_.decoder.get(), sample_of(seen.outputs, frame));
  } catch (const Error&) {
    seen.candidates = {};
  }
  return seen;
}

bool makes_choices(const Model& model) {
  constexpr std::array ops{"TopK",     "NonMaxSuppression", "MulticlassNms", "MatrixNms",
                           "Proposal", "DetectionOutput",   "NonZero",       "CTCGreedyDecoder"};
  return std::ranges::any_of(ops, [&](const char* op) { return model.count(op) > 0; }) ||
         !std::ranges::all_of(model.outputs(), [](const Port& output) { return is_float(output.type()); });
}

void show_activity(const std::string& activity) {
  if (Interruption::requested()) throw RuntimeFailure("interrupted");
  show_progress(activity);
}

evaluation::Agreement compare_runs(FrameRunner& reference, FrameRunner& other,
                                   std::span<const SampledFrame> frames,
                                   const std::vector<double>& resolutions) {
  evaluation::Agreement agreement(resolutions);
  for (const SampledFrame& frame : frames) {
    show_activity(message("comparing: frame {} of {}", agreement.frames() + 1, frames.size()));
    const evaluation::Observation expected = reference.observe(frame);
    agreement.add(frame.name, expected, other.observe_leniently(frame));
  }
  show_progress("");
  return agreement;
}

void print_agreement(const evaluation::Agreement& agreement, const ResolvedModel& model,
                     const std::string& reference, const std::string& other) {
  Table rows;
  for (std::size_t i = 0; i < agreement.outputs().size(); ++i) {
    const evaluation::Agreement::Output& output = agreement.outputs()[i];
    rows.push_back({message("output '{}'", model.model.output(i).any_name()),
                    std::isfinite(output.max_difference)
                        ? message("relative error {:.3g}%, largest difference {:.3g}",
                                  100 * output.relative_error(), output.max_difference)
                        : "differs in its shape, or has infinity or NaN"});
  }
  if (agreement.tensor_error() > 0.01 && makes_choices(model.model))
    rows.push_back({"", "(the model sorts or selects in its graph, so rows may have changed places)"});
  const evaluation::Agreement::Results& results = agreement.results();
  if (!model.decoder) {
    rows.push_back({"results", "not compared, since the model has no decoder"});
  } else if (results.in_reference + results.in_other == 0) {
    rows.push_back({"results", "none from either"});
  } else {
    rows.push_back({"results", message("{} from {}, {} from {}; {} missing, {} extra", results.in_reference,
                                       reference, results.in_other, other, results.missing, results.extra)});
    rows.push_back({"agreement", message("{:.1f}%", 100 * (1 - results.deviation()))});
    if (agreement.worst_deviation() >= 0.001) {
      rows.push_back({"worst frame", message("{:.1f}% in {}", 100 * (1 - agreement.worst_deviation()),
                                             agreement.worst_frame())});
    }
  }
  print_table(rows, "  ");
}

}  // namespace ocellus::command
