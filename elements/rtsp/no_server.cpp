// Replaces server.cpp in a build without gst-rtsp-server.
#include "elements/rtsp/server.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

void check_rtsp_support() {
  unsupported("this build cannot serve RTSP: install libgstrtspserver-1.0-dev and build with -Drtsp=enabled");
}

std::unique_ptr<RtspStream> serve_rtsp(const RtspEndpoint& /*endpoint*/) {
  check_rtsp_support();
  return nullptr;
}

}  // namespace ocellus
