#include "pipeline/http/access.hpp"

#include <sys/random.h>

#include <cerrno>
#include <utility>

#include "elements/support/refs.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

constexpr gint64 signature_seconds = 3600;

/// Compares digests, so that the time of the comparison reveals nothing about the secret.
bool is_same_secret(const std::string& a, const std::string& b) {
  const auto digest = [](const std::string& text) {
    return Ref<gchar>(g_compute_checksum_for_string(G_CHECKSUM_SHA256, text.data(), std::ssize(text)));
  };
  return g_str_equal(digest(a).get(), digest(b).get());
}

gint64 seconds_now() { return g_get_real_time() / G_USEC_PER_SEC; }

}  // namespace

Endpoint Endpoint::parse(const std::string& text) {
  g_autoptr(GUri) uri = g_uri_parse(("http://" + text).c_str(), G_URI_FLAGS_NONE, nullptr);
  if (uri == nullptr || text.find_first_of("/@?#") != std::string::npos) return {};
  return {lower_case(g_uri_get_host(uri)), g_uri_get_port(uri)};
}

bool Endpoint::is_loopback() const {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && g_hostname_is_ip_address(host.c_str()));
}

void send_text(httplib::Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text + "\n", "text/plain; charset=utf-8");
}

Access::Access(std::string token, const Endpoint& listening_at)
    : token_(std::move(token)), is_on_loopback_(listening_at.is_loopback()), signing_key_(32, '\0') {
  if (getrandom(signing_key_.data(), signing_key_.size(), 0) != std::ssize(signing_key_))
    fail("the system gives no random numbers: {}", g_strerror(errno));
}

bool Access::allows(const httplib::Request& request) const {
  if (!token_.empty()) {
    // cpp-httplib percent-decodes the values of headers, so the token is compared in that form.
    return is_same_secret(request.get_header_value("Authorization"),
                          httplib::detail::decode_url("Bearer " + token_, false));
  }
  // Check the Host header to prevent DNS rebinding: another site can resolve its name to loopback, but the
  // browser still sends that name.
  return is_on_loopback_ && Endpoint::parse(request.get_header_value("Host")).is_loopback();
}

void Access::refuse(httplib::Response& response, const char* what) const {
  if (token_.empty())
    return send_text(response, 403, message("{} are off at this address. Set OCELLUS_HTTP_TOKEN.", what));
  response.set_header("WWW-Authenticate", "Bearer");
  send_text(response, 401, message("{} need the token.", what));
}

std::string Access::signed_query(const std::string& subject) const {
  const std::string expiry = std::to_string(seconds_now() + signature_seconds);
  return message("expires={}&signature={}", expiry, signature(subject, expiry));
}

bool Access::has_signed_query(const httplib::Request& request, const std::string& subject) const {
  const std::string expiry = request.get_param_value("expires");
  gint64 seconds = 0;
  return g_ascii_string_to_signed(expiry.c_str(), 10, seconds_now(), G_MAXINT64, &seconds, nullptr) &&
         is_same_secret(request.get_param_value("signature"), signature(subject, std::to_string(seconds)));
}

std::string Access::signature(const std::string& subject, const std::string& expiry) const {
  const std::string text = expiry + ":" + subject;
  return Ref<gchar>(g_compute_hmac_for_string(G_CHECKSUM_SHA256,
                                              reinterpret_cast<const guchar*>(signing_key_.data()),
                                              signing_key_.size(), text.data(), std::ssize(text)))
      .get();
}

}  // namespace ocellus::pipeline
