// Runs decoders on tensors that the tests write out.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "ocellus/decoder.hpp"
#include "runtime/core/image.hpp"

namespace ocellus::test {

using NamedTensors = std::vector<NamedTensor>;

/// The decoder that a card's section describes, for outputs of the shapes of these.
std::unique_ptr<const Decoder> decoder_for(const std::string& section, const NamedTensors& outputs, int width,
                                           int height);

/// Where a sample came from. The default is a whole 64x64 frame in a 64x64 tensor.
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

/// Zeros, but for these rows along the last axis.
Tensor with_rows(const Shape& shape, const std::map<std::size_t, std::vector<float>>& rows);
/// {1, values, columns}: zeros, but for these columns.
Tensor with_columns(std::int64_t values, std::int64_t count,
                    const std::map<std::size_t, std::vector<float>>& columns);

testing::AssertionResult near(const Box& actual, const Box& expected, float tolerance = 0.01F);
testing::AssertionResult near(Point actual, Point expected, float tolerance = 0.01F);

}  // namespace ocellus::test
