#include "runtime/serving/tensor_pool.hpp"

#include <algorithm>
#include <mutex>

namespace ocellus::serving {

struct TensorPool::FreeList {
  /// Beyond this many free blocks the oldest is evicted, so sizes that are no longer used do not pile up.
  static constexpr std::size_t limit = 16;

  Tensor take(std::size_t bytes) {
    const std::scoped_lock lock(mutex);
    const auto found = std::ranges::find(blocks, bytes, &Tensor::size);
    if (found == blocks.end()) return {};
    Tensor block = *found;
    blocks.erase(found);
    return block;
  }

  void put(const Tensor& block) {
    const std::scoped_lock lock(mutex);
    if (blocks.size() == limit) blocks.erase(blocks.begin());
    blocks.push_back(block);
  }

  std::mutex mutex;
  std::vector<Tensor> blocks;
};

TensorPool::TensorPool() : free_list_(std::make_shared<FreeList>()) {}

Tensor TensorPool::make(ElementType type, const Shape& shape) const {
  const std::size_t bytes = byte_size(type, shape);
  Tensor block = free_list_->take(bytes);
  if (!block) block = Tensor(ElementType::u8, {static_cast<std::int64_t>(bytes)});
  const auto release = [free_list = free_list_, block](const void* /*data*/) { free_list->put(block); };
  return {type, shape, block.bytes(), std::shared_ptr<const void>(block.bytes(), release)};
}

}  // namespace ocellus::serving
