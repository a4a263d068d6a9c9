#pragma once

#include <filesystem>

#include "runtime/graph/model.hpp"

namespace ocellus {

/// Writes OpenVINO IR 11. The weights go to the .bin of the same name, unless `bin` says otherwise. Ops that
/// IR cannot express are refused together, by name, and on any error no file is changed.
void write_ir(const Model& model, const std::filesystem::path& xml, const std::filesystem::path& bin = {});

}  // namespace ocellus
