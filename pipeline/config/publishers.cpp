#include "pipeline/config/publishers.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "elements/base/element.hpp"
#include "elements/support/passwords.hpp"
#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string publisher_text(const Step& step, const char* key) {
  const auto value = step.properties.find(key);
  return value != step.properties.end() ? value_text(value->second) : "";
}

std::vector<Step*> publishers_by_method(std::vector<Source>& sources, std::string_view method) {
  std::vector<Step*> found;
  for (Source& source : sources) {
    for (Step* step : source.steps_with("status-topic")) {
      if (publisher_text(*step, "method") == method) found.push_back(step);
    }
  }
  return found;
}

std::string topic_level(const std::string& name) {
  std::string level = Ref<gchar>(g_utf8_make_valid(name.c_str(), -1)).get();
  std::ranges::replace_if(
      level, [](char each) { return each == '+' || each == '#' || each == '{' || g_ascii_iscntrl(each); },
      '_');
  return level;
}

}  // namespace

void assign_status_topics(std::vector<Source>& sources, const std::filesystem::path& pipeline_file,
                          const Shard& shard) {
  constexpr const char* key = "status-topic";
  const std::vector<Step*> steps = publishers_by_method(sources, "mqtt");
  std::map<std::string, std::string> topics_by_address;
  for (const Step* step : steps) {
    if (step->properties.contains(key))
      topics_by_address.emplace(publisher_text(*step, "address"), publisher_text(*step, key));
  }
  for (Step* step : steps) {
    const std::string by_default =
        message("{}/{}", value_text(find_element_class("publish")->property(key)->initial),
                topic_level(pipeline_file.empty() ? "pipeline" : pipeline_file.stem()));
    step->properties.emplace(
        key, topics_by_address.emplace(publisher_text(*step, "address"), by_default).first->second);
    const std::string topic = publisher_text(*step, key);
    if (shard.count > 1 && !topic.empty()) step->properties[key] = message("{}/{}", topic, shard.index);
  }
}

void assign_backlog_keys(std::vector<Source>& sources) {
  const std::vector<Step*> steps = publishers_by_method(sources, "webhook");
  std::map<std::string, std::set<std::vector<std::string>>> requests_by_host;
  for (const Step* step : steps) {
    std::vector<std::string> request;
    for (const char* key : {"url", "headers", "username", "picture"})
      request.push_back(publisher_text(*step, key));
    requests_by_host[url_origin(request[0])].insert(request);
  }
  for (Step* step : steps) {
    const std::string url = publisher_text(*step, "url");
    // The URL of a folder's output is filled in later, for each file.
    if (requests_by_host[url_origin(url)].size() == 1 && url.find("{stream}") == std::string::npos)
      step->properties.emplace("backlog-key", std::string("host"));
  }
}

}  // namespace ocellus::pipeline
