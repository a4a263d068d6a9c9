// A BrokerLink to a webhook, on libcurl.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "elements/publish/broker_link.hpp"

namespace ocellus {

/// All that the requests to one webhook have in common.
struct WebhookRequest {
  std::string url;
  /// Each is a line of the form "Name: value".
  std::vector<std::string> headers;
  /// Whether the body is a multipart form, which has room for a picture, rather than the JSON itself.
  bool is_form = false;
  /// In seconds, for a whole request.
  double timeout = 0;
  /// Only the login and the certificates are used.
  BrokerAccess credentials;
};

/// Throws, without quoting the URL, if libcurl cannot parse it.
void expect_usable_url(const std::string& url);
/// The link connects with its first message.
std::unique_ptr<BrokerLink> open_webhook(const WebhookRequest& request);
/// Sends an OPTIONS request, and returns the answer in words. Throws if there is none, or if it shows that
/// messages would not be taken.
std::string probe_webhook(const WebhookRequest& request, const std::stop_token& stop);

}  // namespace ocellus
