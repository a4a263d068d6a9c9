// Downloads models for an application. Nothing else in the library or its elements ever downloads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "ocellus/runtime/error.hpp"

namespace OCELLUS_API ocellus {

/// A transfer failed, or a file came with the wrong hash. Trying again later may help.
class DownloadError : public Error {
 public:
  using Error::Error;
};

/// Called several times a second with the bytes of a file that have arrived, and their total, which is 0
/// while it is unknown. An exception from it ends the download, and is passed on.
using DownloadProgress = std::function<void(const std::string& file, std::int64_t done, std::int64_t total)>;

/// Like `ocellus models pull`: downloads a model of the zoo, or of a card with a `download` key, unless it is
/// present. Returns the model file's path, which is empty for a built-in model. A file appears in the cache
/// only when it is complete and has the right hash. OCELLUS_OFFLINE=1 turns a download into an Error.
std::filesystem::path pull_model(const std::string& model, const DownloadProgress& progress = {});

}  // namespace ocellus
