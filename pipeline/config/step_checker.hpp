// Checks each source's steps: their models and files, and that earlier steps give the results that each
// needs.
#pragma once

#include "elements/base/contract.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"
#include "pipeline/config/shared_settings.hpp"
#include "pipeline/config/unredacted.hpp"

namespace ocellus::pipeline {

class StepChecker {
 public:
  StepChecker(Config& config, const LoadOptions& options, Reader& reader)
      : config_(config), options_(options), reader_(reader) {}

  /// Removes the classes, keys and steps that have no effect in this source. They are mistakes only if they
  /// have none in any source, which finish() decides.
  void check_source(Source& source);
  void finish();

 private:
  /// What has happened to the frames at one point in a source's steps.
  struct Flow {
    AvailableResults available;
    Hidden hidden;
  };

  struct LoadedStep {
    /// The results that the step needs and those that it adds. Empty if the step is invalid.
    std::optional<Contract> contract;
    std::string file_versions;
  };

  void check_stream(Source& source);
  /// Checks a folder's files after the first, and keeps nothing of them.
  void check_later_files(const Source& folder);
  /// Loads the step's models and files, once for equal settings. Returns null if the step is invalid.
  const Contract* contract_for(Step step);
  /// Whether elements in gst-launch syntax may attach results to frames. The answers are kept in `launches_`.
  bool launch_may_add_results(const std::string& launch, bool has_input);
  void check_output(Output& output, Flow flow);
  void check_steps(std::vector<Step>& steps, Flow& flow);
  /// Returns false if the step can never act in this source, and is to be left out.
  bool check_step(Step& step, Flow& flow);
  /// Adds a mismatch for each rule that has a schedule, if the source is a recording with no start time.
  void check_schedules(const Step& step, const Contract& contract, std::vector<Mismatch>& mismatches);
  void report(const Step& step, const Mismatch& mismatch);
  void add_note(const std::string& note);

  Config& config_;
  const LoadOptions& options_;
  Reader& reader_;
  std::map<std::tuple<std::string, std::string, PropertyValues>, LoadedStep> steps_;
  std::map<std::string, bool> launches_;
  SharedSettings settings_;
  /// These belong to the source that is being checked.
  Source* source_ = nullptr;
  std::vector<Pictures> pictures_;
};

}  // namespace ocellus::pipeline
