// usage: detect MODEL FILE WIDTH HEIGHT
//
// Finds the objects in one image of grey bytes, with no pipeline.
#include <cstdio>
#include <fstream>
#include <ocellus/detector.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 5) return 2;
  const int width = std::stoi(argv[3]);
  const int height = std::stoi(argv[4]);
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(width) * height);
  std::ifstream file(argv[2], std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(pixels.data()), std::ssize(pixels))) return 2;

  const ocellus::Detector detector(argv[1], {{"threshold", "0.3"}});
  const ocellus::ImageView image{ocellus::PixelFormat::gray8, width, height, {{{pixels.data(), width}}}};
  const ocellus::FrameResults found = detector(image);
  for (const ocellus::Object& object : found.objects) {
    const ocellus::PixelRect box = object.box.rounded();
    std::printf("%s at %d,%d, %dx%d\n", object.label.c_str(), box.x, box.y, box.width, box.height);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
