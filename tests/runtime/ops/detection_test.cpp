// The detection ops, on examples small enough to check on paper. tests/oracles compares them with OpenVINO.
#include "runtime/ops/detection.hpp"

#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

std::vector<Tensor> results_of(const Op& op, const std::vector<Tensor>& inputs) { return op.run(inputs); }

TEST(DetectionOutput, DecodesSuppressesAndEndsTheList) {
  // The second prior overlaps the first by 0.8. The third moves right by 0.1 of its width.
  const Tensor priors = floats({1, 1, 12}, {0, 0, 0.5, 0.5, 0, 0, 0.5, 0.4F, 0.5, 0.5, 1, 1});
  const Tensor offsets = floats({1, 12}, {0, 0, 0, 0, 0, 0, 0, 0, 0.1F, 0, 0, 0});
  const Tensor scores = floats({1, 9}, {1, 0.9F, 0, 1, 0.8F, 0.7F, 1, 0.95F, 0.1F});
  op::DetectionOutput op{.center_size = true,
                         .keep_top_k = 4,
                         .confidence_threshold = 0.2F,
                         .variance_encoded_in_target = true,
                         .normalized = true};
  EXPECT_TRUE(close_to(results_of(op, {offsets, scores, priors})[0],
                       floats({1, 1, 4, 7}, {0,  1, 0.95F, 0.55F, 0.5, 1.05F, 1,     //
                                             0,  1, 0.9F,  0,     0,   0.5,   0.5,   //
                                             0,  2, 0.7F,  0,     0,   0.5,   0.4F,  //
                                             -1, 0, 0,     0,     0,   0,     0})));
  op.keep_top_k = 1;
  op.clip_after_nms = true;
  EXPECT_TRUE(close_to(results_of(op, {offsets, scores, priors})[0],
                       floats({1, 1, 1, 7}, {0, 1, 0.95F, 0.55F, 0.5, 1, 1})));
  EXPECT_TRUE(fails_with([&] { results_of(op, {filled({1, 8}, 0), scores, priors}); },
                         {"3 priors", "{1,12}", "{1,8}"}));
  op.variance_encoded_in_target = false;
  EXPECT_TRUE(fails_with([&] { results_of(op, {offsets, scores, priors}); }, {"input 2", "{1,2,12}"}));
}

TEST(PriorBox, LaysAnchorsOnEachCell) {
  const std::vector sizes{Tensor::of<int>({2}, {1, 2}), Tensor::of<int>({2}, {10, 20})};
  const Tensor clustered =
      results_of(op::PriorBoxClustered{.width = {4}, .height = {20}, .offset = 0.5}, sizes)[0];
  EXPECT_TRUE(close_to(clustered, floats({2, 8}, {0.15F, 0, 0.35F, 1, 0.65F, 0, 0.85F, 1, 0.1F, 0.1F, 0.1F,
                                                  0.1F, 0.1F, 0.1F, 0.1F, 0.1F})));
  const Tensor plain =
      results_of(op::PriorBox{.min_size = {2}, .max_size = {8}, .aspect_ratio = {4}}, sizes)[0];
  ASSERT_EQ(plain.shape(), (Shape{2, 24}));
  EXPECT_TRUE(
      close_to(Tensor(ElementType::f32, {12}, plain.bytes()),
               floats({12}, {0.2F, 0.4F, 0.3F, 0.6F, 0.15F, 0.3F, 0.35F, 0.7F, 0.15F, 0.45F, 0.35F, 0.55F})));
}

TEST(CtcGreedyDecoder, DropsBlanksAndRepeats) {
  // The best classes are 0, 0, blank, 0 and 1, of which the last is past the sequence's end.
  const Tensor scores = floats({5, 1, 3}, {1, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0});
  EXPECT_EQ(results_of(op::CtcGreedyDecoder{}, {scores, floats({5, 1}, {1, 1, 1, 1, 0})})[0],
            floats({1, 5, 1, 1}, {0, 0, -1, -1, -1}));
  const std::vector<Tensor> kept =
      results_of(op::CtcGreedyDecoderSeqLen{false}, {scores.reshaped({1, 5, 3}), Tensor::of<int>({1}, {5})});
  EXPECT_EQ(kept[0], Tensor::of<int>({1, 5}, {0, 0, 0, 1, -1}));
  EXPECT_EQ(kept[1], Tensor::of<int>({1}, {4}));
  EXPECT_TRUE(fails_with(
      [&] {
        results_of(op::CtcGreedyDecoderSeqLen{}, {scores.reshaped({1, 5, 3}), Tensor::of<int>({1}, {6})});
      },
      {"length 6", "5 steps"}));
}

}  // namespace
}  // namespace ocellus::test
