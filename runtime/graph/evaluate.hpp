// What the executor and the ops with bodies share with the reference evaluation.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// As evaluate(), whatever shapes the parameters declare.
std::vector<Tensor> evaluate_body(const Model& body, Tensors inputs);
/// What the outputs would be if the parameters were `inputs`, whatever they declare. The model is not
/// changed.
std::vector<TensorInfo> infer_outputs(const Model& model, Infos inputs);

/// False while its shape is not known.
inline bool has_no_elements(const TensorInfo& info) {
  return info.shape.is_static() && element_count(info.shape.to_shape()) == 0;
}

/// An error unless `tensor` may stand for `port`.
void expect_fit(const Port& port, const Tensor& tensor);
/// Copies each result into the caller's tensor, which must have its type.
void copy_results(Tensors results, Tensors outputs);

}  // namespace ocellus
