// OpenPose finds every person's joints in heatmaps, and joins them into people along part affinity fields
// (Cao et al., 2017). The constants are those that DL Streamer uses.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/decoders/decoders.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::size_t joint_count = 18;
constexpr int upsampling = 4;

/// Two joints, and the channel of the field's x between them. Its y is the next channel.
struct PoseLimb {
  std::size_t from;
  std::size_t to;
  std::size_t field;
};

/// The limbs form a tree from the neck outward, and each comes after the one that reaches its first joint.
constexpr auto pose_limbs = std::to_array<PoseLimb>({{1, 2, 12},
                                                     {1, 5, 20},
                                                     {2, 3, 14},
                                                     {3, 4, 16},
                                                     {5, 6, 22},
                                                     {6, 7, 24},
                                                     {1, 8, 0},
                                                     {8, 9, 2},
                                                     {9, 10, 4},
                                                     {1, 11, 6},
                                                     {11, 12, 8},
                                                     {12, 13, 10},
                                                     {1, 0, 28},
                                                     {0, 14, 30},
                                                     {14, 16, 34},
                                                     {0, 15, 32},
                                                     {15, 17, 36}});

/// A stack of maps that is read as if it had been enlarged by `upsampling`, with OpenCV's cubic filter.
class EnlargedMaps {
 public:
  explicit EnlargedMaps(Array maps) : maps_(std::move(maps)) {}

  int width() const { return static_cast<int>(maps_.size(2)) * upsampling; }
  int height() const { return static_cast<int>(maps_.size(1)) * upsampling; }
  std::span<const float> original(std::size_t channel) const { return maps_[channel]; }

  /// It is 0 outside the map.
  float at(std::size_t channel, int x, int y) const {
    if (x < 0 || y < 0 || x >= width() || y >= height()) return 0;
    const Taps across = taps_at(x, maps_.size(2));
    float sum = 0;
    for (const auto& [row, row_weight] : taps_at(y, maps_.size(1))) {
      for (const auto& [column, weight] : across)
        sum += row_weight * weight * maps_[channel][row * maps_.size(2) + column];
    }
    return sum;
  }

 private:
  using Taps = std::array<std::pair<std::size_t, float>, 4>;

  static Taps taps_at(int position, std::size_t cells) {
    constexpr float a = -0.75F;
    const float source = (static_cast<float>(position) + 0.5F) / upsampling - 0.5F;
    Taps taps;
    float cell = std::floor(source) - 1;
    for (auto& [index, weight] : taps) {
      const float t = std::abs(source - cell);
      weight = t <= 1 ? ((a + 2) * t - (a + 3)) * t * t + 1 : a * (((t - 5) * t + 8) * t - 4);
      index = static_cast<std::size_t>(std::clamp(cell++, 0.0F, static_cast<float>(cells - 1)));
    }
    return taps;
  }

  Array maps_;
};

struct Joint {
  int x;
  int y;
  float score;
};
using Joints = std::vector<Joint>;

/// Adds the local maxima among the enlarged pixels of one cell.
void add_peaks_in_cell(const EnlargedMaps& maps, std::size_t channel, int left, int top, Joints& peaks) {
  constexpr float least_score = 0.1F;
  for (int y = top; y < top + upsampling; ++y) {
    for (int x = left; x < left + upsampling; ++x) {
      const float score = maps.at(channel, x, y);
      // Of two equal neighbours, as on a symmetric peak, the first counts.
      if (score >= least_score && std::isfinite(score) && score > maps.at(channel, x - 1, y) &&
          score > maps.at(channel, x, y - 1) && score >= maps.at(channel, x + 1, y) &&
          score >= maps.at(channel, x, y + 1)) {
        peaks.push_back({x, y, score});
      }
    }
  }
}

