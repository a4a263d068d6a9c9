// What `ocellus bench` feeds a model. It matters, since a detector's time depends on how much it finds.
#pragma once

#include "models/resolve.hpp"
#include "runtime/prepost/builtin_processing.hpp"

namespace ocellus::command {

/// The least and the greatest value that a pixel can have in a tensor of this format.
std::pair<float, float> range_of(const ImageTensorFormat& format);

class BenchInputs {
 public:
  /// `arguments` are those of --input, and `name` is the MODEL argument. For a picture, `model` is replaced
  /// by the model as the elements run it.
  BenchInputs(const std::vector<std::string>& arguments, const std::string& name, Model& model);

  /// Reads the files. Where an input's size is dynamic, it becomes its file's.
  void read_files(Model& model);
  /// Keeps an image input from becoming u8 by default, if that type cannot hold its values.
  Precisions with_own_types(Precisions precisions, const Model& model) const;
  /// Fills an input from its file, or else with noise: in the range that pixels or sound have for the model,
  /// if that is known. Integers other than u8 stay zero, because they may be indices.
  void fill(std::size_t input, const Tensor& tensor) const;

 private:
  Tensor preprocessed(const std::string& file, const PartialShape& shape) const;

  /// The input that takes images or sound, and how.
  std::optional<std::size_t> data_;
  std::shared_ptr<const ImageInput> image_;
  std::vector<std::string> files_;
  std::vector<Tensor> tensors_;
};

}  // namespace ocellus::command
