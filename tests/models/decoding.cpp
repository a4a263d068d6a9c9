#include "tests/models/decoding.hpp"

#include <algorithm>
#include <cmath>

#include "models/cards/sources.hpp"
#include "models/decoders/decoders.hpp"

namespace ocellus::test {

std::unique_ptr<const Decoder> decoder_for(const std::string& section, const NamedTensors& outputs, int width,
                                           int height) {
  ModelOutputs model{.model = "net", .width = width, .height = height};
  for (const auto& [name, tensor] : outputs) {
    model.ports.emplace_back(parameter(tensor.type(), tensor.shape(), name));
    model.shapes.emplace_back(tensor.shape());
  }
  SettingsLayer layer = settings_from_card({"net", Yaml::parse("decoder: " + section, "card.yaml")});
  return make_decoder(layer.decoders, model);
}

Decoded decode(const Decoder& decoder, const NamedTensors& outputs, const View& view,
               const Thresholds& thresholds) {
  std::vector<Tensor> tensors;
  for (const NamedTensor& output : outputs) tensors.push_back(output.tensor);
  const Placement placement = place(view.region, view.width, view.height, view.fit, Align::center);
  return decoder.decode({tensors, placement, view.width, view.height}, thresholds);
}

Decoded decode(const std::string& section, const NamedTensors& outputs, const View& view,
               const Thresholds& thresholds) {
  return decode(*decoder_for(section, outputs, view.width, view.height), outputs, view, thresholds);
}

Tensor with_rows(const Shape& shape, const std::map<std::size_t, std::vector<float>>& rows) {
  Tensor tensor(ElementType::f32, shape);
  for (const auto& [index, row] : rows) {
    std::ranges::copy(row, &tensor.values<float>()[index * static_cast<std::size_t>(shape.back())]);
  }
  return tensor;
}

Tensor with_columns(std::int64_t values, std::int64_t count,
                    const std::map<std::size_t, std::vector<float>>& columns) {
  Tensor tensor(ElementType::f32, {1, values, count});
  for (const auto& [index, column] : columns) {
    for (std::size_t i = 0; i < column.size(); ++i) {
      tensor.values<float>()[i * static_cast<std::size_t>(count) + index] = column[i];
    }
  }
  return tensor;
}

testing::AssertionResult near(Point actual, Point expected, float tolerance) {
  if (std::abs(actual.x - expected.x) <= tolerance && std::abs(actual.y - expected.y) <= tolerance) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it is at " << actual.x << ", " << actual.y;
}

testing::AssertionResult near(const Box& actual, const Box& expected, float tolerance) {
  if (near(Point{actual.x0, actual.y0}, {expected.x0, expected.y0}, tolerance) &&
      near(Point{actual.x1, actual.y1}, {expected.x1, expected.y1}, tolerance)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it is " << actual.x0 << ", " << actual.y0 << ", " << actual.x1
                                     << ", " << actual.y1;
}

}  // namespace ocellus::test
