// The outputs of `ocellus eval`, which show several models side by side.
#pragma once

#include "tools/command/analysis/trial.hpp"

namespace ocellus::command {

void print_score_tables(const std::vector<ModelScores>& models);
void print_score_json(const std::vector<ModelScores>& models);
std::string score_plot(const std::vector<ModelScores>& models);

}  // namespace ocellus::command
