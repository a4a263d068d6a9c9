#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

namespace ocellus {

struct RtspPlace {
  std::string host;
  int port = 0;
  /// Percent-encoded, from its first slash.
  std::string path;
  /// Empty if anyone may watch.
  std::string user;
  std::string password;
};

/// One stream on an RTSP server. All streams of a process at one host and port share the server.
class RtspStream {
 public:
  RtspStream() = default;
  RtspStream(const RtspStream&) = delete;
  RtspStream& operator=(const RtspStream&) = delete;
  virtual ~RtspStream() = default;

  /// Never waits, and costs nothing while nobody watches.
  virtual void show(GstBuffer* frame, GstCaps* caps) = 0;
};

/// An error that says what to install, if this build cannot serve RTSP.
void expect_rtsp_server();
std::unique_ptr<RtspStream> serve_rtsp(const RtspPlace& place);

}  // namespace ocellus
