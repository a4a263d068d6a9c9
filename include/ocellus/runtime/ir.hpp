// Reading and writing models in OpenVINO's IR format.
#pragma once

#include <filesystem>

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

/// Reads OpenVINO IR 10 or 11. The weights are in the .bin of the same name, unless `bin` says otherwise.
///
/// Half-precision tensors are computed in f32. Inputs and outputs keep their types, except in version 10,
/// where they become f32 too. The file's rt_info becomes the model's runtime info, with keys such as
/// model_info/labels.
Model read_ir(const std::filesystem::path& xml, const std::filesystem::path& bin = {});

/// Writes OpenVINO IR 11. The weights go to the .bin of the same name, unless `bin` says otherwise. One error
/// lists all the ops that IR cannot express. On any error, no file is changed.
void write_ir(const Model& model, const std::filesystem::path& xml, const std::filesystem::path& bin = {});

}  // namespace ocellus
