// `ocellus run` and `ocellus check`.
#include <algorithm>
#include <cmath>
#include <csignal>
#include <set>
#include <thread>
#include <utility>

#include "elements/support/delivery/damage.hpp"
#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"
#include "pipeline/api/allocator.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/http/monitor.hpp"
#include "pipeline/outputs/video_files.hpp"
#include "pipeline/supervise/supervisor.hpp"
#include "tools/command/command.hpp"
#include "tools/command/download.hpp"
#include "tools/command/http_token.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/probes.hpp"
#include "tools/command/process_limits.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/reload_socket.hpp"
#include "tools/command/source_arguments.hpp"
#include "tools/command/source_locks.hpp"
#include "tools/command/summary.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

/// How long another process that is stopping may take to let go of a source.
constexpr std::chrono::seconds patience_at_start(10);
constexpr std::chrono::seconds patience_at_reload(3);

struct RunOptions {
  std::string config;
  std::vector<std::string> sources;
  std::string output_dir;
  std::string http;
  std::string http_token_file;
  std::string shard = "0/1";
  bool print_launch = false;
  bool quiet = false;
  bool connect = false;
  double timeout = default_probe_seconds;

  std::vector<Argument> config_arguments() {
    return {
        {"CONFIG", &config, "", "A pipeline's YAML file"},
        source_argument(sources),
        {"--output-dir", &output_dir, "DIR", "Put outputs with relative paths here, not beside the file"}};
  }
};

pipeline::Config load(const RunOptions& options, bool check_only = false,
                      const pipeline::Variables* variables = nullptr) {
  pipeline::LoadOptions load_options{.prepare_model = fetch_model,
                                     .allows_push = check_only,
                                     .output_folder = options.output_dir,
                                     .variables = variables};
  load_options.shard =
      with_context([] { return "--shard"; }, [&] { return pipeline::Shard::parse(options.shard); });
  load_options.sources = parse_sources(options.sources);
  return pipeline::load_config(options.config, load_options);
}

void print_launch(const pipeline::Config& config) {
  for (const pipeline::Source& entry : config.sources) {
    for (std::size_t index = 0; index < entry.stream_count(); ++index) {
      pipeline::Source source = entry.stream(index);
      pipeline::keep_existing_videos(source, false);
      fmt::print("{}\n", without_passwords(pipeline::launch_command(source)));
    }
  }
}

/// Starts the HTTP monitor, or returns null if --http was not given.
std::unique_ptr<pipeline::Monitor> monitor_for(const RunOptions& options,
                                               pipeline::MetricsRegistry& metrics_registry) {
  check(!options.http.empty() || options.http_token_file.empty(), "--http-token-file needs --http");
  if (options.http.empty()) return nullptr;
  const std::string token =
      with_context([] { return "--http-token-file"; }, [&] { return http_token(options.http_token_file); });
  auto monitor = with_context([] { return "--http"; },
                              [&] { return start_monitor(options.http, token, metrics_registry); });
  if (!options.quiet) report(monitor->description());
  return monitor;
}

/// The time allowed for shutdown. It grows by the longest `drain-timeout`, which is how long a publisher may
/// wait to deliver its queued messages.
std::chrono::seconds stop_time_limit(pipeline::Config config) {
  double wait = 0;
  const auto add = [&](const pipeline::Step& step) {
    if (const auto timeout = step.properties.find("drain-timeout"); timeout != step.properties.end())
      wait = std::max(wait, std::get<double>(timeout->second));
  };
  for (pipeline::Source& source : config.sources) {
    for (const pipeline::Step* step : source.all_steps()) add(*step);
    for (const pipeline::Output& output : source.outputs) add(output.writer.value_or(pipeline::Step()));
  }
  return Interruption::default_time_limit + std::chrono::seconds(std::lround(wait));
}

std::string describe(const pipeline::Supervisor::Changes& changes) {
  std::vector<std::string> parts;
  if (!changes.added.empty()) parts.push_back("added " + join(changes.added));
  if (!changes.restarted.empty()) parts.push_back("restarted " + join(changes.restarted));
  if (!changes.removed.empty()) parts.push_back("removed " + join(changes.removed));
  return parts.empty() ? "no change" : join(parts, "; ");
}

