// `ocellus verify`: compares a device or a precision with the CPU in f32, on the user's own frames.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "ocellus/runtime/core.hpp"
#include "runtime/quantizer/quantizer.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/precision/comparison.hpp"
#include "tools/command/precision/resolution.hpp"
#include "tools/command/progress.hpp"

namespace ocellus::command {
namespace {

using Json = nlohmann::ordered_json;

struct VerifyOptions {
  ComparedModelOptions model;
  std::string device = "CPU";
  std::string precision;
  std::vector<std::string> data;
  int frames = 32;
  bool json = false;
};

struct Verdict {
  ExitStatus status = success;
  std::string reason;

  const char* word() const {
    return status == success ? "agrees" : status == inconclusive ? "inconclusive" : "differs";
  }
};

struct Tolerance {
  double tensors = 0;
  double results = 0;
  double one_frame = 0;
  /// What the type resolves of the range from 0 to 1: a byte's step, or a float's decimal digits.
  double probability = 0;
};

/// In a quantised model, the least difference in a sum can move a value by a whole step.
Tolerance tolerance_for(const Model& model, ComputePrecision precision) {
  if (quantizer::is_quantized(model)) return {0.25, 0.06, 0.5, 1.0 / 255};
  return precision == ComputePrecision::f16 ? Tolerance{0.05, 0.02, 0.5, 1e-3}
                                            : Tolerance{0.005, 0.005, 0.1, 1e-6};
}

Verdict judge(const evaluation::Agreement& agreement, const ResolvedModel& model,
              const Tolerance& tolerance) {
  const evaluation::Agreement::Results& results = agreement.results();
  if (results.deviation() > tolerance.results) {
    return {failed_while_running, message("the results agree to {:.1f}%, and {:g}% is needed",
                                          100 * (1 - results.deviation()), 100 * (1 - tolerance.results))};
  }
  if (agreement.worst_deviation() > tolerance.one_frame)
    return {failed_while_running, message("the results differ in {}", agreement.worst_frame())};
  const bool has_close_tensors = agreement.tensor_error() <= tolerance.tensors;
  if (!has_close_tensors && (!model.decoder || !makes_choices(model.model))) {
    return {failed_while_running,
            message("an output's relative error is over the limit of {:g}%", 100 * tolerance.tensors)};
  }
  if (model.decoder && results.in_reference == 0) {
    return {inconclusive,
            "the model finds nothing in these frames, so there are no results to compare. Give frames that "
            "show what it should find"};
  }
  if (std::ranges::all_of(agreement.outputs(), &evaluation::Agreement::Output::is_blank))
    return {inconclusive, "the model's outputs are all zero, or nearly, for these frames. Give other frames"};
  if (std::ranges::all_of(agreement.outputs(), [](const auto& output) { return output.max_difference == 0; }))
    return {success, "the outputs are identical"};
  if (!model.decoder) return {success, "the outputs are within the limit"};
  return {success, has_close_tensors
                       ? "the outputs and the results are within the limits"
                       : "the results are within the limit. The outputs need not be, since this "
                         "model sorts or selects inside its graph"};
}

Json verdict_json(const evaluation::Agreement& agreement, const ResolvedModel& model,
                  const std::string& device, const VerifyOptions& options, const Verdict& verdict) {
  Json json{{"verdict", verdict.word()},
            {"reason", verdict.reason},
            {"device", device},
            {"precision", options.precision.empty() ? "f32" : options.precision},
            {"frames", agreement.frames()},
            {"outputs", Json::array()},
            {"results", nullptr}};
  for (std::size_t i = 0; i < agreement.outputs().size(); ++i) {
    json["outputs"].push_back({{"name", model.model.output(i).any_name()},
                               {"relative_error", agreement.outputs()[i].relative_error()},
                               {"max_difference", agreement.outputs()[i].max_difference}});
  }
  if (const evaluation::Agreement::Results& results = agreement.results(); model.decoder) {
    json["results"] = {
        {"reference", results.in_reference},
        {"device", results.in_other},
        {"missing", results.missing},
        {"extra", results.extra},
        {"agreement", results.in_reference + results.in_other > 0 ? Json(1 - results.deviation()) : Json()},
        {"worst_frame", agreement.worst_frame().empty() ? Json() : Json(agreement.worst_frame())}};
  }
  return json;
}

void print_verdict(const evaluation::Agreement& agreement, const ResolvedModel& model,
                   const std::string& name, const Verdict& verdict) {
  fmt::print("{} against CPU in f32, on {}:\n", name, counted(agreement.frames(), "frame"));
  print_agreement(agreement, model, "the reference", name);
  fmt::print("{} {}{}: {}.\n", name, verdict.status == inconclusive ? "is " : "",
             verdict.status == inconclusive ? "not verified" : verdict.word(), verdict.reason);
}

/// AUTO and MULTI may give any frame to any member, though a short run reaches only one.
std::vector<std::string> devices_behind(const std::string& name) {
  const Core core;
  // This reports a list that is malformed.
  core.device(name);
  std::vector<std::string> devices;
  if (name == "AUTO") {
    devices = core.available_devices();
    std::erase_if(devices,
                  [](const std::string& device) { return device != "GPU" && !device.starts_with("GPU."); });
    devices.emplace_back("CPU");
  } else if (name.starts_with("AUTO:") || name.starts_with("MULTI:")) {
    std::istringstream list(name.substr(name.find(':') + 1));
    for (std::string member; std::getline(list, member, ',');) {
      std::erase(member, ' ');
      devices.push_back(member);
    }
  } else {
    devices.push_back(name);
  }
  return devices;
}

ExitStatus verify(const VerifyOptions& options) {
  install_exit_handler();
  const ComputePrecision precision = parse_compute_precision(options.precision);
  const ResolvedModel model = options.model.resolve();
  const std::vector<std::string> devices = devices_behind(options.device);
  const Tolerance tolerance = tolerance_for(model.model, precision);
  const std::vector<double> resolutions = output_resolutions(model.model, tolerance.probability);
  std::vector<SampledFrame> frames;
  ExitStatus status = success;
  Json worst;
  Json members = Json::array();
  for (const std::string& device : devices) {
    // Each device gets a new reference, whose state starts afresh.
    FrameRunner reference(model, model.model);
    FrameRunner tested(model, model.model, device, {.precision = precision});
    const Interruption interruption;
    if (frames.empty()) frames = sample_frames(options.data, "--data", model, options.frames);
    evaluation::Agreement agreement;
    as_runtime_failure([&] { agreement = compare_runs(reference, tested, frames, resolutions); });
    const Verdict verdict = judge(agreement, model, tolerance);
    members.push_back(verdict_json(agreement, model, device, options, verdict));
    if (worst.is_null() || (status != failed_while_running && verdict.status != success)) {
      status = verdict.status;
      worst = members.back();
    }
    if (!options.json) {
      print_verdict(agreement, model,
                    message("{} in {}", device, precision == ComputePrecision::f16 ? "f16" : "f32"), verdict);
    }
  }
  if (devices.size() > 1) worst["members"] = members;
  if (options.json) fmt::print("{}\n", worst.dump(2, ' ', false, Json::error_handler_t::replace));
  return status;
}

}  // namespace

Command verify_command() {
  const auto options = std::make_shared<VerifyOptions>();
  Command command{
      .name = "verify",
      .summary = "Check that a device or a precision gives the results of the CPU in f32",
      .arguments = {model_argument(options->model.model),
                    device_argument(options->device),
                    precision_argument(options->precision),
                    {"--data", &options->data, "FOLDER|VIDEO...", "Pictures or videos to compare on", true},
                    {"--frames", &options->frames, "N", "How many frames to take from them (default: 32)"},
                    {"--json", &options->json, "", "Print JSON"}},
      .run = [options] { return verify(*options); }};
  options->model.add_options(command.arguments);
  return command;
}

}  // namespace ocellus::command
