#include "pipeline/build/launch.hpp"

#include <algorithm>

#include "elements/base/plugin_loader.hpp"
#include "elements/support/launch.hpp"
#include "models/support/text.hpp"
#include "pipeline/build/video_encoder.hpp"
#include "pipeline/config/video_format.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string escaped(std::string_view text, std::string_view special, char escape) {
  std::string result;
  for (const char each : text) {
    if (special.find(each) != std::string_view::npos) result += escape;
    result += each;
  }
  return result;
}

bool is_plain(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char each) {
    return g_ascii_isalnum(each) || std::string_view("_-./:,+%@=").find(each) != std::string_view::npos;
  });
}

std::string property(std::string_view name, std::string value) {
  // GStreamer deserialises the value again after it parses the line. That would turn NULL into a null
  // pointer and strip a leading quote, so quote such a value twice.
  if (value == "NULL" || value.starts_with('"')) {
    g_autofree char* inner = g_strescape(value.c_str(), nullptr);
    value = message("\"{}\"", inner);
  }
  if (is_plain(value)) return message("{}={}", name, value);
  return message("{}=\"{}\"", name, escaped(value, "\"\\", '\\'));
}

std::string properties_line(const PropertyValues& values) {
  std::string line;
  for (const auto& [name, value] : values) line += " " + property(name, value_text(value));
  return line;
}

std::string shell_word(const std::string& word) {
  g_autofree char* quoted = g_shell_quote(word.c_str());
  return word == "!" || is_plain(word) ? word : quoted;
}

/// `branch` is an output's number, or none for the steps before the outputs.
std::string steps_line(const std::vector<Step>& steps, std::optional<std::size_t> branch,
                       std::string_view converter) {
  std::string line;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    // Surround a `gst` step with converters. They work in passthrough if the caps already match.
    line += steps[i].is_gst() ? message("{0} ! {1} ! {0} ! ", converter, steps[i].launch)
                              : message("{} name={} ! ", launch_line(steps[i]), step_name(branch, i));
  }
  return line;
}

std::string reader_line(const Source& source) {
  if (source.is_pushed()) {
    // PushSource limits the queue of a `recorded` source. For a live one, appsrc drops the oldest frame.
    const std::string live = message(" is-live=true leaky-type=downstream max-buffers={}", max_pushed_frames);
    return message("appsrc name={} format=time handle-segment-change=true max-bytes=0{}", source_name,
                   source.push == Push::live ? live : "");
  }
  if (source.uri.empty())
    return message("( name={} {} ! identity name={} )", source_name, source.launch, gst_source_end_name);
  if (source.reconnects_itself()) {
    return message("ocellussrc name={} {}{}", source_name, property("uri", source.uri),
                   properties_line(source.properties));
  }
  // Without (ANY), one installed decoder that gives device memory makes uridecodebin drop the whole stream.
  return message("uridecodebin name={} {} caps={}/x-raw(ANY) expose-all-streams=false", source_name,
                 property("uri", source.uri), source.is_audio() ? "audio" : "video");
}

std::string decoding_line(const Source& source) {
  const std::string head = reader_line(source);
  if (source.is_audio()) return message("{} ! audioconvert name={} ! audioresample", head, decoded_name);
  // Phones store their video sideways, with a tag that says so.
  const std::string_view upright = " ! videoconvert ! videoflip video-direction=auto";
  return message("{}{} ! videoconvert name={}", head, source.file().empty() ? "" : upright, decoded_name);
}

std::string fake_sink_line(const Source& source, bool follows_clock = false) {
  // Unlike fakesink, fakevideosink takes padded frames, which spares the decoder a copy of each.
  return message("{} sync={} qos=false enable-last-sample=false",
                 source.is_audio() ? "fakesink" : "fakevideosink", follows_clock);
}

std::string window_line(const Source& source, const std::string& name) {
  g_autofree char* title = g_strescape(source.name.c_str(), nullptr);
  return message("taginject {} ! videoconvert ! autovideosink name={} sync=false async-handling=true",
                 property("tags", message("title=\"{}\"", title)), name);
}

/// Each segment is a complete file. MP4 is fragmented, so that the segment being written is playable too.
std::string segments_line(const Output& output, const std::string& muxer) {
  return message(
      "splitmuxsink async-handling=true send-keyframe-requests=true max-size-time={:.0f} start-index={} {} "
      "{} {}",
      output.segment * GST_SECOND, output.first_segment,
      property("muxer", muxer == "matroskamux" ? muxer : muxer + " fragment-duration=1000"),
      property("sink", "filesink buffer-mode=unbuffered"),
      property("location", segment_pattern(output.path)));
}

std::string encoder_line(const Output& video, std::size_t branch) {
  const VideoFormat format = video_format(video.path);
  if (format.is_still) {
    return message("videoconvert ! {} ! multifilesink async=false {}", format.element,
                   property("location", escaped(video.path.string(), "%", '%')));
  }
  const std::string sink = video.segment > 0 ? "h264parse ! " + segments_line(video, format.element)
                                             : message("{} ! filesink async=false buffer-mode=unbuffered {}",
                                                       format.element, property("location", video.path));
  // The source's rotation has already been applied.
  return message("taginject tags=image-orientation=rotate-0 ! {} ! {}",
                 h264_encoder_line(video.segment > 0, encoder_filter_name(branch)), sink);
}

std::string sink_line(const Source& source, std::size_t branch) {
  const Output& output = source.outputs[branch];
  const std::string name = step_name(branch, output.steps.size());
  if (output.is_video()) return message("{} name={}", encoder_line(output, branch), name);
  if (output.kind == "window") return window_line(source, name);
  const std::string writer = output.writer ? message("{} name={} ! ", launch_line(*output.writer), name) : "";
  return message("{}{} async=false", writer, fake_sink_line(source));
}

}  // namespace

std::string step_name(std::optional<std::size_t> branch, std::size_t index) {
  return branch ? message("output{}-{}", *branch, index) : message("step{}", index);
}

std::string encoder_filter_name(std::size_t branch) { return message("output{}-filter", branch); }

std::string launch_line(const Step& step) {
  if (step.is_gst()) return step.launch;
  return "ocellus" + step.kind + properties_line(step.properties);
}

std::string launch_line(const Source& source) {
  const std::string_view converter = source.is_audio() ? "audioconvert" : "videoconvert";
  // Play a recording in real time if it is shown in a window or over RTSP.
  const bool is_paced = !source.is_remote() && source.push != Push::live &&
                        std::ranges::any_of(source.outputs, [](const Output& output) {
                          return output.kind == "window" || output.kind == "rtsp";
                        });
  // The outputs' sinks do not wait for preroll, because an encoder delays many frames. The fake sink here
  // does: a pipeline that reaches PLAYING before its decoder is ready may never post EOS.
  std::string line =
      message("{} ! {}tee name={} ! {}", decoding_line(source), steps_line(source.steps, {}, converter),
              analysed_name, fake_sink_line(source, is_paced));
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    line += message(" {}. ! queue max-size-buffers=2 max-size-bytes=0 max-size-time=0 ! {}{}", analysed_name,
                    steps_line(source.outputs[i].steps, i, converter), sink_line(source, i));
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
