// Runs a pipeline file and prints each object that it finds.
//
//   callback configs/detect.yaml [SOURCE URI]
#include <cstdio>
#include <ocellus/pipeline.hpp>

namespace {

void print_objects(const ocellus::AnalysedFrame& frame) {
  const ocellus::FrameResults& results = frame.results();
  for (const ocellus::Object& object : results.objects) {
    const ocellus::PixelRect box = object.box.rounded();
    std::printf("%s, frame %lld: %s at %d,%d, %dx%d\n", results.stream.c_str(),
                static_cast<long long>(results.frame), object.label.c_str(), box.x, box.y, box.width,
                box.height);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 4) throw ocellus::Error("usage: callback PIPELINE.yaml [SOURCE URI]");
  ocellus::PipelineOptions options{.on_frame = print_objects};
  if (argc == 4) options.sources[argv[2]] = argv[3];
  ocellus::Pipeline pipeline(argv[1], options);
  pipeline.wait();
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
