// Ops that compute each result from a window of the input. A work-item computes one result. Adjacent
// work-items differ in the innermost axis, so accesses coalesce for both channels-last and channels-first
// data.

struct OutputIndex {
  int outer;
  int at[3];
  int inner;
};

struct OutputIndex output_index(const struct WindowShape* v) {
  struct OutputIndex out_index;
  int rest = get_global_id(0);
  out_index.inner = rest % v->inner;
  rest /= v->inner;
  for (int axis = 2; axis >= 0; --axis) {
    out_index.at[axis] = rest % v->out[axis];
    rest /= v->out[axis];
  }
  out_index.outer = rest;
  return out_index;
}

int input_pixel(const struct WindowShape* v, int outer, int z, int y, int x) {
  return ((outer * v->in[0] + z) * v->in[1] + y) * v->in[2] + x;
}

int result_offset(const struct WindowShape* v, int pitch) {
  return (int)get_global_id(0) / v->inner * pitch + (int)get_global_id(0) % v->inner;
}

int tap_position(const struct WindowShape* v, const struct OutputIndex* out_index, int axis, int tap) {
  return out_index->at[axis] * v->strides[axis] - v->pads_begin[axis] + tap * v->dilations[axis];
}

KERNEL pool(struct WindowShape v, int averages, int counts_padding, struct Pitches pitches, TENSOR(input),
            TENSOR(output)) {
  if (get_global_id(0) >= v.count) return;
  const struct OutputIndex out_index = output_index(&v);
  float result = averages ? 0 : -FLT_MAX;
  int found = 0;
  int padded = 0;
  for (int i = 0; i < v.taps[0]; ++i) {
    const int z = tap_position(&v, &out_index, 0, i);
    for (int j = 0; j < v.taps[1]; ++j) {
      const int y = tap_position(&v, &out_index, 1, j);
      for (int k = 0; k < v.taps[2]; ++k) {
        const int x = tap_position(&v, &out_index, 2, k);
        padded += z < v.in[0] + v.pads_end[0] && y < v.in[1] + v.pads_end[1] && x < v.in[2] + v.pads_end[2];
        if (z < 0 || z >= v.in[0] || y < 0 || y >= v.in[1] || x < 0 || x >= v.in[2]) continue;
        const float value = ELEMENTS(
            float, input)[input_pixel(&v, out_index.outer, z, y, x) * pitches.input + out_index.inner];
        result = averages ? result + value : found == 0 || value > result ? value : result;
        ++found;
      }
    }
  }
  if (averages) result /= max(counts_padding ? padded : found, 1);
  ELEMENTS(float, output)[result_offset(&v, pitches.output)] = result;
}

// The two tables hold each axis's taps in turn, as ResizeTaps does.
KERNEL resize(struct WindowShape v, TENSOR(indices), TENSOR(weights), struct Pitches pitches, TENSOR(input),
              TENSOR(output)) {
  if (get_global_id(0) >= v.count) return;
  const struct OutputIndex out_index = output_index(&v);
  global const int* index = ELEMENTS(int, indices);
  global const float* weight = ELEMENTS(float, weights);
  const int first_z = out_index.at[0] * v.taps[0];
  const int first_y = v.out[0] * v.taps[0] + out_index.at[1] * v.taps[1];
  const int first_x = v.out[0] * v.taps[0] + v.out[1] * v.taps[1] + out_index.at[2] * v.taps[2];
  float sum = 0;
  for (int i = first_z; i < first_z + v.taps[0]; ++i) {
    for (int j = first_y; j < first_y + v.taps[1]; ++j) {
      for (int k = first_x; k < first_x + v.taps[2]; ++k) {
        const int pixel = input_pixel(&v, out_index.outer, index[i], index[j], index[k]);
        sum += weight[i] * weight[j] * weight[k] *
               ELEMENTS(float, input)[pixel * pitches.input + out_index.inner];
      }
    }
  }
  ELEMENTS(float, output)[result_offset(&v, pitches.output)] = sum;
}

// The input position that contributes to this result through a tap, or a negative value if there is none.
int source_position(const struct WindowShape* v, const struct OutputIndex* out_index, int transposed,
                    int axis, int tap) {
  const int reach = out_index->at[axis] + v->pads_begin[axis] - tap * v->dilations[axis];
  if (transposed && reach % v->strides[axis] != 0) return -1;
  const int position = transposed ? reach / v->strides[axis] : tap_position(v, out_index, axis, tap);
  return position < v->in[axis] ? position : -1;
}

// Channels-first convolution, for three dimensions and for weights that are not constant. `channels` and
// `filters` are per group.
KERNEL convolve_planes(struct WindowShape v, int transposed, int groups, int channels, int filters,
                       int has_bias, TENSOR(input), TENSOR(weights), TENSOR(bias), TENSOR(output)) {
  if (get_global_id(0) >= v.count) return;
  const struct OutputIndex out_index = output_index(&v);
  const int filter = out_index.outer % (groups * filters);
  float sum = has_bias ? ELEMENTS(float, bias)[filter] : 0;
  for (int c = 0; c < channels; ++c) {
    const int pair =
        transposed ? (filter / filters * channels + c) * filters + filter % filters : filter * channels + c;
    global const float* weight = ELEMENTS(float, weights) + pair * v.taps[0] * v.taps[1] * v.taps[2];
    for (int i = 0; i < v.taps[0]; ++i) {
      const int z = source_position(&v, &out_index, transposed, 0, i);
      for (int j = 0; j < v.taps[1]; ++j) {
        const int y = source_position(&v, &out_index, transposed, 1, j);
        for (int k = 0; k < v.taps[2]; ++k, ++weight) {
          const int x = source_position(&v, &out_index, transposed, 2, k);
          if (z >= 0 && y >= 0 && x >= 0)
            sum += *weight *
                   ELEMENTS(float, input)[input_pixel(&v, out_index.outer / filters * channels + c, z, y, x)];
        }
      }
    }
  }
  ELEMENTS(float, output)[get_global_id(0)] = sum;
}
