// Downloads model files into the cache.
#pragma once

#include "models/zoo/zoo.hpp"

namespace ocellus::command {

/// Returns the file's local path, downloading it to the cache first if it is not present. The file appears in
/// the cache only once it is complete and its hash matches. Throws RuntimeFailure if the download fails.
std::filesystem::path fetch(const Download& download);
/// Fetches the file of a model from the zoo (the built-in catalogue), or of a model card (a YAML description)
/// with a `download` key. Does nothing for other models.
void fetch_model(const std::string& model);

}  // namespace ocellus::command
