#include "pipeline/config/copy_checks.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <string_view>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

bool has_redaction(Source& source) {
  return source.launch.find("ocellusredact") != std::string::npos ||
         std::ranges::any_of(source.all_steps(), [](const Step* step) {
           return step->kind == "redact" || step->launch.find("ocellusredact") != std::string::npos;
         });
}

/// Goes by the first bytes, as sources are recognised by their contents. Other files may have any codec,
/// which shows only when they are read.
bool has_nothing_to_copy(const std::filesystem::path& file) {
  using namespace std::string_view_literals;
  constexpr auto signatures =
      std::to_array({"YUV4MPEG2"sv, "\x89PNG"sv, "GIF8"sv, "OggS"sv, "II*\0"sv, "MM\0*"sv});
  std::error_code ignored;
  if (!is_regular_file(file, ignored)) return false;
  std::string start(16, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  const std::string extension = lower_case(file.extension().string());
  if (start.starts_with("\xff\xd8\xff")) return extension != ".mjpeg" && extension != ".mjpg";
  return std::ranges::any_of(signatures, [&](std::string_view each) { return start.starts_with(each); });
}

/// Returns "" if nothing is known to be wrong.
std::string describe_missing_packets(const Source& source) {
  if (source.is_audio()) return "a pipeline with an audio step has no video";
  if (source.is_pushed()) return "its frames are pushed";
  if (source.properties.contains("record-uri")) return "";
  if (source.properties.contains("sequence")) return "it is a sequence of pictures";
  if (!source.launch.empty()) return "`gst` gives raw frames; add a `record-uri`, or use `uri`";
  return has_nothing_to_copy(source.file()) ? "its file is not H.264, H.265 or Motion JPEG video" : "";
}

void check_copy(Source& source, const Output& output) {
  const std::string missing = describe_missing_packets(source);
  check(missing.empty(), "{}: {}: the source '{}' has no compressed video to copy: {}", output.where,
        output.kind, source.name, missing);
  const auto redacts = output.writer->properties.find("redact");
  const bool is_allowed = redacts != output.writer->properties.end() && !std::get<bool>(redacts->second);
  check(
      is_allowed || !has_redaction(source),
      "{}: {}: copied video cannot be redacted, so it would show what `redact` hides: set `redact: false` to "
      "allow that, or use a `video` output",
      output.where, output.kind);
}

/// A sequence does without the copying outputs that it shares with a source that has video to copy.
void remove_shared_copies(Source& source, Config& config) {
  if (!source.properties.contains("sequence") || source.properties.contains("record-uri")) return;
  std::vector<std::string> removed;
  for (const Output& output : source.outputs) {
    const auto can_use = [&](const Source& other) {
      return std::ranges::count(other.outputs, output.name, &Output::name) > 0 &&
             describe_missing_packets(other).empty();
    };
    if (!output.is_copy() || !output.sources.empty() || std::ranges::none_of(config.sources, can_use))
      continue;
    removed.push_back(output.name);
    config.notes.push_back(message("{}: {} is left out for the source '{}', which is a sequence of pictures",
                                   output.where, output.name, source.name));
  }
  std::erase_if(source.outputs,
                [&](const Output& each) { return std::ranges::count(removed, each.name) > 0; });
}

}  // namespace

void check_copies(Config& config, Reader& reader) {
  for (Source& source : config.sources) {
    remove_shared_copies(source, config);
    for (const Output& output : source.outputs) {
      if (output.is_copy() && output.writer) reader.attempt([&] { check_copy(source, output); });
    }
    if (source.properties.contains("record-uri") && std::ranges::none_of(source.outputs, &Output::is_copy)) {
      config.notes.push_back(
          message("{}: record-uri is not read, as the source has no record or clip output", source.where));
    }
  }
}

}  // namespace ocellus::pipeline
