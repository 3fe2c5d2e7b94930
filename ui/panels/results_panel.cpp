#include "ui/panels/results_panel.h"

#include "core/base/text.h"
#include "core/production/report.h"
#include "core/results/known_faults.h"
#include "core/results/summary.h"
#include "ui/charts/chart_panel.h"
#include "ui/common/banner.h"
#include "ui/common/paths.h"
#include "ui/common/strings.h"
#include "ui/panels/advice_panel.h"
#include "ui/panels/details_view.h"
#include "ui/panels/headline_view.h"
#include "ui/panels/matrix_panel.h"
#include "ui/panels/plan_panel.h"
#include "ui/panels/why_panel.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QSplitter>
#include <QStyledItemDelegate>
#include <QTabWidget>
#include <QTreeView>
#include <QVBoxLayout>

namespace opscope::ui {
namespace {

constexpr std::size_t longestOnBanner = 320;

/// Fusion packs rows and columns with no air between them.
class RoomyDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(0, 6);
    }
    [[nodiscard]] QString displayText(const QVariant& value, const QLocale& /*locale*/) const override
    {
        return " " + value.toString() + "  ";
    }
};

RunSorter& sorterOf(const QTreeView& table)
{
    return *static_cast<RunSorter*>(table.model());
}

/// In the run's own order; -1 for none.
int selectedRow(const QTreeView& table)
{
    const auto rows = table.selectionModel()->selectedRows();
    return rows.isEmpty() ? -1 : sorterOf(table).mapToSource(rows.front()).row();
}

void fitColumns(QTreeView& table)
{
    constexpr int widest = 420;
    const int last = table.model()->columnCount() - 1;
    table.resizeColumnToContents(last);
    for (int column = 0; column < last; ++column) {
        table.resizeColumnToContents(column);
        table.setColumnWidth(column, std::min(table.columnWidth(column), widest));
    }
}

} // namespace

ResultsPanel::ResultsPanel(EditorDocument& document, GraphController& controller, const WorkerSettings& settings)
    : m_document(document),
      m_controller(controller),
      m_settings(settings),
      m_verdict(new Banner(false)),
      m_headline(new HeadlineView),
      m_tables(new QTabWidget),
      m_filter(new QLineEdit),
      m_views(new QTabWidget),
      m_configTable(makeTable(m_configs, "configs")),
      m_engineTable(makeTable(m_engines, "engines")),
      m_why(new WhyPanel(document, controller)),
      m_advice(new AdvicePanel(document, controller)),
      m_chart(new ChartPanel(document, controller)),
      m_details(new DetailsView)
{
    m_verdict->setObjectName("verdict");
    m_tables->addTab(m_configTable, tr("Configs"));
    m_tables->addTab(m_engineTable, tr("Engines"));
    m_tables->addTab(m_why, tr("Why"));
    m_tables->addTab(m_advice, tr("Advice"));
    m_tables->addTab(new MatrixPanel(document, controller, settings), tr("Where it runs"));

    m_tables->setObjectName("tables");
    setFocusProxy(m_tables);
    m_filter->setObjectName("filter");
    m_filter->setPlaceholderText(tr("Filter rows"));
    m_filter->setToolTip(tr("Shows the rows that have all of these words, such as: eng7 built"));
    m_filter->setClearButtonEnabled(true);
    m_filter->setFixedWidth(150);
    m_tables->setCornerWidget(new QWidget);
    auto* corner = new QHBoxLayout(m_tables->cornerWidget());
    corner->setContentsMargins(0, 0, 2, 2);
    corner->addWidget(m_filter);
    m_views->addTab(m_details, tr("Details"));
    m_views->addTab(m_chart, tr("Chart"));
    m_views->setObjectName("views");
    m_views->setCornerWidget(m_chart->controls());
    m_chart->controls()->hide();

    auto* splitter = new QSplitter;
    splitter->addWidget(m_tables);
    splitter->addWidget(m_views);
    splitter->setSizes({6200, 3800});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    auto* top = new QHBoxLayout;
    top->setSpacing(0);
    top->addWidget(m_verdict, 1);
    top->addWidget(m_headline);
    m_verdict->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);
    layout->addLayout(top);
    layout->addWidget(splitter, 1);

    for (const auto signal : {&GraphController::answerChanged, &GraphController::settingsChanged}) {
        connect(&controller, signal, this, &ResultsPanel::refresh);
    }
    connect(&controller, &GraphController::explanationChanged, this, &ResultsPanel::showVerdict);
    connect(m_tables, &QTabWidget::currentChanged, this, &ResultsPanel::showSelection);
    connect(m_filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        const auto selection = [this] { return std::pair(selectedRow(*m_configTable), selectedRow(*m_engineTable)); };
        const auto before = selection();
        sorterOf(*m_configTable).setWords(text);
        sorterOf(*m_engineTable).setWords(text);
        // Details go through all the configs, which takes longer than filtering them.
        if (selection() != before) {
            showSelection();
        }
    });
    connect(m_why, &WhyPanel::reasonsWanted, this, [this] { selectRow(0); });
    connect(m_advice, &AdvicePanel::tensorsWanted, this, &ResultsPanel::tensorsWanted);
    connect(m_chart, &ChartPanel::configClicked, this, &ResultsPanel::selectRow);
    connect(m_chart, &ChartPanel::exportWanted, this, [this] { emit chartExportWanted(m_chart->chart()); });
    connect(m_views, &QTabWidget::currentChanged, this,
            [this] { m_chart->controls()->setVisible(m_views->currentWidget() == m_chart); });
    refresh();
}

