#include "pipeline/outputs/copy_output.hpp"

#include <any>
#include <utility>

#include "elements/base/element.hpp"
#include "elements/meta/stream.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {

CopyOutput::CopyOutput(const Source& source, const Output& output, std::string name,
                       std::shared_ptr<PacketFeed> feed)
    : recorder_(std::make_shared<Recorder>(
          std::any_cast<CopyPlan>(find_element_class(output.writer->kind)->check(output.writer->properties)),
          source.name, std::move(name))) {
  recorder_->start(std::move(feed));
}

void CopyOutput::push(GstSample* sample, bool /*is_live*/) {
  GstBuffer* const frame = gst_sample_get_buffer(sample);
  recorder_->on_frame(frame, stream_time(*gst_sample_get_segment(sample), frame));
}

RunningOutput::Report CopyOutput::poll() {
  Recorder::Report own = recorder_->poll();
  Report report{.status = std::move(own.status), .dropped = own.lost};
  if (!own.failure.empty()) report.messages.push_back(std::move(own.failure));
  if (own.has_recovered) report.messages.push_back(message("the output {} works again", report.status.name));
  for (const std::string& warning : own.warnings) report.messages.push_back("warning: " + warning);
  return report;
}

}  // namespace ocellus::pipeline
