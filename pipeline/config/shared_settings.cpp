#include "pipeline/config/shared_settings.hpp"

#include "runtime/core/check.hpp"

namespace ocellus::pipeline {

void SharedSettings::add_useless(const std::string& position, const std::string& subject,
                                 const std::string& text) {
  Problem& problem = problems_[{position, subject}];
  if (problem.text.empty()) problem.text = text;
  ++problem.count;
}

void SharedSettings::add_mistake(const std::string& position, const std::string& subject,
                                 const std::string& text, const std::string& source) {
  Problem& problem = problems_[{position, subject}];
  if (!problem.source) problem = {text, problem.count, source};
  ++problem.count;
}

void SharedSettings::report(Reader& reader) const {
  for (const auto& [key, problem] : problems_) {
    if (problem.text.empty()) continue;
    const std::string& position = key.first;
    const auto uses = uses_.find(position);
    if (uses == uses_.end() || problem.count >= uses->second) {
      reader.add_error(message("{}: {}", position, problem.text));
    } else if (problem.source) {
      reader.add_error(message("{}: in the source '{}': {}", position, *problem.source, problem.text));
    }
  }
}

}  // namespace ocellus::pipeline
