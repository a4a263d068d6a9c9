#include "pipeline/supervise/failure_reasons.hpp"

#include <unistd.h>

#include <cstring>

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

std::string source_failure(const Source& source, const std::string& reader_error, bool gave_frames) {
  try {
    expect_whole_file(source.file());
    check(gave_frames || !reader_error.empty(), "expected {}, found none",
          source.is_audio() ? "audio" : "frames of video");
    return reader_error;
  } catch (const Error& error) {
    return message("{}: {}", address_of(source), error.what());
  }
}

}  // namespace ocellus::pipeline
