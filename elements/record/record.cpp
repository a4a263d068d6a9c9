// ocellusrecord: copies a source's compressed video to a series of files, with no re-encoding.
//
//   gst-launch-1.0 -e ocellussrc uri=rtsp://camera/stream ! ocellusrecord path='rec/{time}.mp4' ! fakesink
#include "elements/packets/copy_element.hpp"

namespace ocellus {
namespace {

class Record : public CopyElement {
 public:
  static constexpr ElementInfo info{"record", "Ocellus recorder",
                                    "Copies the source's H.264, H.265 or Motion JPEG to a series of files",
                                    Media::any};
  struct Settings : CopySettings {
    Settings() { segment = 60; }
  };

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("path", &Settings::path,
             "An .mp4 or .mkv file, in which {time}, {date} and {stream} are filled in")
        .fills({"time", "date", "stream"})
        .require();
    table
        .add("segment", &Settings::segment, "Start a new file at the first key frame after this many seconds")
        .in(Unit::seconds)
        .range(0.1, 86400);
    table.include<CopySettings>();
  }

  static CopyPlan prepare(const Settings& settings) { return CopyPlan(settings); }

  using CopyElement::CopyElement;
};

}  // namespace

ElementClass record_element() { return describe_element<Record>(); }

}  // namespace ocellus
