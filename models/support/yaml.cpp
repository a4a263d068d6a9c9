#include "models/support/yaml.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view merge_key = "<<";

/// Builds the tree from the parser's events, so that limits are checked before the memory is allocated.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string source) : source_(std::make_shared<std::string>(std::move(source))) {
    root_ = start(Yaml::Kind::null, YAML::Mark());
  }

  Yaml take_root() { return std::move(root_); }
  Yaml start(Yaml::Kind kind, const YAML::Mark& mark) const {
    return {.kind = kind, .source = source_, .line = mark.line + 1, .column = mark.column + 1};
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, the parser would produce empty documents in an endless loop.
    if (mark.pos == document_start_) start(Yaml::Kind::null, mark).fail("unexpected character");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({start(Yaml::Kind::null, mark), anchor});
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Part part{start(Yaml::Kind::scalar, mark), anchor, text.size() + 1};
    part.value.scalar = text;
    // A scalar in quotes has the tag "!", and is only text.
    part.is_merge_key = text == merge_key && tag != "!";
    add(std::move(part));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end())
      start(Yaml::Kind::null, mark).fail("an alias refers to the value that contains it");
    Part part = found->second;
    part.anchor = YAML::NullAnchor;
    add(std::move(part));
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(start(Yaml::Kind::list, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(start(Yaml::Kind::map, mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    resolve_keys(open_.back().value, open_.back().has_merge_key);
    close();
  }

 private:
  struct Part {
    Yaml value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    /// The minimum size of the value as text, with its aliases expanded.
    std::size_t bytes = 2;
    std::size_t depth = 0;
    bool is_merge_key = false;
    bool has_merge_key = false;
  };

  void open(Yaml value, YAML::anchor_t anchor) {
    open_.push_back({std::move(value), anchor, 2, 1});
    check_limits(open_.back().value, 0);
  }

  void close() {
    Part part = std::move(open_.back());
    open_.pop_back();
    bytes_ -= part.bytes - 2;
    add(std::move(part));
  }

  void add(Part part) {
    bytes_ += part.bytes;
    if (part.anchor != YAML::NullAnchor) anchored_bytes_ += part.bytes;
    check_limits(part.value, part.depth);
    if (part.anchor != YAML::NullAnchor) anchored_[part.anchor] = part;
    if (open_.empty()) {
      if (root_.is_null()) {
        root_ = std::move(part.value);
      } else if (!part.value.is_null()) {
        part.value.fail("a second document starts here, but there may be only one");
      }
      return;
    }
    Part& parent = open_.back();
    parent.bytes += part.bytes;
    parent.depth = std::max(parent.depth, part.depth + 1);
    Yaml& container = parent.value;
    if (container.is_map() && container.keys.size() == container.items.size()) {
      if (!part.value.is_scalar()) part.value.fail_expecting("a key");
      parent.has_merge_key |= part.is_merge_key;
      container.keys.push_back(std::move(part.value));
      return;
    }
    // The parser gives an empty value the position of the next token, so use the key's position.
    if (container.is_map() && part.value.is_null()) {
      part.value.line = container.keys.back().line;
      part.value.column = container.keys.back().column;
    }
    container.items.push_back(std::move(part.value));
  }

  void check_limits(const Yaml& value, std::size_t depth) const {
    if (open_.size() + depth > Yaml::max_depth) {
      value.fail(message("is nested deeper than the limit of {} levels", Yaml::max_depth));
    }
    if (std::max(bytes_, anchored_bytes_ / 2) > max_text_bytes) {
      value.fail(
          message("with its aliases expanded, is larger than the limit of {} MiB", max_text_bytes >> 20U));
    }
  }

  /// Rejects duplicate keys, and expands the merge key `<<`. The map's own entries take priority.
  static void resolve_keys(Yaml& map, bool has_merge_key) {
    std::map<std::string, int> lines;
    for (const Yaml& key : map.keys) {
      const auto [first, is_new] = lines.emplace(key.scalar, key.line);
      if (!is_new)
        key.fail(message("the key '{}' is given twice, first on line {}", key.scalar, first->second));
    }
    if (!has_merge_key) return;
    lines.erase(std::string(merge_key));
    const auto index = std::ranges::find(map.keys, merge_key, &Yaml::scalar) - map.keys.begin();
    const Yaml merged = std::move(*(map.items.begin() + index));
    map.keys.erase(map.keys.begin() + index);
    map.items.erase(map.items.begin() + index);
    for (const Yaml& other : merged.is_list() ? merged.items : std::vector{merged}) {
      if (!other.is_map()) other.fail_expecting("a map to merge, as << has no quotes");
      for (std::size_t i = 0; i < other.keys.size(); ++i) {
        if (!lines.emplace(other.keys[i].scalar, 0).second) continue;
        map.keys.push_back(other.keys[i]);
        map.items.push_back(other.items[i]);
      }
    }
  }

  std::shared_ptr<const std::string> source_;
  Yaml root_;
  /// The lists and maps that have begun and not yet ended, outermost first.
  std::vector<Part> open_;
  std::map<YAML::anchor_t, Part> anchored_;
  int document_start_ = -1;
  std::size_t bytes_ = 0;
  /// The size of the copies that are kept for aliases. Nested anchors are each copied, so this can exceed
  /// bytes_.
  std::size_t anchored_bytes_ = 0;
};

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Reads a number that is followed by one of the units, and multiplies it by that unit's value.
std::optional<double> parse_quantity(std::string_view text, const std::map<std::string_view, double>& units) {
  const std::size_t unit_start = text.find_last_of("0123456789.") + 1;
  const auto number = parse_number<double>(text.substr(0, unit_start));
  const auto unit = units.find(trimmed(text.substr(unit_start)));
  if (!number || unit == units.end() || !std::isfinite(*number * unit->second)) return std::nullopt;
  return *number * unit->second;
}

void emit(YAML::Emitter& out, const Yaml& value) {
  if (value.is_null()) {
    out << YAML::Null;
  } else if (value.is_scalar()) {
    out << value.scalar;
  } else {
    out << YAML::Flow << (value.is_map() ? YAML::BeginMap : YAML::BeginSeq);
    for (std::size_t i = 0; i < value.items.size(); ++i) {
      if (value.is_map() && value.keys[i].scalar == merge_key) out << YAML::DoubleQuoted;
      if (value.is_map()) out << value.keys[i].scalar;
      emit(out, value.items[i]);
    }
    out << (value.is_map() ? YAML::EndMap : YAML::EndSeq);
  }
}

/// Returns a hint for a syntax error that is typical of pasted text: a tab, a no-break space, a Markdown
/// fence or a C-style comment. The parser may fail on a later line, so earlier lines are searched too.
std::string likely_cause(std::string_view text, int failing_line) {
  const std::vector<std::string> lines = split(text, '\n');
  for (const int index : {failing_line, failing_line - 1}) {
    if (index < 0 || index >= std::ssize(lines)) continue;
    const std::string& line = lines[static_cast<std::size_t>(index)];
    if (line.find('\t') < line.find_first_not_of(" \t")) {
      return message("; line {} is indented with a tab, but YAML needs spaces", index + 1);
    }
    if (line.find("\u00A0") != std::string::npos) {
      return message("; line {} has a no-break space, but YAML needs an ordinary space", index + 1);
    }
  }
  for (std::size_t index = 0; index < lines.size() && std::cmp_less_equal(index, failing_line); ++index) {
    const std::string_view line = trimmed(lines[index]);
    if (line.starts_with("```")) return message("; line {} is a Markdown fence, so remove it", index + 1);
    if (line.starts_with("//") || line.starts_with("/*")) {
      return message("; line {} is a {} comment, which neither JSON nor YAML has", index + 1,
                     line.substr(0, 2));
    }
  }
  return "";
}

/// Rewrites each escaped UTF-16 surrogate pair as one \U escape. JSON uses such pairs for characters beyond
/// U+FFFF, and they are the one part of JSON that the YAML parser rejects.
std::string with_joined_surrogates(std::string_view json) {
  constexpr std::size_t escape_size = 6;
  const auto surrogate = [&](std::size_t at, unsigned first) -> std::optional<unsigned> {
    const std::string_view escape = json.substr(std::min(at, json.size()), escape_size);
    unsigned unit = 0;
    if (escape.starts_with("\\u")) std::from_chars(escape.begin() + 2, escape.end(), unit, 16);
    return unit - first < 0x400 ? std::optional(unit - first) : std::nullopt;
  };
  std::string yaml;
  for (std::size_t i = 0; i < json.size();) {
    const auto high = surrogate(i, 0xD800);
    const auto low = high ? surrogate(i + escape_size, 0xDC00) : std::nullopt;
    if (high && low) {
      yaml += fmt::format("\\U{:08X}", 0x10000 + *high * 0x400 + *low);
      i += 2 * escape_size;
    } else {
      const std::size_t size = json[i] == '\\' ? 2 : 1;
      yaml += json.substr(i, size);
      i += size;
    }
  }
  return yaml;
}

void expect_map(const Yaml& value) {
  if (!value.is_map() && !value.is_null()) value.fail_expecting("keys with values");
}

}  // namespace

Yaml Yaml::load(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  return parse(path.extension() == ".json" ? with_joined_surrogates(text) : text, path.string());
}

Yaml Yaml::parse(std::string_view text, std::string source) {
  TreeBuilder builder(std::move(source));
  std::istringstream stream{std::string(text)};
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    builder.start(Kind::null, error.mark).fail(error.msg + likely_cause(text, error.mark.line));
  } catch (const std::bad_alloc&) {
    builder.take_root().fail("out of memory while reading it");
  }
  return builder.take_root();
}

