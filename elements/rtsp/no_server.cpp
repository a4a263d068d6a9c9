#include "elements/rtsp/server.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

void expect_rtsp_server() {
  unsupported("this build cannot serve RTSP: install libgstrtspserver-1.0-dev and build with -Drtsp=enabled");
}

std::unique_ptr<RtspStream> serve_rtsp(const RtspPlace& /*place*/) {
  expect_rtsp_server();
  return nullptr;
}

}  // namespace ocellus
