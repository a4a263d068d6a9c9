#include "pipeline/build/chains.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "elements/base/source_kind.hpp"
#include "elements/meta/geometry_probes.hpp"
#include "elements/support/file_marks.hpp"
#include "elements/support/launch/h264_encoder.hpp"
#include "elements/support/launch/launch.hpp"
#include "elements/support/placeholders.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "pipeline/build/video_encoder.hpp"
#include "pipeline/config/video_format.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

ElementSpec ocellus_element(const std::string& kind, const PropertyValues& values, const std::string& name) {
  ElementSpec spec{.factory = "ocellus" + kind, .name = name};
  for (const auto& [property, value] : values) spec.properties[property] = value_text(value);
  return spec;
}

const char* converter_for(const Source& source) {
  return source.is_audio() ? "audioconvert" : "videoconvert";
}

/// Whether the step's element maps the frame's memory. Such an element takes only the formats that it can
/// read, which leaves out 4:2:2, 4:4:4 and 10 bits.
bool maps_pixels(const Step& step) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"classify", "detect", "overlay", "preprocess", "redact", "rtsp", "snapshot"});
  return std::ranges::count(kinds, step.kind) > 0;
}

Chain steps_chain(const Source& source, const std::vector<Step>& steps, std::optional<std::size_t> output) {
  Chain chain;
  for (const Step& step : steps) {
    const std::string name = step_name(output, chain.size());
    if (step.is_function()) {
      // The function runs in a probe on this element, which asks for frames whose pixels can be read.
      chain.push_back({"capsfilter", {{"caps", source.is_audio() ? "ANY" : mappable_caps()}}, name});
      continue;
    }
    if (step.is_element()) {
      chain.push_back(ocellus_element(step.kind, step.properties, name));
      continue;
    }
    // The converters around a `gst` step work in passthrough if the caps already match.
    chain.push_back({.name = name,
                     .fragment = message("{0} name={1}-in ! {2} ! {0} name={1}-out", converter_for(source),
                                         name, step.launch)});
  }
  return chain;
}

ElementSpec reader_for(const Source& source) {
  if (source.is_pushed()) {
    ElementSpec appsrc{
        "appsrc", {{"format", "time"}, {"handle-segment-change", "true"}, {"max-bytes", "0"}}, source_name};
    // PushSource limits the queue of a `recorded` source. For a live one, appsrc drops the oldest frame.
    if (source.push == Push::live) {
      appsrc.properties.insert({{"is-live", "true"},
                                {"leaky-type", "downstream"},
                                {"max-buffers", std::to_string(max_pushed_frames)}});
    }
    return appsrc;
  }
  ElementSpec reader = ocellus_element("src", source.properties, source_name);
  reader.properties[source.uri.empty() ? "launch" : "uri"] = source.uri.empty() ? source.launch : source.uri;
  if (source.is_audio()) reader.properties["media"] = "audio";
  // ocellussrc rejects properties that have no effect, such as a camera's when a file replaces that camera.
  const auto reconnect = source.properties.find("reconnect");
  SourceKind kind{SourceKind::scheme_of(source.uri),
                  reconnect == source.properties.end() || std::get<bool>(reconnect->second),
                  source.is_audio()};
  if (const auto second = source.properties.find("record-uri"); second != source.properties.end())
    kind.record_scheme = SourceKind::scheme_of(value_text(second->second));
  std::erase_if(reader.properties,
                [&](const auto& each) { return !kind.why_it_ignores(each.first).empty(); });
  return reader;
}

ElementSpec fake_sink(const char* factory) {
  return {factory, {{"sync", "false"}, {"qos", "false"}, {"enable-last-sample", "false"}}};
}

Chain window_chain(const Source& source, const std::string& name) {
  g_autofree char* title = g_strescape(source.name.c_str(), nullptr);
  return {{"taginject", {{"tags", message("title=\"{}\"", title)}}},
          {"videoconvert"},
          {"autovideosink", {{"sync", "false"}, {"async-handling", "true"}}, name}};
}

/// The encoders take YUV as full range whatever its caps say, so they are given RGB.
Chain still_chain(const Output& video, const std::string& encoder, const std::string& name) {
  return {{"videoconvert"},
          {"capsfilter", {{"caps", "video/x-raw,format=RGB"}}},
          {encoder},
          {"multifilesink", {{"async", "false"}, {"location", substitute(video.path, "%", "%%")}}, name}};
}

