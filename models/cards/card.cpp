#include "models/cards/card.hpp"

#include <algorithm>

#include "models/cards/settings.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

Card validated_card(Card card) {
  card.contents.expect_keys(
      {"version", "description", "license", "model", "download", "input", "constants", "state", "decoder"});
  const Yaml* version = card.contents.find("version");
  if (version != nullptr && version->integer() != 1) version->fail_expecting("version 1");
  card.contents.at("model").text();
  return card;
}

void expect_plain_file_name(const Yaml& name) {
  const std::string& text = name.text();
  if (text.empty() || text.starts_with('.') ||
      text.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
    name.fail_expecting("a file name with no folder, since the card has 'download'");
}

Download::File file_to_download(const Yaml& entry, const Yaml& default_name) {
  constexpr std::size_t hash_digits = 64;
  entry.expect_keys({"url", "sha256", "file"});
  const Yaml& name = entry.find("file") != nullptr ? entry.at("file") : default_name;
  expect_plain_file_name(name);
  const std::string hash = lower_case(entry.at("sha256").text());
  if (hash.size() != hash_digits || hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    entry.at("sha256").fail_expecting("64 hexadecimal digits");
  }
  return {name.text(), entry.at("url").text(), hash};
}

Yaml file_name_in(const Yaml& url) {
  const std::string path = url.text().substr(0, url.text().find_first_of("?#"));
  return yaml_text(path.substr(path.rfind('/') + 1), url.where());
}

}  // namespace

Card Card::load(const std::filesystem::path& path) {
  return validated_card({path.stem(), Yaml::load(path), path.has_parent_path() ? path.parent_path() : "."});
}

Card Card::from_zoo(std::string_view name, std::string_view text) {
  return validated_card({std::string(name), Yaml::parse(text, message("zoo card {}", name))});
}

std::optional<Download> Card::download() const {
  const Yaml* download = contents.find("download");
  if (download == nullptr) return std::nullopt;
  const Yaml& model = contents.at("model");
  expect_plain_file_name(model);
  std::vector<Download::File> files;
  if (!download->is_list()) files.push_back(file_to_download(*download, model));
  for (const Yaml& entry :
       download->is_list() ? std::span(check_entry_limit(*download).items) : std::span<const Yaml>()) {
    Download::File file =
        file_to_download(entry, download->items.size() == 1 ? model : file_name_in(entry.at("url")));
    if (std::ranges::count(files, file.name, &Download::File::name) > 0)
      entry.fail(message("'{}' is downloaded twice", file.name));
    const auto place = file.name == model.text() ? files.begin() : files.end();
    files.insert(place, std::move(file));
  }
  if (files.empty() || files.front().name != model.text())
    download->fail(message("none of these is the model '{}'; name it with the key 'file'", model.text()));
  return Download{std::move(files), folder};
}

}  // namespace ocellus
