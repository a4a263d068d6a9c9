// A checked pipeline file, expanded so that each source has its own copy of the steps and outputs.
#pragma once

#include <any>

#include "elements/base/property.hpp"
#include "ocellus/api.h"
#include "pipeline/config/file_list.hpp"
#include "pipeline/config/shard.hpp"
#include "pipeline/config/variables.hpp"

namespace OCELLUS_PRIVATE ocellus {
class AvailableResults;

namespace pipeline {

/// Whether a property of this name is a file that its element writes, rather than one that it reads.
inline bool is_written_path(std::string_view property) {
  return property == "path" || property == "file-path" || property == "state";
}

/// One stage of processing, such as `detect` or `track`: an item of `pipeline`, or of an output's `steps`.
struct Step {
  /// The element's name without `ocellus`, "gst" for a step written in gst-launch syntax, or "function" for
  /// the application's function of the name `name`.
  std::string kind;
  /// The name by which a source's `set` key, which overrides properties for that source, refers to this step.
  std::string name;
  PropertyValues properties;
  /// The gst-launch text of a `gst` step.
  std::string launch;
  /// The position in the pipeline file, as file:line:column. It is emptied if the step has an error.
  std::string where;

  /// Where each key was written, and under "" where the step itself was. A source's `set` changes `where`.
  std::map<std::string, std::string> positions;

  bool is_gst() const { return kind == "gst"; }
  bool is_function() const { return kind == "function"; }
  /// Whether `kind` names one of our elements.
  bool is_element() const { return !is_gst() && !is_function(); }
  /// The value of a flag, or `otherwise` if it is not set.
  bool flag(std::string_view key, bool otherwise = false) const {
    const auto value = properties.find(key);
    return value != properties.end() ? value->second == PropertyValue(true) : otherwise;
  }
  /// Whether its `path` is a FilePattern.
  bool writes_series() const;
  /// Returns the step's own position for a key that is not set.
  const std::string& position_of(const std::string& key) const;
  /// The properties that name a file or a model.
  std::vector<std::string> file_properties() const;
  /// Replaces the placeholder {stream} in its paths and its URI with the source's name.
  void fill_in_stream_name(const std::string& stream);
};

struct Output {
  /// The output's YAML key: json, video and so on.
  std::string kind;
  std::vector<Step> steps;
  /// The Ocellus element that ends the branch. Video and window outputs have none.
  std::optional<Step> writer;
  /// The file to write, or a pattern for several. Empty if the output writes no file.
  std::filesystem::path path;
  /// For a segmented video: seconds per segment, how many to keep (0 for all), and the first one's number.
  double segment = 0;
  int keep = 0;
  int first_segment = 0;
  std::string where;
  /// Its name in messages and metrics: its kind, or json-2, json-3 and so on for later ones in the file.
  std::string name;
  /// The types or labels of the events, and the names of the sources, that it takes. Empty lists mean all.
  std::vector<std::string> events;
  std::vector<std::string> sources;
  std::string sources_where;
  /// True if it writes, shows or sends pictures.
  bool needs_video = false;

  bool is_video() const { return kind == "video"; }
  bool is_record() const { return kind == "record"; }
  /// Whether it copies the source's compressed video.
  bool is_copy() const { return is_record() || kind == "clip"; }
};

/// Whether the application pushes a source's frames. When the queue is full, a push to a `recorded` source
/// blocks, and a push to a `live` one drops the oldest frame.
enum class Push : std::uint8_t { none, recorded, live };

/// The full configuration of one source. Sources are independent, so each can be started and stopped alone.
struct Source {
  std::string name;
  /// Exactly one of `uri`, `launch` and `push` is set.
  std::string uri;
  std::string launch;
  Push push = Push::none;
  /// The properties of ocellussrc, except `uri`.
  PropertyValues properties;
  /// The position in the pipeline file, for errors.
  std::string where;
  /// Set if this is a folder or a glob, which never runs itself. stream() gives the source of each file.
  std::shared_ptr<const FileList> files;
  /// For a file of a folder or a glob: the name of the folder's source, and the file's path within the
  /// folder.
  std::string folder_name;
  std::string file_in_folder;
  /// True if the outputs must keep what their files already hold. It is set if any source is or stands in for
  /// a camera, whose results cannot be computed again.
  bool keeps_earlier_results = false;
  /// True for a file that LoadOptions::sources has put in the place of a source that is not a file, or whose
  /// outputs already hold a camera's results.
  bool stands_in_for_camera = false;
  /// A fingerprint of the model files that the steps read. It changes when one of those files does.
  std::string model_versions;
  /// The name of the site's time zone, or empty for the system's.
  std::string timezone;
  /// That of its first step or output that keeps state, if it `keeps_state`, and otherwise the site's.
  std::filesystem::path state_folder;
  bool keeps_state = false;
  std::vector<Step> steps;
  std::vector<Output> outputs;
  /// The results, such as classes, tracks and events, that frames may carry when they reach the outputs.
  std::shared_ptr<const AvailableResults> available;

