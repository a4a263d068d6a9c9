#include "elements/support/files/disk_turns.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace ocellus {
namespace {

struct DiskClaims {
  struct Claim {
    std::int64_t oldest = 0;
    double min_free = 0;
  };
  std::mutex mutex;
  std::map<std::pair<const DiskTurns*, dev_t>, Claim> by_output;
};

/// It is never destroyed, because a thread that was left behind on a hung disk may wake during the exit.
DiskClaims& disk_claims() {
  static auto* const claims = new DiskClaims;
  return *claims;
}

}  // namespace

bool DiskTurns::is_next(dev_t disk, std::int64_t oldest, double min_free, double available) const {
  DiskClaims& claims = disk_claims();
  const std::scoped_lock lock(claims.mutex);
  claims.by_output[{this, disk}] = {oldest, min_free};
  return available < min_free && std::ranges::none_of(
                                     claims.by_output,
                                     [&](const auto& other) {
                                       return other.first.second == disk &&
                                              available < other.second.min_free &&
                                              other.second.oldest < oldest;
                                     });
}

void DiskTurns::keep_only(const std::set<dev_t>& disks) const {
  DiskClaims& claims = disk_claims();
  const std::scoped_lock lock(claims.mutex);
  std::erase_if(claims.by_output, [&](const auto& each) {
    return each.first.first == this && !disks.contains(each.first.second);
  });
}

}  // namespace ocellus
