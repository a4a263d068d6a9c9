#include "runtime/core/cpu_quota.hpp"

#include <fstream>
#include <string>

namespace ocellus {
namespace {

/// A group with no limit has the quota "max" in cgroup v2, and -1 in v1.
std::optional<double> quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

/// A container may have only its own part of the hierarchy mounted, while its groups keep their full paths.
std::filesystem::path mounted_part(std::filesystem::path group, const std::filesystem::path& mount) {
  std::error_code ignored;
  while (!group.empty() && !exists(mount / group, ignored)) {
    std::filesystem::path rest;
    for (auto part = std::next(group.begin()); part != group.end(); ++part) rest /= *part;
    group = rest;
  }
  return group;
}

}  // namespace

std::optional<double> cpu_quota(const std::filesystem::path& membership, const std::filesystem::path& root) {
  std::optional<double> least;
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::filesystem::path mount = root / controllers;
    for (auto group = mounted_part(std::filesystem::path(path).relative_path(), mount);;
         group = group.parent_path()) {
      const std::optional<double> quota = quota_in(mount / group);
      if (quota && (!least || *quota < *least)) least = quota;
      if (group.empty()) break;
    }
  }
  return least;
}

}  // namespace ocellus
