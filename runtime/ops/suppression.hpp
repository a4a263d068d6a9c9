// Ops that choose among a detector's boxes, as OpenVINO defines them.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// What MulticlassNms and MatrixNms share. Inputs: boxes [N, B, 4] as corners, and scores [N, C, B]. Outputs:
/// rows [kept, 6] of class, score and corners; each row's index [kept, 1] in the flattened boxes; and the
/// number of rows of each image [N].
struct ClassSelection {
  float score_threshold = 0;
  /// The maximum number of candidates per class, and of results per image; -1 for no limit.
  std::int64_t nms_top_k = -1;
  std::int64_t keep_top_k = -1;
  std::int64_t background_class = -1;
  /// If false, the corners are those of whole pixels, and a box includes both.
  bool normalized = true;
  /// "classid", "score" or "none", which is by score too.
  std::string sort_result_type = "none";
  bool sort_result_across_batch = false;
  ElementType output_type = ElementType::i64;

  void fields(Fields& field);
};

/// Suppresses within each class. With a third input, which counts the boxes of each image, each class has its
/// own boxes [C, M, 4] and scores [C, M], and an index refers to them in the order [M, C].
struct MulticlassNms {
  ClassSelection selection;
  float iou_threshold = 0;
  /// Each box that is kept multiplies the IoU threshold by this, until it is 0.5 or less.
  float nms_eta = 1;

  static std::string_view name() { return "MulticlassNms"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Lowers each box's score by its overlap with better boxes, as in SOLOv2.
struct MatrixNms {
  ClassSelection selection;
  std::string decay_function = "linear";  ///< Or "gaussian".
  float gaussian_sigma = 2;
  float post_threshold = 0;  ///< What a lowered score must exceed.

  static std::string_view name() { return "MatrixNms"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Faster R-CNN's region proposals, for A anchors. Inputs: scores [N, 2*A, H, W], of which the first A are
/// the background's; offsets [N, 4*A, H, W]; and the image's height, width, and one or two scales. Outputs:
/// rows [N*post_nms_topn, 5] of image index and corners, and their scores. An index of -1 ends an image's
/// rows.
struct Proposal {
  std::int64_t base_size = 16;
  std::vector<float> ratio;
  std::vector<float> scale;
  std::int64_t feat_stride = 1;
  std::int64_t min_size = 1;  ///< A smaller box scores 0.
  std::int64_t pre_nms_topn = 0;
  std::int64_t post_nms_topn = 0;
  float nms_thresh = 0;
  bool clip_before_nms = true;
  bool clip_after_nms = false;
  bool normalize = false;
  /// What the offsets are divided by.
  float box_size_scale = 1;
  float box_coordinate_scale = 1;
  /// Empty for Caffe's conventions, or "tensorflow".
  std::string framework;

  static std::string_view name() { return "Proposal"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
