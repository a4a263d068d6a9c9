// Describes the tensors that pass between ocelluspreprocess, ocellusinfer and ocellusdecode, so that the
// checks between steps can tell whether two models agree on them.
#pragma once

#include "elements/base/contract.hpp"
#include "elements/inference/loaded_model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// These leave out what the element's own `settings` override, since the user has chosen that on purpose.
TensorTraits input_traits(const LoadedModel& model, const InputSettings& settings = {});
TensorTraits output_traits(const LoadedModel& model, const DecoderSettings& settings = {});

}  // namespace ocellus
