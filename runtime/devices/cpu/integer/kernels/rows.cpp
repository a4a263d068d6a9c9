#include "runtime/devices/cpu/integer/kernels/rows.hpp"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/integer/kernels/rows.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/integer/kernels/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

/// One vector of columns of quantize_rows()'s table. A value's byte is finish(x, start(x)).
struct QuantizerColumns {
  /// For Arm, GCC would compile an implicit constructor for another target than that of the vectors.
  HWY_INLINE QuantizerColumns() {}
  HWY_INLINE void load(ConstRows table) {
    scale = Whole().load(table.row(byte_scale));
    shift = Whole().load(table.row(byte_shift));
    lowest = Whole().load(table.row(byte_lowest));
    highest = Whole().load(table.row(byte_highest));
    zero = nearest(Whole().load(table.row(byte_zero)));
  }
  HWY_INLINE Vector start(const Vector x) const { return hn::MulAdd(x, scale, shift); }
  HWY_INLINE Sums finish(Vector /*x*/, Vector level) const {
    return nearest(hn::Min(hn::Max(level, lowest), highest)) + zero;
  }

  Vector scale;
  Vector shift;
  Vector lowest;
  Vector highest;
  Sums zero;
};

/// The same, for the swish of each value. Saturation applies the lower limit.
struct SwishColumns {
  HWY_INLINE SwishColumns() {}  // Explicit for the same reason.
  HWY_INLINE void load(ConstRows table) {
    const Vector zero = Whole().load(table.row(byte_zero));
    scale = Whole().load(table.row(byte_scale));
    shift = Whole().load(table.row(byte_shift)) + zero;
    highest = Whole().load(table.row(byte_highest)) + zero;
  }
  /// 1 + e^-x, as by Exponential, but with a cubic. Clamping the bits as integers leaves the FMA units free.
  HWY_INLINE static Vector start(Vector x) {
    const hn::RebindToUnsigned<Floats> bits;
    const Sums below = hn::Min(hn::BitCast(SumLanes(), x), hn::BitCast(SumLanes(), splat(80)));
    const Vector clamped =
        hn::BitCast(Floats(), hn::Min(hn::BitCast(bits, below), hn::BitCast(bits, splat(-80))));
    const Vector magic = splat(rounding_addend + 127);
    const Vector shifted = hn::MulAdd(clamped, splat(-1.44269504F), magic);
    const Vector f = hn::MulSub(clamped, splat(-1.44269504F), shifted - magic);
    Vector mantissa = hn::MulAdd(f, splat(5.517167e-2F), splat(2.4261112e-1F));
    mantissa = hn::MulAdd(f, mantissa, splat(6.9326099e-1F));
    mantissa = hn::MulAdd(f, mantissa, splat(9.9992807e-1F));
    const Vector power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(SumLanes(), shifted)));
    return hn::MulAdd(mantissa, power, splat(1));
  }
  HWY_INLINE Sums finish(Vector x, Vector divisor) const {
    return nearest(hn::Min(hn::MulAdd(x / divisor, scale, shift), highest));
  }

  Vector scale;
  Vector shift;
  Vector highest;
};

/// Goes down a strip of columns, whose part of the table stays in registers. Each tile is started while the
/// one before it is finished: one long chain of dependent instructions would fill the processor's scheduler.
template <int Rows, int Vectors, class Columns>
HWY_INLINE void quantize_tiles(const Columns (&columns)[Vectors], ConstRows in, ByteRows out,
                               std::int64_t tiles) {
  const auto value = [&](int r, int v) OCELLUS_INLINE { return Whole().load(in.row(r) + v * lanes); };
  Vector started[Rows][Vectors];
  const auto start = [&]() OCELLUS_INLINE {
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) started[r][v] = columns[v].start(value(r, v));
    }
  };
  if (tiles == 0) return;
  start();
  for (;; out = out.from(Rows)) {
    Sums tile[Rows][Vectors];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) tile[r][v] =
          columns[v].finish(value(r, v), started[r][v]);
    }
    if (--tiles == 0) return store_bytes(tile, out.data, out.pitch);
    in = in.from(Rows);
    start();
    store_bytes(tile, out.data, out.pitch);
  }
}

