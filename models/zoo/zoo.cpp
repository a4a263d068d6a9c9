#include "models/zoo/zoo.hpp"

#include <array>

#include "models/zoo/open_card.hpp"

namespace ocellus {
namespace {

struct ZooCard {
  std::string_view name;
  std::string_view text;
};

constexpr std::array zoo_cards{
#include "models/zoo/cards.inc"
};

}  // namespace

std::vector<ZooEntry> zoo_entries() {
  std::vector<ZooEntry> entries;
  for (const ZooCard& zoo : zoo_cards) {
    const Card card = Card::from_zoo(zoo.name, zoo.text);
    entries.push_back({card.name, card.contents.at("description").text(), card.contents.at("license").text(),
                       card.download()});
  }
  return entries;
}

std::optional<std::string_view> zoo_card(std::string_view name) {
  for (const ZooCard& card : zoo_cards) {
    if (card.name == name) return card.text;
  }
  return std::nullopt;
}

std::optional<Download> download_for(const std::string& model) {
  const std::optional<Card> card = open_card(model);
  return card ? card->download() : std::nullopt;
}

}  // namespace ocellus
