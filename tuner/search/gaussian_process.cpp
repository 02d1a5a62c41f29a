#include "tuner/search/gaussian_process.hpp"

#include <Eigen/Cholesky>

namespace autotune::tuner {
namespace {

using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Grid = Eigen::ArrayXXf;

constexpr float kLogVariance = 1.4F;  ///< How far the data may move a logarithm from what was expected.
constexpr float kLearningRate = 0.2F;
constexpr float kExpectedNoise = 0.0006F;
constexpr float kAwaitedNoise = 0.014F;  ///< A result that is only awaited counts for less than a known one.
constexpr float kExpectedTrend = 20;

}  // namespace

struct GaussianProcess::State {
  const Features& features;
  bool trend = false;
  Eigen::Index width = std::ssize(features.columns());

  // The learned numbers are the logarithms of each column's weight, of the noise and of the trend's variance,
  // in that order. `momentum` and `energy` are the two running means of the Adam optimiser.
  Vector logs, expected, momentum, energy;
  int steps_taken = 0;

  Matrix known;               ///< The features of the points that were learned.
  Eigen::LLT<Matrix> factor;  ///< The Cholesky factor of their covariance.
  Vector whitened;            ///< The standardised targets, solved against the factor.
  double centre = 0, scale = 1, amplitude = 1;

  [[nodiscard]] Matrix rows_of(const std::vector<Point>& points) const {
    Matrix rows(std::ssize(points), width);
    for (Eigen::Index i = 0; i < rows.rows(); ++i)
      rows.row(i) = Eigen::Map<const Vector>(features.of(points[static_cast<std::size_t>(i)]).data(), width);
    return rows;
  }

  [[nodiscard]] float noise() const { return std::exp(logs[width]) + 1e-3F; }
  [[nodiscard]] float trend_variance() const { return trend ? std::exp(logs[width + 1]) : 0; }
  [[nodiscard]] Vector slope(const Matrix& rows) const { return rows.col(width - 1).array() - 0.5F; }

  /// Calls `use` with the squared gaps in column `c` between all of `rows` and one value.
  template <class Use>
  void with_gaps(const Matrix& rows, Eigen::Index c, float value, const Use& use) const {
    const auto squares = (rows.col(c).array() - value).square();
    features.columns()[static_cast<std::size_t>(c)].categorical ? use(squares.min(1.0F)) : use(squares);
  }

  /// Returns how alike each row of `a` is to each of `b`. This is the rational quadratic kernel, whose long
  /// tail lets far points still say something of each other.
  [[nodiscard]] Grid likeness(const Matrix& a, const Matrix& b) const {
    const Vector weights = logs.array().exp();
    Grid squared = Grid::Ones(a.rows(), b.rows());
    for (Eigen::Index j = 0; j < b.rows(); ++j)
      for (Eigen::Index c = 0; c < width; ++c)
        with_gaps(a, c, b(j, c), [&](const auto& gaps) { squared.col(j) += weights[c] * gaps; });
    return squared.inverse();
  }

  /// Adds a constant for the unknown mean, and the trend.
  [[nodiscard]] Matrix covariance(const Grid& alike, const Matrix& a, const Matrix& b) const {
    Matrix result = alike + 1;
    if (trend) result.noalias() += trend_variance() * slope(a) * slope(b).transpose();
    return result;
  }

  Grid factorise(const Matrix& rows) {
    Grid alike = likeness(rows, rows);
    Matrix kernel = covariance(alike, rows, rows);
    kernel.diagonal().array() += noise();
    factor.compute(kernel);
    return alike;
  }

