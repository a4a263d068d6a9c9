#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/core/registry.hpp"

namespace ocellus {

/// A handle to a DeliveryQueue or LineQueue. All the handles in a process that have the same key share one
/// queue, which the first of them creates with `make`.
template <class Queue>
class SharedQueue {
 public:
  template <class Make>
  SharedQueue(const std::string& key, const Make& make) {
    const std::scoped_lock lock(opening_and_closing());
    queue_ = find_or_make<Queue>(key, make);
  }

  /// A queue stays alive while it has messages that are only in memory, so that a source that restarts during
  /// an outage does not lose them.
  ~SharedQueue() {
    static std::vector<std::shared_ptr<Queue>> kept;
    const std::scoped_lock lock(opening_and_closing());
    if (std::ranges::count(kept, queue_) == 0) kept.push_back(queue_);
    queue_.reset();
    // save() writes the queue to disk, and returns true if destroying it would then lose nothing.
    std::erase_if(kept, [](const auto& each) { return each.use_count() > 1 || each->save(); });
  }

  SharedQueue(const SharedQueue&) = delete;
  SharedQueue& operator=(const SharedQueue&) = delete;

  Queue* operator->() const { return queue_.get(); }

 private:
  /// A queue must have released its saved messages before its successor looks for them.
  static std::mutex& opening_and_closing() {
    static std::mutex mutex;
    return mutex;
  }

  std::shared_ptr<Queue> queue_;
};

}  // namespace ocellus
