#include "pipeline/build/launch.hpp"

#include <algorithm>

#include "elements/base/plugin_loader.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "pipeline/build/chains.hpp"
#include "pipeline/build/video_encoder.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char each) {
    return g_ascii_isalnum(each) || std::string_view("_-./:,+%@=!").find(each) != std::string_view::npos;
  };
  g_autofree char* quoted = g_shell_quote(word.c_str());
  const bool expands_history = word.size() > 1 && word.find('!') != std::string::npos;
  return std::ranges::all_of(word, is_plain) && !expands_history ? word : quoted;
}

}  // namespace

std::string launch_line(Source source) {
  // gst-launch gives a stream no name that an element could fill in.
  for (Step* step : source.steps_with("path")) {
    if (const auto path = step->properties.find("path"); path != step->properties.end())
      path->second = substitute(value_text(path->second), "{stream}", escape_file_name(source.name));
  }
  Chain analysis = analysis_chain(source);
  std::string line = launch_text(analysis += {{.factory = "tee", .name = "outputs"}, analysis_sink(source)});
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    line += " outputs. ! queue max-size-buffers=2 max-size-bytes=0 max-size-time=0 ! " +
            launch_text(output_chain(source, i, source.outputs[i], source.file().empty()));
  }
  return line;
}

std::string launch_command(const Source& source) {
  // gst-launch joins its arguments, and escapes the spaces that are in them but not in double quotes.
  std::vector<std::string> words(1);
  bool in_quotes = false;
  bool after_backslash = false;
  for (const char each : launch_line(source)) {
    if (g_ascii_isspace(each) && !in_quotes && !after_backslash) {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    words.back() += each;
    in_quotes = in_quotes != (each == '"' && !after_backslash);
    after_backslash = each == '\\' && !after_backslash;
  }
  std::ranges::transform(words, words.begin(), shell_word);
  std::string preparation;
  for (const std::filesystem::path& folder : video_folders(source)) {
    preparation += message("mkdir -p {} && ", shell_word(absolute(folder).lexically_normal()));
  }
  return message("{}gst-launch-1.0 {} -e {}", preparation,
                 shell_word("--gst-plugin-path=" + plugin_folder().string()), join(words, " "));
}

}  // namespace ocellus::pipeline
