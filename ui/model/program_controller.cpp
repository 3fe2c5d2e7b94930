#include "ui/model/program_controller.h"

#include "ui/common/strings.h"

#include <algorithm>

namespace opscope::ui {

ProgramController::ProgramController(EditorDocument& document, GraphController& graph, const WorkerSettings& settings)
    : m_document(document), m_graph(graph), m_background(settings)
{
    m_restart.setSingleShot(true);
    m_publish.setSingleShot(true);
    m_publish.setInterval(150);
    connect(&m_restart, &QTimer::timeout, this, &ProgramController::restart);
    connect(&m_publish, &QTimer::timeout, this, &ProgramController::publish);
    // Later, because opening a file changes the document, the target and the timings one after another.
    const auto restartSoon = [this] {
        if (m_isWatched) {
            m_restart.start();
        }
    };
    connect(&document, &EditorDocument::opened, this, [this] { m_model = {}; });
    connect(&document, &EditorDocument::changed, this, restartSoon);
    connect(&graph, &GraphController::timingsChanged, this, restartSoon);
    connect(&graph.targets(), &TargetModel::targetChosen, this, restartSoon);
    connect(&graph, &GraphController::activityChanged, this, [this, restartSoon] {
        if (const bool isTiming = m_graph.activity() == GraphController::Activity::Timing;
            std::exchange(m_isTiming, isTiming) != isTiming) {
            restartSoon();
        }
    });
}

void ProgramController::setWatched(bool watched)
{
    if (std::exchange(m_isWatched, watched) != watched) {
        watched ? m_restart.start() : advance();
    }
}

void ProgramController::setAsksEverywhere(bool everywhere)
{
    if (std::exchange(m_asksEverywhere, everywhere) != everywhere) {
        advance();
    }
}

void ProgramController::restart()
{
    m_restart.stop();
    m_error.clear();
    m_model.follow(m_document.document());
    publish();
    advance();
}

void ProgramController::advance()
{
    // Workers that build would disturb a benchmark.
    if (m_isWatched && !m_restart.isActive() && !m_isTiming && m_error.empty()) {
        if (!m_model.changes) {
            m_background.start([this, problems = m_model.problems()](
                                   Client& /*client*/, const std::stop_token& /*stop*/, const Background::Post& post) {
                post([this, changes = modelChanges(problems)] {
                    // They go by the graphs' places, which may have changed meanwhile.
                    if (!m_restart.isActive()) {
                        m_model.changes = changes;
                        publishSoon();
                        advance();
                    }
                });
            });
            return;
        }
        if (!m_graph.targets().machine()) {
            return;
        }
        const auto asks = [this](const BuiltInTarget& other) { return ask(other.target, nullptr); };
        if (ask(m_graph.target(), &m_graph.timings()) ||
            (m_asksEverywhere && std::ranges::any_of(builtInTargets(), asks))) {
            return;
        }
    }
    m_background.start(
        [](Client& client, const std::stop_token& /*stop*/, const Background::Post& /*post*/) { client.rest(); });
}

bool ProgramController::ask(const Target& target, const TimingStore* timings)
{
    const auto questions = std::make_shared<const Model::Questions>(m_model.openQuestions(target, timings));
    if (questions->problems.empty()) {
        return false;
    }
    const std::size_t mostExplained = timings ? questions->problems.size() : 1;
    m_background.start([=, this](Client& client, const std::stop_token& stop, const Background::Post& post) {
        const auto onAnswer = [&](std::size_t place, const LayerAnswer& answer) {
            post([=, this] {
                questions->keep(place, answer);
                publishSoon();
            });
        };
        post([this, ended = answerLayers(client, questions->problems, target, mostExplained, onAnswer, stop)] {
            m_error = ended ? "" : ended.error().message;
            publishSoon();
            advance();
        });
    });
    return true;
}

void ProgramController::publishSoon()
{
    if (!m_publish.isActive()) {
        m_publish.start();
    }
}

void ProgramController::publish()
{
    m_publish.stop();
    m_overview = m_model.overview(m_graph.target(), m_graph.timings());
    emit changed();
}

void ProgramController::apply(const ModelFinding& finding)
{
    m_model.follow(m_document.document());
    // A finding that is no longer on show may name other graphs by now.
    if (std::ranges::count(m_model.overview(m_graph.target(), m_graph.timings()).findings, finding) == 0) {
        return;
    }
    if (auto replacements = m_model.replacements(finding, m_graph.target(), m_graph.timings())) {
        m_document.replaceGraphs(qs(finding.change), std::move(*replacements));
    } else {
        m_error = replacements.error().message;
        emit changed();
    }
}

} // namespace opscope::ui
