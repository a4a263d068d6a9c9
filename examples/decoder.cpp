// Registers a decoder for models that output a grid of scores for each class, and runs a pipeline. A model
// card selects it with `decoder: {type: score-grid, labels: [bee, wasp], box-size: 24}`.
//
//   decoder PIPELINE.yaml
#include <cstdio>
#include <ocellus/decoder.hpp>
#include <ocellus/pipeline.hpp>

namespace {

/// Puts a box of a fixed size on each cell that scores high enough.
class ScoreGrid : public ocellus::Decoder {
 public:
  explicit ScoreGrid(const ocellus::DecoderContext& context)
      : labels_(context.labels()), box_size_(static_cast<float>(context.number("box-size").value_or(16))) {
    const ocellus::PartialShape expected{1, std::ssize(labels_), -1, -1};
    const ocellus::PartialShape found = context.outputs().at(0).shape;
    if (!found.compatible(expected))
      throw ocellus::Error("expected the output " + to_string(expected) + ", found " + to_string(found));
  }

  bool finds_objects() const override { return true; }
  ocellus::Labels labels() const override { return labels_; }

  ocellus::Decoded decode(const ocellus::Sample& sample,
                          const ocellus::Thresholds& thresholds) const override {
    const std::vector<float> scores = sample.outputs[0].to_vector<float>();
    const int rows = static_cast<int>(sample.outputs[0].shape().at(2));
    const int columns = static_cast<int>(sample.outputs[0].shape().at(3));
    ocellus::Decoded decoded;
    for (int cell = 0; cell < std::ssize(scores); ++cell) {
      if (scores[cell] <= thresholds.confidence.value_or(0.5F)) continue;
      const int label = cell / columns / rows;
      const int row = cell / columns % rows;
      const ocellus::Point center{(cell % columns + 0.5F) * sample.width / columns,
                                  (row + 0.5F) * sample.height / rows};
      ocellus::Object& object = decoded.objects.emplace_back();
      object.box = to_frame(sample.placement, ocellus::Box::around(center, box_size_, box_size_));
      object.label = labels_.at(label);
      object.label_id = label;
      object.confidence = scores[cell];
    }
    suppress_overlaps(decoded.objects, thresholds.iou.value_or(0.3F));
    return decoded;
  }

 private:
  ocellus::Labels labels_;
  float box_size_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: decoder PIPELINE.yaml");
  ocellus::register_decoder("score-grid", {"box-size"}, [](const ocellus::DecoderContext& context) {
    return std::make_unique<ScoreGrid>(context);
  });
  ocellus::Pipeline(argv[1]).wait();
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
