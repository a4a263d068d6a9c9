#pragma once

#include "elements/base/sync_element.hpp"
#include "elements/packets/packet_tap.hpp"
#include "elements/packets/recorder.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// What ocellusrecord and ocellusclip do. Buffers pass through unchanged. The video that is copied is that of
/// the ocellussrc upstream or, if the element's own input is compressed, that input.
class CopyElement : public SyncElement {
 public:
  CopyElement(const CopyPlan& plan, GstElement* element);
  ~CopyElement() override;

  void process(const Frame& frame) override;
  void end_of_stream() override;

 private:
  /// Returns false if no ocellussrc is upstream.
  bool follow_source();
  void follow_input(const Frame& frame);
  void finish();
  /// Posts what has happened, and throws if the recorder has failed.
  void post_report();

  const CopyPlan plan_;
  GstElement* const element_;
  const Ref<GstPad> sink_;
  std::shared_ptr<Recorder> recorder_;
  /// Null until the video has been found.
  std::shared_ptr<PacketFeed> feed_;
  /// Set if the input is copied.
  std::optional<PacketTap> tap_;
  std::int64_t lost_ = 0;
};

}  // namespace ocellus