  /// Takes one step of Adam up the marginal likelihood, while holding the logarithms near `expected`.
  void learn(const Matrix& rows, const Vector& targets) {
    const Eigen::Index count = rows.rows();
    const Grid alike = factorise(rows);
    const Matrix inverse = factor.solve(Matrix::Identity(count, count));
    const Vector alpha = inverse * targets;
    const Matrix residual =
        0.5F *
        (alpha * alpha.transpose() * (static_cast<float>(count) / (alpha.dot(targets) + 1e-6F)) - inverse);
    const Grid pull = -residual.array() * alike.square();

    Vector gradient = Vector::Zero(logs.size());
    for (Eigen::Index j = 0; j < count; ++j)
      for (Eigen::Index c = 0; c < width; ++c)
        with_gaps(rows, c, rows(j, c), [&](const auto& gaps) { gradient[c] += (pull.col(j) * gaps).sum(); });
    gradient[width] = residual.trace();
    if (trend) gradient[width + 1] = slope(rows).dot(residual * slope(rows));
    gradient = gradient.array() * logs.array().exp() - (logs - expected).array() / kLogVariance;
    if (!gradient.allFinite()) return;
    momentum = 0.5F * momentum + 0.5F * gradient;
    energy = 0.9F * energy.array() + 0.1F * gradient.array().square();
    const auto settled = static_cast<float>(1 - std::pow(0.9, ++steps_taken));
    logs.array() += kLearningRate * momentum.array() / ((energy / settled).array().sqrt() + 0.05F);
  }
};

GaussianProcess::GaussianProcess(const Features& features, bool trend)
    : state_(std::make_unique<State>(State{features, trend})) {
  State& state = *state_;
  state.momentum = state.energy = state.expected = Vector::Zero(state.width + 2);
  for (Eigen::Index c = 0; c < state.width; ++c)
    state.expected[c] = static_cast<float>(std::log(features.columns()[static_cast<std::size_t>(c)].weight));
  state.expected[state.width] = std::log(kExpectedNoise);
  state.expected[state.width + 1] = std::log(kExpectedTrend);
  state.logs = state.expected;
}

GaussianProcess::~GaussianProcess() = default;

void GaussianProcess::fit(const std::vector<Point>& points, const std::vector<double>& targets) {
  State& state = *state_;
  const Eigen::Index count = std::ssize(targets);
  const Eigen::Map<const Eigen::ArrayXd> raw(targets.data(), count);
  state.scale = std::sqrt((raw - raw.mean()).square().mean()) + 1e-4;
  // A search tries the fast points first, so those that it knows flatter the rest.
  state.centre = raw.mean() - state.scale;
  const Vector standard = ((raw - state.centre) / state.scale).cast<float>();
  state.known = state.rows_of(points);
  state.learn(state.known, standard);
  state.factorise(state.known);
  state.whitened = state.factor.matrixL().solve(standard);
  state.amplitude = (state.whitened.squaredNorm() + 1) / static_cast<double>(count + 1);
}

struct GaussianProcess::Forecast::Numbers {
  const State& state;
  Matrix rows;
  /// The covariances with the known points, solved against the factor, and then a column for each awaited
  /// one.
  Matrix whitened;
  Vector means, variances;
};

GaussianProcess::Forecast::Forecast(const GaussianProcess& process, const std::vector<Point>& points)
    : numbers_(std::make_unique<Numbers>(Numbers{*process.state_, process.state_->rows_of(points)})) {
  auto& [state, rows, whitened, means, variances] = *numbers_;
  if (points.empty()) return;
  whitened = state.covariance(state.likeness(rows, state.known), rows, state.known);
  state.factor.matrixU().solveInPlace<Eigen::OnTheRight>(whitened);
  means = whitened * state.whitened;
  variances = 2 + state.trend_variance() * state.slope(rows).array().square() -
              whitened.rowwise().squaredNorm().array();
}

GaussianProcess::Forecast::~Forecast() = default;

double GaussianProcess::Forecast::mean(std::size_t index) const {
  return numbers_->state.centre + numbers_->state.scale * numbers_->means[static_cast<Eigen::Index>(index)];
}

double GaussianProcess::Forecast::deviation(std::size_t index) const {
  const float variance = std::max(numbers_->variances[static_cast<Eigen::Index>(index)], 1e-6F);
  return numbers_->state.scale * std::sqrt(numbers_->state.amplitude * variance);
}

void GaussianProcess::Forecast::await(std::size_t index) {
  auto& [state, rows, whitened, means, variances] = *numbers_;
  const auto at = static_cast<Eigen::Index>(index);
  const Matrix row = rows.row(at);
  const Vector shared =
      state.covariance(state.likeness(rows, row), rows, row) - whitened * whitened.row(at).transpose();
  whitened.conservativeResize(Eigen::NoChange, whitened.cols() + 1);
  whitened.rightCols<1>() = shared / std::sqrt(std::max(shared[at], 0.0F) + state.noise() + kAwaitedNoise);
  variances -= whitened.rightCols<1>().cwiseAbs2();
}

}  // namespace autotune::tuner
