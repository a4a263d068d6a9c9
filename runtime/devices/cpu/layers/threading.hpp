#pragma once

#include <algorithm>

#include "ocellus/device.hpp"
#include "runtime/core/parallel.hpp"

namespace ocellus::cpu {

/// One thread's part of a layer's work.
struct Share {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  float* scratch = nullptr;
};

/// The threads that are worth waking for work of about this many processor cycles.
inline int threads_for(const KernelArgs& args, double cycles) {
  constexpr double least_cycles = 10'000;
  return static_cast<int>(std::clamp(cycles / least_cycles, 1.0, static_cast<double>(args.threads)));
}

/// Calls `work(Share)` for even parts of `count` items.
template <class Work>
void share_out(const Kernel& kernel, const KernelArgs& args, int threads, std::int64_t count,
               const Work& work) {
  const int parts = static_cast<int>(std::min<std::int64_t>(threads, count));
  const auto run_part = [&](int part) {
    std::byte* scratch = args.scratch + static_cast<std::size_t>(part) * kernel.traits().scratch_bytes;
    work(Share{count * part / parts, count * (part + 1) / parts, reinterpret_cast<float*>(scratch)});
  };
  parts == 1 ? run_part(0) : run_parts(parts, std::cref(run_part));
}

}  // namespace ocellus::cpu
