// A GstTracer that charges each thread's CPU time to the source, step or output that the thread is inside.
#pragma once

#include <deque>

#include "pipeline/config/config.hpp"
#include "runtime/core/cpu_account.hpp"

namespace ocellus::command {

/// The CPU time counters of one source. A step is an entry of the pipeline file's `pipeline` list.
struct SourceAccounts {
  /// Reading, decoding, and conversion to the format that the steps take.
  CpuAccount reading;
  /// In the order of the source's steps and outputs. An output's account includes its own steps.
  std::deque<CpuAccount> steps;
  std::deque<CpuAccount> outputs;
};

/// Starts tracing the pipelines that will be built for these sources, and returns their accounts by name.
/// GStreamer cannot remove a tracer, so call this once. The accounts last as long as the process.
const std::map<std::string, SourceAccounts>& trace_cpu(const std::vector<pipeline::Source>& sources);

}  // namespace ocellus::command
