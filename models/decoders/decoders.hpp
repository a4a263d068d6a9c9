// The factories of the built-in decoders, which turn a model's output tensors into results. decoders.cpp has
// the table of their type names and keys.
#pragma once

#include "models/decoders/setup.hpp"

namespace ocellus {

using DecoderPtr = std::unique_ptr<const Decoder>;

/// Creates a decoder for each entry under a card's `decoder` key, and combines them if there are several.
DecoderPtr make_decoder(std::vector<Settings>& sections, const ModelOutputs& outputs);
bool is_builtin_decoder(std::string_view type);
/// Returns the built-in types that accept these outputs with these other settings.
std::vector<std::string> decoder_types_that_fit(const Settings& section, const ModelOutputs& outputs);

DecoderPtr make_yolox_decoder(DecoderSetup& setup);
DecoderPtr make_yunet_decoder(DecoderSetup& setup);
DecoderPtr make_anchor_grid_decoder(DecoderSetup& setup);

DecoderPtr make_yolo_decoder(DecoderSetup& setup);
DecoderPtr make_yolo_pose_decoder(DecoderSetup& setup);
DecoderPtr make_yolo_segment_decoder(DecoderSetup& setup);
DecoderPtr make_yolo_oriented_decoder(DecoderSetup& setup);

DecoderPtr make_yolov5_decoder(DecoderSetup& setup);
DecoderPtr make_ssd_decoder(DecoderSetup& setup);
DecoderPtr make_boxes_labels_decoder(DecoderSetup& setup);
DecoderPtr make_boxes_scores_decoder(DecoderSetup& setup);
DecoderPtr make_yolov7_decoder(DecoderSetup& setup);
DecoderPtr make_mask_rcnn_decoder(DecoderSetup& setup);
DecoderPtr make_openpose_decoder(DecoderSetup& setup);
DecoderPtr make_ultraface_decoder(DecoderSetup& setup);
DecoderPtr make_detr_decoder(DecoderSetup& setup);
DecoderPtr make_rt_detr_decoder(DecoderSetup& setup);
DecoderPtr make_torchvision_decoder(DecoderSetup& setup);
DecoderPtr make_blob_decoder(DecoderSetup& setup);

DecoderPtr make_classification_decoder(DecoderSetup& setup);
DecoderPtr make_multi_label_decoder(DecoderSetup& setup);
DecoderPtr make_hierarchical_decoder(DecoderSetup& setup);
DecoderPtr make_regression_decoder(DecoderSetup& setup);
DecoderPtr make_embedding_decoder(DecoderSetup& setup);

DecoderPtr make_ctc_decoder(DecoderSetup& setup);
DecoderPtr make_indices_decoder(DecoderSetup& setup);

DecoderPtr make_heatmap_decoder(DecoderSetup& setup);
DecoderPtr make_landmarks_decoder(DecoderSetup& setup);
DecoderPtr make_simcc_decoder(DecoderSetup& setup);
DecoderPtr make_depth_decoder(DecoderSetup& setup);
DecoderPtr make_openseeface_decoder(DecoderSetup& setup);
DecoderPtr make_semantic_mask_decoder(DecoderSetup& setup);

}  // namespace ocellus
