// What `ocellus events` and `ocellus counts` print. Both return the number of rows.
#pragma once

#include "elements/support/store/reader.hpp"
#include "elements/support/store/row_printer.hpp"

namespace OCELLUS_PRIVATE ocellus {

std::int64_t print_events(StoreReader& store, const StoreFilter& filter, const Calendar& calendar,
                          RowFormat format, std::FILE* file);
/// `every` is the length of a period in milliseconds. A period in which nothing was counted has no row.
std::int64_t print_counts(StoreReader& store, const StoreFilter& filter, std::int64_t every,
                          const Calendar& calendar, RowFormat format, std::FILE* file);

}  // namespace ocellus
