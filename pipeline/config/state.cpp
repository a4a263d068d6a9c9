#include "pipeline/config/state.hpp"

#include <glib.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "elements/base/element.hpp"
#include "elements/support/delivery/state_store.hpp"
#include "elements/support/placeholders.hpp"
#include "elements/support/refs.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

std::string environment_variable(const char* name) {
  const char* const value = g_getenv(name);
  return value != nullptr ? value : "";
}

fs::path default_state_folder(const fs::path& pipeline_file) {
  // systemd separates several folders with colons.
  if (const std::string folders = environment_variable("STATE_DIRECTORY"); !folders.empty())
    return folders.substr(0, folders.find(':'));
  fs::path home = environment_variable("XDG_STATE_HOME");
  if (!home.is_absolute()) home = fs::path(g_get_home_dir()) / ".local/state";
  const auto folder_of = [&](const fs::path& file) {
    const Ref<gchar> hash(g_compute_checksum_for_string(G_CHECKSUM_SHA256, file.c_str(), -1));
    return home / "ocellus" / message("{}-{:.12}", file.stem().string(), hash.get());
  };
  const fs::path own = folder_of(absolute(pipeline_file.empty() ? "." : pipeline_file).lexically_normal());
  std::error_code error;
  // A linked file gets its target's folder, once and for all: a deployment may point the same name at each
  // new version of the file. A name that has a folder already keeps it.
  if (is_regular_file(pipeline_file, error) && !exists(symlink_status(own, error))) {
    const fs::path shared = folder_of(file_identity(pipeline_file));
    if (shared != own && g_mkdir_with_parents(own.parent_path().c_str(), 0700) == 0)
      create_directory_symlink(shared.filename(), own, error);
  }
  // A link of ours may dangle, as the folder is created only when there is something to keep.
  const fs::path target = read_symlink(own, error);
  return error ? own : own.parent_path() / target;
}

void expect_state_folder(const fs::path& folder) {
  const std::string placeholder = describe_unknown_placeholder(part_to_create({}, folder), {});
  check(placeholder.empty(), "{}", placeholder);
  std::error_code ignored;
  fs::path existing = absolute(folder).lexically_normal() / "state.db";
  do existing = existing.parent_path();
  while (!exists(existing, ignored) && existing.has_relative_path());
  check(is_directory(existing, ignored), "expected a folder, found the file {}", existing.string());
  // A disk that has failed is reported when the folder is used, and stops no camera.
  const bool is_allowed = access(existing.c_str(), W_OK) == 0 || errno == EROFS || errno == EIO;
  check(is_allowed, "cannot write to {}: no permission", existing.string());
}

std::vector<std::string> names_in_maps(const Step& step) {
  std::vector<std::string> names;
  for (const auto& [name, value] : step.properties) {
    if (find_element_class(step.kind)->property(name)->kind != Property::Kind::structured) continue;
    for (const Yaml& key : Yaml::parse(value_text(value), name).keys) names.push_back(key.scalar);
  }
  return names;
}

}  // namespace

void assign_state_folder(Source& source, const Yaml* value, const fs::path& pipeline_file,
                         const fs::path& output_folder) {
  const fs::path folder =
      value != nullptr ? output_folder / text_of(*value, "a folder") : default_state_folder(pipeline_file);
  source.state_folder = folder;
  const std::vector<Step*> steps = source.steps_with("state");
  for (Step* step : steps) step->properties.emplace("state", folder.string());

  const auto check_folder = [&] {
    if (value != nullptr) expect_state_folder(folder);
    if (!steps.empty()) StateStore::expect_known_schema(folder);
  };
  with_context([&] { return (value != nullptr ? value->where() : pipeline_file.string()) + ": state"; },
               check_folder);
}

void note_state_of_steps(Source& source) {
  for (const Step* step : source.steps_with("state")) {
    const auto folder = step->properties.find("state");
    if (folder == step->properties.end() || value_text(folder->second).empty()) continue;
    source.state_folder = value_text(folder->second);
    source.keeps_state = true;
    return;
  }
}

void assign_state_keys(std::vector<Source>& sources) {
  // Each is a key, a kind of step, and the name of a zone or a rule.
  std::set<std::array<std::string, 3>> taken;
  for (Source& source : sources) {
    for (Step* step : source.steps_with("state-key")) {
      if (!step->properties.contains("state")) continue;
      const std::vector<std::string> names = names_in_maps(*step);
      const std::string wanted = value_text(step->properties.emplace("state-key", source.name).first->second);
      std::string key = wanted;
      const auto is_taken = [&](const std::string& name) { return taken.contains({key, step->kind, name}); };
      for (int number = 2; std::ranges::any_of(names, is_taken); ++number)
        key = message("{}#{}", wanted, number);
      for (const std::string& name : names) taken.insert({key, step->kind, name});
      step->properties["state-key"] = key;
    }
  }
}

void withhold_state_from_recording(Source& source) {
  if (source.file().empty()) return;
  for (Step* step : source.steps_with("state")) {
    const auto method = step->properties.find("method");
    if (method == step->properties.end() || value_text(method->second) == "file")
      step->properties.erase("state");
  }
}

}  // namespace ocellus::pipeline
