#pragma once

#include "ocellus/runtime/node.hpp"

namespace ocellus::lowering {

/// Returns an epilogue's operand with one value per element or per channel of the result, or null if it has
/// neither form.
Port as_operand(const Port& operand, const Shape& result);
bool is_add_or_multiply(const Node& node);

}  // namespace ocellus::lowering
