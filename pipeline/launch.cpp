#include "pipeline/launch.hpp"

#include <algorithm>

#include "models/text/text.hpp"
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
  // The value is parsed once more after the line is, and these two would not survive that.
  if (value == "NULL" || value.starts_with('"')) {
    g_autofree char* inner = g_strescape(value.c_str(), nullptr);
    value = message("\"{}\"", inner);
  }
  if (is_plain(value)) return message("{}={}", name, value);
  return message("{}=\"{}\"", name, escaped(value, "\"\\", '\\'));
}

bool is_installed(const char* element) {
  g_autoptr(GstElementFactory) factory = gst_element_factory_find(element);
  return factory != nullptr;
}

std::string h264_encoder() {
  if (is_installed("x264enc")) return "x264enc speed-preset=veryfast pass=qual quantizer=23 bitrate=50000";
  check(is_installed("openh264enc"),
        "writing video needs GStreamer's x264enc or openh264enc, and found neither");
  return "openh264enc rate-control=off ! h264parse";
}

std::string steps_line(const std::vector<Step>& steps, std::string_view converter) {
  std::string line;
  for (const Step& step : steps) {
    // Converters pass on untouched what needs no converting.
    line += step.is_raw() ? message("{0} ! {1} ! {0} ! ", converter, step.launch) : launch_line(step) + " ! ";
  }
  return line;
}

std::string decoding_line(const Source& source) {
  // Without (ANY), one installed decoder that gives device memory makes uridecodebin drop the whole stream.
  const std::string head =
      source.uri.empty()
          ? message("( name={} {} ! identity )", source_name, source.launch)
          : message("uridecodebin name={} {} caps={}/x-raw(ANY) expose-all-streams=false", source_name,
                    property("uri", source.uri), source.is_sound() ? "audio" : "video");
  if (source.is_sound()) return message("{} ! audioconvert name={} ! audioresample", head, decoded_name);
  // Phones store their video sideways, with a tag that says so.
  const std::string_view upright = " ! videoconvert ! videoflip video-direction=auto";
  return message("{}{} ! videoconvert name={}", head, source.uri.empty() ? "" : upright, decoded_name);
}

std::string discarding_line(const Source& source) {
  // Unlike fakesink, fakevideosink takes padded frames, which spares the decoder a copy of each.
  return message("{} sync=false qos=false enable-last-sample=false",
                 source.is_sound() ? "fakesink" : "fakevideosink");
}

std::string sink_line(const Output& output, const Source& source) {
  if (output.kind == Output::Kind::video) return encoder_line(output.path);
  Step publish{.kind = "publish", .properties = output.properties};
  publish.properties["stream"] = source.name;
  if (!output.path.empty()) publish.properties["file-path"] = output.path.string();
  return message("{} ! {} async=false", launch_line(publish), discarding_line(source));
}

}  // namespace

std::string launch_line(const Step& step) {
  if (step.is_raw()) return step.launch;
  std::string line = "ocellus" + step.kind;
  for (const auto& [name, value] : step.properties) line += " " + property(name, value_text(value));
  return line;
}

std::string encoder_line(const std::filesystem::path& file) {
  const std::map<std::string, std::string> muxers{
      {".mp4", "mp4mux"}, {".mov", "qtmux"}, {".mkv", "matroskamux"}};
  const std::map<std::string, std::string> stills{
      {".jpg", "jpegenc"}, {".jpeg", "jpegenc"}, {".png", "pngenc"}};
  const std::string extension = lower_case(file.extension().string());
  if (stills.contains(extension)) {
    return message("videoconvert ! {} ! multifilesink async=false {}", stills.at(extension),
                   property("location", escaped(file.string(), "%", '%')));
  }
  check(muxers.contains(extension), "expected a path that ends in .mp4, .mov, .mkv, .jpg or .png, found '{}'",
        file.filename().string());
  // Every player takes 4:2:0, which needs even sides. The source's rotation has already been applied.
  return message(
      "taginject tags=image-orientation=rotate-0 ! videoconvertscale ! "
      "video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2] ! {} ! "
      "{} ! "
      "filesink async=false {}",
      h264_encoder(), muxers.at(extension), property("location", file));
}

std::string launch_line(const Source& source) {
  const std::string_view converter = source.is_sound() ? "audioconvert" : "videoconvert";
  // The outputs cannot wait to preroll, as an encoder holds back many frames. But some sink has to: a
  // pipeline that plays before its decoder is ready may never report its end.
  std::string line = message("{} ! {}tee name={} ! {}", decoding_line(source),
                             steps_line(source.steps, converter), analysed_name, discarding_line(source));
  for (const Output& output : source.outputs) {
    line += message(" {}. ! queue max-size-buffers=2 max-size-bytes=0 max-size-time=0 ! {}{}", analysed_name,
                    steps_line(output.steps, converter), sink_line(output, source));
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
  for (std::string& word : words) {
    g_autofree char* quoted = g_shell_quote(word.c_str());
    if (word != "!" && !is_plain(word)) word = quoted;
  }
  return "gst-launch-1.0 -e " + join(words, " ");
}

Ref<GstElement> parse_launch(const std::string& line) {
  g_autoptr(GError) error = nullptr;
  GstElement* parsed = gst_parse_launch_full(line.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (parsed == nullptr) throw Error(error->message);
  return Ref<GstElement>(GST_ELEMENT(gst_object_ref_sink(parsed)));
}

}  // namespace ocellus::pipeline
