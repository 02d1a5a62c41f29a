#include "tuner/search/gaussian_process.hpp"

#include <Eigen/Cholesky>

namespace autotune::tuner {
namespace {

using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;
using Grid = Eigen::ArrayXXf;

constexpr float kLogVariance = 3;  ///< How far the data may move a logarithm from what was expected.
constexpr float kLearningRate = 0.2F;
constexpr float kExpectedNoise = 0.002F;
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

  /// Returns the weighted distance between each row of `a` and each of `b`, times the square root of 3.
  [[nodiscard]] Grid distances(const Matrix& a, const Matrix& b) const {
    const Vector weights = 3 * logs.array().exp();
    Grid squared = Grid::Zero(a.rows(), b.rows());
    for (Eigen::Index j = 0; j < b.rows(); ++j)
      for (Eigen::Index c = 0; c < width; ++c)
        with_gaps(a, c, b(j, c), [&](const auto& gaps) { squared.col(j) += weights[c] * gaps; });
    return squared.sqrt();
  }

  /// This is Matern's kernel of order 3/2, which suits a rough function such as a kernel's time, plus a
  /// constant for the unknown mean.
  [[nodiscard]] Matrix covariance(const Grid& distance, const Matrix& a, const Matrix& b) const {
    Matrix result = (1 + distance) * (-distance).exp() + 1;
    if (trend) result.noalias() += trend_variance() * slope(a) * slope(b).transpose();
    return result;
  }

  Grid factorise(const Matrix& rows) {
    Grid distance = distances(rows, rows);
    Matrix kernel = covariance(distance, rows, rows);
    kernel.diagonal().array() += noise();
    factor.compute(kernel);
    return distance;
  }

  /// Takes one step of Adam up the marginal likelihood, while holding the logarithms near `expected`.
  void learn(const Matrix& rows, const Vector& targets) {
    const Eigen::Index count = rows.rows();
    const Grid distance = factorise(rows);
    const Matrix inverse = factor.solve(Matrix::Identity(count, count));
    const Vector alpha = inverse * targets;
    const Matrix residual =
        0.5F *
        (alpha * alpha.transpose() * (static_cast<float>(count) / (alpha.dot(targets) + 1e-6F)) - inverse);
    const Grid pull = -1.5F * residual.array() * (-distance).exp();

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

void GaussianProcess::fit(const std::vector<Point>& points, const std::vector<double>& targets, int steps) {
  State& state = *state_;
  const auto count = static_cast<Eigen::Index>(targets.size());
  const Eigen::Map<const Eigen::ArrayXd> raw(targets.data(), count);
  state.centre = raw.mean();
  state.scale = std::sqrt((raw - state.centre).square().mean()) + 1e-4;
  const Vector standard = ((raw - state.centre) / state.scale).cast<float>();
  state.known = state.rows_of(points);
  for (int step = 0; step < steps; ++step) state.learn(state.known, standard);
  state.factorise(state.known);
  state.whitened = state.factor.matrixL().solve(standard);
  state.amplitude = (state.whitened.squaredNorm() + 1) / static_cast<double>(count + 1);
}

std::vector<GaussianProcess::Prediction> GaussianProcess::predict(const std::vector<Point>& points) const {
  const State& state = *state_;
  const Matrix wanted = state.rows_of(points);
  Matrix cross = state.covariance(state.distances(wanted, state.known), wanted, state.known);
  state.factor.matrixU().solveInPlace<Eigen::OnTheRight>(cross);
  const Vector means = cross * state.whitened;
  const Vector variances = 2 + state.trend_variance() * state.slope(wanted).array().square() -
                           cross.rowwise().squaredNorm().array();
  std::vector<Prediction> predictions;
  predictions.reserve(points.size());
  for (Eigen::Index i = 0; i < means.size(); ++i)
    predictions.push_back({state.centre + state.scale * means[i],
                           state.scale * std::sqrt(state.amplitude * std::max(variances[i], 1e-6F))});
  return predictions;
}

}  // namespace autotune::tuner
