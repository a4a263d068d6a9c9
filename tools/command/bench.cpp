// `ocellus bench`: measures a model's load time, latency and throughput.
#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "models/support/text.hpp"
#include "ocellus/runtime/core.hpp"
#include "tools/command/analysis/bench_inputs.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/model_edits.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

using Clock = std::chrono::steady_clock;

struct BenchOptions {
  std::string model;
  std::string device = "CPU";
  ComputePrecision precision = ComputePrecision::f32;
  int threads = 0;
  int streams = 1;  ///< The number of inferences that run at once.
  ModelEdits edits;
  std::vector<std::string> inputs;
  double seconds = 3;
  bool profile = false;
  bool json = false;
};

/// Removes the values of --precision that name no input or output, and returns the last.
ComputePrecision take_compute_precision(std::vector<std::string>& arguments) {
  ComputePrecision precision = ComputePrecision::f32;
  std::erase_if(arguments, [&](const std::string& argument) {
    const bool is_bare = argument.find('=') == std::string::npos;
    if (is_bare) precision = parse_compute_precision(argument);
    return is_bare;
  });
  return precision;
}

struct Timings {
  /// In milliseconds.
  std::vector<double> latencies;
  /// The compiled model's steps (kernel calls), each with its mean time over all inferences.
  std::vector<ProfileEntry> steps;
};

struct Measurement {
  double load_ms = 0;
  double fps = 0;
  /// The lowest and the highest value that each input was fed, by its name.
  std::map<std::string, std::array<float, 2>> input_ranges;
  /// The sorted latencies of all streams, and the profiled steps of the first stream.
  Timings timings;

  double latency(double quantile) const {
    return timings.latencies[std::lround(quantile * static_cast<double>(timings.latencies.size() - 1))];
  }
};

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// Sets a dynamic batch dimension to 1, and fails if any other dimension is dynamic.
void make_static(Model& model) {
  std::map<Port, PartialShape> shapes;
  for (const Port& input : model.inputs()) {
    PartialShape shape = input.shape();
    if (shape.has_rank() && shape.rank() > 0) {
      Dimension& batch = shape[input.layout().axis('N', shape.rank()).value_or(0)];
      if (!batch.is_static()) batch = 1;
    }
    check(shape.is_static(), "input '{}' has the shape {}: give its sizes with --shape", input.any_name(),
          input.shape());
    if (shape != input.shape()) shapes[input] = shape;
  }
  if (!shapes.empty()) model.reshape(shapes);
}

Timings time_request(InferRequest& request, double seconds) {
  Timings timings;
  const Clock::time_point first = Clock::now();
  do {
    const Clock::time_point start = Clock::now();
    request.infer();
    timings.latencies.push_back(milliseconds_since(start));

    const std::vector<ProfileEntry>& steps = request.profile();
    if (timings.steps.size() != steps.size()) timings.steps = steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      double& mean = timings.steps[i].milliseconds;
      mean += (steps[i].milliseconds - mean) / static_cast<double>(timings.latencies.size());
    }
  } while (milliseconds_since(first) < seconds * 1000);
  return timings;
}

Measurement measure(const CompiledModel& model, const BenchInputs& inputs, const BenchOptions& options) {
  Measurement result;
  std::vector<InferRequest> requests;
  for (int i = 0; i < options.streams; ++i) {
    InferRequest& request = requests.emplace_back(model.create_infer_request());
    for (std::size_t input = 0; input < model.inputs().size(); ++input) {
      inputs.fill(input, request.input_tensor(input));
      const std::vector<float> values = request.input_tensor(input).to_vector<float>();
      if (i > 0 || values.empty()) continue;
      const auto [low, high] = std::ranges::minmax(values);
      result.input_ranges[model.input(input).any_name()] = {low, high};
    }
    request.infer();
  }

  const Clock::time_point start = Clock::now();
  std::vector<std::future<Timings>> streams;
  for (InferRequest& request : requests) {
    streams.push_back(std::async(std::launch::async, time_request, std::ref(request), options.seconds));
  }
  result.timings = streams.front().get();
  std::vector<double>& latencies = result.timings.latencies;
  for (std::size_t i = 1; i < streams.size(); ++i) {
    std::ranges::copy(streams[i].get().latencies, std::back_inserter(latencies));
  }
  result.fps = static_cast<double>(latencies.size()) * std::max(options.edits.batch, 1) * 1000 /
               milliseconds_since(start);
  std::ranges::sort(latencies);
  return result;
}

