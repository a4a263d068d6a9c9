#pragma once

#include "elements/support/refs.hpp"
#include "pipeline/build/pipeline_parts.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The GstPipeline of one source, with access to the elements that its supervisor needs. The destructor sets
/// it to NULL.
class SourcePipeline {
 public:
  /// Creates the elements and the outputs' folders. Frames are numbered from `first_frame`.
  SourcePipeline(const Source& source, std::int64_t first_frame);
  ~SourcePipeline();
  SourcePipeline(const SourcePipeline&) = delete;
  SourcePipeline& operator=(const SourcePipeline&) = delete;

  GstElement* get() const { return pipeline_.get(); }
  GstBus* bus() const { return GST_ELEMENT_BUS(get()); }
  /// The element or bin that reads and decodes the source.
  GstElement* reader() const { return reader_.get(); }
  /// The pad where frames enter the steps, and the pad where they leave for the outputs.
  GstPad* decoded() const { return decoded_.get(); }
  GstPad* analysed() const { return analysed_.get(); }
  Ref<GstPad> pad_of(const std::string& element, const char* pad) const;
  PipelineParts parts() const;

  /// The output whose last element posted the message, or null.
  const Output* output_of(GstMessage* message) const;

 private:
  const Source& source_;
  Ref<GstElement> pipeline_;
  Ref<GstElement> reader_;
  Ref<GstPad> decoded_;
  Ref<GstPad> analysed_;
};

}  // namespace ocellus::pipeline
