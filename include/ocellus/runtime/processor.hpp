// Adds preprocessing and postprocessing to a model's graph, so that it takes and returns tensors in the
// application's format.
#pragma once

#include "ocellus/runtime/steps.hpp"

namespace OCELLUS_API ocellus {

/// Describes the tensor that the application will pass in. Whatever is not set is taken from the model.
class InputTensor {
 public:
  InputTensor& set_element_type(ElementType type);
  InputTensor& set_shape(PartialShape shape);
  /// Sets the type and the shape from an example tensor.
  InputTensor& set_from(const Tensor& sample);
  InputTensor& set_layout(Layout layout);
  /// For NV12 and I420, give the size of the image rather than of a plane.
  InputTensor& set_spatial_shape(Dimension height, Dimension width);
  InputTensor& set_spatial_dynamic_shape() { return set_spatial_shape({}, {}); }
  /// A format with several planes gets an input for each: NAME/y, then NAME/uv or NAME/u and NAME/v.
  InputTensor& set_color_format(ColorFormat format, ColorMatrix matrix = ColorMatrix::bt601,
                                ColorRange range = ColorRange::limited);
  /// Tells the device what memory the tensor is in. It is stored in the input's runtime info as memory_type.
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

/// Describes the tensor that the application wants as an output.
class OutputTensor {
 public:
  OutputTensor& set_element_type(ElementType type);
  OutputTensor& set_layout(Layout layout);

 private:
  friend class OutputInfo;
  std::optional<ElementType> type_;
  Layout layout_;
};

/// Describes the model's own input or output, where the model does not declare its layout.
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
  /// Returns the new parameters, and the port that replaces `input`.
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

/// Conversions of type and layout are added automatically where they are still needed: after an input's
/// steps, to match the model, and after an output's steps, to match the application's tensor.
class PrePostProcessor {
 public:
  /// The model itself is never changed.
  explicit PrePostProcessor(const Model& model);

  /// The overloads with no argument require a model with exactly one input, or exactly one output.
  InputInfo& input();
  InputInfo& input(std::size_t index);
  InputInfo& input(std::string_view name);
  OutputInfo& output();
  OutputInfo& output(std::size_t index);
  OutputInfo& output(std::string_view name);

  Model build() const;
  /// Describes what build() would do, step by step.
  friend std::string to_string(const PrePostProcessor& processor);

 private:
  Model build(std::string& summary) const;
  InputInfo& info_of_input(const Port& port);
  OutputInfo& info_of_output(const Port& port);

  Model model_;
  /// Keyed by port index. Only the ports that input() or output() was called for have an entry.
  std::map<std::size_t, InputInfo> inputs_;
  std::map<std::size_t, OutputInfo> outputs_;
};

}  // namespace ocellus
