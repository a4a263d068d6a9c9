#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "elements/base/passwords.hpp"
#include "models/text/text.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/runner.hpp"
#include "tools/command/command.hpp"
#include "tools/command/download.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

using pipeline::SourceStatus;

struct RunOptions {
  std::string config;
  std::vector<std::string> sources;
  bool print_launch = false;
  bool quiet = false;

  std::vector<Argument> config_arguments() {
    return {
        {"CONFIG", &config, "", "A pipeline's YAML file"},
        {"--source", &sources, "NAME=URI", "Adds a source, or gives one of the file's another URI or path"}};
  }
};

pipeline::Config load(const RunOptions& options) {
  pipeline::LoadOptions load_options{.prepare_model = fetch_model};
  for (const std::string& source : options.sources) {
    const std::size_t split = source.find('=');
    // The = in a URI's query does not follow a name.
    check(split > 0 && split < source.find("://") && split + 1 < source.size(),
          "--source: expected NAME=URI, found '{}'", source);
    load_options.sources.emplace_back(source.substr(0, split), source.substr(split + 1));
  }
  return pipeline::load_config(options.config, load_options);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return message("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string clock_time(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 3600) return message("{}:{:02}", whole / 60, whole % 60);
  return message("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string work_done(const SourceStatus& status, bool is_sound) {
  if (is_sound) return message("{:.1f} s of sound in {:.1f} s", status.position, status.elapsed);
  return message("{} in {:.1f} s ({:.1f} fps)", counted(status.frames, "frame"), status.elapsed,
                 static_cast<double>(status.frames) / status.elapsed);
}

std::string progress_line(const std::vector<SourceStatus>& streams, bool is_sound) {
  SourceStatus total;
  double seconds_left = 0;
  bool all_have_an_end = true;
  for (const SourceStatus& stream : streams) {
    total.frames += stream.frames;
    total.position += stream.position;
    total.elapsed = std::max(total.elapsed, stream.elapsed);
    if (stream.duration) seconds_left += std::max(0.0, *stream.duration - stream.position);
    all_have_an_end = all_have_an_end && (stream.duration || stream.ended);
  }
  std::string line = work_done(total, is_sound);
  if (all_have_an_end && total.position > 0) {
    line += message(", {:.0f}%, {} left", 100 * total.position / (total.position + seconds_left),
                    clock_time(total.elapsed * seconds_left / total.position));
  }
  if (streams.size() > 1) {
    line += message(", {} of {} sources running", std::ranges::count(streams, false, &SourceStatus::ended),
                    streams.size());
  }
  return line;
}

void report_summary(const pipeline::Source& source, const SourceStatus& status) {
  if (status.frames == 0) return;
  report(message("{}: {}{}", status.name, work_done(status, source.is_sound()),
                 status.error.empty() ? "" : ", then it failed"));
  for (const pipeline::Output& output : source.outputs) {
    if (!output.path.empty()) report("  wrote " + output.path.lexically_normal().string());
  }
}

/// Each source needs a few descriptors, and the usual allowance is 1024.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

ExitStatus run(const RunOptions& options) {
  const pipeline::Config config = load(options);
  if (options.print_launch) {
    for (const pipeline::Source& source : config.sources) {
      fmt::print("{}\n", without_passwords(pipeline::launch_command(source)));
    }
    return success;
  }

  allow_many_descriptors();
  // A reader that goes away is then an error of that output, and the videos are still finished.
  std::signal(SIGPIPE, SIG_IGN);
  const Interruption interruption;
  pipeline::Runner runner(config, report_error);
  while (runner.run_for(std::chrono::milliseconds(100))) {
    if (Interruption::requested()) runner.stop();
    if (options.quiet) continue;
    show_progress(Interruption::requested() ? "finishing the outputs; Ctrl-C again abandons them"
                                            : progress_line(runner.status(), config.sources[0].is_sound()));
  }
  show_progress("");

  const std::vector<SourceStatus> streams = runner.status();
  for (std::size_t i = 0; i < streams.size() && !options.quiet; ++i)
    report_summary(config.sources[i], streams[i]);
  return std::ranges::all_of(streams, &std::string::empty, &SourceStatus::error) ? success
                                                                                 : failed_while_running;
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  std::vector<Argument> arguments = options->config_arguments();
  arguments.push_back(
      {"--print-launch", &options->print_launch, "", "Print each source's gst-launch line instead"});
  arguments.push_back({"--quiet", &options->quiet, "", "Report only warnings and errors"});
  return {"run", "Run a pipeline until its sources end, or until Ctrl-C", arguments,
          [options] { return run(*options); }};
}

Command check_command() {
  const auto options = std::make_shared<RunOptions>();
  return {"check", "Check a pipeline and its models without opening a source", options->config_arguments(),
          [options] {
            const std::vector<pipeline::Source> sources = load(*options).sources;
            fmt::print("{} is valid: {}, {}, {}\n", options->config, counted(std::ssize(sources), "source"),
                       counted(std::ssize(sources[0].steps), "step"),
                       counted(std::ssize(sources[0].outputs), "output"));
            return success;
          }};
}

}  // namespace ocellus::command
