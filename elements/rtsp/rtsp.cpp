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
      "Serves the frames as H.264 over RTSP, encoding only while someone watches", Media::mapped_video};
  struct Settings {
    std::string uri;
  };

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("uri", &Settings::uri,
             "Where to serve, as rtsp://127.0.0.1:8554/gate. With user:password@ in it, viewers must give "
             "them")
        .require();
  }

  static RtspPlace prepare(const Settings& settings) {
    expect_rtsp_server();
    const auto flags = static_cast<GUriFlags>(G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_PATH);
    g_autoptr(GUri) uri = g_uri_parse(settings.uri.c_str(), flags, nullptr);
    const auto part = [&](const char* (*get)(GUri*)) {
      return std::string(uri != nullptr && get(uri) != nullptr ? get(uri) : "");
    };
    check(
        part(g_uri_get_scheme) == "rtsp" && !part(g_uri_get_host).empty() && part(g_uri_get_path).size() > 1,
        "expected rtsp://HOST:PORT/PATH, found '{}'", without_passwords(settings.uri));
    constexpr int usual_port = 554;
    return {.host = part(g_uri_get_host),
            .port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : usual_port,
            .path = part(g_uri_get_path),
            .user = part(g_uri_get_user),
            .password = part(g_uri_get_password)};
  }

  explicit Rtsp(const RtspPlace& place) : stream_(serve_rtsp(place)) {}

  void process(const Frame& frame) override { stream_->show(frame.buffer, frame.caps); }

 private:
  std::unique_ptr<RtspStream> stream_;
};

}  // namespace

ElementClass rtsp_element() { return describe_element<Rtsp>(); }

}  // namespace ocellus
