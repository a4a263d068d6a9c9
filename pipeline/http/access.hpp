// Who may see a site's pictures, videos and events.
#pragma once

#include <httplib.h>

#include <string>

namespace ocellus::pipeline {

struct Endpoint {
  std::string host;
  /// -1 if the text has no port.
  int port = -1;

  /// Parses HOST or HOST:PORT. For any other text, the host is empty.
  static Endpoint parse(const std::string& text);
  bool is_loopback() const;
};

void send_text(httplib::Response& response, int status, const std::string& text);

/// With a token, a request must have it. Without one, it must come to a loopback address.
class Access {
 public:
  Access(std::string token, const Endpoint& listening_at);

  bool allows_anyone() const { return !token_.empty() || is_on_loopback_; }
  bool allows(const httplib::Request& request) const;
  /// Answers a request that is not allowed. `what` is a plural, such as "Pictures".
  void refuse(httplib::Response& response, const char* what) const;

  /// A browser's video element and its downloads cannot send the token. So they get a query that opens only
  /// one subject, for an hour, and from which the token cannot be guessed.
  std::string signed_query(const std::string& subject) const;
  bool has_signed_query(const httplib::Request& request, const std::string& subject) const;

 private:
  std::string signature(const std::string& subject, const std::string& expiry) const;

  std::string token_;
  bool is_on_loopback_;
  std::string signing_key_;
};

}  // namespace ocellus::pipeline