template <class Columns, int Vectors>
HWY_NOINLINE void quantize_strip(ConstRows table, ConstRows in, ByteRows out, std::int64_t rows) {
  constexpr int height = 4 / Vectors;
  Columns columns[Vectors];
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) columns[v].load(table.from(0, v * lanes));
  const std::int64_t tiled = rows / height * height;
  quantize_tiles<height>(columns, in, out, rows / height);
  quantize_tiles<1>(columns, in.from(tiled), out.from(tiled), rows - tiled);
}

template <class Columns>
void quantize_with(ConstRows table, ConstRows in, ByteRows out, Extent extent) {
  std::int64_t column = 0;
  for (; column + 2 * lanes <= extent.width; column += 2 * lanes)
    quantize_strip<Columns, 2>(table.from(0, column), in.from(0, column), out.from(0, column), extent.rows);
  for (; column < extent.width && extent.width >= lanes; column += lanes) {
    const std::int64_t start = std::min(column, extent.width - lanes);
    quantize_strip<Columns, 1>(table.from(0, start), in.from(0, start), out.from(0, start), extent.rows);
  }
  if (column >= extent.width) return;
  Columns quantize;
  quantize.load(table);
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const Vector x = Partial(extent.width).load(in.row(row));
    const Sums tile[1][1] = {{quantize.finish(x, quantize.start(x))}};
    std::uint8_t bytes[max_lanes];
    store_bytes(tile, bytes, 0);
    copy_few<max_lanes / 2>(bytes, out.row(row), extent.width);
  }
}

void quantize_block(bool swishes, ConstRows table, ConstRows in, ByteRows out, Extent extent) {
  (swishes ? quantize_with<SwishColumns> : quantize_with<QuantizerColumns>)(table, in, out, extent);
}

template <bool Adds>
void dequantize_as(ConstRows table, ConstByteRows in, Rows out, Extent extent) {
  std::int64_t column = 0;
  for (; column + lanes <= extent.width; column += lanes) {
    const Vector step = Whole().load(table.row(0) + column);
    const Vector zero = Whole().load(table.row(1) + column);
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      float* to = out.row(row) + column;
      const Vector level = bytes_as_floats(in.row(row) + column) - zero;
      Whole().store(Adds ? hn::MulAdd(level, step, Whole().load(to)) : level * step, to);
    }
  }
  for (; column < extent.width; ++column) {
    const float step = table.row(0)[column];
    const float zero = table.row(1)[column];
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      float& to = out.row(row)[column];
      to = (static_cast<float>(in.row(row)[column]) - zero) * step + (Adds ? to : 0);
    }
  }
}

void dequantize_block(bool adds, ConstRows table, ConstByteRows in, Rows out, Extent extent) {
  (adds ? dequantize_as<true> : dequantize_as<false>)(table, in, out, extent);
}

/// Calls `body(tag, start)` for vectors of bytes that cover `count`. The last overlaps the one before it.
template <std::size_t Lanes = 64, class Body>
HWY_INLINE void for_byte_vectors(std::int64_t count, const Body& body) {
  const hn::CappedTag<std::uint8_t, Lanes> tag;
  constexpr auto width = static_cast<std::int64_t>(hn::MaxLanes(tag));
  if constexpr (width > 1) {
    if (count < width) return for_byte_vectors<width >= 16 ? width / 2 : 1>(count, body);
  }
  for (std::int64_t next = 0; next < count; next += width) body(tag, std::min(next, count - width));
}

