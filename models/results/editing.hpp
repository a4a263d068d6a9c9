// Operations that trackers, classifiers and scalers use to change existing results.
#pragma once

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Merges `newer` into `description`. Its attributes replace those of the same names, and its keypoints and
/// mask, if it has any, replace the old ones.
void update(Description& description, Description newer);
/// Applies to the keypoints and the mask the scaling and translation that map `from` onto `to`.
void follow(Description& description, const Box& from, const Box& to);
/// Applies the same transform to an object's box and to its description.
void follow(Object& object, const Box& from, const Box& to);

}  // namespace ocellus
