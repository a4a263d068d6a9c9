#include "elements/support/store/streams.hpp"

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

std::vector<std::string> streams_of_source(Database& store, const std::string& name) {
  if (store.integer(
          "SELECT 1 FROM cameras WHERE stream = ?1 UNION SELECT 1 FROM recordings WHERE stream = ?1", {name}))
    return {name};
  // A file's stream is its folder's name and the start of its path. That tells it from a source called
  // door-2.
  std::vector<std::string> streams;
  store.query(
      "SELECT DISTINCT stream FROM recordings r WHERE instr(stream, ?1) = 1 AND instr("
      "(SELECT ?1 || replace(file, '/', '-') FROM events WHERE time >= r.start AND stream = r.stream LIMIT "
      "1), "
      "?1 || replace(substr(stream, length(?1) + 1), '/', '-')) = 1",
      {name + "-"}, [&](const Database::Row& row) { streams.push_back(row.text(0)); });
  return streams;
}

std::string describe_unknown_stream(Database& store, const std::string& name) {
  constexpr std::size_t max_names = 20;
  std::vector<std::string> names;
  std::size_t count = 0;
  store.query("SELECT stream FROM cameras UNION SELECT stream FROM recordings ORDER BY 1", {},
              [&](const Database::Row& row) {
                if (++count <= max_names) names.push_back(row.text(0));
              });
  std::string text = message("the store has no stream '{}'", name);
  if (count > 0) text += "; it has " + join(names, ", ");
  if (count > max_names) text += message(" and {} more", count - max_names);
  return text;
}

}  // namespace ocellus
