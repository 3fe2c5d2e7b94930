#include "core/base/files.h"
#include "core/base/text.h"
#include "core/measure/statistics.h"
#include "core/production/plans.h"
#include "core/production/report.h"
#include "ui/files.h"
#include "ui/paths.h"
#include "ui/strings.h"

#include <QFileDialog>

namespace opscope::ui {
namespace {

using Tone = Banner::Tone;

QString nameOf(const QString& path)
{
    return QFileInfo(path).fileName();
}

/// The gravest first, because the banner cuts a long text short.
std::vector<std::string> describe(const SavedPlan& plan, const std::vector<std::string>& notices = {})
{
    const Environment& environment = plan.execution.environment;
    std::vector<std::string> sentences{plan.pitfall, "For " + environment.describe() + "."};
    sentences.insert(sentences.end(), notices.begin(), notices.end());
    sentences.push_back(planCaveat(environment));
    return sentences;
}

} // namespace

void Files::perform(const QString& doing, const QString& failed, Task task)
{
    m_banner.say(Tone::Neutral, doing, qs(m_inquiry.target().label()));
    setBusy(true);
    m_background.start([this, failed, task = std::move(task)](Client& client, const std::stop_token& stop,
                                                              const Background::Post& post) {
        const auto done = attempt([&] { return task(client, stop); });
        client.rest();
        post([this, outcome = done ? *done : Outcome{failed, {done.error().message}, Tone::Bad}] {
            setBusy(false);
            m_banner.say(outcome.tone, outcome.headline, shortList(outcome.sentences));
        });
    });
}

// Each of these copies what it needs before it opens a dialog, because answers go on arriving meanwhile.

void Files::savePlan(const ConfigKey& config)
{
    const QString tag = qs(config.tag());
    if (const auto ours = needCudnn(config, "a plan"); !ours) {
        m_banner.say(Tone::Bad, tr("No plan was saved"), qs(ours.error().message));
        return;
    }
    const Problem problem = m_document.problem();
    const Target target = m_inquiry.target();
    if (const QString path = askWhere(tr("Save %1 as a plan").arg(tag), tr("Plans"), {"plan"}); !path.isEmpty()) {
        perform(tr("Building %1…").arg(tag), tr("No plan was saved"), [=](Client& client, const auto& stop) {
            const SavedPlan plan = orThrow(client.savePlan(problem, target, config, false, stop));
            orThrow(writeFile(toPath(path), plan.bytes));
            return Outcome{tr("Saved %1 as %2").arg(qs(plan.config.key.tag()), nameOf(path)), describe(plan),
                           plan.pitfall.empty() ? Tone::Good : Tone::Doubt};
        });
    }
}

void Files::runPlan()
{
    perform(tr("Running the plan…"), tr("The plan did not run"),
            [plan = *m_plan, target = m_inquiry.target()](Client& client, const auto& stop) {
                const Execution execution = orThrow(client.runPlan(plan, target, stop));
                Outcome outcome{
                    tr("The plan ran in %1 µs").arg(qs(formatMicroseconds(summarise(execution.samples).median)))};
                for (const auto& output : execution.outputs) {
                    outcome.sentences.push_back(output.name + " has the checksum " + output.checksum + ".");
                }
                return outcome;
            });
}

void Files::rebuildPlan()
{
    const Target target = m_inquiry.target();
    // Under the graph's name alone, it would most likely replace the plan that it comes from.
    const QString stem = qs(m_document.graph().name) + "_rebuilt";
    const QString path =
        m_busy ? QString()
               : askWhereToSave(m_window, tr("Save the rebuilt plan"), tr("Plans"), {"plan"}, stem, m_folder);
    if (path.isEmpty()) {
        return;
    }
    perform(tr("Rebuilding the plan…"), tr("No plan was saved"), [=, plan = *m_plan](Client& client, const auto& stop) {
        std::vector<std::string> notices;
        const SavedPlan saved = orThrow(rebuild(client, plan, target, notices, stop));
        orThrow(writeFile(toPath(path), saved.bytes));
        return Outcome{tr("Saved %1 as %2").arg(qs(saved.config.key.tag()), nameOf(path)), describe(saved, notices),
                       notices.empty() && saved.pitfall.empty() ? Tone::Good : Tone::Doubt};
    });
}

void Files::saveWinners()
{
    const auto runs = m_inquiry.latestTimings();
    const Target target = m_inquiry.target();
    const QString folder = QFileDialog::getExistingDirectory(&m_window, tr("A folder for the plans"), m_folder);
    if (folder.isEmpty()) {
        return;
    }
    perform(tr("Building the winners' plans…"), tr("No plan was saved"), [=](Client& client, const auto& stop) {
        std::vector<std::string> notices;
        const Manifest manifest =
            orThrow(opscope::saveWinners(client, runs, toPath(folder),
                                         {[&](const Run&) -> const Target& { return target; },
                                          [&](const std::string& text) { notices.push_back(text); }},
                                         stop));
        for (const auto& gap : manifest.skipped) {
            notices.insert(notices.begin(), gap.graph + " has no plan: " + elided(gap.reason, 200));
        }
        if (manifest.plans.empty()) {
            return Outcome{tr("No plan was saved"), notices, Tone::Bad};
        }
        return Outcome{
            tr("Saved %1 and a manifest in %2").arg(qs(counted(manifest.plans.size(), "plan")), nameOf(folder)),
            notices.empty() ? std::vector<std::string>{"`opscope plan check` tells when they no longer fit."} : notices,
            notices.empty() ? Tone::Good : Tone::Doubt};
    });
}

void Files::exportProgram(Language language, const ConfigKey& config)
{
    if (const auto ours = needCudnn(config, "a program"); !ours) {
        m_banner.say(Tone::Bad, tr("Not exported"), qs(ours.error().message));
        return;
    }
    Program wanted{.problem = m_document.problem(), .language = language, .config = config};
    if (m_inquiry.run()) {
        wanted.setOrigin(m_inquiry.run()->environment);
    }
    const Target target = m_inquiry.target();
    const bool cpp = language == Language::Cpp;
    const QString path = askWhere(tr("Export a program that runs %1").arg(qs(config.tag())),
                                  cpp ? tr("C++ sources") : tr("Python programs"), {cpp ? "cpp" : "py"});
    if (path.isEmpty()) {
        return;
    }
    perform(tr("Writing the program…"), tr("Not exported"), [=](Client& client, const auto& stop) {
        Program program = wanted;
        std::string remark = "It builds the graph with cudnn-frontend, and pins " + config.tag() + ".";
        if (const std::string why = whyPlanIsNeeded(program); !why.empty()) {
            const SavedPlan plan = orThrow(client.savePlan(program.problem, target, config, false, stop));
            orThrow(writeFile(toPath(path + ".plan"), plan.bytes));
            program.planFile = toPath(path + ".plan").filename();
            program.setOrigin(plan.execution.environment);
            remark = why + ", so it loads " + program.planFile + ", which is saved beside it.";
        }
        orThrow(writeFile(toPath(path), orThrow(writeProgram(program))));
        const std::string pitfall = program.pitfall();
        return Outcome{
            tr("Exported %1").arg(nameOf(path)), {pitfall, remark}, pitfall.empty() ? Tone::Good : Tone::Doubt};
    });
}

void Files::exportErrata(const ConfigKey& config)
{
    const auto errata = withBans(m_inquiry.errata(), m_inquiry.run().value(), {config});
    if (!errata) {
        m_banner.say(Tone::Bad, tr("Not exported"), qs(errata.error().message));
        return;
    }
    const QString tag = qs(config.tag());
    const QString path = askWhere(tr("Export errata that ban %1").arg(tag), tr("JSON"), {"errata.json", "json"});
    if (write(path, writeErrata(*errata))) {
        m_banner.say(Tone::Doubt, tr("To ban %1 in PyTorch, set CUDNN_ERRATA_JSON_FILE to %2").arg(tag, nameOf(path)),
                     shortList(errata->warnings));
        m_inquiry.setErrata(*errata);
    }
}

void Files::exportReport(const std::optional<ConfigKey>& config)
{
    const ReportRequest request{.problem = m_document.problem(), .config = config, .earlier = m_inquiry.run()};
    const Target target = m_inquiry.target();
    const QString path = askWhere(tr("Export a bug report"), tr("Markdown"), {"md"});
    if (path.isEmpty()) {
        return;
    }
    perform(tr("Looking for the smallest graph that fails alike…"), tr("Not exported"),
            [=](Client& client, const auto& stop) {
                orThrow(writeFile(toPath(path), orThrow(writeBugReport(client, request, target, stop))));
                return Outcome{tr("Exported %1").arg(nameOf(path)),
                               {"Names and paths are left out, but shapes are not: read it before you send it."}};
            });
}

void Files::loadErrata()
{
    const QString path = QFileDialog::getOpenFileName(&m_window, tr("Open errata"), m_folder);
    if (path.isEmpty()) {
        return;
    }
    const auto errata = opscope::loadErrata(toPath(path));
    if (!errata) {
        m_banner.say(Tone::Bad, tr("Not opened"), qs(errata.error().message));
        return;
    }
    m_inquiry.setErrata(*errata);
    auto sentences = errata->warnings;
    sentences.insert(sentences.begin(), "Configs that PyTorch would skip are marked as banned.");
    m_banner.say(errata->warnings.empty() ? Tone::Neutral : Tone::Doubt,
                 tr("%1 has %2").arg(nameOf(path), qs(counted(errata->rules.size(), "rule"))), shortList(sentences));
}

} // namespace opscope::ui
