// Finds the streams of a store that a source's name stands for.
#pragma once

#include <string>
#include <vector>

#include "elements/support/delivery/database.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The camera or recording of that name, or else the files of the folder of that name, or else nothing.
std::vector<std::string> streams_of_source(Database& store, const std::string& name);
/// Says which streams there are instead.
std::string describe_unknown_stream(Database& store, const std::string& name);

}  // namespace ocellus
