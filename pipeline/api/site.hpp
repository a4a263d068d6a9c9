#pragma once

#include <functional>

#include "models/support/yaml.hpp"
#include "ocellus/pipeline.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {
struct Config;
}

struct Site::Contents {
  Yaml root;
  /// An absolute path, as the application may change its working directory before sources open files. Its
  /// folder is where relative paths start, and it tells the site's state folder from others. It need not
  /// exist.
  std::filesystem::path file;
  /// Lets a language binding see the checked site before its sources start, and refuse it by throwing.
  std::function<void(const pipeline::Config&)> before_start{};
};

}  // namespace ocellus
