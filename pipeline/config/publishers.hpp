// The settings of publishers that depend on the whole site, rather than on one output.
#pragma once

#include <filesystem>
#include <vector>

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Gives each MQTT publisher a `status-topic` that no other site or shard has. One that names no topic takes
/// that of another publisher to the same broker, as they can then share their connection.
void assign_status_topics(std::vector<Source>& sources, const std::filesystem::path& pipeline_file,
                          const Shard& shard);
/// Lets the saved messages of the only webhook on a host follow a correction of its URL or its headers.
/// Several on one host must never get each other's messages.
void assign_backlog_keys(std::vector<Source>& sources);

}  // namespace ocellus::pipeline
