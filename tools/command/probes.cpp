#include "tools/command/probes.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <thread>
#include <utility>

#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"
#include "tools/command/process_limits.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

constexpr std::size_t max_probes_at_once = 64;
/// A probe that has not returned this long after its stop request is left behind, with its thread.
constexpr std::chrono::seconds probe_stop_time{3};

void run_probe(Probe& probe, double seconds) {
  std::stop_source stop;
  std::packaged_task task([type = find_element_class(probe.element), values = probe.properties,
                           token = stop.get_token()] { return type->probe(type->check(values), token); });
  std::future<std::optional<Answer>> outcome = task.get_future();
  std::thread(std::move(task)).detach();
  if (outcome.wait_for(std::chrono::duration<double>(std::min(seconds, 86400.0))) ==
      std::future_status::timeout)
    stop.request_stop();
  std::string error = message("no answer within {} s", seconds);
  try {
    if (outcome.wait_for(probe_stop_time) == std::future_status::ready) {
      probe.answer = outcome.get();
      return;
    }
  } catch (const std::exception& failure) {
    if (!stop.stop_requested()) error = without_full_stop(without_passwords(failure.what()));
  }
  std::ranges::replace_if(error, [](char each) { return g_ascii_iscntrl(each); }, ' ');
  probe.error = error;
}

void add_source_probes(const pipeline::Source& entry, std::vector<Probe>& probes) {
  if (entry.is_pushed()) return;
  // A folder is represented by its first file.
  const pipeline::Source source = entry.stream(0);
  Probe probe{"source " + source.name, "src", source.properties};
  probe.properties[source.uri.empty() ? "launch" : "uri"] = source.uri.empty() ? source.launch : source.uri;
  if (source.is_audio()) probe.properties["media"] = std::string("audio");
  const auto record_uri = probe.properties.extract("record-uri");
  probes.push_back(probe);
  if (!record_uri || value_text(record_uri.mapped()).empty()) return;
  probe.name += ", record-uri";
  probe.properties.erase("launch");
  probe.properties["uri"] = record_uri.mapped();
  probes.push_back(probe);
}

void add_publisher_probes(pipeline::Source source, std::vector<Probe>& probes) {
  for (const pipeline::Step* step : source.steps_with("address")) {
    const auto text = [&](const char* key) {
      return step->properties.contains(key) ? value_text(step->properties.at(key)) : "";
    };
    const auto is_its_output = [&](const pipeline::Output& output) {
      return output.writer && &*output.writer == step;
    };
    const auto output = std::ranges::find_if(source.outputs, is_its_output);
    Probe probe{
        message("{} at {}", output != source.outputs.end() ? "output " + output->name : "step " + step->name,
                text("url").empty() ? text("address") : url_origin(text("url"))),
        step->kind, step->properties};
    probe.properties.erase("stream");
    const auto is_same = [&](const Probe& other) {
      return other.name == probe.name && other.properties == probe.properties;
    };
    if (std::ranges::none_of(probes, is_same)) probes.push_back(std::move(probe));
  }
}

void add_store_probes(pipeline::Source source, std::vector<Probe>& probes) {
  for (const pipeline::Step* step : source.steps_with("recording")) {
    const PropertyValue& path = step->properties.at("path");
    Probe probe{
        "store " + std::filesystem::path(value_text(path)).filename().string(), step->kind, {{"path", path}}};
    if (std::ranges::count(probes, probe.properties, &Probe::properties) == 0)
      probes.push_back(std::move(probe));
  }
}

}  // namespace

Argument probe_timeout_argument(double& seconds) {
  return {"--timeout", &seconds, "SECONDS",
          message("How long to wait for each answer (default: {})", seconds)};
}

void run_probes(std::vector<Probe>& probes, double seconds) {
  raise_open_file_limit();
  // A server that hangs up must fail only its own probe.
  std::signal(SIGPIPE, SIG_IGN);
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min(probes.size(), max_probes_at_once)) {
    workers.emplace_back([&] {
      for (std::size_t index = next++; index < probes.size(); index = next++)
        run_probe(probes[index], seconds);
    });
  }
}

ExitStatus report_connections(const pipeline::Config& config, double seconds) {
  std::vector<Probe> probes;
  for (const pipeline::Source& source : config.sources) add_source_probes(source, probes);
  for (const pipeline::Source& source : config.sources) add_publisher_probes(source.stream(0), probes);
  for (const pipeline::Source& source : config.sources) add_store_probes(source.stream(0), probes);
  run_probes(probes, seconds);
  std::erase_if(probes, [](const Probe& probe) { return !probe.answer && probe.error.empty(); });
  for (const Probe& probe : probes)
    fmt::print("{:6} {}: {}\n", probe.answer ? "ok" : "FAILED", probe.name,
               probe.answer ? probe.answer->text : probe.error);
  const auto failures = std::ranges::count_if(probes, [](const Probe& probe) { return !probe.answer; });
  if (failures == 0) return success;
  std::fflush(stdout);
  report_error(message("{} of {} connections failed", failures, probes.size()));
  return failed_while_running;
}

}  // namespace ocellus::command
