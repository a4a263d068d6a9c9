#include "pipeline/config/state.hpp"

namespace ocellus::pipeline {

void assign_state_folder(Source& /*source*/, const Yaml* /*value*/, const std::filesystem::path& /*file*/) {}

}  // namespace ocellus::pipeline
