// Splits a layer's work across threads.
#pragma once

#include <algorithm>

#include "ocellus/device.hpp"
#include "runtime/core/parallel.hpp"

namespace ocellus::cpu {

/// One thread's part of a layer's work.
struct WorkRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  float* scratch = nullptr;
};

/// The number of threads worth using for work of about this many processor cycles.
inline int threads_for(const KernelArgs& args, double cycles) {
  constexpr double min_cycles = 10'000;
  return static_cast<int>(std::clamp(cycles / min_cycles, 1.0, static_cast<double>(args.threads)));
}

/// Splits `count` items into equal ranges, and calls `work(WorkRange)` for each of them in parallel.
template <class Work>
void split_across_threads(const Kernel& kernel, const KernelArgs& args, int threads, std::int64_t count,
                          const Work& work) {
  const int parts = static_cast<int>(std::min<std::int64_t>(threads, count));
  const auto run_part = [&](int part) {
    std::byte* scratch = args.scratch + static_cast<std::size_t>(part) * kernel.traits().scratch_bytes;
    work(WorkRange{count * part / parts, count * (part + 1) / parts, reinterpret_cast<float*>(scratch)});
  };
  parts == 1 ? run_part(0) : run_parts(parts, std::cref(run_part));
}

}  // namespace ocellus::cpu
