#include "elements/src/picture_sequence.hpp"

#include <gst/base/gsttypefindhelper.h>

#include <memory>
#include <string>
#include <vector>

#include "elements/src/still_picture.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/picture_folder.hpp"
#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

DecodedFrame read_picture(const std::filesystem::path& file) {
  gchar* data = nullptr;
  gsize size = 0;
  g_autoptr(GError) error = nullptr;
  if (!g_file_get_contents(file.c_str(), &data, &size, &error))
    fail_as(ErrorKind::read, "{}", error->message);
  const Ref<GstBuffer> bytes(gst_buffer_new_wrapped(data, size));
  const Ref<GstCaps> caps(size > 0 ? gst_type_find_helper_for_buffer(nullptr, bytes.get(), nullptr)
                                   : nullptr);
  const std::string type = caps ? gst_structure_get_name(gst_caps_get_structure(caps.get(), 0)) : "";
  if (!StillPicture::reads(type)) fail_as(ErrorKind::format, "it is not a picture");
  StillPicture picture(type);
  picture.write(bytes.get());
  return picture.finish();
}

struct Sequence {
  std::vector<std::filesystem::path> pictures;
  /// The frame rate, as a fraction.
  int frames = 0;
  int seconds = 1;
  std::size_t next = 0;

  GstClockTime time_of(std::size_t index) const {
    return gst_util_uint64_scale_int(index * GST_SECOND, seconds, frames);
  }

  void push_next(GstElement* appsrc) {
    GstFlowReturn flow = GST_FLOW_OK;
    if (next == pictures.size()) return g_signal_emit_by_name(appsrc, "end-of-stream", &flow);
    const std::filesystem::path& file = pictures[next];
    const DecodedFrame frame =
        with_context([&] { return file.filename().string(); }, [&] { return read_picture(file); });
    const Ref<GstCaps> caps(gst_caps_copy(frame.caps.get()));
    gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, frames, seconds, nullptr);
    g_object_set(appsrc, "caps", caps.get(), nullptr);
    frame.buffer->pts = time_of(next);
    frame.buffer->duration = time_of(next + 1) - time_of(next);
    ++next;
    g_signal_emit_by_name(appsrc, "push-buffer", frame.buffer.get(), &flow);
  }
};

}  // namespace

void feed_picture_sequence(GstElement* appsrc, const std::filesystem::path& folder, double frame_rate) {
  auto sequence = std::make_unique<Sequence>();
  sequence->pictures = pictures_in_order(folder);
  gst_util_double_to_fraction(frame_rate, &sequence->frames, &sequence->seconds);
  g_object_set(appsrc, "format", GST_FORMAT_TIME, "duration", sequence->time_of(sequence->pictures.size()),
               nullptr);
  const auto on_need = +[](GstElement* source, guint /*bytes*/, Sequence* self) {
    guarded(source, [&] { self->push_next(source); });
  };
  const auto destroy = +[](gpointer self, GClosure* /*closure*/) { delete static_cast<Sequence*>(self); };
  g_signal_connect_data(appsrc, "need-data", G_CALLBACK(on_need), sequence.release(), destroy, {});
}

}  // namespace ocellus
