#pragma once

#include <gio/gio.h>
#include <gst/gst.h>

namespace ocellus {

/// Makes a playlist's demuxer in `pipeline` trust these certificates when it fetches playlists and keys.
///
/// The demuxer makes a reader for that which is in no bin, so its properties are out of reach. It does pass
/// on contexts. So this registers a subclass of souphttpsrc that asks for a context with the certificates,
/// and puts one on the pipeline. In any other pipeline the subclass gets no answer, and changes nothing.
void trust_for_playlists(GstElement* pipeline, GTlsDatabase* certificates);

}  // namespace ocellus
