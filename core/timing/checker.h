#pragma once

#include "core/graph/bindings.h"
#include "core/reference/evaluator.h"
#include "core/results/config.h"
#include "core/timing/wide_data.h"

#include <set>

namespace opscope {

/// Every element of one output, held against the baseline's: that of the first config to pass.
struct Scan {
    /// Addresses, the worst first, of elements that differ from the baseline's by more than was allowed, are not
    /// finite where its are, or still hold the poison.
    std::vector<std::int64_t> suspects;
    std::int64_t poisoned = 0;
    std::int64_t stray = 0; ///< Writes into the gaps between the elements.
    double difference = 0;  ///< The relative L2 norm of the difference.
    std::uint64_t hash = 0;
};

/// The outputs of the config that has just run, and the baseline's. Outputs go by uid, and addresses count elements.
class Readout {
public:
    virtual ~Readout() = default;

    virtual std::vector<double> read(std::int64_t uid, const std::vector<std::int64_t>& addresses, bool ofWitness) = 0;
    /// Two elements may differ by `absolute` plus `relative` times their size. With no baseline yet, any two may.
    virtual Scan scan(std::int64_t uid, double relative, double absolute) = 0;
    virtual void keepAsBaseline() = 0;
};

struct Judgement {
    Check check;
    std::vector<std::string> faults; ///< None if the results are right.
    std::uint64_t hash = 0;          ///< Of all outputs.
    /// The baseline, if this config has shown it up, with its faults as the reasons.
    std::optional<Config> discredited;
};

/// Judges the results of configs that ran on testData(). The reference computes a sample of each output, and then
/// each element in which a config stands out from the baseline, so a fault in a single tile is found too.
class Checker {
public:
    /// The graph must be valid. `scales` are those that the inputs were filled with.
    explicit Checker(Problem problem, const DataScales& scales = {});
    Checker(const Checker&) = delete;
    Checker& operator=(const Checker&) = delete;

    /// Works the reference's sample out, which the first judgement of a config with these notes would else wait for.
    void prepare(const Notes& notes) { oracleFor(notes); }
    /// `stranger` is for the results of another graph that should be the same: they are judged, but judge no others.
    /// `unwritten` are outputs that it does without.
    Judgement judge(const Config& asNoted, Readout& readout, bool stranger = false,
                    const std::set<std::int64_t>& unwritten = {});
    /// For when the Readout has lost the baseline's outputs.
    void forgetBaseline() { m_baseline.reset(); }
    [[nodiscard]] bool hasBaseline() const { return m_baseline.has_value(); }
    /// Known once a config has been judged. Empty if every output has a reference.
    [[nodiscard]] const std::string& whyNoReference() const { return m_whyNoReference; }

private:
    struct Sample {
        std::vector<std::int64_t> addresses;
        reference::Line expected;
    };
    struct Oracle {
        reference::Evaluator evaluator;
        std::map<Id, Sample> samples;
    };

    Oracle& oracleFor(const Notes& notes);
    Sample drawSample(reference::Evaluator& evaluator, Id output, std::int64_t work);
    Sample expectedAt(const Notes& notes, Id output, const std::vector<std::int64_t>& addresses);
    Judgement judgeOutputs(const Config& config, Readout& readout, const std::set<std::int64_t>& unwritten);
    void judgeByReference(const Config& config, Id output, Readout& readout, Judgement& judgement);
    void judgeByBaseline(const Config& config, Id output, Readout& readout, Judgement& judgement);
    void noteScan(Id output, const Scan& scan, Judgement& judgement) const;
    /// Returns the largest share of the tolerance that is used, and says what is wrong if that is over 1.
    double compare(const Config& config, Id output, const Sample& sample, const std::vector<double>& values,
                   std::vector<std::string>& faults) const;

    Problem m_problem;
    Analysis m_analysis;
    std::vector<Id> m_outputs;
    std::map<Id, reference::Source> m_sources;
    bool m_hasF32 = false;
    bool m_unreadable = false;
    std::map<bool, Oracle> m_oracles; ///< By whether they allow for TF32.
    std::optional<Config> m_baseline;
    std::string m_whyNoReference;
};

} // namespace opscope
