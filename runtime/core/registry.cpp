#include "runtime/core/registry.hpp"

#include <condition_variable>
#include <map>
#include <mutex>

#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

struct Registry {
  struct Entry {
    std::weak_ptr<void> object;
    bool is_being_created = false;
  };

  std::mutex mutex;
  std::condition_variable created;
  std::map<std::string, Entry> entries;
};

}  // namespace

std::shared_ptr<void> erased::find_or_make(const std::string& key,
                                           const std::function<std::shared_ptr<void>()>& make) {
  const ForkGuard guard;
  // Never destroyed: in a forked child, the condition would wait for waiters that only the parent has.
  static Registry& registry = *new Registry;
  std::unique_lock lock(registry.mutex);
  registry.created.wait(lock, [&] { return !registry.entries[key].is_being_created; });
  if (auto known = registry.entries[key].object.lock()) return known;
  std::erase_if(registry.entries, [](const auto& entry) {
    return !entry.second.is_being_created && entry.second.object.expired();
  });
  registry.entries[key].is_being_created = true;
  lock.unlock();

  const auto publish = [&](const std::shared_ptr<void>& object) {
    lock.lock();
    registry.entries[key] = {object};
    registry.created.notify_all();
    return object;
  };
  try {
    return publish(make());
  } catch (...) {
    publish(nullptr);
    throw;
  }
}

}  // namespace ocellus
