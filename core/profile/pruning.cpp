#include "core/profile/pruning.h"

#include "core/graph/operands.h"
#include "core/profile/search.h"

#include <algorithm>

namespace opscope {
namespace {

/// No engine's knobs were seen to make up for more than three times the best time.
constexpr double farBehind = 4;

/// What decides which engines suit a lone convolution. Engines are numbered for each operation.
struct Kind {
    std::string operation;
    DataType type = DataType::Float;
    std::size_t rank = 0;
    bool isChannelsLast = false;
    bool isGrouped = false;
    bool hasFewChannels = false; ///< Too few to fill a tensor core's tile.

    bool operator==(const Kind&) const = default;
};

std::optional<Kind> kindOf(const Problem& problem)
{
    const auto& nodes = problem.graph.nodes;
    if (nodes.size() != 1 || !isConvolution(nodes.begin()->second)) {
        return std::nullopt;
    }
    const Analysis analysis = analyse(problem);
    if (!analysis.valid()) {
        return std::nullopt;
    }
    const Node& node = nodes.begin()->second;
    const NodeFacts facts{node, analysis};
    const TensorFacts& image = facts.on(node.inputs.contains("X") ? "X" : "DX");
    const Shape& filter = facts.on(node.inputs.contains("W") ? "W" : "DW").dims;
    return Kind{.operation = node.operation,
                .type = image.type,
                .rank = image.dims.size(),
                .isChannelsLast = image.strides[1] == 1,
                .isGrouped = filter[1] != image.dims[1],
                .hasFewChannels = std::min(filter[0], image.dims[1]) < 16};
}

/// For each engine, its configs' times as multiples of the best, in the order of their rows.
std::map<std::int64_t, std::vector<double>> lagsOf(const Run& run)
{
    std::map<std::int64_t, std::vector<double>> lags;
    const Config* best = run.fastestOf(std::string(cudnnLibrary));
    for (const Config& config : run.configs) {
        if (best && config.status == Status::Timed && config.key.isEngine()) {
            lags[config.key.asEngine().engine].push_back(config.median() / best->median());
        }
    }
    return lags;
}

} // namespace

bool isGivenUp(const Run& run, const Config& config, double patience, const std::set<std::int64_t>& hopeless)
{
    const auto engine = config.key.asEngine().engine;
    const std::vector<double> lags = lagsOf(run)[engine];
    if (lags.empty()) {
        return hopeless.contains(engine);
    }
    constexpr double close = 1.1;
    double behind = 0;
    for (auto lag = lags.rbegin(); lag != lags.rend() && *lag > close; ++lag) {
        behind += *lag - 1;
    }
    const double least = std::ranges::min(lags);
    if (config.proposer != Proposer::Search) {
        return least > farBehind || behind > patience;
    }
    // The search's configs come in no order of merit. One that must be compiled costs as much as a hundred others.
    constexpr double worthCompiling = 1.5;
    return least > (config.notes.compiles() ? worthCompiling : farBehind);
}

std::set<std::int64_t> hopelessEngines(const Run& run, const std::vector<Run>& others)
{
    const auto kind = kindOf(run.problem);
    if (!kind) {
        return {};
    }
    std::map<std::int64_t, std::vector<double>> leastLags;
    for (const Run& other : others) {
        const auto lags = lagsOf(other);
        if (lags.size() > 1 && kindOf(other.problem) == kind) {
            for (const auto& [engine, own] : lags) {
                leastLags[engine].push_back(std::ranges::min(own));
            }
        }
    }
    std::set<std::int64_t> hopeless;
    for (const auto& [engine, lags] : leastLags) {
        // One graph may be a freak, so by itself it must show more.
        if (std::ranges::min(lags) > (lags.size() > 1 ? farBehind : 3 * farBehind)) {
            hopeless.insert(engine);
        }
    }
    return hopeless;
}

std::vector<std::size_t> challengers(const Run& run, const std::vector<ConfigKey>& asked)
{
    auto rows = finalists(run, asked);
    std::ranges::sort(rows, {}, [&](std::size_t row) { return run.configs[row].median(); });
    const Config* best = run.fastestOf(std::string(cudnnLibrary));
    const Config* byDefault = run.defaultConfig();
    double bar = best ? 1.04 * best->median() : HUGE_VAL;
    if (byDefault && run.mayWin(*byDefault)) {
        bar = std::min(bar, lead * byDefault->median());
    }
    int left = 3;
    std::erase_if(rows, [&](std::size_t row) {
        const Config& config = run.configs[row];
        const bool isBaseline = &config == byDefault || std::ranges::count(asked, config.key.withoutUnsetKnobs(),
                                                                           &ConfigKey::withoutUnsetKnobs) > 0;
        return !isBaseline && !(run.mayWin(config) && config.median() < bar && left-- > 0);
    });
    std::ranges::sort(rows);
    return rows;
}

} // namespace opscope
