// `ocellus capacity`: runs a pipeline file briefly, and reports where its CPU time goes.
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "pipeline/api/allocator.hpp"
#include "pipeline/supervise/supervisor.hpp"
#include "runtime/core/parallel.hpp"
#include "tools/command/capacity/source_meter.hpp"
#include "tools/command/capacity/trial_config.hpp"
#include "tools/command/command.hpp"
#include "tools/command/download.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/process_limits.hpp"
#include "tools/command/source_arguments.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct CapacityOptions {
  std::string config;
  std::vector<std::string> sources;
  double seconds = 10;
  bool json = false;
};

class ScratchFolder {
 public:
  ScratchFolder() {
    g_autoptr(GError) error = nullptr;
    const Ref<gchar> made(g_dir_make_tmp("ocellus-capacity-XXXXXX", &error));
    if (!made) throw RuntimeFailure(message("cannot make a temporary folder: {}", error->message));
    path_ = std::filesystem::absolute(made.get());
  }

  ~ScratchFolder() {
    std::error_code ignored;
    remove_all(path_, ignored);
  }

  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// One measurement run: it starts the sources, each with a SourceMeter.
class Trial {
 public:
  explicit Trial(const pipeline::Config& config)
      : supervisor_(
            {.log = [](const std::string& /*line*/) {},
             .on_start =
                 [this](const pipeline::PipelineParts& parts) { meters_.at(parts.source).attach(parts); }}) {
    const auto& accounts = trace_cpu(config.sources);
    for (const pipeline::Source& source : config.sources)
      meters_.try_emplace(source.name, source, accounts.at(source.name));
    supervisor_.apply(config);
  }

  ~Trial() {
    supervisor_.stop();
    for (auto& [name, meter] : meters_) meter.release();
  }

  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  CapacityReport measure(double seconds) {
    constexpr double max_start_up_seconds = 120;
    show_progress("starting the sources");
    wait_for_all(max_start_up_seconds, &SourceMeter::is_warm);

    show_progress(message("measuring for {:g} s", seconds));
    const Clock::time_point start = Clock::now();
    const std::chrono::nanoseconds cpu_at_start = process_cpu_time();
    settle_cpu_accounts();
    for (const SourceStatus& status : supervisor_.status()) meters_.at(status.name).start(status);
    wait_for_all(seconds, &SourceMeter::has_ended);

    settle_cpu_accounts();
    CapacityReport report{.seconds = Seconds(Clock::now() - start).count(),
                          .available_cores = available_cores()};
    for (const SourceStatus& status : supervisor_.status())
      report.sources.push_back(meters_.at(status.name).stop(status));
    report.cpu_seconds = Seconds(process_cpu_time() - cpu_at_start).count();
    show_progress("");
    return report;
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  /// Does not wait for a source that has ended, has failed or is reconnecting.
  void wait_for_all(double seconds, bool (SourceMeter::*is_done)() const) const {
    const auto is_settled = [&](const SourceStatus& status) {
      const SourceMeter& meter = meters_.at(status.name);
      return (meter.*is_done)() || meter.has_ended() || status.is_over() ||
             status.state == SourceStatus::State::reconnecting;
    };
    const Clock::time_point start = Clock::now();
    while (!Interruption::requested() && !std::ranges::all_of(supervisor_.status(), is_settled)) {
      const Seconds left = Seconds(seconds) - (Clock::now() - start);
      if (left <= Seconds::zero()) return;
      std::this_thread::sleep_for(std::min(left, Seconds(0.1)));
    }
  }

  /// The meters are declared first, so that they outlive the pipelines.
  std::map<std::string, SourceMeter> meters_;
  pipeline::Supervisor supervisor_;
};

/// Lets an `ocellus run` on this machine keep the CPU that it needs. Later threads inherit the priority.
void lower_priority() {
  constexpr int niceness = 10;
  setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), niceness));
}

ExitStatus capacity(const CapacityOptions& options) {
  install_exit_handler();
  lower_priority();
  raise_open_file_limit();
  use_one_arena_per_core();
  const Interruption interruption;
  const ScratchFolder scratch;
  pipeline::Config config = pipeline::load_config(options.config, {.sources = parse_sources(options.sources),
                                                                   .prepare_model = fetch_model,
                                                                   .allows_push = false,
                                                                   .output_folder = scratch.path()});
  std::set<std::string> notes = isolate_for_trial(config, scratch.path());
  CapacityReport report = Trial(config).measure(options.seconds);
  report.notes = std::move(notes);

  for (const SourceCost& source : report.sources) {
    if (!source.error.empty()) report_error(message("{} was not measured: {}", source.name, source.error));
  }
  options.json ? print_capacity_json(report) : print_capacity_table(report);
  return report.measured_sources() == report.sources.size() ? success : failed_while_running;
}

}  // namespace

Command capacity_command() {
  const auto options = std::make_shared<CapacityOptions>();
  return {"capacity",
          "Run a pipeline briefly, and show its CPU time by source and step, and how many such cameras fit",
          {{"CONFIG", &options->config, "", "A pipeline's YAML file"},
           source_argument(options->sources),
           {"--seconds", &options->seconds, "S", "How long to measure, after start-up; by default 10"},
           {"--json", &options->json, "", "Print the result as JSON"}},
          [options] { return capacity(*options); }};
}

}  // namespace ocellus::command
