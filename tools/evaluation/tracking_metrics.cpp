#include "tools/evaluation/tracking_metrics.hpp"

#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <utility>

namespace ocellus::evaluation {
namespace {

constexpr double rounding_error = std::numeric_limits<double>::epsilon();
constexpr double min_iou = 0.5 - rounding_error;

std::vector<Pairing> overlaps_of(std::span<const Annotation> truth, std::span<const Detection> tracks) {
  std::vector<Pairing> overlaps;
  for (std::size_t row = 0; row < truth.size(); ++row) {
    for (std::size_t column = 0; column < tracks.size(); ++column) {
      const double overlap = iou_of(truth[row].box, tracks[column].box);
      if (overlap > 0 && truth[row].label == tracks[column].label) overlaps.push_back({row, column, overlap});
    }
  }
  return overlaps;
}

/// Returns the pairs, with each row and column at most once, for which the sum of `gain_of` is highest.
std::vector<Pairing> best_matches(const std::vector<Pairing>& pairs, std::size_t columns,
                                  const std::function<double(const Pairing&)>& gain_of) {
  std::vector<Pairing> weighted = pairs;
  for (Pairing& pair : weighted) pair.gain = gain_of(pair);
  std::vector<std::optional<std::size_t>> row_of(columns);
  for (const auto& [row, column] : best_pairs(std::move(weighted), columns)) row_of[column] = row;
  std::vector<Pairing> matches = pairs;
  std::erase_if(matches, [&](const Pairing& pair) { return row_of[pair.column] != pair.row; });
  return matches;
}

std::vector<Detection> without_distracted(std::span<const Annotation> truth,
                                          std::span<const Detection> tracks) {
  std::vector<bool> is_distracted(tracks.size());
  for (const Pairing& match :
       best_matches(overlaps_of(truth, tracks), tracks.size(),
                    [](const Pairing& pair) { return pair.gain >= min_iou ? pair.gain : 0; }))
    is_distracted[match.column] = truth[match.row].role == Annotation::Role::distractor;
  std::vector<Detection> kept;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    if (!is_distracted[i]) kept.push_back(tracks[i]);
  }
  return kept;
}

}  // namespace

std::size_t TrackingMetrics::Identities::add_box(std::int64_t id) {
  const std::size_t number = numbers.try_emplace(id, numbers.size()).first->second;
  lengths.resize(numbers.size());
  ++lengths[number];
  ++boxes;
  return number;
}

void TrackingMetrics::add(std::span<const Annotation> truth, std::span<const Detection> tracks) {
  const std::vector<Detection> kept = without_distracted(truth, tracks);
  std::vector<Annotation> scored(truth.begin(), truth.end());
  std::erase_if(scored, [](const Annotation& each) { return each.role != Annotation::Role::scored; });
  Frame frame{.overlaps = overlaps_of(scored, kept)};
  for (const Annotation& object : scored) frame.objects.push_back(objects_.add_box(object.track_id));
  for (const Detection& track : kept) frame.tracks.push_back(tracks_.add_box(track.track_id));
  if (!scored.empty() && !kept.empty()) frames_.push_back(std::move(frame));
}

TrackingScores TrackingMetrics::scores() const {
  TrackingScores scores{.idf1 = idf1(), .hota = hota()};
  add_mota(scores);
  return scores;
}

void TrackingMetrics::add_mota(TrackingScores& scores) const {
  // The match of the frame before is kept while it still fits, whatever else fits better.
  constexpr double continuity_bonus = 1000;
  std::map<std::size_t, std::size_t> previous;
  std::map<std::size_t, std::size_t> latest;
  double right = 0;
  for (const Frame& frame : frames_) {
    const std::vector<Pairing> matches =
        best_matches(frame.overlaps, frame.tracks.size(), [&](const Pairing& pair) {
          const auto [object, track] = frame.identities(pair);
          const bool continues = previous.contains(object) && previous[object] == track;
          return pair.gain < min_iou ? 0 : pair.gain + (continues ? continuity_bonus : 0);
        });
    previous.clear();
    for (const Pairing& match : matches) {
      const auto [object, track] = frame.identities(match);
      previous[object] = track;
      if (std::exchange(latest.try_emplace(object, track).first->second, track) != track)
        ++scores.id_switches;
      ++right;
    }
  }
  const double false_boxes = tracks_.boxes - right;
  scores.mota = ratio(right - false_boxes - static_cast<double>(scores.id_switches), objects_.boxes);
}

double TrackingMetrics::idf1() const {
  PairValues shared;
  for (const Frame& frame : frames_) {
    for (const Pairing& overlap : frame.overlaps) {
      if (overlap.gain >= 0.5) ++shared[frame.identities(overlap)];
    }
  }
  std::vector<Pairing> pairs;
  pairs.reserve(shared.size());
  for (const auto& [pair, frames] : shared) pairs.push_back({pair.first, pair.second, frames});
  double right = 0;
  for (const auto& pair : best_pairs(std::move(pairs), tracks_.lengths.size())) right += shared[pair];
  return ratio(2 * right, objects_.boxes + tracks_.boxes);
}

double TrackingMetrics::agreement(std::pair<std::size_t, std::size_t> pair, double shared) const {
  return shared / (objects_.lengths[pair.first] + tracks_.lengths[pair.second] - shared);
}

/// Estimates each pair's agreement before anything is matched: a frame counts in part for each rival.
TrackingMetrics::PairValues TrackingMetrics::alignments() const {
  PairValues values;
  for (const Frame& frame : frames_) {
    std::vector<double> rows(frame.objects.size());
    std::vector<double> columns(frame.tracks.size());
    for (const Pairing& overlap : frame.overlaps) {
      rows[overlap.row] += overlap.gain;
      columns[overlap.column] += overlap.gain;
    }
    for (const Pairing& overlap : frame.overlaps) {
      values[frame.identities(overlap)] +=
          overlap.gain / (rows[overlap.row] + columns[overlap.column] - overlap.gain);
    }
  }
  for (auto& [pair, value] : values) value = agreement(pair, value);
  return values;
}

double TrackingMetrics::hota() const {
  const PairValues alignment = alignments();
  // The frames that each pair shares, at the IoU thresholds 0.05, 0.1, ..., 0.95.
  std::array<PairValues, 19> shared;
  for (const Frame& frame : frames_) {
    const auto gain_of = [&](const Pairing& pair) {
      return pair.gain * alignment.at(frame.identities(pair));
    };
    for (const Pairing& match : best_matches(frame.overlaps, frame.tracks.size(), gain_of)) {
      for (unsigned level = 0; level < shared.size(); ++level) {
        if (match.gain >= 0.05 + level * 0.05 - rounding_error) ++shared[level][frame.identities(match)];
      }
    }
  }
  double sum = 0;
  for (const PairValues& pairs : shared) {
    double right = 0;
    double association = 0;
    for (const auto& [pair, frames] : pairs) {
      right += frames;
      association += frames * agreement(pair, frames);
    }
    sum += std::sqrt(ratio(association, objects_.boxes + tracks_.boxes - right));
  }
  return sum / static_cast<double>(shared.size());
}

}  // namespace ocellus::evaluation
