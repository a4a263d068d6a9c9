#include "models/zoo/motion.hpp"

#include "ocellus/runtime/onnx.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus {
namespace {

constexpr std::int64_t width = 160;
constexpr std::int64_t height = 120;

/// A pixel differs from the background beyond this many levels, plus a multiple of its usual noise.
constexpr float least_difference = 18;
constexpr float noise_multiple = 3;
/// The share of each frame that the background takes in, where all is still and where something moves.
constexpr float learning_rate = 0.04F;
constexpr float hidden_learning_rate = 0.002F;
/// What differs from the background but has come to rest, or is the gap left by something, fades at this
/// rate.
constexpr float resting_learning_rate = 0.02F;
/// When this share of the still pixels changes at once, it is the light that changed.
constexpr float share_of_a_light_change = 0.25F;
/// When this share of the picture seems to move, it is the camera that moved.
constexpr float share_of_a_new_scene = 0.6F;

Port filled(const Shape& shape, float value) {
  return constant(Tensor::of(shape, std::vector(static_cast<std::size_t>(element_count(shape)), value)));
}

Port recalled(const std::string& variable, const Port& first_value) {
  return make_node(op::ReadValue{variable}, {first_value});
}

Port mean_of_picture(const Port& x) { return reduce(op::ReduceKind::mean, x, {2, 3}, true); }

Port color_distance(const Port& a, const Port& b) {
  return reduce(op::ReduceKind::mean, abs(a - b), {1}, true);
}

/// 1 or 0.
Port exceeds(const Port& x, const Operand& limit) { return convert(greater(x, limit), ElementType::f32); }

/// The same for maps of distances, with a ramp of one level, which is cheaper.
Port beyond(const Port& x, const Port& limit) { return clamp(x - limit, 0, 1); }

Port pooled(std::string_view type, const Port& map, std::int64_t rows, std::int64_t columns) {
  const Shape pads{rows / 2, columns / 2, rows / 2, columns / 2};
  return onnx_op(type, {map}, {{"kernel_shape", Shape{rows, columns}}, {"pads", pads}}).front();
}

Port blurred(const Port& map) { return pooled("AveragePool", map, 3, 3); }

/// By default more up and down than across, which joins the parts of a person but not neighbours.
Port grown(const Port& map, std::int64_t rows = 5, std::int64_t columns = 3) {
  return pooled("MaxPool", map, rows, columns);
}

}  // namespace

Model make_motion_model() {
  const NodePtr frame = parameter(ElementType::f32, {1, 3, height, width}, "frame");
  const Port nothing = filled({1, 1, height, width}, 0);
  const Port background = recalled("background", frame);
  const Port noise = recalled("noise", nothing);
  const Port was_moving = recalled("moving", nothing);
  const Port was_still = 1 - was_moving;
  const Port frames_seen = recalled("frames", filled({1, 1, 1, 1}, 0)) + 1;

  // Exposure and white balance drift, so the background is first scaled to match where nothing moved.
  const Port gain = (mean_of_picture(frame * was_still) + 1) / (mean_of_picture(background * was_still) + 1);
  const Port expected = minimum(background * gain, 255);
  const Port tolerance = noise * noise_multiple + least_difference;
  const Port distance = color_distance(frame, expected);

  // No gain explains a sudden change exactly, so after one the still parts are taken as they come, but
  // for those that something has plainly just moved onto.
  const Port upset = beyond(color_distance(frame, background), tolerance) * was_still;
  const Port sudden = exceeds(mean_of_picture(upset), mean_of_picture(was_still) * share_of_a_light_change);
  const Port moved_onto = grown(grown(was_moving, 1, 9), 5, 1) * beyond(distance, tolerance * 3);
  const Port relit = sudden * was_still * (1 - moved_onto);

  // The cap keeps one wild pixel from outvoting its neighbours. The likelihood is a half at 0.8 tolerances.
  const Port evidence = blurred(minimum(distance / tolerance, 2));
  const Port likelihood = clamp(evidence * 2 - 1.1F, 0, 1) * (1 - relit);
  const Port new_scene = exceeds(mean_of_picture(likelihood), share_of_a_new_scene);
  const Port moving = grown(likelihood * (1 - new_scene));
  const Port still = 1 - moving;
  // Growing and shrinking again closes the gaps.
  const Port foreground = 1 - grown(still);
  foreground.add_name("foreground");

  const Port stirring = beyond(color_distance(frame, recalled("previous", frame)), tolerance / 2);
  const Port resting = 1 - grown(grown(stirring, 1, 9), 9, 1);
  // At first the still background is the plain mean of the frames so far.
  const Port usual_rate = still * maximum(1 / frames_seen, learning_rate) +
                          moving * (resting * resting_learning_rate + hidden_learning_rate);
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
