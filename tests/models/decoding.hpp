// Helpers that run decoders on tensors that the tests construct.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "ocellus/decoder.hpp"
#include "runtime/core/image.hpp"

namespace ocellus::test {

using NamedTensors = std::vector<NamedTensor>;

/// Creates the decoder that a card's `decoder` section describes, for a model with outputs shaped like
/// `outputs`.
std::unique_ptr<const Decoder> decoder_for(const std::string& section, const NamedTensors& outputs, int width,
                                           int height);

/// The size of the input tensor, and the region of the frame that it shows. The default is a whole 64x64
/// frame in a 64x64 tensor.
struct View {
  int width = 64;
  int height = 64;
  PixelRect region{0, 0, width, height};
  Fit fit = Fit::stretch;
};

Decoded decode(const Decoder& decoder, const NamedTensors& outputs, const View& view = {},
               const Thresholds& thresholds = {});
Decoded decode(const std::string& section, const NamedTensors& outputs, const View& view = {},
               const Thresholds& thresholds = {});

/// Returns a tensor of zeros with the given rows filled in. A row runs along the last axis.
Tensor with_rows(const Shape& shape, const std::map<std::size_t, std::vector<float>>& rows);
/// Returns a tensor of zeros of shape {1, values, count} with the given columns filled in.
Tensor with_columns(std::int64_t values, std::int64_t count,
                    const std::map<std::size_t, std::vector<float>>& columns);

testing::AssertionResult near(const Box& actual, const Box& expected, float tolerance = 0.01F);
testing::AssertionResult near(Point actual, Point expected, float tolerance = 0.01F);

}  // namespace ocellus::test
