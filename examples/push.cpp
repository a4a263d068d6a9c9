// Draws a square that moves across the frame, and pushes the frames into a pipeline.
//
//   push examples/push.yaml
#include <algorithm>
#include <cstdio>
#include <ocellus/pipeline.hpp>

namespace {

constexpr int width = 320;
constexpr int height = 240;
constexpr int side = 40;
constexpr std::int64_t frame_nanoseconds = 40'000'000;

void draw_square(std::vector<std::uint8_t>& pixels, int left) {
  std::ranges::fill(pixels, 0);
  for (int y = 100; y < 100 + side; ++y) std::fill_n(&pixels[y * width + left], side, 255);
}

void print_json(const ocellus::AnalysedFrame& frame) {
  std::puts(ocellus::to_json(frame.results(), frame.timestamp()).c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: push PIPELINE.yaml");
  ocellus::Pipeline pipeline(argv[1], {.on_frame = print_json});

  std::vector<std::uint8_t> pixels(width * height);
  const ocellus::ImageView view{.format = ocellus::PixelFormat::gray8,
                                .width = width,
                                .height = height,
                                .planes{{{pixels.data(), width}}}};
  for (int frame = 0; frame < 25; ++frame) {
    draw_square(pixels, 10 * frame);
    if (!pipeline.push("drawing", view, frame * frame_nanoseconds)) break;
  }
  pipeline.end("drawing");
  pipeline.wait();
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
