// `ocellus init`: opens sources, and prints a pipeline file for them.
#include <algorithm>
#include <filesystem>
#include <set>

#include "elements/base/plugin_loader.hpp"
#include "elements/support/passwords.hpp"
#include "elements/support/placeholders.hpp"
#include "elements/support/refs.hpp"
#include "models/resolve.hpp"
#include "models/support/text.hpp"
#include "tools/command/command.hpp"
#include "tools/command/download.hpp"
#include "tools/command/probes.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

constexpr const char* default_detector = "yolox-nano";

struct InitOptions {
  std::vector<std::string> addresses;
  std::string model;
  double timeout = default_probe_seconds;
};

/// The step that runs the model.
enum class FirstStep : std::uint8_t { detect, classify, audio };

struct NewSource {
  std::string name;
  /// As the file gives it, before quoting: with an absolute path, or with variables in place of passwords.
  std::string address;
  std::vector<std::string> variables;
  bool is_camera = false;
};

/// Returns a double-quoted YAML scalar. YAML allows only printable characters to stand for themselves.
std::string yaml_string(const std::string& text) {
  check(g_utf8_validate(text.c_str(), -1, nullptr), "expected UTF-8, found '{}'", without_passwords(text));
  std::string result = "\"";
  for (const char* at = text.c_str(); *at != '\0'; at = g_utf8_next_char(at)) {
    const gunichar each = g_utf8_get_char(at);
    if (each == '"' || each == '\\') result += '\\';
    const bool is_plain = each == ' ' || g_unichar_isgraph(each) != FALSE;
    const bool is_break = each == 0x2028 || each == 0x2029;
    result += is_plain && !is_break ? std::string(at, g_utf8_next_char(at) - at) : message("\\U{:08X}", each);
  }
  return result + '"';
}

/// Keeps a pipeline file from taking part of the text for a variable.
std::string without_variables(const std::string& text) { return substitute(text, "${", "$${"); }

std::string unused_source_name(const pipeline::Source& source, const std::filesystem::path& path,
                               const std::vector<NewSource>& earlier) {
  std::string stem;
  for (const char each :
       source.is_remote() ? "" : (path.has_filename() ? path : path.parent_path()).stem().string()) {
    if (g_ascii_isalnum(each)) {
      stem += g_ascii_tolower(each);
    } else if (!stem.empty() && !stem.ends_with('-')) {
      stem += '-';
    }
  }
  if (stem.ends_with('-')) stem.pop_back();
  // YAML would read these, or a name that starts with a digit, as something other than text.
  static const std::set<std::string> reserved{"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const bool is_usable = !stem.empty() && g_ascii_isalpha(stem[0]) && !reserved.contains(stem);
  if (!is_usable) stem = source.is_remote() ? "camera" : "video";
  for (int number = 1;; ++number) {
    std::string name = is_usable && number == 1 ? stem : message("{}-{}", stem, number);
    if (std::ranges::count(earlier, name, &NewSource::name) == 0) return name;
  }
}

/// Puts a variable wherever a message would mask the URI.
void set_uri_without_passwords(const std::string& uri, NewSource& source) {
  const std::string masked = without_passwords(uri);
  source.address = without_variables(masked);
  if (masked == uri) return;
  std::string prefix = substitute(source.name, "-", "_") + "_PASSWORD";
  std::ranges::transform(prefix, prefix.begin(), g_ascii_toupper);
  for (std::size_t at = 0; (at = source.address.find("***")) != std::string::npos;) {
    const std::size_t number = source.variables.size() + 1;
    source.variables.push_back(number == 1 ? prefix : message("{}_{}", prefix, number));
    source.address.replace(at, 3, message("${{{}}}", source.variables.back()));
  }
}

NewSource new_source(const std::string& address, const pipeline::Source& found,
                     const std::vector<NewSource>& earlier) {
  NewSource source{.name = unused_source_name(found, address, earlier), .is_camera = found.is_remote()};
  if (found.is_remote()) {
    set_uri_without_passwords(found.uri, source);
  } else {
    // The file may be saved in any folder. Only a URI can hold a file name that is not UTF-8.
    const std::string path = found.files ? std::filesystem::absolute(address) : found.file();
    const bool is_text = g_utf8_validate(path.c_str(), -1, nullptr) != FALSE;
    source.address = without_variables(is_text || found.files ? path : found.uri);
  }
  return source;
}

FirstStep step_for(const std::string& model) {
  if (model.empty()) return FirstStep::detect;
  fetch_model(model);
  const ResolvedModel resolved = resolve_model({model});
  const bool finds_objects = resolved.decoder.get().finds_objects();
  if (resolved.takes_audio) return FirstStep::audio;
  resolved.image.get();  // Throws unless the model takes images.
  return finds_objects ? FirstStep::detect : FirstStep::classify;
}

std::string source_entry(const NewSource& source, const Probe& probe, FirstStep step) {
  std::string text =
      probe.answer ? message("  # {}\n", probe.answer->text) : "  # It gave no frame when it was tried.\n";
  for (const std::string& variable : source.variables)
    text += message("  # Set the environment variable {} to the password, as it was written in the URI.\n",
                    variable);
  text += message("  {}:\n    uri: {}\n", source.name, yaml_string(source.address));
  if (probe.answer && probe.answer->frame_rate > 10 && step != FirstStep::audio)
    text += "    # fps: 10                 # Analyse fewer frames, to save CPU time\n";
  return text;
}

std::string steps_section(FirstStep step, const std::string& model, bool has_recording) {
  const bool is_path = model.find_first_of("./") != std::string::npos;
  const std::string name = yaml_string(
      without_variables(is_path ? std::filesystem::absolute(model).lexically_normal().string() : model));
  if (step == FirstStep::audio) return message("  - audio: {{model: {}}}\n", name);
  if (step == FirstStep::classify)
    return message("  - classify: {{model: {}, inference-region: full-frame}}\n", name);
  // A recording has no time of day, unless it is given a start-time.
  const char* const schedule = has_recording ? "" : R"(during: ["Mon-Fri 18:00-08:00", Sat-Sun], )";
  return message("  # `classes: [NAME, ...]` keeps only those classes.\n  - detect: {{model: {}}}\n", name) +
         R"(  - track

  # Count what enters an area or crosses a line. [0, 0] is the picture's top left, and [1, 1] its bottom right.
  # To draw them on the picture, open the page of `ocellus run site.yaml --http 127.0.0.1:8080`.
  # - zones:
  #     areas: {floor: [[0, 0.4], [1, 0.4], [1, 1], [0, 1]]}
  #     lines: {door: [[0.5, 0], [0.5, 1]]}

  # Raise an alert when something is in a zone for 2 seconds. `during` limits a rule to certain hours.
  # - alerts:
  #     rules:
)" + message("  #       intruder: {{zone: floor, for: 2, {}cooldown: 5m}}\n", schedule);
}

