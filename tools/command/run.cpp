// `ocellus run` and `ocellus check`.
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/http/monitor.hpp"
#include "pipeline/outputs/video_files.hpp"
#include "pipeline/supervise/supervisor.hpp"
#include "tools/command/command.hpp"
#include "tools/command/download.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct RunOptions {
  std::string config;
  std::vector<std::string> sources;
  std::string http;
  std::string shard = "0/1";
  bool print_launch = false;
  bool quiet = false;

  std::vector<Argument> config_arguments() {
    return {
        {"CONFIG", &config, "", "A pipeline's YAML file"},
        {"--source", &sources, "NAME=URI", "Add a source, or override the URI or path of one in the file"}};
  }
};

pipeline::Config load(const RunOptions& options, bool check_only = false) {
  pipeline::LoadOptions load_options{.prepare_model = fetch_model, .allows_push = check_only};
  load_options.shard =
      with_context([] { return "--shard"; }, [&] { return pipeline::Shard::parse(options.shard); });
  for (const std::string& source : options.sources) {
    const std::size_t split = source.find('=');
    // The name must come before any "://", so that an '=' in a URI's query is not taken as the separator.
    check(split > 0 && split < source.find("://") && split + 1 < source.size(),
          "--source: expected NAME=URI, found '{}'", source);
    load_options.sources.emplace_back(source.substr(0, split), source.substr(split + 1));
  }
  return pipeline::load_config(options.config, load_options);
}

/// Raises the limit on open files. Each source needs a few descriptors, and the usual soft limit is 1024.
void raise_open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Limits resident memory. By default glibc creates up to eight malloc arenas per core, and the free space at
/// the end of each stays resident even after malloc_trim().
void use_one_arena_per_core() {
#ifdef __GLIBC__
  if (std::getenv("MALLOC_ARENA_MAX") != nullptr) return;
  mallopt(M_ARENA_MAX, static_cast<int>(std::max(std::thread::hardware_concurrency(), 2U)));
#endif
}

/// Returns free memory to the system. Each reconnection starts new threads, and glibc would otherwise keep
/// the memory that the old threads freed in each arena.
void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void print_launch(const pipeline::Config& config) {
  for (pipeline::Source source : config.sources) {
    pipeline::keep_existing_videos(source, false);
    fmt::print("{}\n", without_passwords(pipeline::launch_command(source)));
  }
}

/// Reloads the pipeline file. If it is invalid, the current configuration keeps running.
void reload(const RunOptions& options, pipeline::Config& config, pipeline::Supervisor& supervisor) {
  try {
    config = load(options);
  } catch (const std::exception& error) {
    report_error(error.what());
    report_error(message("{} is refused, and the previous configuration keeps running", options.config));
    return;
  }
  const auto [added, restarted, removed] = supervisor.apply(config);
  std::vector<std::string> changes;
  if (!added.empty()) changes.push_back("added " + join(added));
  if (!restarted.empty()) changes.push_back("restarted " + join(restarted));
  if (!removed.empty()) changes.push_back("removed " + join(removed));
  report_error(
      message("reloaded {}: {}", options.config, changes.empty() ? "no change" : join(changes, "; ")));
}

/// Starts the HTTP monitor, or returns null if --http was not given.
std::unique_ptr<pipeline::Monitor> monitor_for(const RunOptions& options,
                                               pipeline::MetricsRegistry& metrics_registry) {
  if (options.http.empty()) return nullptr;
  // Trim the token, because a secret read from a file usually ends in a line break.
  const char* const variable = std::getenv("OCELLUS_HTTP_TOKEN");
  const std::string token(trimmed(variable != nullptr ? variable : ""));
  auto monitor = with_context([] { return "--http"; },
                              [&] { return start_monitor(options.http, token, metrics_registry); });
  if (!options.quiet) report(monitor->description());
  return monitor;
}

/// Runs the sources, handling signals and showing progress, until all of them have ended.
void supervise(const RunOptions& options, pipeline::Config& config, pipeline::Supervisor& supervisor,
               pipeline::Monitor* monitor) {
  constexpr std::chrono::milliseconds tick(100);
  const Interruption interruption;
  supervisor.apply(config);
  if (config.sources.empty()) report_error(message("no source is assigned to shard {}", options.shard));
  for (std::int64_t ticks = 1;; ++ticks) {
    if (ticks % 100 == 0) release_free_memory();
    const bool is_ending = Interruption::requested();
    if (monitor != nullptr) monitor->update(supervisor.sources(), is_ending);
    if (is_ending) supervisor.stop();
    if (supervisor.wait_for(tick)) {
      // In a live pipeline, a shard with no sources keeps running. If it exited, its service manager would
      // restart it in a loop.
      if (is_ending || config.is_finite || !config.sources.empty()) break;
      std::this_thread::sleep_for(tick);
    }
    if (!is_ending && take_reload_request()) reload(options, config, supervisor);
    if (options.quiet || config.sources.empty()) continue;
    show_progress(is_ending ? "finishing the outputs; press Ctrl-C again to abort"
                            : progress_line(supervisor.status(), config.sources[0].is_audio()));
  }
  show_progress("");
}

ExitStatus run(const RunOptions& options) {
  install_reload_handler();
  use_one_arena_per_core();
  pipeline::Config config = load(options);
  if (options.print_launch) {
    print_launch(config);
    return success;
  }

  raise_open_file_limit();
  // Ignore SIGPIPE, so that a closed pipe fails only its own output and video files are still finalised.
  std::signal(SIGPIPE, SIG_IGN);
  pipeline::MetricsRegistry metrics_registry;
  const std::unique_ptr<pipeline::Monitor> monitor = monitor_for(options, metrics_registry);
  const auto attach_meters = [&](const pipeline::PipelineParts& parts) {
    const bool has_zones = std::ranges::count(parts.steps, "zones", &pipeline::PipelineParts::Part::kind) > 0;
    if (monitor || has_zones) metrics_registry.of(parts.source)->attach(parts);
  };
  pipeline::Supervisor supervisor(
      {.log = report_error, .on_start = attach_meters, .wants_frames = monitor != nullptr});
  supervise(options, config, supervisor, monitor.get());

  const std::vector<SourceStatus> streams = supervisor.status();
  for (std::size_t i = 0; i < streams.size() && !options.quiet; ++i)
    report_summary(config.sources[i], streams[i], metrics_registry.of(streams[i].name)->read().zones);
  return std::ranges::count(streams, SourceStatus::State::failed, &SourceStatus::state) == 0
             ? success
             : failed_while_running;
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  std::vector<Argument> arguments = options->config_arguments();
  arguments.push_back(
      {"--http", &options->http, "HOST:PORT", "Serve metrics, health checks and a live page"});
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
  return {"check", "Check a pipeline and its models without opening a source", options->config_arguments(),
          [options] {
            const std::vector<pipeline::Source> sources = load(*options, true).sources;
            fmt::print("{} is valid: {}, {}, {}\n", options->config, counted(std::ssize(sources), "source"),
                       counted(std::ssize(sources[0].steps), "step"),
                       counted(std::ssize(sources[0].outputs), "output"));
            return success;
          }};
}

}  // namespace ocellus::command
