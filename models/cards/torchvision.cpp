// Recognises torchvision's detectors, which have no metadata, but normalise and resize inside their graph.
#include <algorithm>
#include <array>
#include <cmath>

#include "models/cards/labels.hpp"
#include "models/cards/sources.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/rewrite.hpp"

namespace ocellus {
namespace {

/// Boxes, and then labels and scores in either order. Masks or keypoints may follow.
bool has_torchvision_outputs(const Model& model) {
  const Ports outputs = model.outputs();
  const auto has_shape = [&](std::size_t i, const PartialShape& shape) {
    return outputs[i].shape().compatible(shape);
  };
  return outputs.size() >= 3 && outputs.size() <= 5 && has_shape(0, {-1, 4}) && has_shape(1, {-1}) &&
         has_shape(2, {-1}) && is_integer(outputs[1].type()) != is_integer(outputs[2].type());
}

/// Returns the three means that the graph first subtracts from its input, or nothing.
std::vector<float> subtracted_means(const Model& model) {
  constexpr std::array<std::string_view, 6> selectors{"Split",   "Squeeze", "Gather",
                                                      "Reshape", "Slice",   "Convert"};
  for (const NodePtr& node : model.ordered_nodes()) {
    if (node->type_name() != "Subtract" && node->type_name() != "Add") continue;
    Port source = node->input(0);
    while (std::ranges::count(selectors, source.node()->type_name()) > 0)
      source = Port(source.node()->input(0));
    const Tensor& operand = value_of(node->input(1));
    if (source != model.input(0) || !operand || operand.size() != 3) continue;
    std::vector<float> means = operand.to_vector<float>();
    // OpenVINO turns the subtraction into an addition.
    for (float& mean : means) mean = node->type_name() == "Add" ? -mean : mean;
    return means;
  }
  return {};
}

/// torchvision's trained detectors number COCO's 80 classes up to 90, with gaps and a background.
constexpr std::int64_t coco_id_count = 91;

bool scores_cocos_ids(const Model& model) {
  return std::ranges::any_of(model.ordered_nodes(), [](const NodePtr& node) {
    if (node->type_name() != "Softmax" && node->type_name() != "Sigmoid") return false;
    const PartialShape& shape = node->output_info().shape;
    return shape.has_rank() && shape.rank() >= 2 && shape[shape.rank() - 1] == coco_id_count;
  });
}

Yaml labels_by_coco_id() {
  const std::string origin = "torchvision's 91 COCO classes";
  Yaml labels = label_list(yaml_text("coco", origin), {});
  for (const int unused : {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
    labels.items.insert(labels.items.begin() + unused, yaml_text(unused == 0 ? "background" : "N/A", origin));
  return labels;
}

}  // namespace

SettingsLayer settings_from_torchvision(const Model& model) {
  if (model.inputs().size() != 1 || !has_torchvision_outputs(model)) return {};
  const std::vector<float> means = subtracted_means(model);
  if (means.empty() || !std::ranges::all_of(means, [](float mean) { return mean > 0 && mean < 1; }))
    return {};
  const std::string origin = "torchvision's graph";
  SettingsLayer layer;
  layer.input.offer("color", "RGB", origin);
  layer.input.offer("mean", "0", origin);
  layer.input.offer("scale", "255", origin);
  // SSD and SSDlite, which are trained on stretched images, have means of their own. The others keep the
  // aspect.
  const bool is_ssd = std::abs(means[0] - 0.5F) < 5e-4F || std::abs(means[0] - 0.48235F) < 5e-4F;
  layer.input.offer("resize", is_ssd ? "stretch" : "letterbox", origin);
  layer.input.offer("align", "top-left", origin);
  layer.input.offer(
      "pad", message("[{:.4g}, {:.4g}, {:.4g}]", 255 * means[0], 255 * means[1], 255 * means[2]), origin);
  // A dynamic input gets the frame as it is, since the graph resizes it.
  layer.input.offer("multiple", "1", origin);
  layer.input.offer("max-side", "4096", origin);
  layer.decoder().offer("type", "torchvision", origin);
  if (scores_cocos_ids(model)) layer.decoder().offer("labels", labels_by_coco_id());
  return layer;
}

}  // namespace ocellus
