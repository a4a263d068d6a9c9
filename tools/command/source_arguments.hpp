// The option `--source NAME=URI` of the commands that read a pipeline file.
#pragma once

#include "tools/command/command.hpp"

namespace ocellus::command {

Argument source_argument(std::vector<std::string>& values);
/// Splits each of the option's values into a name and a URI or path.
std::vector<std::pair<std::string, std::string>> parse_sources(const std::vector<std::string>& values);

}  // namespace ocellus::command
