#include "ui/program/program_view.h"

#include "core/base/text.h"
#include "ui/charts/share_chart.h"
#include "ui/common/strings.h"
#include "ui/panels/headline_view.h"
#include "ui/program/coverage_table.h"
#include "ui/program/findings_page.h"
#include "ui/program/layer_table.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QProgressBar>
#include <QSplitter>
#include <QTabWidget>
#include <QToolButton>
#include <QVBoxLayout>

namespace opscope::ui {

ProgramView::ProgramView(ProgramController& program, GraphController& graph)
    : m_program(program),
      m_graph(graph),
      m_figures(new HeadlineView(1.7)),
      m_place(plainLabel()),
      m_progress(new QProgressBar),
      m_layers(new LayerTable),
      m_chart(new ShareChart)
{
    setObjectName("program");
    setFocusProxy(m_layers);
    m_figures->setObjectName("totals");
    m_figures->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_figures->setMinimumHeight(4 * fontMetrics().height() + 4);
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(m_layers);
    splitter->addWidget(makeFoot());
    splitter->setSizes({4900, 5100});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_figures);
    layout->addWidget(makeControls());
    layout->addWidget(splitter, 1);

    connect(&program, &ProgramController::changed, this, &ProgramView::refresh);
    connect(&graph, &GraphController::activityChanged, this, &ProgramView::showProgress);
    connect(m_layers, &LayerTable::opened, this, &ProgramView::opened);
    connect(m_chart, &Chart::clicked, this, &ProgramView::select);
    showProgress();
}

QWidget* ProgramView::makeControls()
{
    auto* filter = new QLineEdit;
    filter->setObjectName("layerFilter");
    filter->setPlaceholderText(tr("Filter, such as: 3x3 stride"));
    filter->setClearButtonEnabled(true);
    filter->setFixedWidth(210);
    auto* grouped = new QCheckBox(tr("Group forward with gradients"));
    grouped->setObjectName("groupLayers");
    connect(filter, &QLineEdit::textChanged, m_layers, &LayerTable::setWords);
    connect(grouped, &QCheckBox::toggled, m_layers, &LayerTable::setGrouped);
    m_place->setWordWrap(false);
    m_place->setForegroundRole(QPalette::PlaceholderText);
    m_place->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_progress->setObjectName("tuning");
    m_progress->setTextVisible(false);
    m_progress->setFixedSize(160, 10);
    auto* controls = new QWidget;
    auto* row = new QHBoxLayout(controls);
    row->setContentsMargins(8, 5, 8, 5);
    row->setSpacing(12);
    row->addWidget(filter);
    row->addWidget(grouped);
    row->addWidget(m_progress);
    row->addWidget(m_place, 1);
    m_commands = new QHBoxLayout;
    m_commands->setSpacing(2);
    row->addLayout(m_commands);
    return controls;
}

QWidget* ProgramView::makeFoot()
{
    auto* findings = new FindingsPage(m_program);
    connect(findings, &FindingsPage::opened, this, &ProgramView::opened);
    auto* answers = new QTabWidget;
    answers->setObjectName("programTabs");
    answers->addTab(findings, tr("Findings"));
    answers->addTab(new CoverageTable(m_program, m_graph.targets()), tr("Where it runs"));
    auto* save = new QToolButton;
    save->setObjectName("exportShares");
    save->setText(tr("Export…"));
    save->setAutoRaise(true);
    connect(save, &QToolButton::clicked, this, [this] { emit chartExportWanted(*m_chart); });
    auto* charts = new QTabWidget;
    charts->addTab(m_chart, tr("Largest layers"));
    charts->setCornerWidget(save);
    auto* foot = new QSplitter;
    foot->addWidget(answers);
    foot->addWidget(charts);
    foot->setSizes({5200, 4800});
    return foot;
}

void ProgramView::addCommand(QAction* action)
{
    auto* button = new QToolButton;
    button->setObjectName(action->objectName() + "Button");
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    m_commands->addWidget(button);
}

void ProgramView::setTitle(const QString& title)
{
    m_title = title;
}

void ProgramView::select(std::size_t graph)
{
    m_layers->select(graph);
}

void ProgramView::showEvent(QShowEvent* /*event*/)
{
    m_program.setWatched(true);
}

void ProgramView::hideEvent(QHideEvent* event)
{
    // A window that is minimised goes on asking.
    m_program.setWatched(event->spontaneous());
}

bool ProgramView::knowsCalls() const
{
    return std::ranges::all_of(m_program.overview().layers, [](const Layer& layer) { return layer.calls.has_value(); });
}

