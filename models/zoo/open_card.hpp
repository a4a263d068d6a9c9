// Finds the card for the model name or path that a user gave.
#pragma once

#include "models/cards/card.hpp"

namespace ocellus {

/// Returns the card for a zoo name or the path of a card, and nothing for a folder or an .onnx or .xml file.
/// Anything else is an error.
std::optional<Card> open_card(const std::string& model);

}  // namespace ocellus
