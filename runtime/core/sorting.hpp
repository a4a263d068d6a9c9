#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace ocellus {

/// A stable sort. With libstdc++ 12, Clang reports std::stable_sort's use of a deprecated function.
template <class T, class Key>
void sort_stably_by(std::vector<T>& items, const Key& key) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t index) { return std::pair(std::invoke(key, items[index]), index); });
  std::vector<T> sorted;
  sorted.reserve(items.size());
  for (const std::size_t index : order) sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

}  // namespace ocellus
