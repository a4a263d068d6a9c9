#include "runtime/serving/tensor_pool.hpp"

#include <algorithm>
#include <mutex>

namespace ocellus::serving {

struct TensorPool::Spares {
  /// Sizes that no longer occur are pushed out by those that do.
  static constexpr std::size_t limit = 16;

  Tensor take(std::size_t bytes) {
    const std::scoped_lock lock(mutex);
    const auto spare = std::ranges::find(blocks, bytes, &Tensor::size);
    if (spare == blocks.end()) return {};
    Tensor block = *spare;
    blocks.erase(spare);
    return block;
  }

  void give(const Tensor& block) {
    const std::scoped_lock lock(mutex);
    if (blocks.size() == limit) blocks.erase(blocks.begin());
    blocks.push_back(block);
  }

  std::mutex mutex;
  std::vector<Tensor> blocks;
};

TensorPool::TensorPool() : spares_(std::make_shared<Spares>()) {}

Tensor TensorPool::make(ElementType type, const Shape& shape) const {
  const std::size_t bytes = byte_size(type, shape);
  Tensor block = spares_->take(bytes);
  if (!block) block = Tensor(ElementType::u8, {static_cast<std::int64_t>(bytes)});
  const auto give_back = [spares = spares_, block](const void* /*data*/) { spares->give(block); };
  return {type, shape, block.bytes(), std::shared_ptr<const void>(block.bytes(), give_back)};
}

}  // namespace ocellus::serving
