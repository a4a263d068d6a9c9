#include "tools/command/download.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>

#include "tools/command/command.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

constexpr long connect_seconds = 15;
constexpr long stalled_seconds = 30;

/// The temporary file of a download. The destructor removes it, unless it has been renamed to its final path.
class PartialFile {
 public:
  explicit PartialFile(const std::filesystem::path& target)
      : path_(message("{}.{}.part", target.string(), getpid())),
        file_(std::fopen(path_.c_str(), "wb"), std::fclose) {
    check(file_ != nullptr, "cannot write {}: {}", path_.string(), std::strerror(errno));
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

int on_progress(void* name, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  const auto megabytes = [](curl_off_t bytes) { return static_cast<double>(bytes) / 1e6; };
  show_progress(message("downloading {}: {:.1f}{} MB", static_cast<const char*>(name), megabytes(done),
                        total > 0 ? message(" of {:.1f}", megabytes(total)) : ""));
  return Interruption::requested() ? 1 : 0;
}

void transfer(const Download& download, std::FILE* file) {
  const std::unique_ptr<CURL, void (*)(CURL*)> session(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = session.get();
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl, CURLOPT_URL, download.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "ocellus/" OCELLUS_VERSION);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stalled_seconds);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, download.file_name.c_str());
  const CURLcode code = curl_easy_perform(curl);
  show_progress("");
  check(code != CURLE_ABORTED_BY_CALLBACK, "interrupted");
  check(code == CURLE_OK, "{}", reason[0] != '\0' ? reason.data() : curl_easy_strerror(code));
}

void download_to(const std::filesystem::path& target, const Download& download) {
  const Interruption interruption;
  std::filesystem::create_directories(target.parent_path());
  const PartialFile partial(target);
  transfer(download, partial.stream());
  partial.sync();
  const std::string hash = sha256_of_file(partial.path());
  check(hash == download.sha256, "expected the SHA-256 {}, found {}", download.sha256, hash);
  std::filesystem::rename(partial.path(), target);
}

bool offline() {
  const char* setting = std::getenv("OCELLUS_OFFLINE");
  return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace

std::filesystem::path fetch(const Download& download) {
  if (const auto present = locate(download)) return *present;
  std::filesystem::path target = model_cache_folder() / download.file_name;
  check(!offline(),
        "{} is not in OCELLUS_MODEL_PATH or {}, and OCELLUS_OFFLINE=1 forbids downloading it from {}",
        download.file_name, target.parent_path().string(), download.url);
  try {
    download_to(target, download);
  } catch (const std::exception& error) {
    throw RuntimeFailure(message("cannot download {}: {}", download.url, error.what()));
  }
  return target;
}

void fetch_model(const std::string& model) {
  if (const auto download = download_for(model)) fetch(*download);
}

}  // namespace ocellus::command
