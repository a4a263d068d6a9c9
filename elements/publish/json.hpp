#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

/// One line of JSON, with no line end. docs/models.md lists the fields. `time` is in nanoseconds.
std::string to_json(const FrameResults& results, std::optional<std::int64_t> time);

}  // namespace ocellus
