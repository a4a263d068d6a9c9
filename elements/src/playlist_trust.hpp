#pragma once

#include <gio/gio.h>
#include <gst/gst.h>

namespace ocellus {

/// Makes a playlist's demuxer in `pipeline`, as for HLS, trust these certificates when it fetches playlists
/// and keys.
///
/// The demuxer fetches them with a source element that is in no bin, so that element's properties are out of
/// reach. The demuxer does pass on contexts. So this registers a subclass of souphttpsrc that asks for a
/// context with the certificates, and puts one on the pipeline. In any other pipeline the subclass gets no
/// answer, and changes nothing.
void trust_for_playlists(GstElement* pipeline, GTlsDatabase* certificates);

}  // namespace ocellus