QTreeView* ResultsPanel::makeTable(RunModel& model, const QString& name)
{
    auto* table = new QTreeView;
    table->setModel(new RunSorter(model, table));
    table->setItemDelegate(new RoomyDelegate(table));
    table->setObjectName(name);
    table->setFrameShape(QFrame::NoFrame);
    table->setRootIsDecorated(false);
    table->setUniformRowHeights(true);
    table->setAlternatingRowColors(true);
    table->setSortingEnabled(true);
    table->sortByColumn(0, Qt::AscendingOrder);
    table->header()->setResizeContentsPrecision(100);
    table->header()->setMinimumSectionSize(24);
    connect(table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &ResultsPanel::showSelection);
    return table;
}

const Config* ResultsPanel::chosenConfig() const
{
    const auto& run = m_controller.run();
    if (!run) {
        return nullptr;
    }
    if (const Config* config = selectedConfig()) {
        return config->works() || config->status == Status::Listed ? config : nullptr;
    }
    return run->hasTimings() ? run->fastest() : run->firstSafe();
}

const Config* ResultsPanel::selectedConfig() const
{
    const auto& run = m_controller.run();
    const int row = selectedRow(*m_configTable);
    return run && row >= 0 && row < std::ssize(run->configs) ? &run->configs[row] : nullptr;
}

const Config* ResultsPanel::failingConfig() const
{
    const auto& run = m_controller.run();
    if (!run || run->verdict != Verdict::Supported) {
        return nullptr;
    }
    if (const Config* selected = selectedConfig();
        selected && (isDefect(*selected) || selected->status == Status::BuildFailed)) {
        return selected;
    }
    const auto found = std::ranges::find_if(run->configs, isDefect);
    return found == run->configs.end() ? nullptr : &*found;
}

void ResultsPanel::showPlan(const std::optional<Plan>& plan, const QString& file)
{
    delete std::exchange(m_plan, nullptr);
    if (plan) {
        m_plan = new PlanPanel(*plan, toPath(file), m_controller, m_settings);
        connect(m_plan, &PlanPanel::rebuildWanted, this, &ResultsPanel::rebuildWanted);
        m_tables->setCurrentIndex(m_tables->addTab(m_plan, tr("Plan")));
        selectConfig(plan->config);
    }
}

void ResultsPanel::selectConfig(const ConfigKey& key)
{
    m_wanted = key;
    refresh();
}

void ResultsPanel::showDecoding(const Decoding& decoding)
{
    m_why->setDecoding(decoding);
    if (!decoding.findings.empty()) {
        m_hadWhy = true;
        m_tables->setCurrentWidget(m_why);
    }
}

void ResultsPanel::showAdvice()
{
    m_tables->setCurrentWidget(m_advice);
}