Joints find_joints(const EnlargedMaps& maps, std::size_t channel) {
  // The filter raises no peak by more than this threshold is below add_peaks_in_cell()'s.
  constexpr float least_cell = 0.05F;
  constexpr double least_distance = 3;
  // The bound keeps the pairing of joints short on a map of noise.
  constexpr std::size_t most_joints = 128;
  Joints peaks;
  const int columns = maps.width() / upsampling;
  int cell = 0;
  for (const float value : maps.original(channel)) {
    if (value > least_cell)
      add_peaks_in_cell(maps, channel, cell % columns * upsampling, cell / columns * upsampling, peaks);
    ++cell;
  }
  std::ranges::sort(peaks, {}, [](const Joint& peak) { return std::tuple(-peak.score, peak.x, peak.y); });
  if (peaks.size() > most_joints) peaks.resize(most_joints);
  std::ranges::sort(peaks, {}, [](const Joint& peak) { return std::pair(peak.x, peak.y); });
  Joints joints;
  for (const Joint& peak : peaks) {
    const auto is_near = [&](const Joint& kept) {
      return std::hypot(kept.x - peak.x, kept.y - peak.y) < least_distance;
    };
    if (std::ranges::none_of(joints, is_near)) joints.push_back(peak);
  }
  return joints;
}

/// How well the field runs from one joint to the other. It is not above 0 unless it does so all the way.
float affinity(const EnlargedMaps& fields, std::size_t field, const Joint& from, const Joint& to) {
  constexpr int samples = 10;
  constexpr float least_agreement = 0.05F;
  const auto dx = static_cast<float>(to.x - from.x);
  const auto dy = static_cast<float>(to.y - from.y);
  const float length = std::hypot(dx, dy);
  if (length == 0) return 0;
  float sum = 0;
  for (int i = 0; i < samples; ++i) {
    const float part = static_cast<float>(i) / (samples - 1);
    const int x = from.x + static_cast<int>(std::lround(part * dx));
    const int y = from.y + static_cast<int>(std::lround(part * dy));
    const float agreement = (fields.at(field, x, y) * dx + fields.at(field + 1, x, y) * dy) / length;
    if (!(agreement > least_agreement)) return 0;
    sum += agreement;
  }
  // A limb that is longer than half the picture's height counts for less.
  return sum / samples + std::min(static_cast<float>(fields.height()) / 2 / length - 1, 0.0F);
}

struct Pose {
  std::array<const Joint*, joint_count> joints{};
  /// The sum of the joints' scores and the limbs' affinities.
  float score = 0;
};

/// Pairs the joints of one limb, best pair first, and adds each pair to the pose that has its first joint.
void add_limb(const EnlargedMaps& fields, const PoseLimb& limb, const Joints& starts, const Joints& ends,
              std::vector<Pose>& poses) {
  std::vector<std::tuple<float, std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    for (std::size_t j = 0; j < ends.size(); ++j) {
      if (const float score = affinity(fields, limb.field, starts[i], ends[j]); score > 0)
        pairs.emplace_back(score, i, j);
    }
  }
  std::ranges::sort(pairs, std::greater());
  std::vector<bool> start_taken(starts.size());
  std::vector<bool> end_taken(ends.size());
  for (const auto& [score, i, j] : pairs) {
    if (start_taken[i] || end_taken[j]) continue;
    start_taken[i] = true;
    end_taken[j] = true;
    auto pose =
        std::ranges::find(poses, &starts[i], [&](const Pose& one) { return one.joints.at(limb.from); });
    if (pose == poses.end()) {
      pose = poses.insert(pose, Pose{.score = starts[i].score});
      pose->joints.at(limb.from) = &starts[i];
    }
    pose->joints.at(limb.to) = &ends[j];
    pose->score += ends[j].score + score;
  }
}

