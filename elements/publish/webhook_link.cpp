#include "elements/publish/webhook_link.hpp"

#include <curl/curl.h>
#include <glib.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "elements/support/passwords.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// An answer's body is read so that the connection can be used again, but only up to this size.
constexpr std::size_t max_answer_bytes = 1 << 16;
constexpr curl_off_t max_retry_after_seconds = 3600;
constexpr long content_too_large = 413;

bool is_http_success(long status) { return status >= 200 && status < 300; }

/// Whether the status blames this message, so that sending it again would only hold up the others. Any other
/// refusal, such as 401, 404 or 415, would meet every message until someone corrects the settings.
bool blames_message(long status) {
  return status == 400 || status == 409 || status == content_too_large || status == 422;
}

/// The server's own words are left out, because they may repeat the URL or a header.
std::string describe_http_status(long status) {
  const char* const meaning = [status] {
    switch (status) {
      case 400:
      case 422: return " (it does not accept the message)";
      case 401:
      case 403: return " (it does not accept the credentials)";
      case 404:
      case 410: return " (there is no such URL)";
      case 405: return " (it does not take this method)";
      case 407: return " (the proxy does not accept the credentials)";
      case content_too_large: return " (the message is too large)";
      case 415: return " (it does not take this type of content)";
      case 429: return " (too many requests)";
      default: return status / 100 == 3 ? " (a redirect, which is not followed: give the final URL)" : "";
    }
  }();
  return message("HTTP {}{}", status, meaning);
}

const char* path_or_null(const std::filesystem::path& path) { return path.empty() ? nullptr : path.c_str(); }

class WebhookLink final : public BrokerLink {
 public:
  explicit WebhookLink(const WebhookRequest& request) : is_form_(request.is_form) {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    transfers_.reset(curl_multi_init());
    curl_.reset(curl_easy_init());
    check(transfers_ && curl_, "libcurl does not start");
    for (const std::string& line : request.headers)
      headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, "ocellus");
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout * 1000));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, discard_answer);
    set(CURLOPT_WRITEDATA, &answer_bytes_);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise a request that is given up waits for its name lookup.
    set(CURLOPT_QUICK_EXIT, 1L);
