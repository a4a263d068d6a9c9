// Puts a function between the detector and the tracker. It drops the objects in the upper half of the frame,
// and gives each of the others the brightness of the pixel at its centre.
//
//   [MODEL=best.onnx] step VIDEO
#include <cstdio>
#include <ocellus/pipeline.hpp>

namespace {

constexpr const char* site = R"(
pipeline:
  - detect: {model: "${MODEL:-motion}"}
  - function: measure
  - track
outputs:
  - json: "-"
)";

void measure(ocellus::FrameResults& results, const ocellus::AnalysedFrame& frame) {
  std::erase_if(results.objects,
                [&](const ocellus::Object& each) { return 2 * each.box.center().y < results.height; });
  if (results.objects.empty()) return;

  std::vector<std::uint8_t> rgb(std::size_t{3} * results.width * results.height);
  frame.copy_image(rgb);
  for (ocellus::Object& object : results.objects) {
    const auto [x, y] = object.box.center();
    const std::size_t pixel = static_cast<std::size_t>(y) * results.width + static_cast<std::size_t>(x);
    ocellus::Attribute& brightness = object.description.attributes.emplace_back();
    brightness.name = "brightness";
    brightness.value = rgb.at(3 * pixel + 1);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: step VIDEO");
  ocellus::Pipeline pipeline(ocellus::Site::parse(site),
                             {.sources{{"video", argv[1]}}, .functions{{"measure", measure}}});
  pipeline.wait();
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