/// One `ocellus run`: its sources, the HTTP server, and the loop that handles signals and reloads.
class Run {
 public:
  Run(const RunOptions& options, pipeline::Config config, SourceLocks& locks, Summary& summary)
      : options_(options),
        config_(std::move(config)),
        locks_(locks),
        summary_(summary),
        monitor_(monitor_for(options, metrics_)),
        supervisor_({.log = report_source_message,
                     .on_start = [this](const pipeline::PipelineParts& parts) { attach_meters(parts); },
                     .on_end = std::bind_front(&Summary::add, &summary),
                     .wants_frames = monitor_ != nullptr}) {}

  /// Returns when all sources have ended.
  ExitStatus supervise(const ReloadListener& listener) {
    constexpr std::chrono::milliseconds tick(100);
    const auto start = std::chrono::steady_clock::now();
    apply();
    if (config_.sources.empty()) report_error(message("no source is assigned to shard {}", options_.shard));
    for (std::int64_t ticks = 1;; ++ticks) {
      if (ticks % 100 == 0) release_free_memory();
      const bool is_ending = Interruption::requested();
      if (monitor_) monitor_->update(supervisor_.sources(), is_ending);
      if (is_ending) supervisor_.stop();
      if (supervisor_.wait_for(tick)) {
        if (is_ending || (!outlasts_its_sources() && held_back_.empty())) break;
        std::this_thread::sleep_for(tick);
      }
      if (is_ending) {
        if (!options_.quiet) show_progress("finishing the outputs; press Ctrl-C again to abort");
        continue;
      }
      if (ticks % 10 == 0) start_released_sources();
      if (take_reload_request()) reload(variables_);
      listener.poll([this](const pipeline::Variables& variables) { return reload(variables); });
      report_progress(std::chrono::steady_clock::now() - start);
    }
    show_progress("");
    return supervisor_.failures().empty() ? success : failed_while_running;
  }

 private:
  void attach_meters(const pipeline::PipelineParts& parts) {
    const bool has_zones = std::ranges::count(parts.steps, "zones", &pipeline::PipelineParts::Part::kind) > 0;
    if (!monitor_ && !has_zones) return;
    const auto collector =
        monitor_ ? metrics_.of(parts.source) : std::make_shared<pipeline::MetricsCollector>();
    collector->attach(parts);
    summary_.watch(parts.source, collector);
  }

  /// Whether the pipeline file has live sources, but --shard gave this process none of them. It must then
  /// keep running: its service manager would restart it, and it would write its files' results again.
  bool outlasts_its_sources() const {
    return !config_.is_finite &&
           std::ranges::none_of(config_.sources, [](const auto& source) { return source.file().empty(); });
  }

  pipeline::Supervisor::Changes apply() {
    Interruption::set_time_limit(stop_time_limit(config_));
    summary_.expect(config_);
    if (monitor_) monitor_->configure(config_, options_.config);
    if (held_back_.empty()) return supervisor_.apply(config_);
    pipeline::Config rest = config_;
    std::erase_if(rest.sources, [&](const auto& source) { return held_back_.contains(source.name); });
    return supervisor_.apply(rest);
  }

  void start_released_sources() {
    if (held_back_.empty()) return;
    const std::set<std::string> before = std::exchange(held_back_, locks_.switch_to_free(config_));
    if (held_back_ != before) report_error(describe(apply()));
  }

  /// If the file is invalid, the current configuration keeps running.
  ReloadOutcome reload(std::optional<pipeline::Variables> variables) {
    ReloadOutcome outcome;
    try {
      if (variables) expect_same_process_settings(*variables);
      pipeline::Config config = load(options_, false, variables ? &*variables : nullptr);
      // A reload may move sources between shards in both directions, so a shard cannot wait for the others.
      if (pipeline::Shard::parse(options_.shard).count > 1) {
        held_back_ = locks_.switch_to_free(config);
      } else {
        locks_.switch_to(config, patience_at_reload);
      }
      for (const std::string& name : held_back_)
        report_error(message("{}: waiting for another process to stop running this source", name));
      config_ = std::move(config);
      variables_ = std::move(variables);
      outcome = {true, message("reloaded {}: {}", options_.config, describe(apply()))};
    } catch (const std::exception& error) {
      outcome.text = message("{}\n{} is refused, and the previous configuration keeps running",
                             without_passwords(error.what()), options_.config);
    }
    report_error(outcome.text);
    return outcome;
  }

  void report_progress(std::chrono::duration<double> elapsed) const {
    if (options_.quiet || config_.sources.empty()) return;
    show_progress(progress_line(supervisor_.status_without_folders(), supervisor_.file_progress(),
                                elapsed.count(), config_.sources[0].is_audio()));
  }

