#include "tools/command/process_limits.hpp"

#include <glib.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "runtime/core/check.hpp"
#include "runtime/core/parallel.hpp"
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

void use_one_arena_per_core() {
#ifdef __GLIBC__
  if (std::getenv("MALLOC_ARENA_MAX") == nullptr) mallopt(M_ARENA_MAX, std::max(thread_budget(), 2));
#endif
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace ocellus::command
