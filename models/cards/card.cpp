#include "models/cards/card.hpp"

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

}  // namespace

Card Card::load(const std::filesystem::path& path) {
  return validated_card({path.stem(), Yaml::load(path), path.has_parent_path() ? path.parent_path() : "."});
}

Card Card::from_zoo(std::string_view name, std::string_view text) {
  return validated_card({std::string(name), Yaml::parse(text, message("zoo card {}", name))});
}

std::optional<Download> Card::download() const {
  constexpr std::size_t hash_digits = 64;
  const Yaml* download = contents.find("download");
  if (download == nullptr) return std::nullopt;
  download->expect_keys({"url", "sha256"});
  const Yaml& file = contents.at("model");
  if (file.text().find('/') != std::string::npos || file.text().starts_with('.')) {
    file.fail_expecting("a file name with no folder, since the card has 'download'");
  }
  const std::string hash = lower_case(download->at("sha256").text());
  if (hash.size() != hash_digits || hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
    download->at("sha256").fail_expecting("64 hexadecimal digits");
  }
  return Download{file.text(), download->at("url").text(), hash, folder};
}

}  // namespace ocellus
