#include "models/support/assignment.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <span>

namespace ocellus {
namespace {

constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The Hungarian method by shortest augmenting paths (Jonker and Volgenant, 1987), on a sparse matrix. A
/// pair's cost is minus its gain.
class Assignment {
 public:
  /// The pairs of one row.
  using Row = std::span<const Pairing>;

  explicit Assignment(std::size_t columns) : columns_(columns) {}

  /// Finds the shortest path from the row to a free column, or to a row that gives up its column, and shifts
  /// the matches along that path.
  void add(Row row) {
    end_ = {};
    relax(row, none, 0);
    while (!frontier_.empty() && frontier_.front().first < end_.distance) {
      std::ranges::pop_heap(frontier_, std::greater());
      const std::size_t nearest = frontier_.back().second;
      frontier_.pop_back();
      visit(nearest);
    }
    for (std::size_t index = end_.column; index != none; index = columns_[index].previous) {
      Column& column = columns_[index];
      column.match = column.offer;
      column.row = column.offered_row;
    }
    end_search();
  }

  /// Null if the column is free.
  const Pairing* match_of(std::size_t column) const { return columns_[column].match; }

 private:
  struct Column {
    double potential = 0;
    const Pairing* match = nullptr;
    Row row;
    /// The state of the current search: the shortest path so far ends with the pair `offer`, whose row now
    /// holds the column `previous`.
    double distance = infinity;
    bool visited = false;
    std::size_t previous = none;
    const Pairing* offer = nullptr;
    Row offered_row;
  };

  /// The last column of the best path so far. With none, the new row stays unmatched.
  struct PathEnd {
    double distance = 0;
    std::size_t column = none;
  };

  void visit(std::size_t index) {
    Column& column = columns_[index];
    if (std::exchange(column.visited, true)) return;
    // The path's distance once the row matched to this column gives it up, for another column or for none.
    const double freed =
        column.distance + (column.match != nullptr ? column.match->gain + column.potential : 0);
    if (freed < end_.distance) end_ = {freed, index};
    if (column.match != nullptr) relax(column.row, index, freed);
  }

  void relax(Row row, std::size_t previous, double start) {
    for (const Pairing& pair : row) {
      Column& column = columns_[pair.column];
      const double distance = start - pair.gain - column.potential;
      if (column.visited || distance >= column.distance) continue;
      if (column.distance == infinity) touched_.push_back(pair.column);
      column.distance = distance;
      column.previous = previous;
      column.offer = &pair;
      column.offered_row = row;
      frontier_.emplace_back(distance, pair.column);
      std::ranges::push_heap(frontier_, std::greater());
    }
  }

  void end_search() {
    for (const std::size_t index : touched_) {
      Column& column = columns_[index];
      if (column.visited) column.potential += column.distance - end_.distance;
      column.distance = infinity;
      column.visited = false;
    }
    touched_.clear();
    frontier_.clear();
  }

  std::vector<Column> columns_;
  /// A min-heap of distances and columns.
  std::vector<std::pair<double, std::size_t>> frontier_;
  std::vector<std::size_t> touched_;
  PathEnd end_;
};

}  // namespace

std::vector<std::pair<std::size_t, std::size_t>> best_pairs(std::vector<Pairing> allowed,
                                                            std::size_t columns) {
  std::erase_if(allowed, [](const Pairing& pair) { return !(pair.gain > 0); });
  Assignment assignment(columns);
  for (auto first = allowed.begin(); first != allowed.end();) {
    const auto last =
        std::find_if(first, allowed.end(), [&](const Pairing& pair) { return pair.row != first->row; });
    assignment.add({first, last});
    first = last;
  }
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t column = 0; column < columns; ++column) {
    if (const Pairing* const match = assignment.match_of(column)) pairs.emplace_back(match->row, column);
  }
  return pairs;
}

}  // namespace ocellus
