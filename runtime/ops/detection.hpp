// The heads of SSD, YOLO and text models, as OpenVINO's specifications define them.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// Decodes an SSD's boxes and suppresses those that overlap.
///
/// Inputs, for P priors and C classes: offsets [N, P*4] (or [N, P*C*4] without share_location), scores [N,
/// P*C], priors [1 or N, 2, P*4] with their variances, and optionally a first stage's scores [N, P*2] and
/// offsets. The output is [1, 1, rows, 7]: image index, label, score and four box coordinates, sorted by
/// image, label and descending score. An image index of -1 ends the list.
struct DetectionOutput {
  /// If true, offsets move the centre and scale the size; otherwise they move the corners.
  bool center_size = false;
  std::int64_t background_label = 0;
  /// The maximum number of candidates per class, and of results per image; -1 for no limit.
  std::int64_t top_k = -1;
  std::int64_t keep_top_k = -1;
  float confidence_threshold = 0;
  float nms_threshold = 0.5F;
  float objectness_score = 0;               ///< Priors whose first-stage score is below this are dropped.
  bool share_location = true;               ///< Whether all classes use the same box offsets.
  bool variance_encoded_in_target = false;  ///< If true, offsets are not multiplied by the variances.
  bool clip_before_nms = false;
  bool clip_after_nms = false;
  /// MXNet's convention: a prior counts only for its best class, and output labels are reduced by 1.
  bool decrease_label_id = false;
  /// If false, each prior is an image index followed by corners in input pixels.
  bool normalized = false;
  std::int64_t input_height = 1;
  std::int64_t input_width = 1;

  static std::string_view name() { return "DetectionOutput"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: the grid's and the image's size, each as height and width. The output is f32 [2, H*W*A*4]: the
/// normalised corners of each cell's A anchors, and their variances.
struct PriorBox {
  std::vector<float> min_size;
  std::vector<float> max_size;
  std::vector<float> aspect_ratio;
  std::vector<float> density;  ///< For each fixed_size, the number of anchors along a cell's side.
  std::vector<float> fixed_ratio;
  std::vector<float> fixed_size;
  std::vector<float> variance;
  bool flip = false;  ///< Whether each aspect ratio's reciprocal is used too.
  bool clip = false;
  float step = 0;
  float offset = 0;
  /// If false, sizes and the step are fractions of the image height, and aspect ratios apply to the first
  /// size only.
  bool scale_all_sizes = true;
  /// Whether the anchor of max_size comes before those of the ratios.
  bool min_max_aspect_ratios_order = true;

  static std::string_view name() { return "PriorBox"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Like PriorBox, but each anchor's width and height are given in pixels.
struct PriorBoxClustered {
  std::vector<float> width;
  std::vector<float> height;
  std::vector<float> variance;
  bool clip = true;
  float step = 0;
  float step_w = 0;
  float step_h = 0;
  float offset = 0;

  static std::string_view name() { return "PriorBoxClustered"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// The activations of a Darknet head [N, regions * (coords + 1 + classes), H, W].
struct RegionYolo {
  std::int64_t coords = 4;
  std::int64_t classes = 0;
  std::int64_t num = 0;
  /// YOLOv2: `num` regions, a softmax over the classes, and axes `axis` to `end_axis` flattened. Otherwise
  /// there is a region for each entry of `mask`, and each class has a sigmoid.
  bool do_softmax = true;
  std::vector<std::int64_t> mask;
  std::vector<float> anchors;
  std::int64_t axis = 1;
  std::int64_t end_axis = 3;

  static std::string_view name() { return "RegionYolo"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: scores [T, N, C], where the last class is the blank, and a mask [T, N] whose first 0 ends a
/// sequence. The output is the classes [N, T, 1, 1] in the scores' type, padded with -1.
struct CtcGreedyDecoder {
  bool merge_repeated = true;

  static std::string_view name() { return "CTCGreedyDecoder"; }
  void fields(Fields& field) { field("ctc_merge_repeated", merge_repeated); }
  static std::vector<TensorInfo> infer(Infos inputs);
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: scores [N, T, C], lengths [N], and the blank's class if it is not the last. Outputs: the classes
/// [N, T], padded with -1, and their counts [N].
struct CtcGreedyDecoderSeqLen {
  bool merge_repeated = true;
  ElementType classes_type = ElementType::i32;
  ElementType length_type = ElementType::i32;

  static std::string_view name() { return "CTCGreedyDecoderSeqLen"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
