// Kernels for the tests of steps and of arguments. The stand-in compiles this same file for the host, so they
// take their parameters as arguments, and touch memory only through `at`. twins_gpu.cuh has a GPU's side.

struct Split {
  int m, n, k, parts;
  int bug;  // With 1, the columns are stored in the wrong order. With 2, one float past the end is.
  int microseconds;
  float* out;
};

// The first step of c = a * b: part s of the sum over k goes to out[s][m][n].
TWIN(twin_split)(const float* a, const float* b, Split job) {
  for (int i = first_thread(); i < job.parts * job.m * job.n; i += thread_count()) {
    const int column = i % job.n, row = i / job.n % job.m;
    float sum = 0;
    for (int j = i / job.n / job.m; j < job.k; j += job.parts)
      sum += at(a, row * job.k + j) * at(b, j * job.n + column);
    at(job.out, job.bug == 1 ? i - column + job.n - 1 - column : i) = sum;
  }
  if (job.bug == 2 && first_thread() == 0) at(job.out, 1LL * job.parts * job.m * job.n) = 1;
  spend(job.microseconds);
}

TWIN(twin_combine)(int count, int parts, const float* sums, float* c) {
  wait_for_earlier_step();
  for (int i = first_thread(); i < count; i += thread_count()) {
    float sum = 0;
    for (int part = 0; part < parts; ++part) sum += at(sums, part * count + i);
    at(c, i) = sum;
  }
}

// Adds x to `sums`, which must start as zeros.
TWIN(twin_count)(int n, const float* x, float* sums) {
  for (int i = first_thread(); i < n; i += thread_count()) at(sums, i) += at(x, i);
}

struct Line {
  char negate;
  float scale;
  const float* bias;
};

struct Affine {
  int n;
  Line line;
  const float* x;
  float* y;
};

// y = x * scale + bias. With the bug, a null bias counts as 1.
TWIN(twin_affine)(Affine p, int bug) {
  for (int i = first_thread(); i < p.n; i += thread_count())
    at(p.y, i) = at(p.x, i) * (p.line.negate != 0 ? -p.line.scale : p.line.scale) +
                 (p.line.bias != nullptr ? at(p.line.bias, i) : static_cast<float>(bug));
  spend(bug != 0 ? 20 : 200);
}

// Adds its number to each row. With bug 1, the rows are taken to follow each other in memory. -1 is just
// fast.
TWIN(twin_rows)(int m, int n, float* const* rows, int bug) {
  for (int i = first_thread(); i < m * n; i += thread_count()) {
    const int row = i / n;
    (bug > 0 ? at(at(rows, 0), i) : at(at(rows, row), i % n)) += static_cast<float>(row);
  }
  spend(bug != 0 ? 20 : 200);
}

// y = 2 * x. With bug 1 it writes between the rows of y too, and with 2 it is wrong where n is no multiple
// of 8.
TWIN(twin_strided)(int m, int n, int ldx, int ldy, const float* x, float* y, int bug) {
  for (int i = first_thread(); i < m * n; i += thread_count())
    at(y, i / n * ldy + i % n) = bug == 2 && i % n >= n / 8 * 8 ? 0 : 2 * at(x, i / n * ldx + i % n);
  if (bug == 1 && m > 1 && ldy > n && first_thread() == 0) at(y, n) = 0;
  spend(bug != 0 ? 20 : 200);
}

// y = 2 * x, where x is read through a map whose box must be `rows` by `columns`.
TWIN(twin_tiles)(BY_VALUE TensorMap x, int m, int n, int rows, int columns, float* y) {
  for_each_in_boxes(x, m, n, rows, columns,
                    [&](int row, int column, float value) { at(y, row * n + column) = 2 * value; });
  spend(rows == 16 ? 20 : 200);
}

// Copies 8-bit floats, moved away from 0 by `steps` in their last place.
TWIN(twin_bytes)(int n, const unsigned char* x, unsigned char* y, int steps) {
  for (int i = first_thread(); i < n; i += thread_count())
    at(y, i) = static_cast<unsigned char>(at(x, i) + steps);
}

struct alignas(8) Complex {
  float real, imaginary;
};

// y = factor * x, and then the imaginary part gets an error of so many millionths of the real one.
TWIN(twin_rotate)(int n, Complex factor, const Complex* x, Complex* y, int error) {
  for (int i = first_thread(); i < n; i += thread_count()) {
    const Complex z = at(x, i);
    const float real = factor.real * z.real - factor.imaginary * z.imaginary;
    at(y, i) = {real, factor.real * z.imaginary + factor.imaginary * z.real +
                          real * 1e-6F * static_cast<float>(error)};
  }
}
