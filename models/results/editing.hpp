// What trackers, classifiers and scalers do to results.
#pragma once

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Takes over whatever `newer` has, in place of attributes of the same names, keypoints and mask.
void update(Description& description, Description newer);
/// Moves keypoints and mask by the stretch and shift that turn `from` into `to`.
void follow(Description& description, const Box& from, const Box& to);
/// The same for the object with its description.
void follow(Object& object, const Box& from, const Box& to);

}  // namespace ocellus
