// Downloads models, with a progress line.
#pragma once

#include "models/zoo/zoo.hpp"

namespace ocellus::command {

/// Runs pull_model(), which a signal may interrupt. Throws RuntimeFailure if the download fails.
std::filesystem::path pull_with_progress(const std::string& model);
/// Fetches the files of a model from the zoo (the built-in catalogue), or of a model card (a YAML
/// description) with a `download` key. Does nothing for other models.
void fetch_model(const std::string& model);

}  // namespace ocellus::command
