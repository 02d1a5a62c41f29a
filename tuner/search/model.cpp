#include "tuner/search/model.hpp"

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

Matrix to_matrix(const Model::Rows& rows, Eigen::Index width) {
  Matrix matrix(static_cast<Eigen::Index>(rows.size()), width);
  for (Eigen::Index i = 0; i < matrix.rows(); ++i)
    matrix.row(i) = Eigen::Map<const Vector>(rows[static_cast<std::size_t>(i)].data(), width);
  return matrix;
}

}  // namespace

struct Model::State {
  std::vector<Features::Column> columns;
  Eigen::Index width = 0;

  // Logarithms of the columns' weights, then of the noise, then of the trend's variance.
  Vector logs, expected, momentum, energy;
  int steps_taken = 0;
  bool trend = false;

  Matrix known;
  Eigen::LLT<Matrix> factor;
  Vector whitened;  ///< The standardised targets, solved against the factor.
  double centre = 0, scale = 1, amplitude = 1;

  [[nodiscard]] float noise() const { return std::exp(logs[width]) + 1e-3F; }
  [[nodiscard]] float trend_variance() const { return trend ? std::exp(logs[width + 1]) : 0; }
  [[nodiscard]] Vector slope(const Matrix& rows) const { return rows.col(width - 1).array() - 0.5F; }

  /// Calls `use` with the squared gaps in column `c` between all of `rows` and one value.
  template <class Use>
  void with_gaps(const Matrix& rows, Eigen::Index c, float value, const Use& use) const {
    const auto squares = (rows.col(c).array() - value).square();
    columns[static_cast<std::size_t>(c)].identity ? use(squares.min(1.0F)) : use(squares);
  }

  /// The weighted distances, times the square root of 3.
  [[nodiscard]] Grid distances(const Matrix& a, const Matrix& b) const {
    const Vector weights = 3 * logs.array().exp();
    Grid squared = Grid::Zero(a.rows(), b.rows());
    for (Eigen::Index j = 0; j < b.rows(); ++j)
      for (Eigen::Index c = 0; c < width; ++c)
        with_gaps(a, c, b(j, c), [&](const auto& gaps) { squared.col(j) += weights[c] * gaps; });
    return squared.sqrt();
  }

  /// Matern's kernel of order 3/2, for times are rough, and a constant for the unknown mean.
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

  /// One step of Adam up the marginal likelihood, with the logarithms held near what was expected of them.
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

Model::Model(const std::vector<Features::Column>& columns, bool trend) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.columns = columns;
  state.width = static_cast<Eigen::Index>(columns.size());
  state.trend = trend;
  state.momentum = state.energy = state.expected = Vector::Zero(state.width + 2);
  for (Eigen::Index c = 0; c < state.width; ++c)
    state.expected[c] = static_cast<float>(std::log(columns[static_cast<std::size_t>(c)].weight));
  state.expected[state.width] = std::log(kExpectedNoise);
  state.expected[state.width + 1] = std::log(kExpectedTrend);
  state.logs = state.expected;
}

Model::~Model() = default;

void Model::fit(const Rows& rows, const std::vector<double>& targets, int steps) {
  State& state = *state_;
  const auto count = static_cast<Eigen::Index>(targets.size());
  const Eigen::Map<const Eigen::ArrayXd> raw(targets.data(), count);
  state.centre = raw.mean();
  state.scale = std::sqrt((raw - state.centre).square().mean()) + 1e-4;
  const Vector standard = ((raw - state.centre) / state.scale).cast<float>();
  state.known = to_matrix(rows, state.width);
  for (int step = 0; step < steps; ++step) state.learn(state.known, standard);
  state.factorise(state.known);
  state.whitened = state.factor.matrixL().solve(standard);
  state.amplitude = (state.whitened.squaredNorm() + 1) / static_cast<double>(count + 1);
}

std::vector<Model::Belief> Model::predict(const Rows& rows) const {
  const State& state = *state_;
  const Matrix wanted = to_matrix(rows, state.width);
  Matrix cross = state.covariance(state.distances(wanted, state.known), wanted, state.known);
  state.factor.matrixU().solveInPlace<Eigen::OnTheRight>(cross);
  const Vector means = cross * state.whitened;
  const Vector variances = 2 + state.trend_variance() * state.slope(wanted).array().square() -
                           cross.rowwise().squaredNorm().array();
  std::vector<Belief> beliefs;
  beliefs.reserve(rows.size());
  for (Eigen::Index i = 0; i < means.size(); ++i)
    beliefs.push_back({state.centre + state.scale * means[i],
                       state.scale * std::sqrt(state.amplitude * std::max(variances[i], 1e-6F))});
  return beliefs;
}

}  // namespace autotune::tuner
