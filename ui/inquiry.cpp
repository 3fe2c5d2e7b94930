#include "ui/inquiry.h"

#include <algorithm>

namespace opscope::ui {

Inquiry::Inquiry(EditorDocument& document, const WorkerSettings& settings)
    : m_document(document), m_target(orThrow(resolveTarget(fallbackTarget))), m_prober(settings), m_background(settings)
{
    // Long enough for a run of quick edits to ask once.
    m_pause.setInterval(300);
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, [this] { ask(Depth::Build); });
    connect(&document, &EditorDocument::graphReplaced, this, [this] {
        if (const auto named = targetOfOrigin()) {
            setTarget(*named);
            m_targetChosen = false;
        }
    });
    connect(&document, &EditorDocument::changed, this, [this] {
        if (withoutPositions(m_document.problem()) != m_question) {
            refresh();
        }
    });
    m_prober.start([this, settings](Client& /*client*/, const std::stop_token& stop, const Background::Post& post) {
        // A client of its own, whose worker ends as soon as it has answered.
        post([this, machine = Client(settings).probe(stop)] {
            m_machine = machine ? *machine : protocol::Machine{.whyNoGpu = machine.error().message};
            if (hasGpu() && !m_targetChosen) {
                m_target = targetOfOrigin().value_or(gpuTarget(0));
            }
            emit machineFound();
            refresh();
        });
    });
    refresh();
}

std::optional<Target> Inquiry::targetOfOrigin() const
{
    return targetNamedBy(m_document.graph().origin, hasGpu() ? m_machine->gpus[0].sm : 0);
}

void Inquiry::setTarget(Target target)
{
    m_targetChosen = true;
    if (target != m_target) {
        keepTimings();
        m_activity = Activity::Idle;
        m_target = std::move(target);
        refresh();
    }
}

void Inquiry::setSavedRuns(std::vector<Run> runs)
{
    m_activity = Activity::Idle;
    m_kept.clear();
    m_unsavedTimings = false;
    const Document& document = m_document.document();
    for (std::size_t i = 0; i < runs.size(); ++i) {
        m_kept.push_back({.question = withoutPositions({document.graphs.at(i), document.dimensions}),
                          .run = std::move(runs[i]),
                          .saved = true});
    }
    refresh();
}

void Inquiry::refresh()
{
    keepTimings();
    m_background.start({});
    m_pause.stop();
    m_question = withoutPositions(m_document.problem());
    m_error.clear();
    m_run.reset();
    m_explanation.reset();
    m_showsSaved = false;
    m_activity = Activity::Idle;

    const auto kept = std::find_if(m_kept.rbegin(), m_kept.rend(), [&](const Kept& entry) {
        return entry.question == m_question && entry.target.value_or(m_target) == m_target;
    });
    if (kept != m_kept.rend()) {
        kept->target = m_machine ? m_target : kept->target;
        m_run = kept->run;
        m_showsSaved = kept->saved;
    } else if (!m_document.analysis().valid()) {
        m_run = Run{.problem = m_document.problem(),
                    .target = m_target.name,
                    .verdict = Verdict::Invalid,
                    .findings = m_document.analysis().findings};
    } else {
        m_activity = Activity::Asking;
        if (m_machine) {
            m_pause.start();
        }
    }
    emit updated();
}

void Inquiry::benchmark()
{
    m_pause.stop();
    m_activity = Activity::Timing;
    m_showsSaved = false;
    m_run.reset();
    m_explanation.reset();
    m_error.clear();
    ask(Depth::Time);
    emit updated();
}

void Inquiry::stop()
{
    if (m_pause.isActive()) {
        m_pause.stop();
        ask(Depth::Build);
    }
    m_background.stop();
}

void Inquiry::ask(Depth depth)
{
    m_background.start([this, depth, problem = m_document.problem(),
                        target = m_target](Client& client, const std::stop_token& stop, const Background::Post& post) {
        const auto show = [&](const Run& run) {
            post([this, run] {
                m_run = run;
                emit updated();
            });
        };
        const auto showExplanation = [&](const Explanation& explanation) {
            post([this, explanation] {
                m_explanation = explanation;
                emit updated();
            });
        };
        const auto result = client.survey(problem, target, {.depth = depth, .engines = true, .onProgress = show}, stop);
        if (result && result->complete && result->verdict != Verdict::Supported) {
            post([this] { m_activity = Activity::Explaining; });
            show(*result);
            explain(client, *result, target, {.onProgress = showExplanation}, stop).map(showExplanation);
        }
        post([this, result] { finish(result); });
    });
}

void Inquiry::finish(Result<Run> result)
{
    if (result) {
        m_run = std::move(*result);
    } else {
        m_error = result.error().message;
    }
    keepTimings();
    m_activity = Activity::Idle;
    emit updated();
}

void Inquiry::keepTimings()
{
    if (m_activity == Activity::Timing && m_run && m_run->fastest()) {
        m_kept.push_back({m_question, m_target, *m_run});
        m_unsavedTimings = true;
    }
}

std::vector<Run> Inquiry::runsToSave() const
{
    std::vector<Run> runs;
    std::ranges::transform(m_kept, std::back_inserter(runs), &Kept::run);
    const bool isKept = m_showsSaved || (m_activity == Activity::Idle && m_run && m_run->fastest());
    if (m_run && !isKept) {
        runs.push_back(*m_run);
    }
    return runs;
}

} // namespace opscope::ui
