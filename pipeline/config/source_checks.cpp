#include "pipeline/config/source_checks.hpp"

#include <algorithm>

#include "elements/base/source_kind.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/shared_settings.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// Returns the scheme in lower case: "file" for a path, and "" for an address that may be of any kind.
std::string scheme_of_address(const Yaml* address) {
  if (address == nullptr || !address->is_scalar() || address->scalar.find("${") != std::string::npos)
    return "";
  if (address->scalar.starts_with("/dev/")) return "v4l2";
  const std::size_t end = address->scalar.find("://");
  return end == std::string::npos ? "file" : lower_case(address->scalar.substr(0, end));
}

bool reconnects(const Yaml& source) {
  const Yaml* const reconnect = source.is_map() ? source.find("reconnect") : nullptr;
  try {
    return reconnect == nullptr || reconnect->boolean();
  } catch (const Error&) {
    return true;  // The bad value is reported when the source's properties are read.
  }
}

}  // namespace

void check_source_keys(const Yaml& sources, bool is_audio, const LoadOptions& options, Reader& reader) {
  SharedSettings settings;
  for (std::size_t i = 0; i < sources.keys.size(); ++i) {
    const Yaml& source = sources.items[i];
    const bool is_replaced = std::ranges::any_of(
        options.sources, [&](const auto& given) { return given.first == sources.keys[i].scalar; });
    const Yaml* const address = is_replaced ? nullptr : source.is_map() ? source.find("uri") : &source;
    const std::string scheme = scheme_of_address(address);
    SourceKind kind{scheme, reconnects(source), is_audio};
    if (const Yaml* second = source.is_map() ? source.find("record-uri") : nullptr)
      kind.record_scheme = scheme_of_address(second);
    for (const Yaml& key : source.keys) {
      settings.add_use(key.where());
      if (const std::string reason = kind.why_it_ignores(key.scalar); !reason.empty())
        settings.add_useless(key.where(), "", message("{} has no effect {}", key.scalar, reason));
    }
    if (scheme != "file") continue;
    const std::string problem =
        describe_unknown_placeholder(part_to_create(reader.folder(), address->scalar), {});
    if (!problem.empty()) reader.add_error(message("{}: {}", address->where(), problem));
  }
  settings.report(reader);
}

}  // namespace ocellus::pipeline
