// MOTA (Bernardin and Stiefelhagen, 2008), IDF1 (Ristani and others, 2016) and HOTA (Luiten and others,
// 2020), by the conventions of MOTChallenge's TrackEval.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "models/support/assignment.hpp"
#include "tools/evaluation/objects.hpp"

namespace ocellus::evaluation {

struct TrackingScores {
  /// It is negative if there are more mistakes than annotations.
  double mota = 0;
  double idf1 = 0;
  double hota = 0;
  std::int64_t id_switches = 0;
};

/// A track can match only an annotation of its own class.
class TrackingMetrics {
 public:
  /// Frames come in order.
  void add(std::span<const Annotation> truth, std::span<const Detection> tracks);
  TrackingScores scores() const;

 private:
  /// The annotated objects, or the tracks, numbered from 0.
  struct Identities {
    std::map<std::int64_t, std::size_t> numbers;
    /// How many frames each one is in.
    std::vector<double> lengths;
    double boxes = 0;

    std::size_t add_box(std::int64_t id);
  };

  struct Frame {
    /// The numbers of the frame's objects and tracks.
    std::vector<std::size_t> objects;
    std::vector<std::size_t> tracks;
    /// Rows index `objects`, columns index `tracks`, and the gain is their IoU, which is not 0.
    std::vector<Pairing> overlaps;

    std::pair<std::size_t, std::size_t> identities(const Pairing& overlap) const {
      return {objects[overlap.row], tracks[overlap.column]};
    }
  };
  /// A value for each pair of an object and a track.
  using PairValues = std::map<std::pair<std::size_t, std::size_t>, double>;

  void add_mota(TrackingScores& scores) const;
  double idf1() const;
  double hota() const;
  PairValues alignments() const;
  /// The Jaccard index of an object and a track that have this many frames in common.
  double agreement(std::pair<std::size_t, std::size_t> pair, double shared) const;

  Identities objects_;
  Identities tracks_;
  /// Only the frames that have both an object and a track.
  std::vector<Frame> frames_;
};

}  // namespace ocellus::evaluation
