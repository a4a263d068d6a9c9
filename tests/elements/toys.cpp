#include "tests/elements/toys.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ocellus/runtime/ir.hpp"
#include "ocellus/runtime/onnx.hpp"
#include "runtime/core/check.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus::test {
namespace {

using op::ReduceKind;

constexpr std::string_view one_value =
    "input: {resize: stretch, mean: 0}\ndecoder: {type: regression, name: value}\n";

NodePtr image_input(std::int64_t batch, std::int64_t side) {
  return parameter(ElementType::f32, {batch, 1, side, side}, "picture");
}

Port mean_pixel(const Port& images) { return reduce(ReduceKind::mean, images, {2, 3}, false); }

/// The first bright position along an axis, and the one after the last.
std::pair<Port, Port> bright_span(const Port& images, std::int64_t other_axis) {
  const Port line = reduce(ReduceKind::maximum, images, {other_axis}, false);
  std::vector<float> positions(1280);
  std::iota(positions.begin(), positions.end(), 0.0F);
  const Port length = slice(shape_of(line), 0, 2, 3);
  const Port position =
      onnx_op("Slice", {constant(Tensor::of({1280}, positions)), integers({0}), length}).front();
  const Port bright = greater(line, 128);
  return {reduce(ReduceKind::minimum, select(bright, position, 999.0F), {2}, true),
          reduce(ReduceKind::maximum, select(bright, position + 1, 0.0F), {2}, true)};
}

/// Leaves a grey image as it is: one convolution copies it to 16 channels, and another averages those.
Port through_convolutions(const Port& image) {
  const Tensor middle_taps(ElementType::f32, {16, 1, 5, 5});
  for (std::size_t i = 0; i < middle_taps.size(); ++i) middle_taps.data<float>()[i] = i % 25 == 12 ? 1 : 0;
  const Port copies = onnx_op("Conv", {image, constant(middle_taps)}, {{"auto_pad", "SAME_UPPER"}}).front();
  return onnx_op("Conv", {copies, constant(Tensor::of({1, 16, 1, 1}, std::vector(16, 1.0F / 16)))}).front();
}

Port spot_in(const Port& image) {
  const auto [x0, x1] = bright_span(image, 2);
  const auto [y0, y1] = bright_span(image, 3);
  const Port confidence = unsqueeze(reduce(ReduceKind::maximum, image, {2, 3}, false), {2}) / 255;
  return concat({x0, y0, x1, y1, confidence}, 2);
}

std::string spot_card(const std::string& resize) {
  return message("input: {{resize: {}, mean: 0}}\ndecoder: {{type: boxes-labels, labels: [spot]}}\n", resize);
}

}  // namespace

std::string Toys::write(const Model& model, const std::string& card) {
  const std::string name = message("toy{}", written_++);
  write_ir(model, folder_ / (name + ".xml"));
  return folder_.write(name + ".yaml", message("version: 1\nmodel: {}.xml\n{}", name, card));
}

std::string Toys::brightness(std::int64_t batch, float gain) {
  const NodePtr x = image_input(batch, 4);
  return write({{mean_pixel(x) * gain}, {x}}, std::string(one_value));
}

std::string Toys::running_sum(bool with_variable) {
  const NodePtr x = image_input(1, 4);
  const NodePtr past = with_variable ? make_node(op::ReadValue{"sum", ElementType::f32, {1, 1}})
                                     : parameter(ElementType::f32, {1, 1}, "past");
  const Port next = past + mean_pixel(x);
  next.add_name("next");
  if (with_variable)
    return write({{next}, {x}, {make_node(op::Assign{"sum"}, {next})}}, std::string(one_value));
  return write({{abs(next), next}, {x, past}},
               std::string(one_value) + "state: [{input: past, output: next}]\n");
}

std::string Toys::clip() {
  const NodePtr x = parameter(ElementType::f32, {1, 3, 1, 4, 4}, "clip");
  return write({{reduce(ReduceKind::mean, x, {2, 3, 4}, false)}, {x}},
               "input: {layout: NTCHW, color: GRAY, resize: stretch, mean: 0}\n"
               "decoder: {type: regression, labels: [a, b, c]}\n");
}

std::string Toys::spot(std::int64_t side, const std::string& resize) {
  const NodePtr x = image_input(side < 0 ? -1 : 1, side);
  return write({{spot_in(x)}, {x}}, spot_card(resize));
}

std::string Toys::convolved_spot(std::int64_t side, const std::string& resize) {
  const NodePtr x = image_input(1, side);
  return write({{spot_in(through_convolutions(x))}, {x}}, spot_card(resize));
}

std::string Toys::squared_brightness() {
  const NodePtr x = image_input(1, 256);
  const Port image = through_convolutions(x);
  const Port scaled = image * (reduce(ReduceKind::mean, image, {2, 3}, true) / 100);
  return write({{mean_pixel(through_convolutions(scaled))}, {x}}, std::string(one_value));
}

std::string Toys::convolved_brightness() {
  const NodePtr x = image_input(1, 256);
  return write({{mean_pixel(through_convolutions(x))}, {x}}, std::string(one_value));
}

std::string Toys::peak() {
  const NodePtr x = image_input(1, 64);
  return write({{x / 255}, {x}}, "input: {resize: stretch, mean: 0}\ndecoder: {type: heatmaps}\n");
}

std::string Toys::loudness() {
  const NodePtr x = parameter(ElementType::f32, {1, 12}, "sound");
  return write(
      {{reduce(ReduceKind::maximum, abs(x), {1}, true)}, {x}},
      "input: {rate: 1000, context: 2}\ndecoder: {type: multi-label, labels: [noise], activation: none}\n");
}

std::vector<float> values_of(const Description& description) {
  std::vector<float> values;
  for (const Attribute& attribute : description.attributes) {
    if (attribute.value) values.push_back(std::round(*attribute.value * 16) / 16);
  }
  return values;
}

std::vector<float> first_values(const std::vector<FrameResults>& frames) {
  std::vector<float> values;
  values.reserve(frames.size());
  for (const FrameResults& frame : frames) values.push_back(values_of(frame.description).at(0));
  return values;
}

bool same_results(const FrameResults& a, const FrameResults& b) {
  const auto fields = [](const Object& object) {
    return std::tie(object.box, object.label, object.confidence, object.region_id, object.parent_id,
                    object.description.attributes, object.description.keypoints);
  };
  return std::ranges::equal(a.objects, b.objects, {}, fields, fields) && a.analysed == b.analysed &&
         a.description.attributes == b.description.attributes && a.tensors.empty() && b.tensors.empty();
}

void paint(GstBuffer* frame, int width, const PixelRect& rect, std::uint8_t value) {
  for (int y = rect.y; y < rect.y + rect.height; ++y) {
    gst_buffer_memset(frame, static_cast<gsize>(y) * width + rect.x, value, rect.width);
  }
}

double statistic(GstElement* element, const char* name) {
  GstStructure* stats = nullptr;
  g_object_get(element, "stats", &stats, nullptr);
  const Ref<GstStructure> owned(stats);
  GValue number = G_VALUE_INIT;
  g_value_init(&number, G_TYPE_DOUBLE);
  check(g_value_transform(gst_structure_get_value(stats, name), &number) != FALSE, "no statistic {}", name);
  return g_value_get_double(&number);
}

}  // namespace ocellus::test