std::string outputs_section(FirstStep step, bool has_camera) {
  std::string text = message(
      "  # A line for each frame in which something was found.\n  - json: {{path: "
      "\"results/{{stream}}.jsonl\"{}}}\n",
      has_camera ? ", rotate-size: 100" : "");
  if (step != FirstStep::classify) {
    text += R"(
  # Keep events and counts, for `ocellus events`, `ocellus counts` and the page.
  # - store: {path: site.db, keep: 90d}
)";
  }
  if (step != FirstStep::audio) {
    text += R"(
  # Record H.264, H.265 or Motion JPEG as it comes, with no encoding.
  # - record: {path: "recordings/{stream}/{time}.mp4", segment: 60, keep: 24h, min-free: 5GB}
)";
  }
  if (step != FirstStep::detect) return text;
  return text + R"(
  # Save a clip and a picture of each alert.
  # - clip: {path: "clips/{event-id}.mp4", events: [intruder], before: 5, after: 5, keep: 30d}
  # - snapshot: {path: "events/{date}/{event-id}.jpg", events: [intruder], keep: 30d}

  # Send alerts, and word of a camera's outages, to a server.
  # - webhook: {url: "${WEBHOOK_URL}", events: [intruder, camera-down, camera-up]}
)";
}

ExitStatus init(const InitOptions& options) {
  start_gstreamer();
  const FirstStep step = step_for(options.model);
  pipeline::Source common;
  if (step == FirstStep::audio) common.steps.push_back({.kind = "audio"});
  std::vector<NewSource> sources;
  std::vector<Probe> probes;
  for (const std::string& address : options.addresses) {
    check(!trimmed(address).empty(), "expected a URI or a path, found empty text");
    const pipeline::Source found = pipeline::with_address(common, address, "");
    sources.push_back(new_source(address, found, sources));
    probes.push_back({sources.back().name, "src", {{"uri", found.stream(0).uri}}});
    if (step == FirstStep::audio) probes.back().properties["media"] = std::string("audio");
  }
  run_probes(probes, options.timeout);

  std::string text =
      "# Save this as site.yaml. `ocellus check site.yaml --connect` tries it, and `ocellus run site.yaml` "
      "runs it.\n"
      "# To use a suggestion, remove the # in front of its lines.\n"
      "version: 1\n\nsources:\n";
  for (std::size_t i = 0; i < sources.size(); ++i) text += source_entry(sources[i], probes[i], step);
  fmt::print("{}\npipeline:\n{}\noutputs:\n{}", text,
             steps_section(step, options.model.empty() ? default_detector : options.model,
                           !std::ranges::all_of(sources, &NewSource::is_camera)),
             outputs_section(step, std::ranges::any_of(sources, &NewSource::is_camera)));

  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!probes[i].answer) report_error(message("{}: {}", sources[i].name, probes[i].error));
    for (const std::string& variable : sources[i].variables)
      report_error(
          message("{}: the file has no password; set {} before you use it", sources[i].name, variable));
  }
  const bool have_answered =
      std::ranges::all_of(probes, [](const Probe& probe) { return probe.answer.has_value(); });
  return have_answered ? success : failed_while_running;
}

}  // namespace

Command init_command() {
  const auto options = std::make_shared<InitOptions>();
  return {"init",
          "Open each source, and print a pipeline file for them, with comments",
          {{"URI", &options->addresses, "", "Cameras' URIs, devices, files or folders"},
           {"--model", &options->model, "MODEL", message("The model to run (default: {})", default_detector)},
           probe_timeout_argument(options->timeout)},
          [options] { return init(*options); }};
}

}  // namespace ocellus::command
