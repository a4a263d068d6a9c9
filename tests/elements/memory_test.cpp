#include <gtest/gtest.h>
#include <malloc.h>

#include <deque>

#include "ocellus/runtime/onnx.hpp"
#include "runtime/core/check.hpp"
#include "runtime/ops/builder.hpp"
#include "tests/elements/toys.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {
namespace {

constexpr std::int64_t kibibyte = 1024;

/// A sanitizer's heap is not counted.
std::int64_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST(Memory, SixteenStreamsShareOneCopyOfTheModel) {
  // 8 MiB of weights, an input of 256 KiB, and a state of 32 numbers.
  const NodePtr x = parameter(ElementType::f32, {1, 1, 256, 256}, "x");
  const Port product =
      onnx_op("MatMul", {reshape(x, {1, -1}), constant(random_tensor({65536, 32}, 1))}).front();
  const Port sum = product + make_node(op::ReadValue{"sum", ElementType::f32, {1, 32}});
  Toys toys;
  const std::string card = toys.write({{sum}, {x}, {make_node(op::Assign{"sum"}, {sum})}},
                                      "input: {resize: stretch, mean: 0}\ndecoder: {type: embedding}\n");
  std::deque<Harness> streams;
  const auto add_stream = [&] {
    const std::int64_t before = heap_in_use();
    // Streams still share the model if their settings differ in ways that do not affect it.
    Harness& stream = streams.emplace_back(
        message("ocellusclassify inference-region=full-frame model={} mean={}", card, streams.size()),
        video_caps(64, 64));
    for (int frame = 0; frame < 3; ++frame)
      EXPECT_FALSE(stream.process(stream.frame(99)).description.empty());
    return heap_in_use() - before;
  };
  const std::int64_t first = add_stream();
  while (streams.size() < 15) add_stream();
  const std::int64_t sixteenth = add_stream();
  std::cout << message("the first stream took {} KiB, and the sixteenth {}\n", first / kibibyte,
                       sixteenth / kibibyte);
  EXPECT_LT(sixteenth, 128 * kibibyte);
}

/// Measures heap growth through every inference element. Tracks start and end, each with a state and a clip.
std::int64_t growth_over(int frames) {
  Toys toys;
  Harness harness(
      message("ocellusdetect tiles=2x1 model={0} ! ocellusclassify model={1} ! ocellusclassify model={2} ! "
              "ocelluspreprocess model={0} ! ocellusinfer model={0} ! ocellusdecode model={0}",
              toys.spot(16), toys.running_sum(), toys.clip()),
      video_caps(16, 16));
  std::int64_t sent = 0;
  const auto send = [&](int count) {
    for (int frame = 0; frame < count; ++frame) {
      FrameResults tracked;
      tracked.add({.box = {0, 0, 8, 8}, .track_id = 1 + sent++ / 10});
      EXPECT_EQ(harness.process(with_results(harness.frame(200), tracked)).objects.size(), 3);
    }
    return heap_in_use();
  };
  const std::int64_t warm = send(1000);
  return send(frames) - warm;
}

TEST(Memory, StaysFlat) { EXPECT_LT(growth_over(2000), 64 * kibibyte); }
TEST(LongMemory, StaysFlatForAHundredThousandFrames) { EXPECT_LT(growth_over(100'000), 256 * kibibyte); }

}  // namespace
}  // namespace ocellus::test
