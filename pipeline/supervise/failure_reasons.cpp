#include "pipeline/supervise/failure_reasons.hpp"

#include <unistd.h>

#include <cstring>

#include "elements/support/diagnosis.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/supervise/truncation.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string address_of(const Source& source) {
  if (source.uri.empty()) return source.launch;
  return source.file().empty() ? source.uri : source.file().string();
}

}  // namespace

void expect_readable_file(const Source& source) {
  const std::filesystem::path file = source.file();
  if (file.empty()) return;
  if (access(file.c_str(), R_OK) != 0) fail("{}: {}", file.string(), std::strerror(errno));
  check(!is_directory(file), "{}: expected a file, found a folder", file.string());
}

std::string source_failure(const Source& source, const std::string& symptom, bool gave_frames) {
  try {
    expect_whole_file(source.file());
    check(symptom.empty(), "{}", symptom);
    check(gave_frames, "expected {}, found none", source.is_audio() ? "audio" : "frames of video");
    return "";
  } catch (const Error& error) {
    return message("{}: {}", address_of(source), error.what());
  }
}

std::string reader_failure(const Source& source, const SourcePipeline& pipeline, GstMessage* error,
                           bool gave_frames) {
  if (source.reconnects_itself() || source.is_pushed()) return bus_error_text(error);
  std::string symptom =
      source.uri.empty() ? describe_device_memory(pipeline.pad_of(gst_source_end_name, "src").get()) : "";
  if (symptom.empty())
    symptom = describe_source_error(error, pipeline.reader(), source.is_audio() ? "audio" : "video");
  return source_failure(source, symptom, gave_frames);
}

std::string element_failure(const SourcePipeline& pipeline, GstMessage* error) {
  const Output* const output = pipeline.output_of(error);
  if (output == nullptr || !output->is_video()) return describe_bus_error(error);
  return message("{}: cannot be written: {}", output->path.string(), bus_error_text(error));
}

}  // namespace ocellus::pipeline
