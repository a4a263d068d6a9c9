// Settles how data goes into a model, and gives the model the inputs that ResolvedModel promises.
#pragma once

#include "models/cards/model_input.hpp"
#include "models/cards/settings.hpp"

namespace ocellus {

/// With 1 for each free size. An unknown rank gives a scalar.
Shape smallest_shape(const PartialShape& shape);

/// The input that takes pictures or sound: the one that `input.name` names, or the only one that could.
Port data_input(const Model& model, SettingsLayer& settings, const std::vector<StatePair>& state);

/// Adds what the port itself shows, which only the user may contradict.
void offer_port_facts(const Port& data, Settings& input);
/// These also put a parameter of the promised type and layout in the place of `data`.
ImageInput resolve_image_input(Model& model, const Port& data, Settings& input);
AudioInput resolve_audio_input(Model& model, const Port& data, Settings& input);

/// Turns each input but the first and the state's into a constant. `picture` is the size of the first.
void bake_constants(Model& model, Settings& constants, const std::vector<StatePair>& state,
                    const ImageTensorFormat& picture);

}  // namespace ocellus
