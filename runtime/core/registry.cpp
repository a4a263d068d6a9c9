#include "runtime/core/registry.hpp"

#include <condition_variable>
#include <map>
#include <mutex>

namespace ocellus {
namespace {

struct Registry {
  struct Entry {
    std::weak_ptr<void> object;
    bool in_the_making = false;
  };

  std::mutex mutex;
  std::condition_variable made;
  std::map<std::string, Entry> entries;
};

}  // namespace

std::shared_ptr<void> erased::find_or_make(const std::string& key,
                                           const std::function<std::shared_ptr<void>()>& make) {
  static Registry registry;
  std::unique_lock lock(registry.mutex);
  registry.made.wait(lock, [&] { return !registry.entries[key].in_the_making; });
  if (auto known = registry.entries[key].object.lock()) return known;
  std::erase_if(registry.entries, [](const auto& entry) {
    return !entry.second.in_the_making && entry.second.object.expired();
  });
  registry.entries[key].in_the_making = true;
  lock.unlock();

  const auto settle = [&](const std::shared_ptr<void>& object) {
    lock.lock();
    registry.entries[key] = {object};
    registry.made.notify_all();
    return object;
  };
  try {
    return settle(make());
  } catch (...) {
    settle(nullptr);
    throw;
  }
}

}  // namespace ocellus
