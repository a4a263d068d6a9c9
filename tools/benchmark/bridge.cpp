// A C API for the runtime, so that one Python process can time it in turn with OpenVINO and ONNX Runtime.
#include <string>

#include "ocellus/runtime/core.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace {

using namespace ocellus;

struct Engine {
  std::vector<InferRequest> requests;
  std::string report;
};

thread_local std::string last_error;

ImageView packed_i420(const std::uint8_t* frame, int width, int height) {
  const std::ptrdiff_t area = std::ptrdiff_t{width} * height;
  return {PixelFormat::i420,
          width,
          height,
          {{{frame, width}, {frame + area, width / 2}, {frame + area * 5 / 4, width / 2}}}};
}

template <class Work>
auto guarded(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    last_error = error.what();
    return {};
  }
}

}  // namespace

extern "C" {

const char* ocellus_error() { return last_error.c_str(); }

Engine* ocellus_load(const char* path, int threads, int streams, bool profile) {
  return guarded([&] {
    const CompiledModel model =
        Core().compile_model(Core::read_model(path), "CPU", {.threads = threads, .profile = profile});
    auto engine = std::make_unique<Engine>();
    for (int i = 0; i < streams; ++i) engine->requests.push_back(model.create_infer_request());
    return engine.release();
  });
}

void ocellus_free(Engine* engine) { delete engine; }

bool ocellus_set_input(Engine* engine, const char* name, const char* type, const std::int64_t* shape,
                       int rank, void* data) {
  return guarded([&] {
    for (InferRequest& request : engine->requests) {
      request.set_input(name, {parse_element_type(type), Shape(shape, shape + rank), data});
    }
    return true;
  });
}

/// Runs each stream `count` times.
bool ocellus_run(Engine* engine, int count) {
  return guarded([&] {
    if (engine->requests.size() == 1) {
      for (int i = 0; i < count; ++i) engine->requests.front().infer();
      return true;
    }
    for (InferRequest& request : engine->requests) {
      request.set_callback([&request, left = std::make_shared<int>(count)](const std::exception_ptr& error) {
        if (!error && --*left > 0) request.start_async();
      });
      request.start_async();
    }
    for (InferRequest& request : engine->requests) request.wait();
    return true;
  });
}

/// Returns one tab-separated line per step of the last inference: node, op, kernel, milliseconds and FLOPs.
const char* ocellus_profile(Engine* engine) {
  engine->report.clear();
  for (const ProfileEntry& step : engine->requests.front().profile()) {
    engine->report += step.node + '\t' + step.op + '\t' + step.kernel + '\t' +
                      std::to_string(step.milliseconds) + '\t' + std::to_string(step.flops) + '\n';
  }
  return engine->report.c_str();
}

/// Converts the central square of a packed I420 frame to an RGB tensor with values from 0 to 1, with Pillow's
/// bicubic filter.
void ocellus_bicubic_crop(const std::uint8_t* frame, int width, int height, float* tensor, int side) {
  image_to_tensor(
      packed_i420(frame, width, height), place({0, 0, width, height}, side, side, Fit::crop, Align::center),
      {.width = side, .height = side, .scale = {255, 255, 255}, .resampling = {Interpolation::bicubic, true}},
      tensor);
}

/// Converts a packed I420 frame to a square, letterboxed RGB tensor with values from 0 to 1.
void ocellus_letterbox(const std::uint8_t* frame, int width, int height, float* tensor, int side) {
  image_to_tensor(packed_i420(frame, width, height),
                  place({0, 0, width, height}, side, side, Fit::letterbox, Align::center),
                  {.width = side, .height = side, .pad = {114, 114, 114}, .scale = {255, 255, 255}}, tensor);
}
}
