#pragma once

#include "core/advise/model_changes.h"
#include "core/workflow/layers.h"
#include "core/workflow/model_findings.h"
#include "core/workflow/timing_store.h"

namespace opscope {

/// All that is known of a whole program on one target.
struct ModelOverview {
    std::vector<Layer> layers;
    Totals totals;
    std::vector<ModelFinding> findings;
    std::size_t unanswered = 0;
    std::size_t unexplained = 0;
    bool awaitsChanges = false; ///< So the findings may lack some advice.
    std::string place;          ///< The GPU and the cuDNN, and whether timing there was disturbed.
};

/// How many of a model's graphs one target runs.
struct Coverage {
    std::size_t answered = 0;
    std::size_t supported = 0;
    std::size_t unknown = 0;
    std::string reason; ///< For one of the others.
};

/// Keeps cuDNN's answers for a document's graphs, so that none is asked about twice as they are edited and undone. It
/// is for one thread.
class Model {
public:
    struct Questions {
        std::vector<Problem> problems;
        OnLayerAnswer keep; ///< It may be called whatever has become of the document.
    };

    /// False if its graphs are the same as before.
    bool follow(const Document& document);
    [[nodiscard]] std::vector<Problem> problems() const;
    /// Those that modelChanges() finds. They are forgotten when the graphs change.
    std::optional<std::vector<ModelChange>> changes;

    /// The graphs with no verdict. Given timings, it passes over the graphs that have some, and takes in the refusals
    /// that lack an explanation.
    [[nodiscard]] Questions openQuestions(const Target& target, const TimingStore* timings) const;
    [[nodiscard]] ModelOverview overview(const Target& target, const TimingStore& timings) const;
    [[nodiscard]] Coverage coverage(const Target& target) const;
    /// For a finding of that overview, as it is now.
    [[nodiscard]] Result<Replacements> replacements(const ModelFinding& finding, const Target& target,
                                                    const TimingStore& timings) const;

private:
    struct Entry;

    [[nodiscard]] std::vector<LayerEvidence> evidence(const Target& target, const TimingStore& timings) const;
    [[nodiscard]] std::span<const ModelChange> knownChanges() const;

    std::vector<std::shared_ptr<Entry>> m_current;
    std::multimap<std::string, std::shared_ptr<Entry>> m_known; ///< By the graph's name.
};

} // namespace opscope
