#include "elements/track/assignment.hpp"

#include <algorithm>
#include <limits>

namespace ocellus {
namespace {

constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The Hungarian method by shortest augmenting paths. It needs at least as many columns as rows.
class Assignment {
 public:
  Assignment(const std::vector<double>& costs, std::size_t rows, std::size_t columns)
      : costs_(costs),
        columns_(columns),
        row_potentials_(rows),
        column_potentials_(columns + 1),
        assigned_rows_(columns + 1, none) {
    for (std::size_t row = 0; row < rows; ++row) add(row);
  }

  std::size_t row_of(std::size_t column) const { return assigned_rows_[column]; }

 private:
  /// Places the row in a dummy column, finds the shortest augmenting path from there to an unassigned column,
  /// and shifts the assignments along that path.
  void add(std::size_t row) {
    const std::size_t dummy = columns_;
    assigned_rows_[dummy] = row;
    std::vector<double> distances(columns_ + 1, infinity);
    std::vector<std::size_t> previous(columns_ + 1, none);
    std::vector<bool> reached(columns_ + 1);
    std::size_t column = dummy;
    while (assigned_rows_[column] != none) {
      reached[column] = true;
      const std::size_t assigned_row = assigned_rows_[column];
      std::size_t nearest = none;
      for (std::size_t next = 0; next < columns_; ++next) {
        if (reached[next]) continue;
        const double cost =
            costs_[assigned_row * columns_ + next] - row_potentials_[assigned_row] - column_potentials_[next];
        if (cost < distances[next]) {
          distances[next] = cost;
          previous[next] = column;
        }
        if (nearest == none || distances[next] < distances[nearest]) nearest = next;
      }
      const double step = distances[nearest];
      for (std::size_t each = 0; each <= columns_; ++each) {
        if (reached[each]) row_potentials_[assigned_rows_[each]] += step;
        (reached[each] ? column_potentials_ : distances)[each] -= step;
      }
      column = nearest;
    }
    for (; column != dummy; column = previous[column])
      assigned_rows_[column] = assigned_rows_[previous[column]];
  }

  const std::vector<double>& costs_;
  std::size_t columns_;
  std::vector<double> row_potentials_;
  std::vector<double> column_potentials_;
  std::vector<std::size_t> assigned_rows_;
};

}  // namespace

std::vector<std::pair<std::size_t, std::size_t>> best_pairs(
    std::size_t rows, std::size_t columns,
    const std::function<double(std::size_t row, std::size_t column)>& gain) {
  // An unmatched row is assigned to a zero-cost column, so pad the matrix until every row can have one.
  const std::size_t padded = std::max(rows, columns);
  std::vector<double> costs(rows * padded);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      if (const double value = gain(row, column); value > 0) costs[row * padded + column] = -value;
    }
  }
  const Assignment assignment(costs, rows, padded);
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t column = 0; column < columns; ++column) {
    const std::size_t row = assignment.row_of(column);
    if (row != none && costs[row * padded + column] < 0) pairs.emplace_back(row, column);
  }
  return pairs;
}

}  // namespace ocellus
