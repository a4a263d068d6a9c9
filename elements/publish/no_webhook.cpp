// Replaces webhook_link.cpp in a build without the `webhook` feature, whose plugin links no libcurl.
#include "elements/publish/webhook_link.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

void expect_usable_url(const std::string& /*url*/) {
  unsupported("this build cannot call webhooks: build with -Dwebhook=enabled");
}

std::unique_ptr<BrokerLink> open_webhook(const WebhookRequest& request) {
  expect_usable_url(request.url);
  return nullptr;
}

std::string probe_webhook(const WebhookRequest& request, const std::stop_token& /*stop*/) {
  expect_usable_url(request.url);
  return "";
}

}  // namespace ocellus
