// Ops whose every result mixes a window of the input. A work-item gives one result, and neighbours differ in
// the innermost axis, so they coalesce both with channels last and with channels first.

struct Spot {
  int outer;
  int at[3];
  int inner;
};

struct Spot own_spot(const struct Volume *v) {
  struct Spot spot;
  int rest = get_global_id(0);
  spot.inner = rest % v->inner;
  rest /= v->inner;
  for (int axis = 2; axis >= 0; --axis) {
    spot.at[axis] = rest % v->out[axis];
    rest /= v->out[axis];
  }
  spot.outer = rest;
  return spot;
}

int input_pixel(const struct Volume *v, int outer, int z, int y, int x) {
  return ((outer * v->in[0] + z) * v->in[1] + y) * v->in[2] + x;
}

int own_output(const struct Volume *v, int pitch) {
  return (int)get_global_id(0) / v->inner * pitch + (int)get_global_id(0) % v->inner;
}

int tap_position(const struct Volume *v, const struct Spot *spot, int axis, int tap) {
  return spot->at[axis] * v->strides[axis] - v->pads_begin[axis] + tap * v->dilations[axis];
}

KERNEL pool(struct Volume v, int averages, int counts_padding, struct Pitches pitches, TENSOR(input),
            TENSOR(output)) {
  if (get_global_id(0) >= v.count) return;
  const struct Spot spot = own_spot(&v);
  float result = averages ? 0 : -FLT_MAX;
  int found = 0;
  int padded = 0;
  for (int i = 0; i < v.taps[0]; ++i) {
    const int z = tap_position(&v, &spot, 0, i);
    for (int j = 0; j < v.taps[1]; ++j) {
      const int y = tap_position(&v, &spot, 1, j);
      for (int k = 0; k < v.taps[2]; ++k) {
        const int x = tap_position(&v, &spot, 2, k);
        padded += z < v.in[0] + v.pads_end[0] && y < v.in[1] + v.pads_end[1] && x < v.in[2] + v.pads_end[2];
        if (z < 0 || z >= v.in[0] || y < 0 || y >= v.in[1] || x < 0 || x >= v.in[2]) continue;
        const float value = ELEMENTS(float, input)[input_pixel(&v, spot.outer, z, y, x) * pitches.input + spot.inner];
        result = averages ? result + value : found == 0 || value > result ? value : result;
        ++found;
      }
    }
  }
  if (averages) result /= max(counts_padding ? padded : found, 1);
  ELEMENTS(float, output)[own_output(&v, pitches.output)] = result;
}

// The two tables hold each axis's taps in turn, as ResizeTaps does.
KERNEL resize(struct Volume v, TENSOR(indices), TENSOR(weights), struct Pitches pitches, TENSOR(input),
              TENSOR(output)) {
  if (get_global_id(0) >= v.count) return;
  const struct Spot spot = own_spot(&v);
  global const int *index = ELEMENTS(int, indices);
  global const float *weight = ELEMENTS(float, weights);
  const int first_z = spot.at[0] * v.taps[0];
  const int first_y = v.out[0] * v.taps[0] + spot.at[1] * v.taps[1];
  const int first_x = v.out[0] * v.taps[0] + v.out[1] * v.taps[1] + spot.at[2] * v.taps[2];
  float sum = 0;
  for (int i = first_z; i < first_z + v.taps[0]; ++i) {
    for (int j = first_y; j < first_y + v.taps[1]; ++j) {
      for (int k = first_x; k < first_x + v.taps[2]; ++k) {
        const int pixel = input_pixel(&v, spot.outer, index[i], index[j], index[k]);
        sum += weight[i] * weight[j] * weight[k] * ELEMENTS(float, input)[pixel * pitches.input + spot.inner];
      }
    }
  }
  ELEMENTS(float, output)[own_output(&v, pitches.output)] = sum;
}

// The input position that a tap joins to this result, or -1.
int joined_position(const struct Volume *v, const struct Spot *spot, int transposed, int axis, int tap) {
  const int reach = spot->at[axis] + v->pads_begin[axis] - tap * v->dilations[axis];
  if (transposed && reach % v->strides[axis] != 0) return -1;
  const int position = transposed ? reach / v->strides[axis] : tap_position(v, spot, axis, tap);
  return position < v->in[axis] ? position : -1;
}

// Channels first, for three dimensions and for weights that are computed. Channels and filters are one group's.
KERNEL convolve_planes(struct Volume v, int transposed, int groups, int channels, int filters, int has_bias,
                       TENSOR(input), TENSOR(weights), TENSOR(bias), TENSOR(output)) {
  if (get_global_id(0) >= v.count) return;
  const struct Spot spot = own_spot(&v);
  const int filter = spot.outer % (groups * filters);
  float sum = has_bias ? ELEMENTS(float, bias)[filter] : 0;
  for (int c = 0; c < channels; ++c) {
    const int pair = transposed ? (filter / filters * channels + c) * filters + filter % filters : filter * channels + c;
    global const float *weight = ELEMENTS(float, weights) + pair * v.taps[0] * v.taps[1] * v.taps[2];
    for (int i = 0; i < v.taps[0]; ++i) {
      const int z = joined_position(&v, &spot, transposed, 0, i);
      for (int j = 0; j < v.taps[1]; ++j) {
        const int y = joined_position(&v, &spot, transposed, 1, j);
        for (int k = 0; k < v.taps[2]; ++k, ++weight) {
          const int x = joined_position(&v, &spot, transposed, 2, k);
          if (z >= 0 && y >= 0 && x >= 0)
            sum += *weight * ELEMENTS(float, input)[input_pixel(&v, spot.outer / filters * channels + c, z, y, x)];
        }
      }
    }
  }
  ELEMENTS(float, output)[get_global_id(0)] = sum;
}
