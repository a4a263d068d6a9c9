// An event as the columns of a table, in a store or in the state folder.
#pragma once

#include <vector>

#include "elements/support/store/schema.hpp"

namespace OCELLUS_PRIVATE ocellus {

inline constexpr const char* event_column_names =
    "time, stream, event_id, type, label, class, direction, zone, count, track_id, confidence, duration, "
    "snapshot, clip, frame, run, file";
inline constexpr const char* event_parameters = "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?";
inline constexpr int event_column_count = 17;

/// The values of those columns. They refer to the event's strings.
std::vector<Database::Value> event_values(const StoredEvent& stored);
/// Reads a row that starts with those columns. It assigns each member, so that the strings' memory is reused
/// from row to row.
void read_event(const Database::Row& row, StoredEvent& stored);

}  // namespace ocellus
