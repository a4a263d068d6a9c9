#pragma once

#include "elements/support/refs.hpp"

namespace ocellus {

/// Whether the element is being stopped or flushed, so that its streaming thread must not wait any longer.
inline bool is_flushing(GstElement* element) {
  const Ref<GstPad> pad(gst_element_get_static_pad(element, "src"));
  GST_OBJECT_LOCK(pad.get());
  const bool flushing = GST_PAD_IS_FLUSHING(pad.get());
  GST_OBJECT_UNLOCK(pad.get());
  return flushing;
}

}  // namespace ocellus
