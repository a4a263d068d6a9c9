// A table that the whole process shares, such as the registered devices or ONNX converters.
#pragma once

#include <mutex>
#include <utility>

namespace ocellus {

/// A process-wide `Table`, guarded by a mutex. There is one instance for each type of table.
template <class Table>
class ProcessTable {
 public:
  /// The first call creates the table from the result of `initial`, so call this from one place only.
  /// The table is never destroyed: its entries may depend on other statics, or on a Python interpreter, that
  /// are already gone when the process exits.
  static ProcessTable& instance(Table (*initial)() = [] { return Table{}; }) {
    static auto* const table = new ProcessTable(initial());
    return *table;
  }

  /// Calls `function` with the table while holding the lock, to read or to update it.
  template <class Function>
  void with_lock(Function&& function) {
    const std::scoped_lock lock(mutex_);
    std::forward<Function>(function)(table_);
  }

  Table copy() const {
    const std::scoped_lock lock(mutex_);
    return table_;
  }

 private:
  explicit ProcessTable(Table table) : table_(std::move(table)) {}

  mutable std::mutex mutex_;
  Table table_;
};

}  // namespace ocellus