void look_up_block(const std::uint8_t* table, ConstByteRows in, ByteRows out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
#if HWY_TARGET == HWY_AVX2
  // A shuffle looks up 16 entries, and gives 0 for a negative index. So with an index that falls by 16 each
  // time, a byte collects the differences between all the parts of its half of the table up to its own.
  if (extent.width >= 32) {
    const hn::Full256<std::int8_t> bytes;
    const auto* entries = reinterpret_cast<const std::int8_t*>(table);
    hn::Vec256<std::int8_t> differences[16];
    for (std::int64_t part = 0; part < 16; ++part) {
      const auto before = part % 8 == 0 ? hn::Zero(bytes) : hn::LoadDup128(bytes, entries + 16 * (part - 1));
      differences[part] = hn::Xor(hn::LoadDup128(bytes, entries + 16 * part), before);
    }
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      for (std::int64_t next = 0; next < extent.width; next += 32) {
        const std::int64_t start = std::min(next, extent.width - 32);
        auto low = hn::LoadU(bytes, reinterpret_cast<const std::int8_t*>(in.row(row) + start));
        auto high = hn::Xor(low, hn::Set(bytes, -128));
        auto found = hn::Zero(bytes);
        OCELLUS_UNROLL for (int part = 0; part < 8; ++part) {
          found = hn::Xor(found, hn::Xor(hn::TableLookupBytesOr0(differences[part], low),
                                         hn::TableLookupBytesOr0(differences[8 + part], high)));
          low = hn::SaturatedSub(low, hn::Set(bytes, 16));
          high = hn::SaturatedSub(high, hn::Set(bytes, 16));
        }
        hn::StoreU(found, bytes, reinterpret_cast<std::int8_t*>(out.row(row) + start));
      }
    }
    return;
  }
#endif
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const std::uint8_t* from = in.row(row);
    std::uint8_t* to = out.row(row);
    _Pragma("GCC unroll 4") for (std::int64_t i = 0; i < extent.width; ++i) to[i] = table[from[i]];
  }
}

void copy_byte_block(ConstByteRows in, ByteRows out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  for (std::int64_t row = 0; row < extent.rows; ++row) copy_few(in.row(row), out.row(row), extent.width);
}

void maximum_of_blocks(std::span<const std::uint8_t* const> blocks, std::int64_t pitch, ByteRows out,
                       Extent extent) {
  if (pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for_byte_vectors(extent.width, [&](auto tag, std::int64_t start) OCELLUS_INLINE {
      auto largest = hn::Zero(tag);
      for (const std::uint8_t* block : blocks)
        largest = hn::Max(largest, hn::LoadU(tag, block + row * pitch + start));
      hn::StoreU(largest, tag, out.row(row) + start);
    });
  }
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(quantize_block);
HWY_EXPORT(dequantize_block);
HWY_EXPORT(look_up_block);
HWY_EXPORT(copy_byte_block);
HWY_EXPORT(maximum_of_blocks);

void quantize_rows(ConstRows table, ConstRows in, ByteRows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(quantize_block)(false, table, in, out, extent);
}

void quantize_swish_rows(ConstRows table, ConstRows in, ByteRows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(quantize_block)(true, table, in, out, extent);
}

void dequantize_rows(ConstRows table, ConstByteRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(dequantize_block)(false, table, in, out, extent);
}

void add_dequantized_rows(ConstRows table, ConstByteRows in, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(dequantize_block)(true, table, in, out, extent);
}

void look_up_rows(const std::uint8_t* table, ConstByteRows in, ByteRows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(look_up_block)(table, in, out, extent);
}

void copy_rows(ConstByteRows in, ByteRows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(copy_byte_block)(in, out, extent);
}

void maximum_of(std::span<const std::uint8_t* const> blocks, std::int64_t pitch, ByteRows out,
                Extent extent) {
  HWY_DYNAMIC_DISPATCH(maximum_of_blocks)(blocks, pitch, out, extent);
}

}  // namespace ocellus::cpu
#endif
