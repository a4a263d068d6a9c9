#pragma once

#include "elements/support/launch/chain.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Throws an Error unless an H.264 encoder is installed.
void expect_h264_encoder();
/// Elements that encode any raw video as H.264. With `low_latency`, the encoder delays no frames and emits a
/// key frame every 25. `filter` names the capsfilter before the encoder.
Chain h264_encoder_chain(bool low_latency, const std::string& filter = "encodable");

}  // namespace ocellus