void ProgramView::refresh()
{
    const ModelOverview& all = m_program.overview();
    m_layers->setLayers(all.layers);
    const bool isTimed = all.totals.asItRan > 0;
    const QString graphs = qs(counted(all.layers.size(), "graph"));
    const QString subject =
        !isTimed ? graphs
                 : tr("%1, %2 as it ran")
                       .arg(all.totals.untimed == 0
                                ? graphs
                                : tr("%1 of %2 timed").arg(all.layers.size() - all.totals.untimed).arg(graphs),
                            qs(formatDuration(all.totals.asItRan)));
    const QString source = isTimed ? qs(all.place) : tr("From the shapes, with nothing timed");
    m_chart->setCaption({m_title + ": " + subject,
                         knowsCalls() ? source : tr("Calls are not known, so each graph counts once. %1").arg(source)});
    m_chart->setLayers(all.layers);
    showFigures();
    showProgress();
}

void ProgramView::showFigures()
{
    const ModelOverview& all = m_program.overview();
    const Totals& totals = all.totals;
    const auto count = [&](Verdict verdict) { return std::ranges::count(all.layers, verdict, &Layer::verdict); };
    const auto supported = count(Verdict::Supported);
    const auto unknown = count(Verdict::Unknown);
    const auto refused = count(Verdict::Unsupported) + count(Verdict::Invalid);
    // The time of the few layers that a change has left as they were is not that of a step.
    const bool isTimed = totals.asItRan > 0 && totals.untimed <= 9 * (all.layers.size() - totals.untimed);
    const auto figure = [&](const QString& title, std::optional<double> time, const QString& otherwise,
                            QColor Theme::* colour) {
        return isTimed && time > 0 ? HeadlineView::Figure{title, qs(formatDuration(*time)),
                                                          tr("%1x").arg(totals.asItRan / *time, 0, 'f', 2), colour}
                                   : HeadlineView::Figure{title, {}, isTimed ? otherwise : QString()};
    };
    const bool hasChanges = !totals.changes.empty() || std::ranges::any_of(all.layers, [](const Layer& layer) {
        return layer.withChange < layer.withWinner;
    });
    m_figures->setFigures(
        {{tr("Graphs that run"),
          all.unanswered == all.layers.size() ? QString()
                                              : tr("%1 of %2").arg(supported).arg(all.layers.size() - all.unanswered),
          all.unanswered > 0 ? tr("%1 to ask").arg(all.unanswered)
          : unknown > 0      ? tr("%1 unknown").arg(unknown)
                             : QString(),
          refused > 0          ? &Theme::bad
          : all.unanswered > 0 ? &Theme::text
          : unknown > 0        ? &Theme::doubt
                               : &Theme::good},
         {knowsCalls() ? tr("cuDNN's time per step, as it ran") : tr("cuDNN's time for one call of each"),
          isTimed ? qs(formatDuration(totals.asItRan)) : QString(),
          !isTimed             ? (m_graph.target().gpu ? tr("not timed yet") : tr("needs a GPU"))
          : totals.untimed > 0 ? tr("without %1 untimed").arg(totals.untimed)
          : totals.steps > 1   ? tr("%1 steps recorded").arg(totals.steps)
                               : QString(),
          &Theme::accent},
         figure(totals.tuned == 0 || totals.tuned + totals.untimed == all.layers.size()
                    ? tr("With the winners")
                    : tr("With the winners of %1").arg(qs(counted(totals.tuned, "graph"))),
                totals.tuned > 0 ? std::optional(totals.withWinners) : std::nullopt, tr("none checked yet"),
                &Theme::good),
         figure(tr("With changes"), totals.withChanges, hasChanges ? tr("none gains") : tr("none known"),
                &Theme::doubt),
         {tr("Converting layouts"),
          isTimed && totals.converting ? tr("%1 %").arg(qRound(100 * *totals.converting)) : QString(),
          !isTimed                            ? QString()
          : !totals.converting                ? tr("not traced")
          : totals.traced < all.layers.size() ? tr("in %1").arg(qs(counted(totals.traced, "graph")))
                                              : QString()}});
    m_figures->setToolTip(plainTip(qs(join(totals.describe(), "\n"))));
}

void ProgramView::showProgress()
{
    const bool isTiming = m_graph.activity() == GraphController::Activity::Timing;
    const auto& [done, graph] = m_graph.progress();
    m_progress->setVisible(isTiming);
    QPalette colours;
    colours.setColor(QPalette::Highlight, Theme::current().accent);
    m_progress->setPalette(colours);
    m_progress->setValue(qRound(100 * done));
    m_place->setText(isTiming ? tr("Timing %1…").arg(qs(elided(graph, 40))) : qs(m_program.overview().place));
}

} // namespace opscope::ui
