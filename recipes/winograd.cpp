// 3x3 convolution by Winograd's F(4x4, 3x3), channels last. winograd.py says what the arrays hold.
#include <algorithm>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr long LANES = 16, ROWS = 12;
#else
constexpr long LANES = 8, ROWS = 6;
#endif
constexpr long PANEL = 16, PARTS = PANEL / LANES, BLOCK = 96;  // a block's tiles stay in cache
using Vec = float __attribute__((vector_size(4 * LANES), aligned(4)));

Vec& at(const float* place) { return *(Vec*)place; }

struct Tile {
  long image, y, x;
};

struct Shape {
  long batch, height, width;
  long across() const { return (width + 3) / 4; }
  long down() const { return (height + 3) / 4; }
  long tiles() const { return batch * across() * down(); }
  Tile tile(long n) const {
    return {n / across() / down(), n / across() % down() * 4, n % across() * 4};
  }
  bool holds(long y, long x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  long pixel(long image, long y, long x) const { return (image * height + y) * width + x; }
};

// The 36 matrices of one block. The padding keeps them out of each other's cache sets.
struct Planes {
  long row, size;
  std::vector<float> memory;
  float* start;
  explicit Planes(long channels)
      : row(channels + PANEL), size(BLOCK * row + PANEL), memory(36 * size + PANEL) {
    start = memory.data() + (-reinterpret_cast<unsigned long>(memory.data()) % 64) / 4;
  }
  float* rows(long plane, long tile, long c) { return start + plane * size + tile * row + c; }
  float* panels(long plane, long tile, long c) {
    return start + plane * size + (c / PANEL * BLOCK + tile) * PANEL + c % PANEL;
  }
};

struct Input {
  static constexpr int FROM = 6, TO = 6;
  static void apply(const Vec* d, Vec* r) {
    Vec a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = 2 * (d[3] - d[1]);
    r[0] = 4 * d[0] - 5 * d[2] + d[4], r[1] = a + b, r[2] = a - b;
    r[3] = c + e, r[4] = c - e, r[5] = 4 * d[1] - 5 * d[3] + d[5];
  }
};

struct Output {
  static constexpr int FROM = 6, TO = 4;
  static void apply(const Vec* m, Vec* r) {
    Vec a = m[1] + m[2], b = m[1] - m[2], c = m[3] + m[4], e = m[3] - m[4];
    r[0] = m[0] + a + c, r[1] = b + 2 * e, r[2] = a + 4 * c, r[3] = b + 8 * e + m[5];
  }
};

struct OutputTransposed {
  static constexpr int FROM = 4, TO = 6;
  static void apply(const Vec* g, Vec* r) {
    Vec a = g[0] + g[2], b = g[1] + g[3], c = g[0] + 4 * g[2], e = 2 * g[1] + 8 * g[3];
    r[0] = g[0], r[1] = a + b, r[2] = a - b, r[3] = c + e, r[4] = c - e, r[5] = g[3];
  }
};

template <class Rule, class Read, class Write>
inline void along_both_axes(Read read, Write write) {
  Vec half[Rule::TO][Rule::FROM], from[Rule::FROM], to[Rule::TO];
#pragma GCC unroll 6
  for (int x = 0; x < Rule::FROM; x++) {
    for (int y = 0; y < Rule::FROM; y++) from[y] = read(y, x);
    Rule::apply(from, to);
    for (int y = 0; y < Rule::TO; y++) half[y][x] = to[y];
  }
#pragma GCC unroll 6
  for (int y = 0; y < Rule::TO; y++) {
    Rule::apply(half[y], to);
    for (int x = 0; x < Rule::TO; x++) write(y, x, to[x]);
  }
}

// Transform a block's tiles of `pixels`, each with its margin; `place` says where they go.
template <class Rule, class Place>
void gather(const float* pixels, Shape shape, long channels, long first, long count, Place place) {
  constexpr int side = Rule::FROM, margin = (side - 4) / 2;
  const std::vector<float> zeros(channels);
  for (long n = 0; n < count; n++) {
    const Tile t = shape.tile(first + n);
    const float* source[side][side];
    for (int y = 0; y < side; y++)
      for (int x = 0; x < side; x++) {
        const long row = t.y + y - margin, column = t.x + x - margin;
        source[y][x] = shape.holds(row, column)
                           ? pixels + shape.pixel(t.image, row, column) * channels
                           : zeros.data();
      }
    for (long c = 0; c < channels; c += LANES)
      along_both_axes<Rule>([&](int y, int x) { return at(source[y][x] + c); },
                            [&](int y, int x, Vec v) { at(place(6 * y + x, n, c)) = v; });
  }
}

// out (rows, PANEL) gets, or gains, a (rows, depth) times b (depth, PANEL).
template <int N, bool ADD>
void multiply(const float* a, long row_step, long depth_step, const float* b, float* out,
              long rows, long depth) {
  for (; rows >= N; rows -= N, a += N * row_step, out += N * PANEL) {
    Vec sums[N][PARTS] = {};
    for (long k = 0; k < depth; k++)
#pragma GCC unroll 12
      for (int i = 0; i < N; i++)
        for (int j = 0; j < PARTS; j++)
          sums[i][j] += a[i * row_step + k * depth_step] * at(b + k * PANEL + j * LANES);
#pragma GCC unroll 12
    for (int i = 0; i < N; i++)
      for (int j = 0; j < PARTS; j++) {
        Vec& target = at(out + i * PANEL + j * LANES);
        target = ADD ? target + sums[i][j] : sums[i][j];
      }
  }
  if constexpr (N > 1)
    multiply<(N > 4 ? 4 : N / 2), ADD>(a, row_step, depth_step, b, out, rows, depth);
}

}  // namespace

