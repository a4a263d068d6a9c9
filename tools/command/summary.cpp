#include "tools/command/summary.hpp"

#include <algorithm>

#include "elements/support/files/written_series.hpp"
#include "pipeline/config/outputs.hpp"
#include "runtime/core/check.hpp"
#include "tools/command/progress.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

void add_counts(const std::map<std::string, std::int64_t>& counts,
                std::map<std::string, std::int64_t>& sums) {
  for (const auto& [key, count] : counts) {
    if (count > 0) sums[key] += count;
  }
}

void report_losses(const SourceStatus& status) {
  for (const auto& [where, count] : status.dropped) {
    const bool is_output = where != "source" && where != "decoder" && where != "steps";
    report(message("  dropped {} at the {}{}", counted(count, pipeline::output_kind(where).loses),
                   is_output ? "output " : "", where));
  }
  for (const auto& [step, count] : status.skipped)
    report(message("  skipped {} at the step {}", counted(count, "frame"), step));
}

bool has_written(const pipeline::Source& source, const pipeline::Output& output, const SourceStatus& status) {
  if (!output.writer || !output.writer->writes_series()) return !output.path.empty() && status.frames > 0;
  const FilePattern pattern(value_text(output.writer->properties.at("path")));
  return series_written_until(pattern.of_stream(source.name)).has_value();
}

}  // namespace

bool Summary::Entry::is_large_folder() const {
  constexpr std::size_t max_listed_files = 100;
  return folder && folder->stream_count() > max_listed_files;
}

void Summary::expect(const pipeline::Config& config) {
  const std::scoped_lock lock(mutex_);
  for (const pipeline::Source& source : config.sources) {
    const auto [entry, is_new] = entries_.try_emplace(source.name);
    if (is_new) order_.push_back(source.name);
    entry->second.folder = source.files ? std::optional(source) : std::nullopt;
  }
}

void Summary::watch(const std::string& source, std::shared_ptr<pipeline::MetricsCollector> collector) {
  const std::scoped_lock lock(mutex_);
  collectors_[source] = std::move(collector);
}

void Summary::add(const pipeline::Source& source, const SourceStatus& status) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(source.folder_name.empty() ? source.name : source.folder_name);
  const bool is_merged = entry.is_large_folder();
  Totals& totals = entry.totals[is_merged ? "" : source.file_in_folder];
  const pipeline::Source& shown = is_merged ? *entry.folder : source;
  const Clock::time_point now = Clock::now();
  totals.start = std::min(totals.start, now - std::chrono::duration_cast<Clock::duration>(
                                                  std::chrono::duration<double>(status.elapsed)));
  totals.is_audio = source.is_audio();
  ++totals.runs;
  if (!status.error.empty()) ++totals.failed_runs;

  SourceStatus& sum = totals.status;
  sum.name = shown.name;
  sum.error = status.error;
  sum.frames += status.frames;
  sum.position += status.position;
  sum.elapsed = std::chrono::duration<double>(now - totals.start).count();
  add_counts(status.dropped, sum.dropped);
  add_counts(status.skipped, sum.skipped);
  add_outputs(source, shown, status, totals);
  if (const auto collector = collectors_.extract(source.name)) {
    for (const auto& [name, zone] : collector.mapped()->read().zones) {
      // A camera's counts go on after a reload, so its latest include the earlier ones.
      if (source.file().empty()) totals.zones[name] = {};
      totals.zones[name].in += zone.total().in;
      totals.zones[name].out += zone.total().out;
    }
  }
}

void Summary::add_outputs(const pipeline::Source& source, const pipeline::Source& shown,
                          const SourceStatus& status, Totals& totals) {
  const std::size_t count = std::min({status.outputs.size(), source.outputs.size(), shown.outputs.size()});
  for (std::size_t number = 0; number < count; ++number) {
    const pipeline::Output& output = shown.outputs[number];
    if (status.outputs[number].state == OutputStatus::State::failed) {
      totals.failed_outputs[status.outputs[number].name] = status.outputs[number].error;
    } else if (has_written(source, source.outputs[number], status)) {
      const bool is_series = output.segment > 0 || (output.writer && output.writer->writes_series()) ||
                             (output.is_video() && shown.keeps_earlier_results) ||
                             (shown.files && output.path.native().find("{stream}") != std::string::npos);
      totals.written[number] =
          (is_series ? "files named after " : "") + output.path.lexically_normal().string();
    }
  }
}

void Summary::report() const {
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : order_) {
    const Entry& entry = entries_.at(name);
    std::size_t runs = 0;
    for (const auto& [file, totals] : entry.totals) {
      report(entry, totals);
      runs += totals.runs;
    }
    if (entry.folder && runs < entry.folder->stream_count()) {
      command::report(message("{}: stopped with {} of {} files unread", name,
                              entry.folder->stream_count() - runs, entry.folder->stream_count()));
    }
  }
}

void Summary::report(const Entry& entry, const Totals& totals) {
  const SourceStatus& status = totals.status;
  std::string ending = status.error.empty() ? "" : ", then it failed";
  if (entry.is_large_folder()) {
    ending = ", from " + counted(static_cast<std::int64_t>(totals.runs), "file");
    if (totals.failed_runs > 0) ending += message(", of which {} failed", totals.failed_runs);
  } else if (status.frames == 0 && status.dropped.empty() && !status.error.empty()) {
    return;
  }
  command::report(message("{}: {}{}", status.name, throughput_text(status, totals.is_audio), ending));
  report_losses(status);
  for (const auto& [name, count] : totals.zones)
    command::report(message("  {}: {} in, {} out", name, count.in, count.out));
  for (const auto& [name, error] : totals.failed_outputs)
    command::report(message("  the output {} failed: {}", name, error));
  for (const auto& [number, file] : totals.written) command::report("  wrote " + file);
}

}  // namespace ocellus::command