void ResultsPanel::selectRow(int row)
{
    m_tables->setCurrentWidget(m_configTable);
    if (row < m_configs.rowCount() && !sorterOf(*m_configTable).mapFromSource(m_configs.index(row, 0)).isValid()) {
        m_filter->clear();
    }
    m_configTable->setCurrentIndex(sorterOf(*m_configTable).mapFromSource(m_configs.index(row, 0)));
}

void ResultsPanel::refresh()
{
    // Each keystroke comes here, and laying out tables that stay empty would be much of its cost.
    if (!std::exchange(m_hadRun, m_controller.run().has_value()) && !m_hadRun) {
        showVerdict();
        emit choiceChanged();
        return;
    }
    static const Run none;
    const Run& run = m_controller.run() ? *m_controller.run() : none;
    m_configs.setBans(m_controller.errata().bansIn(run));
    m_configs.setRun(run);
    m_engines.setRun(run);
    m_chart->refresh();
    m_headline->setRun(run);
    const auto counted = [](const QString& title, std::size_t count) {
        return count == 0 ? title : QString("%1 (%2)").arg(title).arg(count);
    };
    m_tables->setTabText(0, counted(tr("Configs"), run.configs.size()));
    m_tables->setTabText(1, counted(tr("Engines"), run.engines.size()));
    m_tables->setTabText(m_tables->indexOf(m_advice),
                         counted(tr("Advice"), std::ranges::count_if(run.advice, &Advice::gains)));

    const bool hasTimings = run.hasTimings();
    for (const int column : {ConfigModel::Median, ConfigModel::Spread, ConfigModel::Warm, ConfigModel::Teraflops,
                             ConfigModel::Gigabytes, ConfigModel::Checked}) {
        m_configTable->setColumnHidden(column, !hasTimings);
    }
    m_configTable->setColumnHidden(ConfigModel::Workspace, std::ranges::none_of(run.configs, [](const Config& config) {
                                       return config.workspace.has_value();
                                   }));
    if (std::exchange(m_hadTimings, hasTimings) != hasTimings) {
        m_views->setCurrentWidget(hasTimings ? static_cast<QWidget*>(m_chart) : m_details);
        m_configTable->sortByColumn(hasTimings ? ConfigModel::Median : ConfigModel::Heuristics, Qt::AscendingOrder);
    }
    // Follows the verdict when it changes, unless the user has gone to one of the other tabs.
    const bool hasWhy = run.verdict != Verdict::Supported || !nextSuspects(run).empty();
    // An invalid graph is often only half drawn, and has something to say there only once it has a repair.
    const bool isUnasked = !m_controller.explanation() && !m_document.analysis().valid();
    const bool settled = m_controller.run() && !isUnasked && (run.complete || !hasWhy);
    const QWidget* shown = m_tables->currentWidget();
    if (settled && std::exchange(m_hadWhy, hasWhy) != hasWhy && (shown == m_why || shown == m_configTable)) {
        m_tables->setCurrentWidget(hasWhy ? static_cast<QWidget*>(m_why) : m_configTable);
    }
    fitColumns(*m_configTable);
    fitColumns(*m_engineTable);
    // The longest list of knobs would push the descriptions out of sight.
    constexpr int knobsColumn = 2;
    m_engineTable->setColumnWidth(knobsColumn, std::min(m_engineTable->columnWidth(knobsColumn), 320));
    if (const int widestTag = std::max(250, m_configTable->width() * 36 / 100); hasTimings) {
        // The longest tag would push the figures out of sight.
        m_configTable->setColumnWidth(ConfigModel::Tag,
                                      std::min(m_configTable->columnWidth(ConfigModel::Tag), widestTag));
    }
    if (m_wanted && (std::ranges::count(run.configs, *m_wanted, &Config::key) > 0 ||
                     (!run.configs.empty() && m_controller.activity() != GraphController::Activity::Timing))) {
        const auto found = std::ranges::find(run.configs, *std::exchange(m_wanted, std::nullopt), &Config::key);
        const bool staysOnPlan = shown == m_plan;
        selectRow(static_cast<int>(found - run.configs.begin()));
        if (staysOnPlan) {
            m_tables->setCurrentWidget(m_plan);
        }
    }
    showVerdict();
    showSelection();
}

