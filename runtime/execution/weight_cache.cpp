#include "ocellus/device.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/device_tensor.hpp"

namespace ocellus {

Tensor WeightCache::get(const Tensor& source, const std::string& form, const std::function<Tensor()>& make) {
  // The entry keeps the source alive, so no other tensor can reuse the address that is in the key.
  Entry& entry = entries_[{source.bytes(), message("{} {}", source, form)}];
  if (!entry.made) entry = {source, std::make_shared<const Tensor>(make())};
  if (const DeviceStorage* const storage = device_storage_of(*entry.made).get())
    return make_device_tensor(entry.made->type(), entry.made->shape(), {entry.made, storage});
  return {entry.made->type(), entry.made->shape(), entry.made->bytes(), entry.made};
}

void WeightCache::prune() {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.made.use_count() <= 1; });
}

}  // namespace ocellus
