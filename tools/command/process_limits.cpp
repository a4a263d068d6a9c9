#include "tools/command/process_limits.hpp"

#include <glib.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>

#include "runtime/core/check.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {

void raise_open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void report_source_message(const std::string& line) {
  if (line.find(g_strerror(EMFILE)) == std::string::npos) return report_error(line);
  static std::atomic<bool> is_reported = false;
  if (is_reported.exchange(true)) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  report_error(line);
  report_error(
      message("the process may have only {} file descriptors, so more sources and outputs may fail, which is "
              "not repeated here. Raise the limit (ulimit -n, or LimitNOFILE), or use --shard",
              limit.rlim_cur));
}

}  // namespace ocellus::command