std::string Yaml::where() const {
  const std::string name = source ? *source : "";
  return line > 0 ? message("{}:{}:{}", name, line, column) : name;
}

void Yaml::fail(std::string_view problem) const { ocellus::fail("{}: {}", where(), problem); }

void Yaml::fail_expecting(std::string_view what) const {
  constexpr std::size_t max_shown_length = 200;
  std::string found = is_list() ? "a list" : "keys with values";
  if (is_null()) found = "nothing";
  if (is_scalar()) found = scalar.size() > max_shown_length ? "a long text" : message("'{}'", scalar);
  fail(message("expected {}, found {}", what, found));
}

const std::string& Yaml::text() const {
  if (!is_scalar()) fail_expecting("text");
  return scalar;
}

double Yaml::number() const {
  const auto value = parse_number<double>(scalar);
  if (!value || !std::isfinite(*value)) fail_expecting("a number");
  return *value;
}

std::int64_t Yaml::integer() const {
  const auto value = parse_number<std::int64_t>(scalar);
  if (!value) fail_expecting("a whole number");
  return *value;
}

double Yaml::seconds() const {
  // Units are in lower case only, because 6M may mean months.
  const auto value = parse_quantity(
      scalar,
      {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}});
  if (!value) fail_expecting("a number of seconds, or a duration such as 90s, 10m, 24h or 30d");
  return *value;
}

