#include "pipeline/config/reader.hpp"

#include <climits>

#include "models/support/text.hpp"
#include "pipeline/config/variables.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string variable_value(const std::string& reference, const Yaml& value) {
  const std::size_t split = reference.find(":-");
  const std::string name = reference.substr(0, split);
  if (name.empty() || name.find_first_of("${}:-= ") != std::string::npos) {
    value.fail(message("expected ${{NAME}} or ${{NAME:-default}}, found '${{{}}}'", reference));
  }
  const char* found = find_variable(name);
  if (split != std::string::npos && (found == nullptr || *found == '\0')) return reference.substr(split + 2);
  if (found == nullptr) value.fail(message("the environment variable {} is not set", name));
  return found;
}

/// Counts nested braces, because a default value may contain some, as out/{stream}.jsonl does.
std::size_t closing_brace(const std::string& text, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
  }
  return std::string::npos;
}

std::string expanded_scalar(const Yaml& value) {
  const std::string& text = value.scalar;
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.compare(at, 3, "$${") == 0) {
      result += text[++at];
    } else if (text.compare(at, 2, "${") == 0) {
      const std::size_t end = closing_brace(text, at + 1);
      if (end == std::string::npos) value.fail("expected a } to close ${");
      result += variable_value(text.substr(at + 2, end - at - 2), value);
      at = end;
    } else {
      result += text[at];
    }
  }
  if (result.find('\0') != std::string::npos) value.fail("expected text, found a NUL character");
  return result;
}

}  // namespace

bool Reader::attempt(const std::function<void()>& work) {
  const std::size_t before = error_count_;
  try {
    work();
  } catch (const Error& error) {
    add_error(error.what());
  }
  return error_count_ == before;
}

void Reader::add_error(const std::string& text) {
  int line = INT_MAX;
  int column = 0;
  if (text.starts_with(file_.string())) std::sscanf(&text[file_.string().size()], ":%d:%d", &line, &column);
  errors_.emplace(line, column, text);
  ++error_count_;
}

void Reader::expect_keys(const Yaml& map, const std::vector<std::string>& known) {
  for (const std::string& error : map.unknown_keys(known)) add_error(error);
}

void Reader::throw_errors() const {
  std::vector<std::string> lines;
  for (const auto& [line, column, text] : errors_) lines.push_back(text);
  if (!lines.empty()) throw Error(join(lines, "\n"));
}

Yaml expanded(Yaml value) {
  if (value.is_scalar()) value.scalar = expanded_scalar(value);
  for (Yaml& item : value.items) item = expanded(std::move(item));
  return value;
}

std::string text_of(const Yaml& value, std::string_view what) {
  if (!value.is_scalar()) value.fail_expecting(what);
  std::string text = expanded_scalar(value);
  if (trimmed(text).empty()) value.fail(message("expected {}, found empty text", what));
  return text;
}

std::pair<Yaml, Yaml> entry_of(const Yaml& item, std::string_view what) {
  if (item.is_scalar()) return {item, {.source = item.source, .line = item.line, .column = item.column}};
  if (!item.is_map() || item.keys.empty()) item.fail_expecting(what);
  if (item.keys.size() > 1) {
    item.keys[1].fail(
        message("expected one key in {}, found '{}' beside '{}': indent it, or start it with a dash", what,
                item.keys[1].scalar, item.keys[0].scalar));
  }
  return {item.keys[0], item.items[0]};
}

}  // namespace ocellus::pipeline
