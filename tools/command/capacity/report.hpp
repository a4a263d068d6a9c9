// What `ocellus capacity` has measured, and how it is printed.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ocellus::command {

/// The cost of one part of a source's pipeline: reading and decoding, a processing step, or an output.
struct PartCost {
  std::string name;
  /// The CPU time that was measured, and the cores that it takes to keep up with the source.
  double cpu_seconds = 0;
  double cores = 0;
  /// The mean fraction of a full inference that was computed, which incremental inference brings below 1.
  /// Only for a step that has run a model.
  std::optional<double> computed_share;
};

struct SourceCost {
  std::string name;
  /// Why the source was not measured; empty if it was.
  std::string error;
  /// The frames that entered the steps, and the seconds of the source's own time that they span.
  std::int64_t frames = 0;
  double seconds = 0;
  /// The source's own rate, which includes dropped frames.
  double fps = 0;
  /// Frames were dropped or skipped, so `cores` is scaled up from the rest.
  bool is_overloaded = false;
  PartCost reading;
  std::vector<PartCost> steps;
  std::vector<PartCost> outputs;

  double sum_of(double PartCost::* field) const;
};

struct CapacityReport {
  /// The length of the measurement, and the CPU time of the whole process during it.
  double seconds = 0;
  double cpu_seconds = 0;
  double available_cores = 0;
  std::vector<SourceCost> sources;
  std::set<std::string> notes;

  std::size_t measured_sources() const;
};

void print_capacity_table(const CapacityReport& report);
void print_capacity_json(const CapacityReport& report);

}  // namespace ocellus::command