double Yaml::bytes() const {
  if (scalar == "0") return 0;
  const auto value = parse_quantity(lower_case(scalar), {{"b", 1},
                                                         {"kb", 1e3},
                                                         {"mb", 1e6},
                                                         {"gb", 1e9},
                                                         {"tb", 1e12},
                                                         {"kib", 0x1p10},
                                                         {"mib", 0x1p20},
                                                         {"gib", 0x1p30},
                                                         {"tib", 0x1p40}});
  if (!value) fail_expecting("a size with a unit, such as 500MB or 5GB");
  return *value;
}

bool Yaml::boolean() const {
  const std::string word = lower_case(scalar);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail_expecting("true or false");
}

const std::vector<Yaml>& Yaml::list() const {
  if (!is_list()) fail_expecting("a list");
  return items;
}

std::size_t Yaml::choice(const std::vector<std::string>& words) const {
  if (!is_scalar()) fail_expecting("one of " + join(words));
  const auto found = std::ranges::find(words, lower_case(scalar), lower_case);
  if (found == words.end()) fail(message("unknown value '{}'; {}", scalar, suggestion(scalar, words)));
  return static_cast<std::size_t>(found - words.begin());
}

const Yaml* Yaml::find(std::string_view key) const {
  expect_map(*this);
  const auto found = std::ranges::find(keys, key, &Yaml::scalar);
  return found == keys.end() ? nullptr : &*(items.begin() + (found - keys.begin()));
}

const Yaml& Yaml::at(std::string_view key) const {
  const Yaml* value = find(key);
  if (value == nullptr) fail(message("the key '{}' is missing", key));
  return *value;
}

std::vector<std::string> Yaml::unknown_keys(const std::vector<std::string>& known) const {
  expect_map(*this);
  // Suggestions are slow to compute, so the number of messages is limited.
  constexpr std::size_t max_messages = 100;
  const std::set<std::string_view> allowed(known.begin(), known.end());
  std::vector<std::string> messages;
  for (const Yaml& key : keys) {
    if (allowed.contains(key.scalar) || messages.size() == max_messages) continue;
    messages.push_back(
        message("{}: unknown key '{}'; {}", key.where(), key.scalar, suggestion(key.scalar, known)));
  }
  return messages;
}

void Yaml::expect_keys(const std::vector<std::string>& known) const {
  const std::vector<std::string> messages = unknown_keys(known);
  if (!messages.empty()) throw Error(messages.front());
}

std::string to_string(const Yaml& value) {
  YAML::Emitter out;
  emit(out, value);
  return out.c_str();
}

}  // namespace ocellus
