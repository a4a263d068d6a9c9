#include "models/zoo/motion.hpp"

#include "ocellus/runtime/onnx.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus {
namespace {

constexpr std::int64_t width = 160;
constexpr std::int64_t height = 120;

/// A pixel is foreground if it differs from the background by this much of 255, plus a multiple of its noise.
constexpr float min_difference = 18;
constexpr float noise_multiple = 3;
/// The weight of each new frame in the background, for still pixels and for moving pixels.
constexpr float learning_rate = 0.04F;
constexpr float moving_learning_rate = 0.002F;
/// The rate for pixels that differ from the background but no longer change: an object that has stopped, or
/// the place that an object has left.
constexpr float resting_learning_rate = 0.02F;
/// If this fraction of the still pixels changes at once, it is treated as a change of lighting.
constexpr float light_change_fraction = 0.25F;
/// If this fraction of the image seems to move, the camera has moved, and the background is reset.
constexpr float new_scene_fraction = 0.6F;

Port filled(const Shape& shape, float value) {
  return constant(Tensor::of(shape, std::vector(static_cast<std::size_t>(element_count(shape)), value)));
}

Port variable_value(const std::string& variable, const Port& initial_value) {
  return make_node(op::ReadValue{variable}, {initial_value});
}

Port spatial_mean(const Port& x) { return reduce(op::ReduceKind::mean, x, {2, 3}, true); }

Port color_distance(const Port& a, const Port& b) {
  return reduce(op::ReduceKind::mean, abs(a - b), {1}, true);
}

/// Returns 1 where `x` is above `limit`, and 0 elsewhere.
Port exceeds(const Port& x, const Operand& limit) { return convert(greater(x, limit), ElementType::f32); }

/// A cheaper exceeds() for distance maps, which rises from 0 to 1 between `limit` and `limit` + 1.
Port soft_exceeds(const Port& x, const Port& limit) { return clamp(x - limit, 0, 1); }

Port pooled(std::string_view type, const Port& map, std::int64_t rows, std::int64_t columns) {
  const Shape pads{rows / 2, columns / 2, rows / 2, columns / 2};
  return onnx_op(type, {map}, {{"kernel_shape", Shape{rows, columns}}, {"pads", pads}}).front();
}

Port blurred(const Port& map) { return pooled("AveragePool", map, 3, 3); }

/// Morphological dilation. The default kernel is taller than it is wide, so that it joins the parts of one
/// person but not people who stand side by side.
Port dilated(const Port& map, std::int64_t rows = 5, std::int64_t columns = 3) {
  return pooled("MaxPool", map, rows, columns);
}

}  // namespace

Model make_motion_model() {
  const NodePtr frame = parameter(ElementType::f32, {1, 3, height, width}, "frame");
  const Port zero_map = filled({1, 1, height, width}, 0);
  const Port background = variable_value("background", frame);
  const Port noise = variable_value("noise", zero_map);
  const Port was_moving = variable_value("moving", zero_map);
  const Port was_still = 1 - was_moving;
  const Port frames_seen = variable_value("frames", filled({1, 1, 1, 1}, 0)) + 1;

  // Exposure and white balance drift, so the background is first scaled to match where nothing moved.
  const Port gain = (spatial_mean(frame * was_still) + 1) / (spatial_mean(background * was_still) + 1);
  const Port expected = minimum(background * gain, 255);
  const Port tolerance = noise * noise_multiple + min_difference;
  const Port distance = color_distance(frame, expected);

  // The gain cannot fully correct a sudden change of lighting. After one, still pixels are copied straight
  // into the background, except those that an object has clearly just moved onto.
  const Port newly_changed = soft_exceeds(color_distance(frame, background), tolerance) * was_still;
  const Port light_changed =
      exceeds(spatial_mean(newly_changed), spatial_mean(was_still) * light_change_fraction);
  const Port moved_onto = dilated(dilated(was_moving, 1, 9), 5, 1) * soft_exceeds(distance, tolerance * 3);
  const Port relit = light_changed * was_still * (1 - moved_onto);

  // The cap stops one outlier pixel from dominating the blur. The likelihood is 0.5 where the distance is 0.8
  // times the tolerance.
  const Port evidence = blurred(minimum(distance / tolerance, 2));
  const Port likelihood = clamp(evidence * 2 - 1.1F, 0, 1) * (1 - relit);
  const Port new_scene = exceeds(spatial_mean(likelihood), new_scene_fraction);
  const Port moving = dilated(likelihood * (1 - new_scene));
  const Port still = 1 - moving;
  // Morphological closing: `moving` was dilated, and dilating its complement erodes it again.
  const Port foreground = 1 - dilated(still);
  foreground.add_name("foreground");

  const Port changed_since_previous =
      soft_exceeds(color_distance(frame, variable_value("previous", frame)), tolerance / 2);
  const Port resting = 1 - dilated(dilated(changed_since_previous, 1, 9), 9, 1);
  // For the first frames, the background of still pixels is the mean of all frames so far.
  const Port usual_rate = still * maximum(1 / frames_seen, learning_rate) +
                          moving * (resting * resting_learning_rate + moving_learning_rate);
  const Port rate = maximum(maximum(usual_rate, relit), new_scene);
  const Nodes sinks{
      make_node(op::Assign{"background"}, {expected + (frame - expected) * rate}),
      make_node(op::Assign{"noise"},
                {noise + (minimum(distance, tolerance) - noise) * still * learning_rate}),
      make_node(op::Assign{"moving"}, {moving}),
      make_node(op::Assign{"previous"}, {frame}),
      make_node(op::Assign{"frames"}, {frames_seen}),
  };
  return {{foreground}, {frame}, sinks, "motion"};
}

}  // namespace ocellus
