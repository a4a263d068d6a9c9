// The RTSP server behind ocellusrtsp. A build without gst-rtsp-server uses no_server.cpp instead.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

namespace ocellus {

struct RtspEndpoint {
  std::string host;
  int port = 0;
  /// Percent-encoded, with its leading slash.
  std::string path;
  /// Empty if anyone may watch.
  std::string user;
  std::string password;
};

/// One stream on an RTSP server. A process's streams with the same host and port share one server.
class RtspStream {
 public:
  RtspStream() = default;
  RtspStream(const RtspStream&) = delete;
  RtspStream& operator=(const RtspStream&) = delete;
  virtual ~RtspStream() = default;

  /// Sends the frame to the viewers' encoder without blocking. Returns false, and does no work, if there are
  /// no viewers.
  virtual bool push(GstBuffer* frame, GstCaps* caps) = 0;
};

/// Throws an error that says what to install if this build cannot serve RTSP.
void check_rtsp_support();
std::unique_ptr<RtspStream> serve_rtsp(const RtspEndpoint& endpoint);

}  // namespace ocellus
