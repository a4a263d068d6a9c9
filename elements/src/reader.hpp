// The element that reads a URI's bytes or packets, set up for its protocol.
#pragma once

#include "elements/src/settings.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {

Ref<GstElement> make_reader(const SourceSettings& settings);
/// Applies the settings to an HTTP reader, such as one that an HLS demuxer makes. Ignores any other element.
void set_up_http_reader(GstElement* element, const SourceSettings& settings);
/// Applies `ca-file` to the readers that a playlist's demuxer keeps to itself.
void set_up_playlist_readers(GstElement* pipeline, const SourceSettings& settings);
/// souphttpsrc and rtspsrc give no cause when they get no response. Returns a text for that error, or else
/// "".
std::string describe_failed_request(GstMessage* error, const SourceSettings& settings);
/// Throws an Error unless the file holds certificates in PEM format.
void expect_certificates(const std::filesystem::path& file);
/// Whether caps are those of an RTP stream of another kind than the wanted one.
bool is_unwanted_rtp(const GstCaps* caps, const SourceSettings& settings);

}  // namespace ocellus
