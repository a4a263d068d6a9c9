#include "tools/command/progress.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus::command {
namespace {

std::string clock_time(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 3600) return message("{}:{:02}", whole / 60, whole % 60);
  return message("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// The fraction of the media that has been read, or 0 if a source's length is unknown.
double fraction_read(const std::vector<SourceStatus>& streams) {
  double read = 0;
  double left = 0;
  for (const SourceStatus& stream : streams) {
    read += stream.position;
    if (stream.is_over()) continue;
    if (!stream.duration) return 0;
    left += std::max(0.0, *stream.duration - stream.position);
  }
  return read > 0 ? read / (read + left) : 0;
}

/// The lengths of a folder's unopened files are not known yet, so each file has the same weight.
double fraction_read(const std::vector<SourceStatus>& streams, const pipeline::FileProgress& files) {
  const double of_streams = fraction_read(streams);
  if (files.files == 0 || (!streams.empty() && of_streams == 0)) return of_streams;
  return (of_streams * static_cast<double>(streams.size()) + static_cast<double>(files.ended) +
          files.partly_read) /
         static_cast<double>(streams.size() + files.files);
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return message("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string throughput_text(const SourceStatus& status, bool is_audio) {
  if (is_audio) return message("{:.1f} s of audio in {:.1f} s", status.position, status.elapsed);
  return message("{} in {:.1f} s ({:.1f} fps)", counted(status.frames, "frame"), status.elapsed,
                 status.elapsed > 0 ? static_cast<double>(status.frames) / status.elapsed : 0);
}

std::string progress_line(const std::vector<SourceStatus>& streams, const pipeline::FileProgress& files,
                          double elapsed, bool is_audio) {
  SourceStatus total{.frames = files.frames, .position = files.position, .elapsed = elapsed};
  for (const SourceStatus& stream : streams) {
    total.frames += stream.frames;
    total.position += stream.position;
  }
  std::string line = throughput_text(total, is_audio);
  if (const double done = fraction_read(streams, files); done > 0)
    line += message(", {:.0f}%, {} left", 100 * done, clock_time(elapsed * (1 - done) / done));
  if (files.files > 0) line += message(", {} of {} files", files.ended, files.files);
  if (streams.size() > 1) {
    line += message(", {} of {} sources running",
                    std::ranges::count(streams, SourceStatus::State::running, &SourceStatus::state),
                    streams.size());
  }
  return line;
}

}  // namespace ocellus::command
