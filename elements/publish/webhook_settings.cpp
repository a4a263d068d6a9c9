#include "elements/publish/webhook_settings.hpp"

#include <algorithm>
#include <set>

#include "elements/publish/broker_settings.hpp"
#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool is_control_char(char each) { return g_ascii_iscntrl(each); }

/// The characters of a "token" in RFC 9110, section 5.6.2.
bool is_header_name_char(char each) {
  return g_ascii_isalnum(each) || std::string_view("!#$%&'*+-.^_`|~").find(each) != std::string_view::npos;
}

/// Percent-encodes the spaces and the non-ASCII characters after the host, as a browser does.
std::string checked_url(std::string_view text) {
  check(!text.empty(), "the property 'url' is not set");
  const std::string start = lower_case(text.substr(0, 8));
  check(start.starts_with("http://") || start.starts_with("https://"),
        "url: expected one that starts with https:// or http://");
  check(std::ranges::none_of(text, is_control_char),
        "url: expected no line break or other control character");
  expect_escaped_password(std::string(text));
  const std::size_t path = std::min(text.find_first_of("/?#", text.find("://") + 3), text.size());
  std::string url(text.substr(0, path));
  check(!url.ends_with('/') && !url.ends_with('@'), "url: expected a host after ://");
  for (const char each : text.substr(path))
    url +=
        g_ascii_isgraph(each) ? std::string(1, each) : message("%{:02X}", static_cast<unsigned char>(each));
  expect_usable_url(url);
  return url;
}

std::vector<std::string> header_lines(const Yaml& headers, bool is_form) {
  check(headers.is_map() || headers.is_null(), "headers: expected a map, such as {{Authorization: TEXT}}");
  std::vector<std::string> lines;
  std::set<std::string> names;
  for (std::size_t i = 0; i < headers.keys.size(); ++i) {
    const std::string& name = headers.keys[i].scalar;
    // A name with a colon in it may be a whole header, so it is not quoted.
    check(!name.empty() && std::ranges::all_of(name, is_header_name_char),
          "headers: expected a name such as X-Api-Key for header {}, found other characters", i + 1);
    const std::string lower = lower_case(name);
    check(names.insert(lower).second, "headers: {} is given twice", name);
    check(lower != "content-length" && lower != "transfer-encoding" && !(is_form && lower == "content-type"),
          "headers: {} follows from the message, so it cannot be set", name);
    // A secret that was read from a file often ends in a line break.
    const std::string_view value = trimmed(headers.items[i].scalar);
    check(!value.empty(), "headers: expected text for {}, found none", name);
    check(std::ranges::none_of(value, [](char each) { return each != '\t' && is_control_char(each); }),
          "headers: expected no line break or other control character in {}", name);
    lines.push_back(message("{}: {}", name, value));
  }
  if (!is_form && !names.contains("content-type")) lines.emplace_back("Content-Type: application/json");
  // Otherwise libcurl asks before it sends a large body, and waits a second for a server that does not
  // answer.
  if (!names.contains("expect")) lines.emplace_back("Expect:");
  return lines;
}

}  // namespace

WebhookRequest checked_webhook_request(const WebhookSettings& settings, const BrokerAccess& access) {
  const std::string url = checked_url(trimmed(settings.url));
  BrokerAccess credentials = access;
  check_credentials(credentials);
  check(!credentials.tls || url_origin(url).starts_with("https:"),
        "tls, ca-file and cert-file need a url that starts with https://");
  return {.url = url,
          .headers = header_lines(settings.headers, settings.picture),
          .is_form = settings.picture,
          .timeout = settings.timeout,
          .credentials = credentials};
}

Remote webhook_remote(const WebhookRequest& request, WebhookSettings::BacklogKey backlog_key) {
  const BrokerAccess& login = request.credentials;
  const std::string origin = url_origin(request.url);
  const std::string whole = message("{}\n{}\n{}", request.url, login.username, join(request.headers, "\n"));
  // The state folder tells requests apart by a hash that is too short to give a secret away.
  const Ref<gchar> hash(g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole.c_str(), -1));
  const bool is_by_host = backlog_key == WebhookSettings::BacklogKey::host;
  // Each message is a request of its own, and counts as delivered as soon as that is answered.
  return {.queue = {.broker = origin,
                    .destination = is_by_host ? origin : message("{} {:.8}", origin, hash.get()),
                    .max_batch = 1,
                    .max_retry_delay = std::chrono::seconds(30)},
          .identity = {whole, message("{} {}", request.is_form, request.timeout), login.password,
                       login.ca_file, login.cert_file, login.key_file},
          .connect = [request](const std::stop_token& /*stop*/) { return open_webhook(request); }};
}

}  // namespace ocellus
