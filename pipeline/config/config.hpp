// A pipeline file, checked and spelled out for each source.
#pragma once

#include <any>

#include "elements/base/property.hpp"
#include "ocellus/api.h"
#include "pipeline/config/shard.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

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
  /// As YAML calls it: json, video and so on.
  std::string kind;
  std::vector<Step> steps;
  /// The element at its end, for the kinds that have one of ours.
  std::optional<Step> writer;
  /// The file, or the pattern of its files. Empty if it has none.
  std::filesystem::path path;
  /// Of a video in segments: their seconds, how many are kept (0 for all), and the number of the first.
  double segment = 0;
  int keep = 0;
  int first_segment = 0;
  std::string where;

  bool is_video() const { return kind == "video"; }
};

/// Whether the application gives a source its frames, and whether it can then wait for room.
enum class Push : std::uint8_t { none, recorded, live };

/// All that one stream does. It needs nothing from the others, so it can be started and stopped alone.
struct Source {
  std::string name;
  /// One of these three.
  std::string uri;
  std::string launch;
  Push push = Push::none;
  /// Those of ocellussrc, but for its URI.
  PropertyValues properties;
  /// One of the recordings of a folder or a glob, of which only a few run at a time.
  bool takes_turns = false;
  std::vector<Step> steps;
  std::vector<Output> outputs;

  bool is_pushed() const { return push != Push::none; }
  /// Whether its sound is analysed rather than its pictures.
  bool is_audio() const;
  /// Empty unless the URI is a file's.
  std::filesystem::path file() const;
  /// Whether it has a URI that is not a file's.
  bool is_remote() const { return !uri.empty() && file().empty(); }
  /// Whether ocellussrc reads it.
  bool reconnects_itself() const { return is_remote() && !is_audio(); }
  bool writes_video() const { return std::ranges::any_of(outputs, &Output::is_video); }
  /// Those of the outputs too, but not their writers.
  std::vector<Step*> all_steps();
};

struct Config {
  static constexpr std::size_t max_sources = 1024;
  std::vector<Source> sources;
  /// Whether the file has only recordings, so that a run of it is meant to end.
  bool is_finite = false;
  /// Keeps what the check loaded, so that the streams do not load it again.
  std::vector<std::any> loaded;
};

struct LoadOptions {
  /// Names and URIs or paths. Each replaces the address of the file's source of that name, or adds a source.
  std::vector<std::pair<std::string, std::string>> sources;
  /// All of the file is checked, but only this share of its sources is given.
  Shard shard;
  /// Called with each step's model before it is tried, which is the moment to download it.
  std::function<void(const std::string& model)> prepare_model;
  /// False where there is no application to push frames.
  bool allows_push = true;
  /// Whether a file with no outputs writes JSON to the standard output.
  bool prints_by_default = true;
};

/// Checks all that can be known without opening a source, the models included. The Error has a line for each
/// mistake, in the order of the file.
Config load_config(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace pipeline
}  // namespace ocellus