extern "C" void convolve(const float* input, const float* kernels, float* output, long batch,
                         long height, long width, long inputs, long outputs) {
  const Shape shape{batch, height, width};
  Planes seen(inputs), made(outputs);
  std::vector<float> outside(outputs);
  for (long first = 0; first < shape.tiles(); first += BLOCK) {
    const long count = std::min(BLOCK, shape.tiles() - first);
    gather<Input>(input, shape, inputs, first, count, [&](auto... i) { return seen.rows(i...); });
    for (long p = 0; p < 36; p++)
      for (long k = 0; k < outputs; k += PANEL)
        multiply<ROWS, false>(seen.rows(p, 0, 0), seen.row, 1, kernels + (p * outputs + k) * inputs,
                              made.panels(p, 0, k), count, inputs);
    for (long n = 0; n < count; n++) {
      const Tile t = shape.tile(first + n);
      float* target[4][4];
      for (int y = 0; y < 4; y++)
        for (int x = 0; x < 4; x++)
          target[y][x] = shape.holds(t.y + y, t.x + x)
                             ? output + shape.pixel(t.image, t.y + y, t.x + x) * outputs
                             : outside.data();
      for (long c = 0; c < outputs; c += LANES)
        along_both_axes<Output>([&](int y, int x) { return at(made.panels(6 * y + x, n, c)); },
                                [&](int y, int x, Vec v) { at(target[y][x] + c) = v; });
    }
  }
}

extern "C" void add_kernel_gradient(const float* input, const float* gradient, float* kernels,
                                    long batch, long height, long width, long inputs,
                                    long outputs) {
  const Shape shape{batch, height, width};
  Planes seen(inputs), back(outputs);
  for (long first = 0; first < shape.tiles(); first += BLOCK) {
    const long count = std::min(BLOCK, shape.tiles() - first);
    gather<Input>(input, shape, inputs, first, count, [&](auto... i) { return seen.rows(i...); });
    gather<OutputTransposed>(gradient, shape, outputs, first, count,
                             [&](auto... i) { return back.panels(i...); });
    for (long p = 0; p < 36; p++)
      for (long k = 0; k < outputs; k += PANEL)
        multiply<ROWS, true>(seen.rows(p, 0, 0), 1, seen.row, back.panels(p, 0, k),
                             kernels + (p * outputs + k) * inputs, inputs, count);
  }
}
