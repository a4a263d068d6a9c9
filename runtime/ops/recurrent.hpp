#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// A recurrent layer over a sequence, in D directions with G gates of size H.
///
/// Inputs: X [N, T, I], W [D, G*H, I], R [D, G*H, H], bias [D, 2*G*H] (W's, then R's), the sequence lengths
/// [N], the initial hidden state [N, D, H], and for an LSTM the initial cell state [N, D, H] and optionally
/// peepholes [D, 3*H]. Outputs: Y [N, D, T, H], the last hidden state, and for an LSTM the last cell state.
/// Gates are in ONNX's order: input, output, forget, cell for an LSTM; update, reset, hidden for a GRU.
struct Recurrent {
  enum class Cell : std::uint8_t { rnn, gru, lstm };
  enum class Direction : std::uint8_t { forward, reverse, bidirectional };

  Cell cell = Cell::lstm;
  Direction direction = Direction::forward;
  /// UnaryKind values with their alphas and betas, for each direction in turn. Empty means the cell's
  /// defaults.
  std::vector<std::int64_t> activations;
  std::vector<float> alphas;
  std::vector<float> betas;
  /// 0 means no clipping.
  float clip = 0;
  bool linear_before_reset = false;  ///< GRU only: apply the reset gate after the product with R.

  /// The op type name, which depends on the cell: RNNSequence, GRUSequence or LSTMSequence.
  std::string_view name() const;
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
