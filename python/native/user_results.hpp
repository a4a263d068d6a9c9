// Reads the dataclasses of results.py back, after the user's code has made or changed them. A value of the
// wrong kind raises a TypeError that names the field.
#pragma once

#include "ocellus/results.hpp"
#include "python/native/interpreter.hpp"

namespace ocellus::python {

/// Python has no limbs, so keypoints keep those of `original` while their names are the same.
Description description_from(const py::handle& description, const Description& original = {});
/// Each object's original is the one with its region id in `before`.
std::vector<Object> objects_from(const py::handle& objects, const FrameResults& before = {});
std::vector<Event> events_from(const py::handle& events);
/// Reads all of a frame's results but its tensors.
FrameResults results_from(const py::handle& frame);

}  // namespace ocellus::python
