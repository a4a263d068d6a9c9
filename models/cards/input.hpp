// Resolves a model card's `input` and `constants` settings, and rewrites the model's inputs into the form
// that ResolvedModel::model describes.
#pragma once

#include "models/cards/model_input.hpp"
#include "models/cards/settings.hpp"

namespace ocellus {

/// Returns the shape with 1 for each dynamic dimension. An unknown rank gives a scalar.
Shape smallest_shape(const PartialShape& shape);

/// Returns the input that takes the images or audio: the one that `input.name` names, or else the only
/// candidate.
Port data_input(const Model& model, SettingsLayer& settings, const std::vector<StatePair>& state);

/// Adds the settings that follow from the input's type, shape and layout, for the keys that have no value
/// yet. Only the user's settings have a higher priority.
void offer_settings_from_port(const Port& data, Settings& input);
/// Removes the exporter's crop if the user has chosen another crop, or another way to resize.
void drop_replaced_crop(const Settings& given, Settings& from_exporter);
/// These two also replace `data` with a parameter of the type and layout that ImageInput or AudioInput
/// describes.
ImageInput resolve_image_input(Model& model, const Port& data, Settings& input);
AudioInput resolve_audio_input(Model& model, const Port& data, Settings& input);

/// Replaces every input with a constant, except the first and the state inputs. `image` is the format of the
/// first input, which the constant `image-info` (height, width, 1) needs.
void freeze_constant_inputs(Model& model, Settings& constants, const std::vector<StatePair>& state,
                            const ImageTensorFormat& image);

}  // namespace ocellus