void print_profile(const std::vector<ProfileEntry>& steps) {
  double total = 0;
  for (const ProfileEntry& step : steps) total += step.milliseconds;
  const auto row = [&](const ProfileEntry& step) -> std::vector<std::string> {
    return {message("{:8.3f}", step.milliseconds),
            message("{:5.1f}", 100 * step.milliseconds / total),
            step.flops > 0 ? message("{:7.1f}", step.flops / step.milliseconds / 1e6) : "",
            step.op,
            step.kernel,
            step.node};
  };

  Table table{{"      ms", "    %", "GFLOP/s", "op", "kernel", "node"}};
  std::map<std::pair<std::string, std::string>, std::pair<ProfileEntry, int>> kinds;
  int fallbacks = 0;
  double fallback_time = 0;
  for (const ProfileEntry& step : steps) {
    table.push_back(row(step));
    auto& [sum, count] = kinds[{step.op, step.kernel}];
    sum = {message("{} in total", ++count), step.op, step.kernel, sum.milliseconds + step.milliseconds,
           sum.flops + step.flops};
    if (step.kernel != "reference") continue;
    ++fallbacks;
    fallback_time += step.milliseconds;
  }
  table.emplace_back();
  std::multimap<double, ProfileEntry, std::greater<>> slowest_first;
  for (const auto& [kind, sum] : kinds) slowest_first.emplace(sum.first.milliseconds, sum.first);
  for (const auto& [time, sum] : slowest_first) table.push_back(row(sum));
  print_table(table);
  fmt::print("\n{} of {} steps fall back to the reference, and take {:.1f}% of the time\n\n", fallbacks,
             steps.size(), total > 0 ? 100 * fallback_time / total : 0);
}

void print_text(const Measurement& result, const BenchOptions& options) {
  if (options.profile) print_profile(result.timings.steps);
  std::vector<std::string> ranges;
  for (const auto& [name, range] : result.input_ranges)
    ranges.push_back(message("{} from {:.3g} to {:.3g}", name, range[0], range[1]));
  print_table({
      {"input", join(ranges)},
      {"load", message("{:.1f} ms", result.load_ms)},
      {"latency", message("{:.3f} ms median, {:.3f} min, {:.3f} p99", result.latency(0.5), result.latency(0),
                          result.latency(0.99))},
      {"throughput", message("{:.1f} fps over {} inferences", result.fps, result.timings.latencies.size())},
  });
}

void print_json(const Measurement& result, const BenchOptions& options) {
  nlohmann::ordered_json json{
      {"latency_ms",
       {{"min", result.latency(0)}, {"median", result.latency(0.5)}, {"p99", result.latency(0.99)}}},
      {"fps", result.fps},
      {"load_ms", result.load_ms},
      {"inferences", result.timings.latencies.size()},
      {"input_ranges", result.input_ranges}};
  if (options.profile) json["profile"] = nlohmann::ordered_json::array();
  for (const ProfileEntry& step : result.timings.steps) {
    json["profile"].push_back({{"node", step.node},
                               {"op", step.op},
                               {"kernel", step.kernel},
                               {"ms", step.milliseconds},
                               {"flops", step.flops}});
  }
  fmt::print("{}\n", json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
}

ExitStatus bench(const BenchOptions& options) {
  const Clock::time_point start = Clock::now();
  Model model = load_model(options.model);
  const double read_ms = milliseconds_since(start);
  BenchInputs inputs(options.inputs, options.model, model);
  options.edits.reshape(model);
  inputs.read_files(model);
  make_static(model);
  model = add_builtin_processing(
              model, {.precisions = inputs.with_own_types(options.edits.parsed_precisions(), model)})
              .model;
  const Clock::time_point edited = Clock::now();
  const CompiledModel compiled = Core().compile_model(
      model, options.device,
      {.hint = options.streams > 1 ? PerformanceHint::throughput : PerformanceHint::latency,
       .threads = options.threads,
       .profile = options.profile,
       .precision = options.precision});
  const double load_ms = read_ms + milliseconds_since(edited);

  Measurement result;
  as_runtime_failure([&] { result = measure(compiled, inputs, options); });
  result.load_ms = load_ms;
  (options.json ? print_json : print_text)(result, options);
  return success;
}

}  // namespace

Command bench_command() {
  const auto options = std::make_shared<BenchOptions>();
  Command command{
      .name = "bench",
      .summary = "Time a model",
      .arguments = {model_argument(options->model),
                    device_argument(options->device),
                    {"--input", &options->inputs, "[NAME=]FILE",
                     "A picture, a video's first frame or a .npy file (default: noise in the model's range)"},
                    {"--threads", &options->threads, "N",
                     "Threads inside one inference (default: every core for one stream, else 1)"},
                    {"--streams", &options->streams, "N", "Inferences that run at once (default: 1)"},
                    {"--seconds", &options->seconds, "S", "How long to run (default: 3)"},
                    {"--profile", &options->profile, "", "Show each step's kernel and time"},
                    {"--json", &options->json, "", "Print JSON"}},
      .run = [options] {
        options->precision = take_compute_precision(options->edits.precisions);
        return bench(*options);
      }};
  options->edits.add_arguments(command.arguments);
  Argument& precision = *std::ranges::find(command.arguments, "--precision", &Argument::name);
  precision = {precision.name, &options->edits.precisions, "[NAME=]TYPE",
               "f16 lets the device compute in half precision; with NAME, the type of one input or output"};
  return command;
}

}  // namespace ocellus::command
