// Declares which results the inference elements need from upstream and which they add (their Contract), with
// one function for preprocessing ("sampling") and one for decoding.
#pragma once

#include "elements/base/contract.hpp"
#include "elements/inference/loaded_model.hpp"

namespace OCELLUS_PRIVATE ocellus {

void declare_sampling(Contract& contract, const RegionSettings& settings, const LoadedModel& model);
/// Declares the decoder properties that have no effect, and the classes of object that a detector adds.
void declare_decoding(Contract& contract, const DecoderSettings& settings, const LoadedModel& model);

/// The classes that the model can report with these settings.
Offer classes_of(const LoadedModel& model, const DecoderSettings& settings);

}  // namespace ocellus
