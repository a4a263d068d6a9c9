// The settings of a webhook. Its URL's path and query, and its headers' values, are secrets: no message may
// quote them.
#pragma once

#include <string>

#include "elements/publish/remote_outlet.hpp"
#include "elements/publish/webhook_link.hpp"
#include "models/support/yaml.hpp"

namespace ocellus {

struct WebhookSettings {
  enum class BacklogKey : std::uint8_t { request, host };
  static constexpr double default_timeout = 10;

  std::string url;
  Yaml headers;
  bool picture = false;
  double timeout = default_timeout;
  BacklogKey backlog_key = BacklogKey::request;

  bool is_default() const {
    return url.empty() && headers.is_null() && !picture && timeout == default_timeout &&
           backlog_key == BacklogKey::request;
  }
};

/// Throws on any mistake that can be found without connecting.
WebhookRequest checked_webhook_request(const WebhookSettings& settings, const BrokerAccess& access);
Remote webhook_remote(const WebhookRequest& request, WebhookSettings::BacklogKey backlog_key);

}  // namespace ocellus
