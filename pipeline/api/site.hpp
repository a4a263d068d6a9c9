#pragma once

#include "models/support/yaml.hpp"
#include "ocellus/pipeline.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct Site::Contents {
  Yaml root;
  /// An absolute path, as the application may change its working directory before sources open files. Its
  /// folder is where relative paths start, and it tells the site's state folder from others. It need not
  /// exist.
  std::filesystem::path file;
  /// Unless this is empty, a `push` source is an error, and this says why.
  std::string push_refusal{};
};

}  // namespace ocellus
