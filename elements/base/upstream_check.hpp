#pragma once

#include <gst/gst.h>

#include "elements/base/contract.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Checks that the elements upstream of a running element produce the results that it needs (see
/// contract.hpp). It waits for the first frame, since links such as decodebin's are made only by then. A need
/// that cannot be checked is watched instead, and gets one warning if the frames do not meet it. Only the
/// streaming thread may use this.
class UpstreamCheck {
 public:
  UpstreamCheck(GstElement* element, std::shared_ptr<const Contract> contract)
      : element_(element), contract_(std::move(contract)) {}

  /// Throws if a need can never be met.
  void on_frame(const FrameResults& results);
  void on_end_of_stream();

 private:
  /// A need that the links cannot confirm, and that is compared with each frame's results instead.
  struct Watch {
    /// Its names are the classes or events that no frame has had yet.
    Need need;
    /// The other classes or events that frames have had, which the warning lists.
    Labels seen;
    /// The frames that had other names, or no detector's results.
    int frames = 0;
    bool has_detector = false;
    bool is_done = false;

    void note(const FrameResults& results);
    std::string warning() const;
  };

  void check_links();
  void warn_after(int frames);

  GstElement* element_;
  /// Null once the links have been checked.
  std::shared_ptr<const Contract> contract_;
  std::vector<Watch> watches_;
};

}  // namespace ocellus
