// Helpers shared by the reference evaluator, the executor and the ops that have a body (If, Loop).
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Like evaluate(), but does not check the inputs against the shapes that the parameters declare.
std::vector<Tensor> evaluate_body(const Model& body, Tensors inputs);
/// Infers the outputs for `inputs`, ignoring what the parameters declare. The model is not changed.
std::vector<TensorInfo> infer_outputs(const Model& model, Infos inputs);

/// True if the shape is static and has no elements.
inline bool has_no_elements(const TensorInfo& info) {
  return info.shape.is_static() && element_count(info.shape.to_shape()) == 0;
}

/// Throws unless the type and shape of `tensor` are compatible with those that `port` declares.
void expect_fit(const Port& port, const Tensor& tensor);
/// Copies each result into the caller's output tensor, which must have the same element type.
void copy_results(Tensors results, Tensors outputs);

}  // namespace ocellus
