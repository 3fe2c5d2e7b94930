#include "ui/program/findings_page.h"

#include "core/base/text.h"
#include "ui/common/strings.h"

#include <QPushButton>
#include <QScrollBar>
#include <QVBoxLayout>

namespace opscope::ui {

FindingsPage::FindingsPage(ProgramController& program) : m_program(program)
{
    setObjectName("findings");
    connect(&program, &ProgramController::changed, this, &FindingsPage::refresh);
}

void FindingsPage::refresh()
{
    constexpr int mostCards = 30;
    const ModelOverview& all = m_program.overview();
    const QString status =
        !m_program.error().empty() ? qs(m_program.error())
        : all.unexplained > 0
            ? tr("Looking for the cause and a repair for %1…").arg(qs(counted(all.unexplained, "graph")))
        : all.unanswered > 0 ? tr("Asking cuDNN…")
        : all.findings.empty() && !all.awaitsChanges
            ? tr("cuDNN takes every graph, and no change is known to make them faster.")
            : QString();
    // Advice would only come and go while refusals may still turn up.
    auto findings = all.findings;
    std::erase_if(findings, [&](const ModelFinding& each) {
        return each.kind == ModelFinding::Kind::Advice && !status.isEmpty();
    });
    if (m_status == status && m_shown == findings) {
        return;
    }
    m_status = status;
    m_shown = std::move(findings);
    const int scrolled = verticalScrollBar()->value();
    rebuild([&](QVBoxLayout& page) {
        for (int number = 1; number <= std::min<qsizetype>(std::ssize(m_shown), mostCards); ++number) {
            page.addWidget(makeCard(m_shown[number - 1], number));
        }
        if (std::ssize(m_shown) > mostCards) {
            page.addWidget(label(tr("The table has %1 more.").arg(std::ssize(m_shown) - mostCards), Style::Dim));
        }
        if (!status.isEmpty()) {
            page.addWidget(label(status, Style::Dim));
        }
    });
    verticalScrollBar()->setValue(scrolled);
}

QWidget* FindingsPage::makeCard(const ModelFinding& finding, int number)
{
    const ModelOverview& all = m_program.overview();
    auto* card = new Card(qs(finding.headline));
    card->addButton(QString("openFinding%1").arg(number), finding.graphs.size() == 1 ? tr("Open") : tr("Open one"),
                    [this, graph = finding.graphs.front()] { emit opened(graph); });
    if (!finding.change.empty()) {
        QPushButton* apply = card->addButton(QString("applyFinding%1").arg(number),
                                             finding.graphs.size() == 1 ? tr("Apply") : tr("Apply to all"),
                                             [this, finding] { m_program.apply(finding); });
        // Until then, more graphs may join it.
        apply->setEnabled(all.unanswered + all.unexplained == 0 || !m_program.error().empty());
    }
    for (const std::string& paragraph : finding.paragraphs) {
        card->addText(qs(paragraph), &paragraph == finding.paragraphs.data() ? Style::Plain : Style::Dim);
    }
    if (!finding.code.empty()) {
        card->addText(qs(join(finding.code, "\n")), Style::Code);
    }
    return card;
}

} // namespace opscope::ui
