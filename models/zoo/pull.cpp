// pull_model(), which downloads a model's files into the cache.
#include <curl/curl.h>
#include <dlfcn.h>
#include <glib.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <exception>
#include <memory>

#include "models/zoo/zoo.hpp"
#include "ocellus/models.hpp"
#include "runtime/core/cache_folder.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr long connect_seconds = 15;
constexpr long stalled_seconds = 30;

/// libcurl, loaded at the first download. Linking it would load its thirty libraries into every application.
class Curl {
 public:
  static const Curl& get() {
    static const Curl curl;
    return curl;
  }

 private:
  static void* open() {
    void* const library = dlopen("libcurl.so.4", RTLD_NOW);
    if (library == nullptr) fail("downloads need libcurl: {}", dlerror());
    return library;
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const function = dlsym(library_, name);
    check(function != nullptr, "libcurl has no {}", name);
    return reinterpret_cast<Function*>(function);
  }

  void* library_ = open();

 public:
  decltype(&curl_easy_init) init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_setopt) set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_strerror) describe = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_easy_cleanup) cleanup = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
};

/// The temporary file of a download. The destructor removes it, unless it has been renamed to its final path.
class PartialFile {
 public:
  /// The name is random, since threads, and containers that share a cache, may have the same process id.
  explicit PartialFile(const std::filesystem::path& target)
      : path_(message("{}.{:08x}.part", target.string(), g_random_int())),
        file_(std::fopen(path_.c_str(), "wbxe"), std::fclose) {
    if (file_ == nullptr) fail("cannot write {}: {}", path_.string(), std::strerror(errno));
  }
  ~PartialFile() { unlink(path_.c_str()); }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::FILE* stream() const { return file_.get(); }
  void sync() const {
    if (std::fflush(stream()) != 0 || fsync(fileno(stream())) != 0) {
      fail("cannot write {}: {}", path_.string(), std::strerror(errno));
    }
  }

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

struct Transfer {
  const Download::File& file;
  const DownloadProgress& progress;
  /// What `progress` threw, which must not pass through libcurl.
  std::exception_ptr stopped_by;
};

int report_progress(void* data, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/,
                    curl_off_t /*sent*/) {
  Transfer& transfer = *static_cast<Transfer*>(data);
  try {
    if (transfer.progress && !transfer.stopped_by) transfer.progress(transfer.file.name, done, total);
  } catch (...) {
    transfer.stopped_by = std::current_exception();
  }
  return transfer.stopped_by ? 1 : 0;
}

void receive(Transfer& transfer, std::FILE* stream) {
  const Curl& curl = Curl::get();
  const std::unique_ptr<CURL, void (*)(CURL*)> owned(curl.init(), curl.cleanup);
  CURL* const session = owned.get();
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl.set(session, CURLOPT_URL, transfer.file.url.c_str());
  curl.set(session, CURLOPT_PROTOCOLS_STR, "http,https");
  curl.set(session, CURLOPT_USERAGENT, "ocellus");
  curl.set(session, CURLOPT_NOSIGNAL, 1L);
  curl.set(session, CURLOPT_FOLLOWLOCATION, 1L);
  curl.set(session, CURLOPT_MAXREDIRS, 10L);
  curl.set(session, CURLOPT_FAILONERROR, 1L);
  curl.set(session, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl.set(session, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.set(session, CURLOPT_LOW_SPEED_TIME, stalled_seconds);
  curl.set(session, CURLOPT_WRITEDATA, stream);
  curl.set(session, CURLOPT_ERRORBUFFER, reason.data());
  curl.set(session, CURLOPT_NOPROGRESS, 0L);
  curl.set(session, CURLOPT_XFERINFOFUNCTION, report_progress);
  curl.set(session, CURLOPT_XFERINFODATA, &transfer);
  const CURLcode code = curl.perform(session);
  check(code == CURLE_OK, "{}", reason[0] != '\0' ? reason.data() : curl.describe(code));
}

/// A private model's address may have a password, or a token in its query.
std::string address_to_show(std::string url) {
  url = url.substr(0, url.find('?'));
  const std::size_t scheme = url.find("://");
  const std::size_t host = scheme == std::string::npos ? 0 : scheme + 3;
  const std::size_t at = url.rfind('@', url.find('/', host));
  return at == std::string::npos || at < host ? url : url.erase(host, at + 1 - host);
}

void download_to(const std::filesystem::path& target, const Download::File& file,
                 const DownloadProgress& progress) {
  const char* const offline = g_getenv("OCELLUS_OFFLINE");
  check(offline == nullptr || std::string_view(offline) != "1",
        "{} is not in OCELLUS_MODEL_PATH or {}, and OCELLUS_OFFLINE=1 forbids downloading it from {}",
        file.name, target.parent_path().string(), address_to_show(file.url));
  Transfer transfer{file, progress};
  try {
    create_directories(target.parent_path());
    const PartialFile partial(target);
    receive(transfer, partial.stream());
    partial.sync();
    const std::string hash = sha256_of_file(partial.path());
    check(hash == file.sha256, "expected the SHA-256 {}, found {}", file.sha256, hash);
    rename(partial.path(), target);
  } catch (const std::exception& error) {
    if (!transfer.stopped_by)
      throw DownloadError(message("cannot download {}: {}", address_to_show(file.url), error.what()));
  }
  if (transfer.stopped_by) std::rethrow_exception(transfer.stopped_by);
}

}  // namespace

std::filesystem::path pull_model(const std::string& model, const DownloadProgress& progress) {
  const std::optional<Download> download = download_for(model);
  if (!download) {
    check(zoo_card(model).has_value(), "{}: expected a zoo name, or a card with a `download`", model);
    return {};
  }
  if (const auto present = locate(*download)) return *present;
  // The model comes last, so that an interrupted download leaves no model without its weights.
  for (auto file = download->files.rbegin(); file != download->files.rend(); ++file) {
    const std::filesystem::path target = user_cache_folder() / file->name;
    std::error_code unreadable;
    if (!is_regular_file(target, unreadable)) {
      download_to(target, *file, progress);
    } else {
      check(sha256_of_file(target) == file->sha256,
            "{}: is damaged or belongs to another model, so remove it and fetch it again", target.string());
    }
  }
  return user_cache_folder() / download->files.front().name;
}

}  // namespace ocellus
