// ocellusrtsp: serves the frames that pass through it as an RTSP stream.
#include <utility>

#include "elements/base/sync_element.hpp"
#include "elements/rtsp/server.hpp"
#include "elements/support/passwords.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Rtsp : public SyncElement {
 public:
  static constexpr ElementInfo info{
      "rtsp", "Ocellus RTSP server",
      "Serves the frames as H.264 over RTSP, encoding only while a viewer is connected", Media::mapped_video};
  struct Settings {
    std::string uri;
  };

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("uri", &Settings::uri,
             "The URI to serve at, such as rtsp://127.0.0.1:8554/gate. If it includes user:password@, "
             "viewers must log in with those credentials")
        .require();
  }

  static RtspEndpoint prepare(const Settings& settings) {
    check_rtsp_support();
    const auto flags = static_cast<GUriFlags>(G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_PATH);
    g_autoptr(GUri) uri = g_uri_parse(settings.uri.c_str(), flags, nullptr);
    const auto part = [&](const char* (*get)(GUri*)) {
      return std::string(uri != nullptr && get(uri) != nullptr ? get(uri) : "");
    };
    check(
        part(g_uri_get_scheme) == "rtsp" && !part(g_uri_get_host).empty() && part(g_uri_get_path).size() > 1,
        "expected rtsp://HOST:PORT/PATH, found '{}'", without_passwords(settings.uri));
    constexpr int default_port = 554;
    return {.host = part(g_uri_get_host),
            .port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : default_port,
            .path = part(g_uri_get_path),
            .user = part(g_uri_get_user),
            .password = part(g_uri_get_password)};
  }

  Rtsp(const RtspEndpoint& endpoint, GstElement* element) : stream_(serve_rtsp(endpoint)), log_(element) {
    log_.info("serving {} at {}:{}, {} a login", endpoint.path, endpoint.host, endpoint.port,
              endpoint.user.empty() ? "without" : "with");
  }

  void process(const Frame& frame) override {
    const bool has_viewers = stream_->push(frame.buffer, frame.caps);
    if (std::exchange(has_viewers_, has_viewers) != has_viewers)
      log_.info("{}", has_viewers ? "the first viewer connected: encoding starts"
                                  : "the last viewer left: encoding stops");
  }

 private:
  std::unique_ptr<RtspStream> stream_;
  Log log_;
  bool has_viewers_ = false;
};

}  // namespace

ElementClass rtsp_element() { return describe_element<Rtsp>(); }

}  // namespace ocellus
