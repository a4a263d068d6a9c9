#pragma once

#include "models/zoo/zoo.hpp"

namespace ocellus::command {

/// The file where it already is, or else in the cache, after a download. It appears there only once it is
/// whole and has the right hash. A download that fails is a Failure.
std::filesystem::path fetch(const Download& download);
/// Makes sure of the file of a zoo name or of a card with an address. Other models need nothing.
void fetch_model(const std::string& model);

}  // namespace ocellus::command
