#pragma once

#include <filesystem>
#include <optional>

namespace ocellus {

/// The cores' worth of time that a process's cgroup (v1 or v2) and its ancestors allow, rounded up.
/// `membership` is a file in the form of /proc/self/cgroup, and `root` is where the hierarchy is mounted.
std::optional<int> cpu_quota(const std::filesystem::path& membership, const std::filesystem::path& root);

}  // namespace ocellus
