// The noise of different layers is independent, so its variances add up, and a run of layers that does little
// harm has no harmful layer in it. The search therefore keeps halving the most harmful run.
#include "runtime/quantizer/search.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "runtime/core/check.hpp"
#include "runtime/core/sorting.hpp"

namespace ocellus::quantizer {
namespace {

struct LayerRun {
  std::ptrdiff_t first = 0;
  std::ptrdiff_t end = 0;
  /// The squared deviation when only these layers are quantised.
  double harm = 0;
};

}  // namespace

Selection choose_layers(const std::vector<double>& costs,
                        const std::function<double(const Selection&, Purpose)>& deviation,
                        double max_deviation, const Progress& progress) {
  Selection all(costs.size(), true);
  progress("comparing with the float model");
  if (deviation(all, Purpose::deciding) <= max_deviation) return all;

  const auto measured = [&](std::ptrdiff_t first, std::ptrdiff_t end) {
    Selection only(costs.size(), false);
    std::fill(only.begin() + first, only.begin() + end, true);
    const double found = deviation(only, Purpose::ranking);
    return LayerRun{first, end, found * found};
  };
  const std::size_t max_runs = std::min<std::size_t>(costs.size(), 28);
  std::vector<LayerRun> runs{{0, std::ssize(costs)}};
  while (runs.size() < max_runs) {
    progress(message("finding the layers that must stay float: {}%", 100 * runs.size() / max_runs));
    LayerRun& worst = *std::ranges::max_element(
        runs, {}, [](const LayerRun& run) { return run.end - run.first > 1 ? run.harm : -1; });
    const std::ptrdiff_t middle = std::midpoint(worst.first, worst.end);
    const LayerRun second = measured(middle, worst.end);
    worst = measured(worst.first, middle);
    runs.push_back(second);
  }

  sort_stably_by(runs, [&](const LayerRun& run) {
    return -run.harm / std::reduce(costs.begin() + run.first, costs.begin() + run.end, 1.0);
  });
  const auto without_first = [&](std::size_t count) {
    Selection selection = all;
    for (std::size_t i = 0; i < count; ++i)
      std::fill(selection.begin() + runs[i].first, selection.begin() + runs[i].end, false);
    return selection;
  };
  std::size_t too_few = 0;
  std::size_t enough = runs.size();
  while (enough - too_few > 1) {
    const std::size_t count = std::midpoint(too_few, enough);
    const Selection selection = without_first(count);
    progress(message("trying {} layers in float", std::count(selection.begin(), selection.end(), false)));
    (deviation(selection, Purpose::deciding) <= max_deviation ? enough : too_few) = count;
  }
  return without_first(enough);
}

}  // namespace ocellus::quantizer