/// Each person is an object, whose box is around its joints and whose confidence is their mean score.
class OpenPose final : public Decoder {
 public:
  explicit OpenPose(DecoderSetup& setup)
      : fields_(setup.output({38, -1, -1}, "fields")),
        heatmaps_(setup.output({-1, -1, -1}, "heatmaps")),
        classes_(setup.class_names("[person]")),
        threshold_(setup.settings().fraction("threshold", 0.1F)) {
    // The last heatmap is the background's, and some exports leave it out.
    heatmaps_.expect({heatmaps_.size(0) == joint_count ? 18 : 19, fields_.size(1), fields_.size(2)}, "");
    check(classes_.count() == 1, "the openpose decoder has one class, which is wrong {}", classes_.reason());
    setup.settings().get("keypoints",
                         "[nose, neck, right_shoulder, right_elbow, right_wrist, left_shoulder, left_elbow, "
                         "left_wrist, right_hip, right_knee, right_ankle, left_hip, left_knee, left_ankle, "
                         "right_eye, left_eye, right_ear, left_ear]");
    check(setup.keypoint_count() == joint_count, "the openpose decoder has {} keypoints, not {}", joint_count,
          setup.keypoint_count());
    auto skeleton = std::make_shared<Skeleton>(*setup.skeleton(joint_count));
    if (!setup.settings().has("limbs")) {
      for (const PoseLimb& limb : pose_limbs) skeleton->limbs.push_back({limb.from, limb.to});
    }
    skeleton_ = std::move(skeleton);
  }

  bool finds_objects() const override { return true; }
  Labels labels() const override { return classes_.labels(); }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    const EnlargedMaps heatmaps(heatmaps_.read(sample));
    const EnlargedMaps fields(fields_.read(sample));
    std::array<Joints, joint_count> joints;
    for (std::size_t i = 0; i < joint_count; ++i) joints.at(i) = find_joints(heatmaps, i);
    std::vector<Pose> poses;
    for (const PoseLimb& limb : pose_limbs)
      add_limb(fields, limb, joints.at(limb.from), joints.at(limb.to), poses);

    const Point scale{static_cast<float>(sample.width) / static_cast<float>(heatmaps.width()),
                      static_cast<float>(sample.height) / static_cast<float>(heatmaps.height())};
    Decoded decoded;
    for (const Pose& pose : poses) {
      constexpr float least_joints = 3;
      constexpr float least_mean_score = 0.2F;
      const auto found = static_cast<float>(joint_count - std::ranges::count(pose.joints, nullptr));
      if (found < least_joints || pose.score / found < least_mean_score) continue;
      Object person = person_of(pose, scale, sample.placement);
      if (person.confidence > thresholds.confidence.value_or(threshold_) && !person.box.empty())
        decoded.objects.push_back(std::move(person));
    }
    std::ranges::sort(decoded.objects, std::greater(), &Object::confidence);
    return decoded;
  }

 private:
  Object person_of(const Pose& pose, Point scale, const Placement& placement) const {
    Object person{.label = classes_[0], .description = {.skeleton = skeleton_}};
    std::optional<Box> bounds;
    float found = 0;
    for (const Joint* joint : pose.joints) {
      Keypoint& keypoint = person.description.keypoints.emplace_back(Keypoint{{}, 0});
      if (joint == nullptr) continue;
      const Box pixel = Box::around(
          {(static_cast<float>(joint->x) + 0.5F) * scale.x, (static_cast<float>(joint->y) + 0.5F) * scale.y},
          scale.x, scale.y);
      const Box before = bounds.value_or(pixel);
      bounds = Box{std::min(before.x0, pixel.x0), std::min(before.y0, pixel.y0),
                   std::max(before.x1, pixel.x1), std::max(before.y1, pixel.y1)};
      keypoint = keypoint_in_frame(placement, pixel.center(), std::min(joint->score, 1.0F));
      person.confidence += (keypoint.confidence - person.confidence) / ++found;
    }
    person.box = to_frame(placement, bounds.value_or(Box()));
    for (Keypoint& keypoint : person.description.keypoints) {
      if (keypoint.confidence == 0) keypoint.position = person.box.center();
    }
    return person;
  }

  Output fields_;
  Output heatmaps_;
  ClassNames classes_;
  float threshold_;
  std::shared_ptr<const Skeleton> skeleton_;
};

}  // namespace

DecoderPtr make_openpose_decoder(DecoderSetup& setup) { return std::make_unique<OpenPose>(setup); }

}  // namespace ocellus