Chain video_chain(const Output& video, std::size_t number, bool is_live, const std::string& name) {
  const VideoFormat format = video_format(video.path);
  if (format.is_still) return still_chain(video, format.element, name);

  // A fragmented MP4 file needs no index at its end, and a Matroska file never does. A kill costs the
  // fragment that is not yet written, so fragments are short.
  const bool survives_a_kill = is_live || video.segment > 0;
  ElementSpec muxer{format.element};
  if (survives_a_kill && format.element != "matroskamux") muxer.properties["fragment-duration"] = "250";
  ElementSpec file{"filesink", {{"buffer-mode", "unbuffered"}}};
  Chain chain = h264_encoder_chain(survives_a_kill, encoder_filter_name(number));
  if (is_live && format.element == "matroskamux") {
    // `live_mark` keeps later runs from replacing or deleting the video. It cannot be a tag here: this muxer
    // writes tags only at the end of the file, which a kill would prevent.
    muxer.properties["writing-app"] = live_mark;
  } else if (is_live) {
    chain.push_back({"taginject", {{"tags", message("comment={}", live_mark)}}});
  }
  if (video.segment == 0) {
    file.name = name;
    file.properties.insert({{"async", "false"}, {"location", video.path}});
    return chain += {muxer, file};
  }
  return chain += {{"h264parse"},
                   {"splitmuxsink",
                    {{"async-handling", "true"},
                     {"send-keyframe-requests", "true"},
                     {"max-size-time", message("{:.0f}", video.segment * GST_SECOND)},
                     {"start-index", std::to_string(video.first_segment)},
                     {"muxer", launch_text({muxer})},
                     {"sink", launch_text({file})},
                     {"location", segment_pattern(video.path)}},
                    name}};
}

}  // namespace

std::string step_name(std::optional<std::size_t> output, std::size_t index) {
  return output ? message("output{}-{}", *output, index) : message("step{}", index);
}

std::string encoder_filter_name(std::size_t output) { return message("output{}-filter", output); }

ElementSpec step_element(const Step& step) { return ocellus_element(step.kind, step.properties, ""); }

Chain analysis_chain(const Source& source) {
  Chain chain{reader_for(source), {.factory = converter_for(source), .name = decoded_name}};
  if (source.is_audio()) chain.push_back({"audioresample"});
  return chain += steps_chain(source, source.steps, {});
}

ElementSpec analysis_sink(const Source& source) {
  // Unlike fakesink, fakevideosink takes padded frames, which spares the decoder a copy of each. The elements
  // of an output's `gst` step may not know about padding.
  const bool needs_packed_frames = std::ranges::any_of(
      source.outputs, [](const Output& output) { return std::ranges::any_of(output.steps, &Step::is_gst); });
  const bool takes_padding = !source.is_audio() && !needs_packed_frames;
  ElementSpec sink = fake_sink(takes_padding ? "fakevideosink" : "fakesink");
  if (takes_padding) sink.properties["allocation-meta-flags"] = "0";
  // Play a recording in real time if it is shown in a window or over RTSP.
  const auto is_watched = [](const Output& output) {
    return output.kind == "window" || output.kind == "rtsp";
  };
  if (!source.is_remote() && source.push != Push::live && std::ranges::any_of(source.outputs, is_watched))
    sink.properties["sync"] = "true";
  sink.name = analysed_name;
  return sink;
}

Chain output_chain(const Source& source, std::size_t number, const Output& output, bool is_live) {
  Chain chain;
  // An output takes no part in the source's caps negotiation, so it may have to convert the frames.
  if (std::ranges::any_of(output.steps, maps_pixels) || (output.writer && maps_pixels(*output.writer)))
    chain.push_back({"videoconvert"});
  chain += steps_chain(source, output.steps, number);
  const std::string name = step_name(number, output.steps.size());
  if (output.is_video()) return chain += video_chain(output, number, is_live, name);
  if (output.kind == "window") return chain += window_chain(source, name);
  if (output.writer) chain.push_back(ocellus_element(output.writer->kind, output.writer->properties, name));
  chain.emplace_back(fake_sink("fakesink")).properties["async"] = "false";
  return chain;
}

Ref<GstElement> build_steps(GstElement* bin, const Chain& chain) {
  Ref<GstElement> first = build_chain(bin, chain);
  for (const ElementSpec& spec : chain) {
    if (spec.fragment.empty()) continue;
    follow_geometry_across(element_named(bin, spec.name + "-in").get(),
                           element_named(bin, spec.name + "-out").get());
  }
  return first;
}

}  // namespace ocellus::pipeline
