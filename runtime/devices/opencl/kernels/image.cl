// reference_image_to_tensor(), with a work-item for each pixel of the tensor.

float sample_of(const struct PixelChannel *channel, global const uchar *pixels, int x, int y) {
  return pixels[channel->first + (y >> channel->y_shift) * channel->stride + (x >> channel->x_shift) * channel->step];
}

float3 rgb_at(const struct Cutting *cut, global const uchar *pixels, int x, int y) {
  const float3 raw = (float3)(sample_of(&cut->channels[0], pixels, x, y), sample_of(&cut->channels[1], pixels, x, y),
                              sample_of(&cut->channels[2], pixels, x, y));
  if (!cut->is_yuv) return raw;
  const float luma = (raw.x - cut->yuv[0]) * cut->yuv[1];
  const float u = raw.y - 128;
  const float v = raw.z - 128;
  return clamp(luma + (float3)(cut->yuv[2] * v, cut->yuv[3] * u + cut->yuv[4] * v, cut->yuv[5] * u), 0.0F, 255.0F);
}

// The two source pixels, and the share of the second. In integers, since a float is too short for large frames.
int2 taps_at(int position, int target_size, int source_start, int source_size, float *share) {
  const int unit = 2 * target_size;
  const int centre = clamp((2 * position + 1) * source_size - target_size, 0, (source_size - 1) * unit);
  *share = (float)(centre % unit) / unit;
  return source_start + centre / unit + (int2)(0, centre % unit > 0);
}

KERNEL image_to_tensor(struct Cutting cut, TENSOR(pixels), TENSOR(output)) {
  const int at = get_global_id(0);
  if (at >= cut.width * cut.height) return;
  const int x = at % cut.width - cut.target[0];
  const int y = at / cut.width - cut.target[1];
  const bool inside = x >= 0 && x < cut.target[2] && y >= 0 && y < cut.target[3];
  float3 rgb = 0;
  if (inside) {
    float right, lower;
    const int2 xs = taps_at(x, cut.target[2], cut.source[0], cut.source[2], &right);
    const int2 ys = taps_at(y, cut.target[3], cut.source[1], cut.source[3], &lower);
    global const uchar *from = ELEMENTS(uchar, pixels);
    rgb = mix(mix(rgb_at(&cut, from, xs.x, ys.x), rgb_at(&cut, from, xs.y, ys.x), right),
              mix(rgb_at(&cut, from, xs.x, ys.y), rgb_at(&cut, from, xs.y, ys.y), right), lower);
  }
  for (int c = 0; c < 3; ++c) {
    if (c >= cut.planes) continue;
    const float value = inside ? dot(rgb, (float3)(cut.mix[c][0], cut.mix[c][1], cut.mix[c][2])) : cut.pad[c];
    ELEMENTS(float, output)[at * cut.pixel_step + c * cut.plane_step] = (value - cut.mean[c]) / cut.scale[c];
  }
}
