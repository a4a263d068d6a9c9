#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace ocellus {

/// Holds a camera's open connections between an ocellussrc that stops and the one that replaces it, so that
/// packets keep coming. Only that element knows their type, and destroying one closes it. Thread-safe.
class KeptConnections {
 public:
  /// While this is set, an element that stops leaves its connections here.
  void set_wanted(bool is_wanted) { is_wanted_ = is_wanted; }
  bool is_wanted() const { return is_wanted_; }

  /// `role` tells apart the connections of one element. Returns the one that was here before, if any.
  std::shared_ptr<void> exchange(int role, std::shared_ptr<void> connection) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(connections_[role], std::move(connection));
  }

  void close_all() {
    std::map<int, std::shared_ptr<void>> closing;
    const std::scoped_lock lock(mutex_);
    closing.swap(connections_);
  }

 private:
  std::atomic<bool> is_wanted_ = false;
  std::mutex mutex_;
  std::map<int, std::shared_ptr<void>> connections_;
};

}  // namespace ocellus
