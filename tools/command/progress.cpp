#include "tools/command/progress.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

std::string clock_time(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 3600) return message("{}:{:02}", whole / 60, whole % 60);
  return message("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string throughput_text(const SourceStatus& status, bool is_audio) {
  if (is_audio) return message("{:.1f} s of audio in {:.1f} s", status.position, status.elapsed);
  return message("{} in {:.1f} s ({:.1f} fps)", counted(status.frames, "frame"), status.elapsed,
                 status.elapsed > 0 ? static_cast<double>(status.frames) / status.elapsed : 0);
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return message("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string progress_line(const std::vector<SourceStatus>& streams, bool is_audio) {
  SourceStatus total;
  double seconds_left = 0;
  bool all_durations_known = true;
  for (const SourceStatus& stream : streams) {
    total.frames += stream.frames;
    total.position += stream.position;
    total.elapsed = std::max(total.elapsed, stream.elapsed);
    if (stream.duration && !stream.is_over())
      seconds_left += std::max(0.0, *stream.duration - stream.position);
    all_durations_known = all_durations_known && (stream.duration || stream.is_over());
  }
  std::string line = throughput_text(total, is_audio);
  if (all_durations_known && total.position > 0) {
    line += message(", {:.0f}%, {} left", 100 * total.position / (total.position + seconds_left),
                    clock_time(total.elapsed * seconds_left / total.position));
  }
  if (streams.size() > 1) {
    line += message(", {} of {} sources running",
                    std::ranges::count(streams, SourceStatus::State::running, &SourceStatus::state),
                    streams.size());
  }
  return line;
}

void report_summary(const pipeline::Source& source, const SourceStatus& status,
                    const std::map<std::string, Zone>& zones) {
  if (status.frames == 0) return;
  report(message("{}: {}{}", status.name, throughput_text(status, source.is_audio()),
                 status.error.empty() ? "" : ", then it failed"));
  for (const auto& [name, zone] : zones)
    report(message("  {}: {} in, {} out", name, zone.total().in, zone.total().out));
  for (const pipeline::Output& output : source.outputs) {
    if (output.path.empty()) continue;
    const bool is_series =
        output.segment > 0 || output.kind == "snapshot" || (output.is_video() && source.file().empty());
    report(message("  wrote {}{}", is_series ? "files named after " : "",
                   output.path.lexically_normal().string()));
  }
}

}  // namespace ocellus::command
