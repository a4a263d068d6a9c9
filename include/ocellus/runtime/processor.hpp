// Builds pre- and post-processing into a model, so that it takes and gives tensors as the application has
// them.
#pragma once

#include "ocellus/runtime/steps.hpp"

namespace OCELLUS_API ocellus {

/// What the application's input tensor is like. Whatever is not set follows from the model.
class InputTensor {
 public:
  InputTensor& set_element_type(ElementType type);
  InputTensor& set_shape(PartialShape shape);
  /// The type and the shape of a sample.
  InputTensor& set_from(const Tensor& sample);
  InputTensor& set_layout(Layout layout);
  /// For NV12 and I420, the size of the picture rather than of a plane.
  InputTensor& set_spatial_shape(Dimension height, Dimension width);
  InputTensor& set_spatial_dynamic_shape() { return set_spatial_shape({}, {}); }
  /// A format with several planes gets an input for each: NAME/y, then NAME/uv or NAME/u and NAME/v.
  InputTensor& set_color_format(ColorFormat format, ColorMatrix matrix = ColorMatrix::bt601,
                                ColorRange range = ColorRange::limited);
  /// A note for the device, in the input's runtime info as memory_type.
  InputTensor& set_memory_type(std::string type);

 private:
  friend class InputInfo;
  std::optional<ElementType> type_;
  std::optional<PartialShape> shape_;
  std::optional<std::pair<Dimension, Dimension>> size_;
  Layout layout_;
  Colors colors_;
  std::string memory_type_;
};

/// What the application wants an output to be like.
class OutputTensor {
 public:
  OutputTensor& set_element_type(ElementType type);
  OutputTensor& set_layout(Layout layout);

 private:
  friend class OutputInfo;
  std::optional<ElementType> type_;
  Layout layout_;
};

/// What the model's own input or output is like, where the model does not say.
class ModelSide {
 public:
  ModelSide& set_layout(Layout layout);
  /// The layout that was set, else the port's.
  Layout layout_of(const Port& port) const { return layout_.empty() ? port.layout() : layout_; }

 private:
  Layout layout_;
};

class InputInfo {
 public:
  InputTensor& tensor() { return tensor_; }
  Steps& preprocess() { return steps_; }
  ModelSide& model() { return model_; }

 private:
  friend class PrePostProcessor;
  /// Gives the new parameters and what takes over from `input`.
  std::pair<Nodes, Port> build(const Port& input, std::string& summary) const;
  Nodes make_parameters(const Port& input, Flow& flow) const;

  InputTensor tensor_;
  Steps steps_;
  ModelSide model_;
};

class OutputInfo {
 public:
  ModelSide& model() { return model_; }
  Steps& postprocess() { return steps_; }
  OutputTensor& tensor() { return tensor_; }

 private:
  friend class PrePostProcessor;
  void build(const Port& output, std::string& summary) const;

  ModelSide model_;
  Steps steps_;
  OutputTensor tensor_;
};

/// After an input's steps come conversions to the model's type and layout, and after an output's to the
/// tensor's, where they still differ.
class PrePostProcessor {
 public:
  /// The model itself is never changed.
  explicit PrePostProcessor(const Model& model);

  /// With no argument: the only one.
  InputInfo& input();
  InputInfo& input(std::size_t index);
  InputInfo& input(std::string_view name);
  OutputInfo& output();
  OutputInfo& output(std::size_t index);
  OutputInfo& output(std::string_view name);

  Model build() const;
  /// What build() would do, step by step.
  friend std::string to_string(const PrePostProcessor& processor);

 private:
  Model build(std::string& summary) const;
  InputInfo& info_of_input(const Port& port);
  OutputInfo& info_of_output(const Port& port);

  Model model_;
  /// By index. Only those that were asked for are here.
  std::map<std::size_t, InputInfo> inputs_;
  std::map<std::size_t, OutputInfo> outputs_;
};

}  // namespace ocellus
