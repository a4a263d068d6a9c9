#include "tools/command/capacity/trial_config.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "elements/support/launch/launch.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::command {
namespace {

namespace fs = std::filesystem;
using Notes = std::set<std::string>;

/// The elements of a gst-launch fragment, which are created but not started. The fragment may end with caps.
std::vector<Ref<GstElement>> elements_of(const std::string& launch) {
  return elements_in(parse_launch(launch + " ! identity").get());
}

std::string factory_name(GstElement* element) {
  GstElementFactory* const factory = gst_element_get_factory(element);
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "";
}

/// Whether an element may write a file or use the network.
bool has_side_effects(const Ref<GstElement>& element) {
  const std::string name = factory_name(element.get());
  if (name == "ocelluspublish" || name == "ocellussnapshot" || name == "ocellusrtsp" ||
      name == "ocellusstore" || name == "ocellusrecord" || name == "ocellusclip")
    return true;
  return !name.starts_with("fake") &&
         (name.ends_with("sink") || GST_OBJECT_FLAG_IS_SET(element.get(), GST_ELEMENT_FLAG_SINK));
}

bool is_multicast(const sockaddr* address) {
  if (address->sa_family == AF_INET6)
    return IN6_IS_ADDR_MULTICAST(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  return IN_MULTICAST(ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr));
}

/// A multicast packet goes to every listener, so such a port is never taken.
bool is_udp_port_taken(const std::string& host, unsigned port) {
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.empty() ? nullptr : host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0)
    return false;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    if (is_multicast(found->ai_addr)) continue;
    const int probe = socket(found->ai_family, SOCK_DGRAM, 0);
    const bool is_taken = bind(probe, found->ai_addr, found->ai_addrlen) != 0 && errno == EADDRINUSE;
    close(probe);
    if (is_taken) return true;
  }
  return false;
}

/// GStreamer's UDP sources bind to a port even if it is in use, and the newest then gets all its packets.
void expect_free_port(const std::string& address) {
  const std::unique_ptr<GstUri, decltype(&gst_uri_unref)> uri(gst_uri_from_string(address.c_str()),
                                                              gst_uri_unref);
  if (!uri || gst_uri_get_scheme(uri.get()) == nullptr) return;
  const std::string scheme = lower_case(gst_uri_get_scheme(uri.get()));
  const char* const host = gst_uri_get_host(uri.get());
  const bool has_host = host != nullptr && *host != '\0';
  const bool is_srt_listener =
      scheme == "srt" &&
      (!has_host || g_strcmp0(gst_uri_get_query_value(uri.get(), "mode"), "listener") == 0);
  if (scheme != "udp" && scheme != "rtp" && !is_srt_listener) return;
  constexpr unsigned default_port = 5004;
  const unsigned port =
      gst_uri_get_port(uri.get()) != GST_URI_NO_PORT ? gst_uri_get_port(uri.get()) : default_port;
  check(!is_udp_port_taken(has_host ? host : "", port), "another process is receiving on UDP port {}", port);
}

void expect_shareable(const std::string& uri) {
  expect_free_port(uri);
  const Ref<gchar> path(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  std::error_code ignored;
  check(!path || !fs::is_fifo(path.get(), ignored), "a pipe can have only one reader");
}

void expect_harmless(const pipeline::Source& source) {
  if (source.launch.empty()) return expect_shareable(source.uri);
  for (const Ref<GstElement>& element : elements_of(source.launch)) {
    check(!has_side_effects(element), "its {} would write where the site does", factory_name(element.get()));
    if (!GST_IS_URI_HANDLER(element.get())) continue;
    if (const Ref<gchar> uri{gst_uri_handler_get_uri(GST_URI_HANDLER(element.get()))})
      expect_shareable(uri.get());
  }
}

fs::path moved_into(const fs::path& folder, const fs::path& path) {
  return folder / absolute(path).lexically_normal().relative_path();
}

void redirect(pipeline::Step& step, const fs::path& folder, Notes& notes) {
  for (auto& [key, value] : step.properties) {
    if (pipeline::is_written_path(key)) value = moved_into(folder, value_text(value)).string();
  }
  if (step.kind != "publish") return;
  const auto method = step.properties.find("method");
  if (method != step.properties.end() && value_text(method->second) != "file") {
    notes.insert(message("{} is costed as JSON that is written to a file", value_text(method->second)));
    std::erase_if(step.properties, [](const auto& property) {
      return property.first != "add-empty-results" && !property.first.starts_with("events");
    });
  }
  step.properties.emplace("file-path", (folder / "results.jsonl").string());
}

void isolate_steps(std::vector<pipeline::Step>& steps, const fs::path& folder, Notes& notes) {
  std::erase_if(steps, [&](const pipeline::Step& step) {
    const bool is_left_out =
        step.kind == "rtsp" ||
        (step.is_gst() && std::ranges::any_of(elements_of("identity ! " + step.launch), has_side_effects));
    if (is_left_out) notes.insert(message("the step {} at {} is left out", step.name, step.where));
    return is_left_out;
  });
  for (pipeline::Step& step : steps) redirect(step, folder, notes);
}

void isolate_outputs(std::vector<pipeline::Output>& outputs, const fs::path& folder, Notes& notes) {
  std::erase_if(outputs, [&](const pipeline::Output& output) {
    const bool is_left_out = output.path.empty() && !(output.writer && output.writer->kind == "publish");
    if (is_left_out) notes.insert(message("the output {} is left out", output.kind));
    return is_left_out;
  });
  for (pipeline::Output& output : outputs) {
    isolate_steps(output.steps, folder, notes);
    if (output.writer) redirect(*output.writer, folder, notes);
    if (!output.path.empty()) output.path = moved_into(folder, output.path);
    // Segments are encoded as a camera's video is, with no look-ahead, even if they come from a recording.
    const std::string extension = lower_case(output.path.extension().string());
    if (output.is_video() && output.segment == 0 &&
        (extension == ".mp4" || extension == ".mov" || extension == ".mkv"))
      output.segment = 3600;
  }
}

}  // namespace

Notes isolate_for_trial(pipeline::Config& config, const fs::path& folder) {
  Notes notes;
  for (pipeline::Source& source : config.sources) {
    if (source.files) notes.insert(message("{} counts as one camera, costed by its first file", source.name));
    source = source.stream(0);
    try {
      expect_harmless(source);
    } catch (const Error& error) {
      fail("{0}: {1}; put a recording in its place with --source {0}=FILE", source.name, error.what());
    }
    isolate_steps(source.steps, folder, notes);
    isolate_outputs(source.outputs, folder, notes);
    source.state_folder = moved_into(folder, source.state_folder);
  }
  return notes;
}

}  // namespace ocellus::command
