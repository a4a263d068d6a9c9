// A pipeline file, checked and spelled out for each source.
#pragma once

#include <any>

#include "elements/base/property.hpp"

namespace ocellus::pipeline {

struct Step {
  /// The element's name without `ocellus`, or "gst" for raw elements.
  std::string kind;
  /// What a source's `set` calls it.
  std::string name;
  PropertyValues properties;
  /// The raw elements.
  std::string launch;
  /// As file:line:column.
  std::string where;

  bool is_raw() const { return kind == "gst"; }
  /// The properties that name a file or a model.
  std::vector<std::string> file_properties() const;
};

struct Output {
  enum class Kind : std::uint8_t { json, video };

  Kind kind = Kind::json;
  /// Empty for the standard output.
  std::filesystem::path path;
  std::vector<Step> steps;
  /// Those of the publishing element.
  PropertyValues properties;
  std::string where;
};

/// All that one stream does. It needs nothing from the others, so it can be started and stopped alone.
struct Source {
  std::string name;
  /// Either this or `launch`.
  std::string uri;
  std::string launch;
  std::vector<Step> steps;
  std::vector<Output> outputs;

  /// Whether its sound is analysed rather than its pictures.
  bool is_sound() const;
  /// Empty unless the URI is a file's.
  std::filesystem::path file() const;
};

struct Config {
  static constexpr std::size_t max_sources = 1024;
  std::vector<Source> sources;
  /// Keeps what the check loaded, so that the streams do not load it again.
  std::vector<std::any> loaded;
};

struct LoadOptions {
  /// Names and URIs or paths. Each replaces the address of the file's source of that name, or adds a source.
  std::vector<std::pair<std::string, std::string>> sources;
  /// Called with each step's model before it is tried, which is the moment to download it.
  std::function<void(const std::string& model)> prepare_model;
};

/// Checks all that can be known without opening a source, the models included. The Error has a line for each
/// mistake, in the order of the file.
Config load_config(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace ocellus::pipeline
