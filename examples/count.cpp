// usage: count MODEL FILE WIDTH HEIGHT
//
// Counts the objects that cross the middle of a video of grey bytes at 10 fps, with no pipeline.
#include <cstdio>
#include <fstream>
#include <ocellus/detector.hpp>
#include <ocellus/tracker.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 5) return 2;
  const int width = std::stoi(argv[3]);
  const int height = std::stoi(argv[4]);
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(width) * height);
  const ocellus::ImageView image{ocellus::PixelFormat::gray8, width, height, {{{pixels.data(), width}}}};

  constexpr double frame_rate = 10;
  ocellus::ImageStream stream = ocellus::Detector(argv[1]).stream({}, frame_rate);
  ocellus::Tracker tracker({{"max-age", "5"}}, frame_rate);
  ocellus::Zones zones(tracker, {{"lines", "{middle: [[0.5, 1], [0.5, 0]]}"}});

  std::ifstream file(argv[2], std::ios::binary);
  while (file.read(reinterpret_cast<char*>(pixels.data()), std::ssize(pixels))) {
    ocellus::FrameResults found = stream(image);
    tracker(found);
    zones(found);
    for (const ocellus::Event& event : found.events) {
      std::printf("%s %d went %s\n", event.object_label.c_str(), static_cast<int>(event.track_id),
                  event.direction.c_str());
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
