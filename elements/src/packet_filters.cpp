#include "elements/src/packet_filters.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "elements/src/callbacks.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

/// Returns null unless the bytes start with a NAL unit that can open a stream of H.264 or H.265. The start
/// codes that can open MPEG-2 are 0, and above 0xaf.
const char* codec_of(std::string_view bytes) {
  const std::size_t one = bytes.find_first_not_of('\0');
  if (one < 2 || one > 3 || one + 2 >= bytes.size() || bytes[one] != 1) return nullptr;
  const auto header = static_cast<unsigned char>(bytes[one + 1]);
  if (header == 0 || header >= 0x80) return nullptr;
  // H.265 opens with a VPS, a delimiter or an SEI, and its second byte is 1 in the base layer.
  const bool is_h265 = (header == 0x40 || header == 0x46 || header == 0x4e) && bytes[one + 2] == 1;
  if (is_h265) return "video/x-h265";
  // H.264 opens with an SEI, an SPS or a delimiter.
  const unsigned type = header & 0x1fU;
  return type == 6 || type == 7 || type == 9 ? "video/x-h264" : nullptr;
}

}  // namespace

void start_at_key_frame(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad](GstPadProbeInfo* info) {
    const bool is_delta = GST_BUFFER_FLAG_IS_SET(GST_PAD_PROBE_INFO_BUFFER(info), GST_BUFFER_FLAG_DELTA_UNIT);
    return is_delta && media_type_at(pad).starts_with("video/x-h26") ? GST_PAD_PROBE_DROP
                                                                     : GST_PAD_PROBE_REMOVE;
  });
}

void pass_over_damaged_pictures(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad](GstPadProbeInfo* info) {
    const Ref<GstPad> decoder(gst_pad_get_peer(pad));
    if (!decoder) return GST_PAD_PROBE_OK;
    GstFlowReturn flow = gst_pad_chain(decoder.get(), GST_PAD_PROBE_INFO_BUFFER(info));
    if (flow == GST_FLOW_ERROR) {
      const Ref<GstElement> parser(gst_pad_get_parent_element(pad));
      post_warning(parser.get(), {GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE},
                   "a damaged picture is left out");
      flow = GST_FLOW_OK;
    }
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = flow;
    return GST_PAD_PROBE_HANDLED;
  });
}

void identify_codec(GstPad* pad, std::function<void()> link) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad, link = std::move(link)](GstPadProbeInfo* info) {
    if (const char* const codec = codec_of(bytes_of(GST_PAD_PROBE_INFO_BUFFER(info), 0, 8))) {
      const Ref<GstCaps> caps(
          gst_caps_new_simple(codec, "stream-format", G_TYPE_STRING, "byte-stream", nullptr));
      gst_pad_push_event(pad, gst_event_new_caps(caps.get()));
    }
    link();
    return GST_PAD_PROBE_REMOVE;
  });
}

void ReplayFilter::attach(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER,
            [self = shared_from_this(), next = std::optional<std::size_t>()](GstPadProbeInfo* info) mutable {
              // A parser may put headers before a packet, so only its end is the same every time.
              constexpr std::size_t tail_size = 256;
              GstBuffer* const buffer = GST_PAD_PROBE_INFO_BUFFER(info);
              const std::size_t size = gst_buffer_get_size(buffer);
              const std::string tail = bytes_of(buffer, size - std::min(size, tail_size), tail_size);
              return self->is_replayed(std::hash<std::string>()(tail), next) ? GST_PAD_PROBE_DROP
                                                                             : GST_PAD_PROBE_OK;
            });
}

bool ReplayFilter::is_replayed(std::size_t hash, std::optional<std::size_t>& next) {
  // A player starts three segments from the end, and segments last up to about ten seconds.
  constexpr std::size_t max_history = 4096;
  const std::scoped_lock lock(mutex_);
  if (!next) {
    const auto last = std::find(history_.rbegin(), history_.rend(), hash);
    next = last != history_.rend() ? static_cast<std::size_t>(history_.rend() - last) - 1 : history_.size();
  }
  if (*next < history_.size() && history_[*next] == hash) {
    ++*next;
    return true;
  }
  next = std::numeric_limits<std::size_t>::max();
  history_.push_back(hash);
  if (history_.size() > max_history) history_.pop_front();
  return false;
}

}  // namespace ocellus
