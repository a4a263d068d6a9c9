#pragma once

#include "elements/support/refs.hpp"
#include "pipeline/build/pipeline_parts.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The GstPipeline that reads one source and runs its steps. It has no outputs. The destructor sets it to
/// NULL.
class SourcePipeline {
 public:
  /// Creates the elements. Frames are numbered from `first_frame`.
  SourcePipeline(const Source& source, std::int64_t first_frame);
  ~SourcePipeline();
  SourcePipeline(const SourcePipeline&) = delete;
  SourcePipeline& operator=(const SourcePipeline&) = delete;

  GstElement* get() const { return pipeline_.get(); }
  GstBus* bus() const { return GST_ELEMENT_BUS(get()); }
  /// The ocellussrc, or the appsrc of a source whose frames the application pushes.
  GstElement* reader() const { return reader_.get(); }
  const PipelineParts& parts() const { return parts_; }

 private:
  Ref<GstElement> pipeline_;
  Ref<GstElement> reader_;
  PipelineParts parts_;
};

}  // namespace ocellus::pipeline
