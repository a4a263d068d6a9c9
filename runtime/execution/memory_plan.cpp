// The memory planner: decides where each tensor of a plan is stored.
#include <algorithm>
#include <numeric>

#include "runtime/execution/plan.hpp"

namespace ocellus {
namespace {

constexpr std::size_t cache_line = 64;

std::size_t padded_bytes(const Slot& slot) {
  return (byte_size(slot.type, slot.shape) / cache_line + 1) * cache_line;
}

/// A best-fit allocator of byte ranges in an arena that grows as needed.
class Allocator {
 public:
  std::size_t size() const { return size_; }

  std::size_t allocate(std::size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) {
      const bool free_at_end =
          !by_start_.empty() && by_start_.rbegin()->first + by_start_.rbegin()->second == size_;
      const std::size_t start = free_at_end ? by_start_.rbegin()->first : size_;
      if (free_at_end) remove(start);
      size_ = start + bytes;
      return start;
    }
    const auto [length, start] = *best;
    remove(start);
    if (length > bytes) add(start + bytes, length - bytes);
    return start;
  }

  void release(std::size_t start, std::size_t bytes) {
    if (by_start_.contains(start + bytes)) bytes += remove(start + bytes);
    if (auto before = by_start_.lower_bound(start); before != by_start_.begin()) {
      --before;
      if (before->first + before->second == start) {
        start = before->first;
        bytes += remove(start);
      }
    }
    add(start, bytes);
  }

 private:
  void add(std::size_t start, std::size_t bytes) {
    by_start_[start] = bytes;
    by_size_.emplace(bytes, start);
  }

  std::size_t remove(std::size_t start) {
    const std::size_t bytes = by_start_.extract(start).mapped();
    by_size_.erase({bytes, start});
    return bytes;
  }

  std::size_t size_ = 0;
  std::map<std::size_t, std::size_t> by_start_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

/// A slot can be an alias of a part of another slot. Such slots form trees, and only the roots need memory.
class MemoryPlanner {
 public:
  explicit MemoryPlanner(Plan& plan)
      : plan_(plan), links_(plan.slots.size()), needs_dense_(plan.slots.size()) {
    for (std::size_t slot = 0; slot < links_.size(); ++slot) links_[slot].parent = slot;
  }

  void plan() {
    find_dense_slots();
    for (const Step& step : plan_.steps) {
      if (!step.kernel) continue;
      for (const Embedding& alias : step.kernel->traits().embeddings) alias_part(step, alias);
    }
    for (std::size_t slot = 0; slot < links_.size(); ++slot) root_of(slot);
    place_results();
    place_in_arena();
    for (std::size_t slot = 0; slot < links_.size(); ++slot) follow_root(slot);
  }

 private:
  /// A slot's place in its tree: it starts `offset` bytes into `parent`. A root is its own parent.
  struct Link {
    std::size_t parent = 0;
    std::size_t offset = 0;
    /// If this slot is a range of another's columns, that other slot, whose row length is this one's pitch.
    std::optional<std::size_t> rows_of;
  };

  /// Finds the slots whose rows must be contiguous: the results, and those of steps that ignore the pitch.
  void find_dense_slots() {
    for (const std::size_t result : plan_.results) needs_dense_[result] = true;
    for (const Step& step : plan_.steps) {
      if (step.kernel && step.kernel->traits().takes_pitch) continue;
      for (const std::size_t slot : step.inputs) needs_dense_[slot] = true;
      for (const std::size_t slot : step.outputs) needs_dense_[slot] = true;
    }
  }

  /// Finds a slot's root, with path compression: each link on the way is pointed directly at the root.
  std::size_t root_of(std::size_t slot) {
    std::vector<std::size_t> path;
    for (; links_[slot].parent != slot; slot = links_[slot].parent) path.push_back(slot);
    for (std::size_t i = path.size(); i > 1; --i) {
      Link& link = links_[path[i - 2]];
      const Link& above = links_[path[i - 1]];
      link = {slot, link.offset + above.offset, link.rows_of && above.rows_of ? above.rows_of : link.rows_of};
    }
    return slot;
  }

  bool fills(std::size_t slot, std::size_t root) const {
    return element_count(plan_.slots[slot].shape) == element_count(plan_.slots[root].shape);
  }

  /// Places a part, such as a Concat's input, inside the whole tensor if it can, which saves the copy.
  void alias_part(const Step& step, const Embedding& alias) {
    std::size_t part = (alias.part_is_input ? step.inputs : step.outputs)[alias.part];
    const std::size_t whole = alias.part_is_input ? step.outputs[0] : step.inputs[0];
    if (alias.columns && needs_dense_[part]) return;
    // If the part is only a reshaped view of another tensor, alias that tensor, so that both stay together.
    if (const std::size_t root = root_of(part); !alias.columns && fills(part, root)) part = root;
    if (links_[part].parent != part || plan_.slots[part].storage != Slot::Storage::arena) return;
    links_[part] = {whole, static_cast<std::size_t>(alias.offset) * size_of(plan_.slots[part].type),
                    alias.columns ? std::optional(whole) : std::nullopt};
  }

  void place_results() {
    for (std::size_t i = 0; i < plan_.results.size(); ++i) {
      const std::size_t root = links_[plan_.results[i]].parent;
      if (plan_.slots[root].storage != Slot::Storage::arena || !fills(plan_.results[i], root)) continue;
      plan_.slots[root].storage = Slot::Storage::output;
      plan_.slots[root].index = i;
    }
  }

  void place_in_arena() {
    const auto for_roots = [&](const std::vector<std::size_t>& slots, const auto& visit) {
      for (const std::size_t slot : slots) {
        if (const std::size_t root = links_[slot].parent; plan_.slots[root].storage == Slot::Storage::arena)
          visit(root);
      }
    };
    std::vector<std::size_t> uses(links_.size());
    const auto count_use = [&](std::size_t root) { ++uses[root]; };
    for_roots(plan_.results, count_use);
    for (const Step& step : plan_.steps) {
      for_roots(step.inputs, count_use);
      for_roots(step.outputs, count_use);
    }

    Allocator allocator;
    std::vector<bool> placed(links_.size());
    const auto end_use = [&](std::size_t root) {
      if (--uses[root] == 0) allocator.release(plan_.slots[root].offset, padded_bytes(plan_.slots[root]));
    };
    for (const Step& step : plan_.steps) {
      for_roots(step.outputs, [&](std::size_t root) {
        if (!placed[root]) plan_.slots[root].offset = allocator.allocate(padded_bytes(plan_.slots[root]));
        placed[root] = true;
      });
      for_roots(step.inputs, end_use);
      for_roots(step.outputs, end_use);
    }
    plan_.arena_bytes = allocator.size();
  }

  /// Gives an alias its final storage, offset and pitch, from those of its root.
  void follow_root(std::size_t index) {
    const Link& link = links_[index];
    if (link.parent == index) return;
    const Slot& root = plan_.slots[link.parent];
    Slot& slot = plan_.slots[index];
    slot.storage = root.storage;
    slot.index = root.index;
    slot.offset = root.offset + link.offset;
    if (link.rows_of) slot.pitch = plan_.slots[*link.rows_of].shape.back();
  }

  Plan& plan_;
  std::vector<Link> links_;
  std::vector<bool> needs_dense_;
};

}  // namespace

void plan_memory(Plan& plan) { MemoryPlanner(plan).plan(); }

}  // namespace ocellus