  const RunOptions& options_;
  pipeline::Config config_;
  /// The environment of the last `ocellus reload`, which is used in place of this process's from then on.
  std::optional<pipeline::Variables> variables_;
  SourceLocks& locks_;
  /// The sources that a reload has given to this shard, and that another process still runs.
  std::set<std::string> held_back_;
  Summary& summary_;
  pipeline::MetricsRegistry metrics_;
  const std::unique_ptr<pipeline::Monitor> monitor_;
  pipeline::Supervisor supervisor_;
};

ExitStatus run(const RunOptions& options) {
  install_exit_handler();
  install_reload_handler();
  raise_open_file_limit();
  use_one_arena_per_core();
  // A reload request that comes while the models are loading waits for its turn.
  const ReloadListener listener;
  pipeline::Config config = load(options);
  if (options.print_launch) {
    print_launch(config);
    return success;
  }

  SourceLocks locks;
  locks.switch_to(config, patience_at_start);
  // Ignore SIGPIPE, so that a closed pipe fails only its own output and video files are still finalised.
  std::signal(SIGPIPE, SIG_IGN);
  const Interruption interruption;
  const BackgroundReports background;
  Summary summary;
  const ExitStatus status = Run(options, std::move(config), locks, summary).supervise(listener);
  if (!options.quiet) summary.report();
  return status;
}

/// Returns false if a state folder's database cannot be read. That does not keep a site from starting.
bool check_state_folders(const pipeline::Config& config) {
  std::set<std::filesystem::path> files;
  for (pipeline::Source source : config.sources) {
    for (const pipeline::Step* step : source.steps_with("state")) {
      const auto folder = step->properties.find("state");
      if (folder != step->properties.end() && !value_text(folder->second).empty())
        files.insert(std::filesystem::path(value_text(folder->second)) / "state.db");
    }
  }
  bool is_sound = true;
  for (const std::filesystem::path& file : files) {
    try {
      if (std::error_code ignored; exists(file, ignored)) expect_undamaged(file, damaged_state_advice);
    } catch (const Error& error) {
      std::fflush(stdout);
      report_error(error.what());
      is_sound = false;
    }
  }
  return is_sound;
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  std::vector<Argument> arguments = options->config_arguments();
  arguments.push_back(
      {"--http", &options->http, "HOST:PORT", "Serve metrics, health checks and a live page"});
  arguments.push_back(
      {"--http-token-file", &options->http_token_file, "FILE",
       "Require the token in this file for pictures. A missing file is made, with a random one"});
  arguments.push_back(
      {"--shard", &options->shard, "I/N", "Split the sources into N shards, and run only shard I (from 0)"});
  arguments.push_back(
      {"--print-launch", &options->print_launch, "", "Print each source's gst-launch line instead"});
  arguments.push_back({"--quiet", &options->quiet, "", "Report only warnings and errors"});
  return {"run", "Run a pipeline until its sources end, or until Ctrl-C. SIGHUP reloads it", arguments,
          [options] { return run(*options); }};
}

Command check_command() {
  const auto options = std::make_shared<RunOptions>();
  std::vector<Argument> arguments = options->config_arguments();
  arguments.push_back({"--connect", &options->connect, "",
                       "Also open every source, broker, webhook and store, and say what each answers"});
  arguments.push_back(probe_timeout_argument(options->timeout));
  return {"check", "Check a pipeline and its models. It opens no source unless --connect is given", arguments,
          [options] {
            const pipeline::Config config = load(*options, true);
            const std::vector<pipeline::Source>& sources = config.sources;
            std::int64_t streams = 0;
            std::set<std::string> outputs;
            for (const pipeline::Source& source : sources) {
              for (const pipeline::Output& output : source.outputs) outputs.insert(output.name);
              streams += static_cast<std::int64_t>(source.stream_count());
              if (source.files && !source.files->passed_over().empty())
                report_error(message("{}: passed over {}", source.name, source.files->passed_over()));
            }
            fmt::print("{} is valid: {}, {}, {}\n", options->config, counted(streams, "source"),
                       counted(std::ssize(sources[0].steps), "step"), counted(std::ssize(outputs), "output"));
            for (const std::string& note : config.notes) fmt::print("{}\n", note);
            const ExitStatus status =
                options->connect ? report_connections(config, options->timeout) : success;
            return check_state_folders(config) ? status : failed_while_running;
          }};
}

}  // namespace ocellus::command
