// `ocellus events` and `ocellus counts`.
#include <glib.h>

#include <cmath>

#include "elements/support/store/reports.hpp"
#include "elements/support/store/streams.hpp"
#include "models/support/yaml.hpp"
#include "tools/command/command.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct StoreOptions {
  std::string store;
  std::string since;
  std::string until;
  std::string every = "1h";
  std::string timezone;
  std::vector<std::string> streams;
  std::vector<std::string> names;
  bool json = false;
  bool csv = false;

  std::vector<Argument> arguments(const std::vector<Argument>& own) {
    std::vector<Argument> all{{"STORE", &store, "", "The file of a store output"},
                              {"--since", &since, "TIME",
                               "From this time on: 2026-03-02, 2026-03-02T08:00, today, yesterday or 24h"},
                              {"--until", &until, "TIME", "Up to, but without, this time"},
                              {"--stream", &streams, "NAME", "Only this source. It may be repeated"}};
    all.insert(all.end(), own.begin(), own.end());
    all.push_back({"--timezone", &timezone, "ZONE", "Read and print times in this zone, not the site's"});
    all.push_back({"--json", &json, "", "Print a line of JSON for each row"});
    all.push_back({"--csv", &csv, "", "Print CSV"});
    return all;
  }
};

StoreFilter filter_of(const StoreOptions& options, const Calendar& calendar) {
  const std::int64_t now = g_get_real_time() / 1000;
  const auto time = [&](const char* option, const std::string& text, std::int64_t otherwise) {
    return text.empty() ? otherwise
                        : with_context([&] { return option; }, [&] { return calendar.parse(text, now); });
  };
  const Period period{time("--since", options.since, Period().start),
                      time("--until", options.until, Period().end)};
  if (period.start >= period.end) {
    fail("--since ({}) is not before --until ({}); for one whole day, give the next day as --until",
         calendar.format(period.start), calendar.format(period.end));
  }
  return {period, options.streams, options.names};
}

std::int64_t period_length(const std::string& text) {
  const Yaml value{
      .kind = Yaml::Kind::scalar, .scalar = text, .source = std::make_shared<const std::string>("--every")};
  const double seconds = value.seconds();
  const bool is_whole =
      seconds >= 1 && seconds <= 1e10 && std::fmod(seconds, seconds < 86400 ? 1 : 86400) == 0;
  if (!is_whole)
    value.fail_expecting("whole seconds below a day, such as 15m or 1h, or whole days, such as 7d");
  return std::llround(seconds * 1000);
}

using PrintRows = std::function<std::int64_t(StoreReader&, const StoreFilter&, const Calendar&, RowFormat)>;

ExitStatus print_report(const StoreOptions& options, const char* rows, const PrintRows& print) {
  check(!options.json || !options.csv, "expected one of --json and --csv, found both");
  const RowFormat format = options.json ? RowFormat::json : options.csv ? RowFormat::csv : RowFormat::table;
  try {
    StoreReader store(options.store);
    const Calendar calendar(TimeZone(options.timezone.empty() ? store.timezone() : options.timezone));
    StoreFilter filter = filter_of(options, calendar);
    const std::unique_ptr<Database> database = open_store_to_read(options.store);
    filter.streams.clear();
    std::vector<std::string> unknown;
    for (const std::string& name : options.streams) {
      const std::vector<std::string> found = streams_of_source(*database, name);
      filter.streams.insert(filter.streams.end(), found.begin(), found.end());
      if (found.empty()) unknown.push_back(name);
    }
    // Another program may have inserted events of a stream that the store does not list.
    filter.streams.insert(filter.streams.end(), unknown.begin(), unknown.end());
    const bool is_empty = print(store, filter, calendar, format) == 0;
    std::fflush(stdout);
    if (is_empty && format == RowFormat::table) report(message("no {} found", rows));
    for (const std::string& name : unknown) {
      if (!database->integer("SELECT 1 FROM events WHERE stream = ? LIMIT 1", {name}))
        report_error(describe_unknown_stream(*database, name));
    }
  } catch (const Error& error) {
    if (Database::failure_of(error) == Database::Failure::damaged)
      throw RuntimeFailure(message("{}: it is damaged, or it is not a store", error.what()));
    const ErrorKind kind = origin_of(error, {}).kind;
    if (kind == ErrorKind::write || kind == ErrorKind::no_space) throw RuntimeFailure(error.what());
    throw;
  }
  return success;
}

}  // namespace

Command events_command() {
  const auto options = std::make_shared<StoreOptions>();
  return {"events", "List the events in a store",
          options->arguments({{"--type", &options->names, "NAME",
                               "Only events of this type or with this label. It may be repeated"}}),
          [options] {
            return print_report(*options, "events",
                                [](auto& store, auto& filter, auto& calendar, auto format) {
                                  return print_events(store, filter, calendar, format, stdout);
                                });
          }};
}

Command counts_command() {
  const auto options = std::make_shared<StoreOptions>();
  return {
      "counts", "Sum what a store's zones have counted, by hour or by day",
      options->arguments({{"--zone", &options->names, "NAME", "Only this area or line. It may be repeated"},
                          {"--every", &options->every, "DURATION", "The length of a period; by default 1h"}}),
      [options] {
        const std::int64_t every = period_length(options->every);
        return print_report(*options, "counts", [&](auto& store, auto& filter, auto& calendar, auto format) {
          return print_counts(store, filter, every, calendar, format, stdout);
        });
      }};
}

}  // namespace ocellus::command
