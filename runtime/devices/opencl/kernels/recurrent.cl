// The steps of an RNN, a GRU or an LSTM, which have 1, 3 and 4 gates. See op::Recurrent for the layouts.

float clipped(const struct RecurrentArgs* s, float x) {
  return s->clip > 0 ? clamp(x, -s->clip, s->clip) : x;
}

float gate(const struct RecurrentArgs* s, float x) { return 1 / (1 + exp(-clipped(s, x))); }

// The dot product of the state and one row of R. R is transposed, so that adjacent work-items read adjacent
// weights.
float recurrent_dot(const struct RecurrentArgs* s, global const float* r, global const float* state,
                    int row) {
  float sum = 0;
  for (int k = 0; k < s->size; ++k) sum += state[k] * r[k * s->gates * s->size + row];
  return sum;
}

// A work-group runs all the steps for one direction of one sample. `projected` is X times W. `hidden` and
// `cell` hold the initial state on entry. `scratch` has room for one step's gates.
KERNEL recur(struct RecurrentArgs s, TENSOR(projected), TENSOR(weights), TENSOR(biases), TENSOR(lengths),
             TENSOR(scratch), TENSOR(output), TENSOR(hidden), TENSOR(cell)) {
  const int item = get_local_id(0);
  const int run = get_group_id(0);
  const int sample = run / s.directions;
  const int direction = run % s.directions;
  const int size = s.size;
  const int rows = s.gates * size;
  const int length = ELEMENTS(int, lengths)[sample];
  global const float* r = ELEMENTS(float, weights) + direction * size * rows;
  global const float* bias = ELEMENTS(float, biases) + 2 * direction * rows;
  global float* gates = ELEMENTS(float, scratch) + run * rows;
  global float* h = ELEMENTS(float, hidden) + run * size;
  global float* c = ELEMENTS(float, cell) + run * size;
  global float* y = ELEMENTS(float, output) + run * s.steps * size;
  const bool is_gru = s.gates == 3;

  for (int i = length * size + item; i < s.steps * size; i += group_size) y[i] = 0;
  for (int step = 0; step < length; ++step) {
    const int time = s.reversed || direction == 1 ? length - 1 - step : step;
    global const float* x =
        ELEMENTS(float, projected) + ((sample * s.steps + time) * s.directions + direction) * rows;
    for (int row = item; row < (is_gru ? 2 * size : rows); row += group_size) {
      const float sum = x[row] + bias[row] + recurrent_dot(&s, r, h, row) + bias[rows + row];
      // A GRU's reset gate is stored already multiplied by the state, unless linear_before_reset is set.
      const float factor = is_gru && row >= size && !s.linear_before_reset ? h[row - size] : 1;
      gates[row] = is_gru ? gate(&s, sum) * factor : sum;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int row = 2 * size + item; is_gru && row < rows; row += group_size) {
      const float recurrent =
          recurrent_dot(&s, r, s.linear_before_reset ? h : gates + size, row) + bias[rows + row];
      gates[row] = x[row] + bias[row] + (s.linear_before_reset ? gates[row - size] * recurrent : recurrent);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int i = item; i < size; i += group_size) {
      const float candidate = tanh(clipped(&s, gates[rows - size + i]));
      if (s.gates == 4) {
        c[i] = gate(&s, gates[2 * size + i]) * c[i] + gate(&s, gates[i]) * candidate;
        h[i] = gate(&s, gates[size + i]) * tanh(c[i]);
      } else {
        h[i] = is_gru ? (1 - gates[i]) * candidate + gates[i] * h[i] : candidate;
      }
      y[time * size + i] = h[i];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
