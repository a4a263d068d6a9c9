// Reads the CPU limit that a container or a cgroup puts on the process.
#pragma once

#include <filesystem>
#include <optional>

namespace ocellus {

/// The CPU quota of a process's cgroup (v1 or v2) and its ancestors, in cores. `membership` is a
/// file in the form of /proc/self/cgroup, and `root` is where the hierarchy is mounted.
std::optional<double> cpu_quota(const std::filesystem::path& membership, const std::filesystem::path& root);

}  // namespace ocellus
