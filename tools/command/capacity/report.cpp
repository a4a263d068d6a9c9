#include "tools/command/capacity/report.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/core/check.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

/// The process's time that no source, step or output was charged with.
PartCost unattributed(const CapacityReport& report) {
  double left = report.cpu_seconds;
  for (const SourceCost& source : report.sources) left -= source.sum_of(&PartCost::cpu_seconds);
  // An inference is charged when it ends, so one that began before the measurement can make this negative.
  left = std::max(left, 0.0);
  return {"other", left, left > 0 ? left / report.seconds : 0};
}

double total_cores(const CapacityReport& report) {
  double cores = unattributed(report).cores;
  for (const SourceCost& source : report.sources) cores += source.sum_of(&PartCost::cores);
  return cores;
}

std::int64_t cameras_that_fit(const CapacityReport& report, double cores_each) {
  return cores_each > 0 ? static_cast<std::int64_t>(std::floor(report.available_cores / cores_each)) : 0;
}

/// For cameras that cost the mean of the measured sources.
std::int64_t cameras_that_fit(const CapacityReport& report) {
  const auto sources = static_cast<double>(report.measured_sources());
  return sources > 0 ? cameras_that_fit(report, total_cores(report) / sources) : 0;
}

std::int64_t cameras_like(const SourceCost& source, const CapacityReport& report) {
  const double overhead = unattributed(report).cores / static_cast<double>(report.measured_sources());
  return cameras_that_fit(report, source.sum_of(&PartCost::cores) + overhead);
}

std::string percent_of_a_core(double cores) { return message("{:6.1f}%", 100 * cores); }

void add_rows(const SourceCost& source, const CapacityReport& report, Table& table) {
  const auto add = [&](const std::string& name, double cores, std::optional<double> share = {}) {
    table.push_back({name, percent_of_a_core(cores), message("{:10.2f}", 1000 * cores / source.fps),
                     share ? message("{:7.0f}%", 100 * *share) : ""});
  };
  add(message("{} at {:.1f} fps", source.name, source.fps), source.sum_of(&PartCost::cores));
  table.back().push_back(message("{:7}", cameras_like(source, report)));
  add("  reading and decoding", source.reading.cores);
  for (const PartCost& step : source.steps) add("  " + step.name, step.cores, step.computed_share);
  for (const PartCost& output : source.outputs) add("  output " + output.name, output.cores);
}

nlohmann::ordered_json json_of(const PartCost& part) {
  nlohmann::ordered_json json{{"name", part.name}, {"cores", part.cores}, {"cpu_seconds", part.cpu_seconds}};
  if (part.computed_share) json["computed_share"] = *part.computed_share;
  return json;
}

nlohmann::ordered_json json_of(const std::vector<PartCost>& parts) {
  auto json = nlohmann::ordered_json::array();
  for (const PartCost& part : parts) json.push_back(json_of(part));
  return json;
}

nlohmann::ordered_json json_of(const SourceCost& source, const CapacityReport& report) {
  if (!source.error.empty()) return {{"name", source.name}, {"error", source.error}};
  return {{"name", source.name},
          {"cameras", cameras_like(source, report)},
          {"cores", source.sum_of(&PartCost::cores)},
          {"fps", source.fps},
          {"frames", source.frames},
          {"seconds", source.seconds},
          {"overloaded", source.is_overloaded},
          {"reading", json_of(source.reading)},
          {"steps", json_of(source.steps)},
          {"outputs", json_of(source.outputs)}};
}

}  // namespace

double SourceCost::sum_of(double PartCost::* field) const {
  double sum = reading.*field;
  for (const PartCost& step : steps) sum += step.*field;
  for (const PartCost& output : outputs) sum += output.*field;
  return sum;
}

std::size_t CapacityReport::measured_sources() const {
  return std::ranges::count_if(sources, [](const SourceCost& source) { return source.error.empty(); });
}

void print_capacity_table(const CapacityReport& report) {
  if (report.measured_sources() == 0) return;
  Table table{{"", "    CPU", "ms a frame", "computed", "cameras"}};
  for (const SourceCost& source : report.sources) {
    if (source.error.empty()) add_rows(source, report, table);
  }
  table.push_back({"other", percent_of_a_core(unattributed(report).cores)});
  table.push_back({"total", percent_of_a_core(total_cores(report))});
  print_table(table);
  fmt::print("\nMeasured over {:.1f} s; 100% is one core. At full load, {:g} {} would carry {}.\n",
             report.seconds, report.available_cores, report.available_cores == 1 ? "core" : "cores",
             counted(cameras_that_fit(report), "such camera"));
  for (const SourceCost& source : report.sources) {
    if (source.is_overloaded)
      fmt::print("Note: {} lost frames to overload, so its cost is scaled up from the rest.\n", source.name);
  }
  for (const std::string& note : report.notes) fmt::print("Note: {}.\n", note);
}

void print_capacity_json(const CapacityReport& report) {
  auto sources = nlohmann::ordered_json::array();
  for (const SourceCost& source : report.sources) sources.push_back(json_of(source, report));
  const nlohmann::ordered_json json{
      {"cameras", cameras_that_fit(report)},    {"available_cores", report.available_cores},
      {"cores", total_cores(report)},           {"seconds", report.seconds},
      {"cpu_seconds", report.cpu_seconds},      {"sources", std::move(sources)},
      {"other", json_of(unattributed(report))}, {"notes", report.notes}};
  fmt::print("{}\n", json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
}

}  // namespace ocellus::command
