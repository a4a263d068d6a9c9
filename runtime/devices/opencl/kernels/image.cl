// Resizes, converts and normalises an image as reference_image_to_tensor() does, one work-item per pixel.

float sample_of(const struct PixelChannel* channel, global const uchar* pixels, int x, int y) {
  return pixels[channel->first + (y >> channel->y_shift) * channel->stride +
                (x >> channel->x_shift) * channel->step];
}

float3 rgb_at(const struct ImageArgs* args, global const uchar* pixels, int x, int y) {
  const float3 raw =
      (float3)(sample_of(&args->channels[0], pixels, x, y), sample_of(&args->channels[1], pixels, x, y),
               sample_of(&args->channels[2], pixels, x, y));
  if (!args->is_yuv) return raw;
  const float luma = (raw.x - args->yuv[0]) * args->yuv[1];
  const float u = raw.y - 128;
  const float v = raw.z - 128;
  return clamp(luma + (float3)(args->yuv[2] * v, args->yuv[3] * u + args->yuv[4] * v, args->yuv[5] * u), 0.0F,
               255.0F);
}

// Returns the two source pixels to interpolate, and sets `share` to the weight of the second. It computes in
// integers, because a float is not precise enough for large frames.
int2 taps_at(int position, int target_size, int source_start, int source_size, float* share) {
  const int unit = 2 * target_size;
  const int centre = clamp((2 * position + 1) * source_size - target_size, 0, (source_size - 1) * unit);
  *share = (float)(centre % unit) / unit;
  return source_start + centre / unit + (int2)(0, centre % unit > 0);
}

KERNEL image_to_tensor(struct ImageArgs args, TENSOR(pixels), TENSOR(output)) {
  const int at = get_global_id(0);
  if (at >= args.width * args.height) return;
  const int x = at % args.width - args.target[0];
  const int y = at / args.width - args.target[1];
  const bool inside = x >= 0 && x < args.target[2] && y >= 0 && y < args.target[3];
  float3 rgb = 0;
  if (inside) {
    float right, lower;
    const int2 xs = taps_at(x, args.target[2], args.source[0], args.source[2], &right);
    const int2 ys = taps_at(y, args.target[3], args.source[1], args.source[3], &lower);
    global const uchar* from = ELEMENTS(uchar, pixels);
    rgb = mix(mix(rgb_at(&args, from, xs.x, ys.x), rgb_at(&args, from, xs.y, ys.x), right),
              mix(rgb_at(&args, from, xs.x, ys.y), rgb_at(&args, from, xs.y, ys.y), right), lower);
  }
  for (int c = 0; c < 3; ++c) {
    if (c >= args.planes) continue;
    const float value =
        inside ? dot(rgb, (float3)(args.mixes[c].weights[0], args.mixes[c].weights[1], args.mixes[c].weights[2])) : args.pad[c];
    ELEMENTS(float, output)
    [at * args.pixel_step + c * args.plane_step] = (value - args.mean[c]) / args.scale[c];
  }
}