#endif
    use_credentials(request.credentials);
    // libcurl reads every other proxy variable, no_proxy included. It distrusts this one under CGI.
    const char* const proxy = g_getenv("HTTP_PROXY");
    if (proxy != nullptr && g_getenv("http_proxy") == nullptr && g_getenv("REQUEST_METHOD") == nullptr &&
        url_origin(request.url).starts_with("http:"))
      set(CURLOPT_PROXY, proxy);
  }

  void deliver(std::span<Message> messages, const std::stop_token& stop) override {
    for (Message& entry : messages) {
      long status = post(entry.text, entry.picture, stop);
      if (status == content_too_large && is_form_ && !entry.picture.empty()) {
        status = post(entry.text, "", stop);
        warning_ = "pictures are too large for it, so events are sent without them";
      }
      if (is_http_success(status)) {
        entry.status = Message::Status::delivered;
      } else if (blames_message(status)) {
        entry.status = Message::Status::rejected;
        entry.rejection = describe_http_status(status);
      } else {
        throw RetryAfter("it answers " + describe_http_status(status), retry_after());
      }
    }
  }

  std::string warning() const override { return warning_; }

  long ask_for_options(const std::stop_token& stop) {
    set(CURLOPT_CUSTOMREQUEST, "OPTIONS");
    return perform(stop);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(curl_.get(), option, value);
    check(code == CURLE_OK, "libcurl refuses a setting: {}", curl_easy_strerror(code));
  }

  void use_credentials(const BrokerAccess& credentials) {
    if (!credentials.username.empty()) {
      set(CURLOPT_USERNAME, credentials.username.c_str());
      set(CURLOPT_PASSWORD, credentials.password.c_str());
    }
    if (!credentials.ca_file.empty()) {
      set(CURLOPT_CAINFO, credentials.ca_file.c_str());
      // Some TLS libraries have no folder of certificates to turn off.
      curl_easy_setopt(curl_.get(), CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    set(CURLOPT_SSLCERT, path_or_null(credentials.cert_file));
    set(CURLOPT_SSLKEY, path_or_null(credentials.key_file));
    // Without a passphrase, OpenSSL would ask the terminal for that of an encrypted key.
    set(CURLOPT_KEYPASSWD, "");
  }

  long post(const std::string& json, const std::string& picture, const std::stop_token& stop) {
    if (!is_form_) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(json.size()));
      set(CURLOPT_POSTFIELDS, json.data());
      return perform(stop);
    }
    Form form(curl_mime_init(curl_.get()), curl_mime_free);
    const auto add = [&](const char* name, const char* type, const std::string& bytes) {
      curl_mimepart* const part = curl_mime_addpart(form.get());
      curl_mime_name(part, name);
      curl_mime_type(part, type);
      check(curl_mime_data(part, bytes.data(), bytes.size()) == CURLE_OK, "a form cannot be made");
      return part;
    };
    add("json", "application/json", json);
    if (!picture.empty()) curl_mime_filename(add("picture", "image/jpeg", picture), "picture.jpg");
    set(CURLOPT_MIMEPOST, form.get());
    form_.swap(form);
    return perform(stop);
  }

  /// Returns the answer's status, or throws if none comes. A status counts even if the rest is cut short.
  long perform(const std::stop_token& stop) {
    CURLM* const transfers = transfers_.get();
    const std::stop_callback wake(stop, [transfers] { curl_multi_wakeup(transfers); });
    error_[0] = '\0';
    answer_bytes_ = 0;
    int running = 0;
    curl_multi_add_handle(transfers, curl_.get());
    while (curl_multi_perform(transfers, &running) == CURLM_OK && running > 0 && !stop.stop_requested())
      curl_multi_poll(transfers, nullptr, 0, 1000, nullptr);
    int more = 0;
    const CURLMsg* const outcome = curl_multi_info_read(transfers, &more);
    const char* const cause = outcome != nullptr ? curl_easy_strerror(outcome->data.result) : "no answer";
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    curl_multi_remove_handle(transfers, curl_.get());
    check(status >= 200, "{}", without_passwords(error_[0] != '\0' ? error_.data() : cause));
    return status;
  }

  std::chrono::seconds retry_after() const {
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    return std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, max_retry_after_seconds));
  }

  /// Returning less than the size ends the transfer.
  static std::size_t discard_answer(char* /*data*/, std::size_t /*one*/, std::size_t size, void* total) {
    return (*static_cast<std::size_t*>(total) += size) <= max_answer_bytes ? size : 0;
  }

  using Form = std::unique_ptr<curl_mime, void (*)(curl_mime*)>;

  const bool is_form_;
  std::string warning_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::size_t answer_bytes_ = 0;
  /// The handle refers to the members above it, so it is destroyed before them.
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  Form form_{nullptr, curl_mime_free};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> transfers_{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{nullptr, curl_easy_cleanup};
};

}  // namespace

void expect_usable_url(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  check(code == CURLUE_OK, "url: it cannot be used: {}", curl_url_strerror(code));
}

std::unique_ptr<BrokerLink> open_webhook(const WebhookRequest& request) {
  return std::make_unique<WebhookLink>(request);
}

std::string probe_webhook(const WebhookRequest& request, const std::stop_token& stop) {
  // Unlike GET and HEAD, which trigger some services' hooks, OPTIONS is only a question.
  const long status = WebhookLink(request).ask_for_options(stop);
  const bool takes_only_posts = blames_message(status) || status == 405 || status == 415 || status == 501;
  check(is_http_success(status) || takes_only_posts, "it answers OPTIONS with {}",
        describe_http_status(status));
  return message("it answers OPTIONS with HTTP {}{}", status,
                 takes_only_posts ? ", as a server may that takes only POST" : "");
}

}  // namespace ocellus