void ResultsPanel::showVerdict()
{
    using Tone = Banner::Tone;
    const auto& run = m_controller.run();
    const bool busy = m_controller.activity() != GraphController::Activity::Idle;
    if (!m_controller.error().empty()) {
        m_verdict->say(Tone::Doubt, tr("No answer"), qs(m_controller.error()));
        return;
    }
    if (!run || (busy && !run->complete && run->verdict != Verdict::Supported)) {
        const bool timing = m_controller.activity() == GraphController::Activity::Timing;
        m_verdict->say(Tone::Neutral, timing ? tr("Benchmarking…") : tr("Asking cuDNN…"),
                       run      ? qs(run->describeCounts())
                       : timing ? tr("This graph has no timings yet.")
                                : tr("Listing the configs."));
        return;
    }
    if (run->problem.graph.nodes.empty()) {
        m_verdict->say(Tone::Neutral, tr("No graph yet"), tr("cuDNN is asked as soon as the graph is valid."));
        return;
    }

    static const std::map<Verdict, std::pair<Tone, const char*>> looks{
        {Verdict::Supported, {Tone::Good, QT_TR_NOOP("Supported")}},
        {Verdict::Unsupported, {Tone::Bad, QT_TR_NOOP("Unsupported")}},
        {Verdict::Invalid, {Tone::Bad, QT_TR_NOOP("Invalid")}},
        {Verdict::Unknown, {Tone::Doubt, QT_TR_NOOP("Unknown")}}};
    QString headline = tr(looks.at(run->verdict).second);
    if (!run->environment.device.empty()) {
        headline = tr("%1 on %2").arg(headline, qs(run->environment.describe()));
    }
    if (m_controller.showsSavedRun()) {
        headline = tr("Saved run of %1: %2").arg(qs(run->date.substr(0, 10)), headline);
    }
    QStringList text;
    if (run->findings.empty()) {
        text << qs(run->describeCounts()) + (busy ? "…" : ".");
    } else {
        const Finding& first =
            (m_controller.explanation() ? m_controller.explanation()->findings : run->findings).front();
        text << qs(elided(first.message, longestOnBanner)) << qs(first.remedy);
    }
    const std::string faultWarning = knownFaultNote(*run);
    text << qs(faultWarning) << qs(versionNote(*run)) << qs(join(run->notes, " "));
    text << (busy ? QString() : qs(whyDefaultIsUnknown(*run))) << (busy ? QString() : qs(join(caveats(*run), " ")));
    text.removeAll(QString());
    const bool doubtful =
        !faultWarning.empty() || (run->hasTimings() && (!run->conditions.warnings().empty() || !run->defaultConfig() ||
                                                        !run->defaultConfig()->works()));
    m_verdict->say(doubtful && !busy ? Tone::Doubt : looks.at(run->verdict).first, headline, text.join(' '));
}

void ResultsPanel::showSelection()
{
    const bool engines = m_tables->currentWidget() == m_engineTable;
    m_filter->setVisible(engines || m_tables->currentWidget() == m_configTable);
    const int row = selectedRow(engines ? *m_engineTable : *m_configTable);
    const auto& run = m_controller.run();
    Details details;
    if (row >= 0) {
        details = engines ? m_engines.details(row) : m_configs.details(row);
    } else if (const Config* best = run ? run->fastest() : nullptr) {
        details = m_configs.details(static_cast<int>(best - run->configs.data()));
    } else if (run && !run->problem.graph.nodes.empty()) {
        // The banner has the first finding.
        const auto& shown = m_controller.explanation() ? m_controller.explanation()->findings : run->findings;
        std::vector<std::string> others;
        for (const Finding& finding : run->findings) {
            const bool isShown = finding.message == shown.front().message && finding.message.size() <= longestOnBanner;
            others.push_back(isShown ? "" : std::string(trimmed(finding.message + " " + finding.remedy)));
        }
        details.add(run->verdict == Verdict::Invalid ? tr("Other faults") : tr("What cuDNN itself says"), others);
    }
    m_details->setDetails(std::move(details));
    m_chart->setSelected(selectedRow(*m_configTable));
    emit choiceChanged();
}

} // namespace opscope::ui