  /// The number of sources that this one stands for: a folder's files, or else 1.
  std::size_t stream_count() const { return files ? files->size() : 1; }
  /// The source of a folder's file, or else a copy of this one.
  Source stream(std::size_t index) const;
  std::string name_of_file(std::size_t index) const { return name + "-" + files->name(index); }

  bool is_pushed() const { return push != Push::none; }
  /// Whether it is neither a file nor pushed, and so may be live. Only opening it tells for certain.
  bool may_be_camera() const { return file().empty() && !is_pushed(); }
  /// Whether the steps analyse audio rather than video.
  bool is_audio() const;
  /// The path of a file: URI, or an empty path for any other source.
  std::filesystem::path file() const;
  /// Whether the source has a URI with a scheme other than file:.
  bool is_remote() const { return !uri.empty() && file().empty(); }
  /// The source's steps, followed by the steps of its outputs. Writers are not included.
  std::vector<Step*> all_steps();
  /// The steps and the writers whose element has that property.
  std::vector<Step*> steps_with(std::string_view property);
  /// The files, or patterns of files, that its outputs and steps write.
  std::vector<std::filesystem::path> written_files() const;
};

struct Config {
  /// A folder counts as one source, since only a few of its files run at a time.
  static constexpr std::size_t max_sources = 1024;
  std::vector<Source> sources;
  /// Whether every source is a file, so that a run is expected to end.
  bool is_finite = false;
  /// Keeps the models that were loaded for checking alive, so that the sources do not load them again.
  std::vector<std::any> loaded;
  /// The pipeline file and every file of its models, each with a description for messages.
  std::map<std::filesystem::path, std::string> files_read;
  /// What `ocellus check` points out in a valid file, a line each.
  std::vector<std::string> notes;
};

struct LoadOptions {
  /// Names and URIs or paths. Each replaces the address of the file's source of that name, or adds a source.
  std::vector<std::pair<std::string, std::string>> sources;
  /// The whole file is checked, but only this shard's sources are returned.
  Shard shard;
  /// Called with each step's model before it is loaded, so that the caller can download it.
  std::function<void(const std::string& model)> prepare_model;
  /// False where there is no application to push frames.
  bool allows_push = true;
  /// Whether a file with no outputs writes JSON to the standard output.
  bool prints_by_default = true;
  /// What the relative paths of outputs start from. If it is empty, that is the pipeline file's folder.
  std::filesystem::path output_folder;
  /// Used for ${NAME} instead of the environment.
  const Variables* variables = nullptr;
  /// The names of the functions that the application has for `function` steps.
  std::vector<std::string> functions;
};

/// Reads a pipeline file, and checks everything that does not need a source to be opened, including the
/// models. The Error that it throws has one line per problem, in file order.
Config load_config(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same for settings that are already in memory. `path` is their file, or empty if they have none.
Config read_config(const Yaml& root, const std::filesystem::path& path, const LoadOptions& options = {});

/// Returns the source with its URI set, and with its files if the address is a folder or a glob. A path is
/// relative to `folder`.
Source with_address(Source source, const std::string& address, const std::filesystem::path& folder);

}  // namespace pipeline
}  // namespace ocellus
