// The parts of a contract that the inference elements share, one for each stage.
#pragma once

#include "elements/base/contract.hpp"
#include "elements/inference/loaded_model.hpp"

namespace ocellus {

void declare_sampling(Contract& contract, const RegionSettings& settings, const LoadedModel& model);
/// Also declares the objects that a detector gives.
void declare_decoding(Contract& contract, const DecoderSettings& settings, const LoadedModel& model);

/// The classes that the model can report with these settings.
Offer classes_of(const LoadedModel& model, const DecoderSettings& settings);

}  // namespace ocellus
