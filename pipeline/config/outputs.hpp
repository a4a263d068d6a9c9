// Reads and checks the `outputs` list of a pipeline file.
#pragma once

#include "ocellus/api.h"
#include "ocellus/results.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The outputs get an event in this order. So its files exist and it is stored before it is reported, and a
/// kill loses none that was reported.
enum class OutputTurn : std::uint8_t { writes_files, stores, calls_webhook, last };

struct OutputKind {
  std::string name;
  std::string help;
  /// The Ocellus element that writes this output, or empty if standard GStreamer elements do.
  std::string element;
  /// The required key, which the short form sets: `json: FILE` means `json: {path: FILE}`. May be empty.
  std::string main_key;
  /// The keys of the long form, except `steps` and those of output_filter_keys(). They have `events` only if
  /// the element selects its events itself.
  std::vector<Property> keys;
  /// True if the output writes or shows pictures.
  bool needs_video = false;
  OutputTurn turn = OutputTurn::last;
  /// True if it writes nothing for a frame without an event, unless a key says otherwise.
  bool takes_only_events = false;
  /// The field of an event that names the file which the output writes for it, if it does.
  std::string Event::* event_file = nullptr;
  /// What the output's losses are counted in.
  std::string loses = "frame";
  /// A window fails when the user closes it, so it is not retried, and its source stops.
  bool is_window = false;

  /// Whether it writes results and events themselves, rather than the frames that they come with.
  bool writes_results() const { return element == "publish" || element == "store"; }
};

const std::vector<OutputKind>& output_kinds();
/// Takes an Output's `kind` or its `name`. Anything else, such as the HTTP monitor, has the defaults.
const OutputKind& output_kind(std::string_view name);

/// The default output, which writes JSON to the standard output.
Output standard_output();
/// `list` may be null. `steps` are the pipeline's steps, which run before every output.
std::vector<Output> read_outputs(const Yaml* list, const std::vector<Step>& steps, Reader& reader);
/// Records an error for each output that would overwrite an input or another output, or cannot be written.
void check_outputs(const Config& config, Reader& reader);

}  // namespace pipeline
}  // namespace ocellus
