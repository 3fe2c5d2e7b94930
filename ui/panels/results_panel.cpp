#include "ui/panels/results_panel.h"

#include "core/base/text.h"
#include "ui/charts/timing_chart.h"
#include "ui/panels/banner.h"
#include "ui/panels/matrix_panel.h"
#include "ui/panels/why_panel.h"
#include "ui/strings.h"

#include <QHeaderView>
#include <QPlainTextEdit>
#include <QSortFilterProxyModel>
#include <QSplitter>
#include <QStyledItemDelegate>
#include <QTabWidget>
#include <QTreeView>
#include <QVBoxLayout>

namespace opscope::ui {
namespace {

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

QSortFilterProxyModel& sorterOf(const QTreeView& table)
{
    return *static_cast<QSortFilterProxyModel*>(table.model());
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

ResultsPanel::ResultsPanel(EditorDocument& document, Inquiry& inquiry, const WorkerSettings& settings)
    : m_inquiry(inquiry),
      m_verdict(new Banner(false)),
      m_tables(new QTabWidget),
      m_views(new QTabWidget),
      m_configTable(makeTable(m_configs, "configs")),
      m_engineTable(makeTable(m_engines, "engines")),
      m_why(new WhyPanel(document, inquiry)),
      m_chart(new TimingChart),
      m_details(new QPlainTextEdit)
{
    m_verdict->setObjectName("verdict");
    m_details->setObjectName("details");
    m_details->setReadOnly(true);
    m_details->setFrameShape(QFrame::NoFrame);
    m_details->setPlaceholderText(tr("Select a row to see its knobs, its notes and all of cuDNN's reasons."));
    m_tables->addTab(m_configTable, tr("Configs"));
    m_tables->addTab(m_engineTable, tr("Engines"));
    m_tables->addTab(m_why, tr("Why"));
    m_tables->addTab(new MatrixPanel(document, inquiry, settings), tr("Where it runs"));
    m_tables->setObjectName("tables");
    m_views->addTab(m_details, tr("Details"));
    m_views->addTab(m_chart, tr("Chart"));

    auto* splitter = new QSplitter;
    splitter->addWidget(m_tables);
    splitter->addWidget(m_views);
    splitter->setSizes({6200, 3800});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(m_verdict);
    layout->addWidget(splitter, 1);

    connect(&inquiry, &Inquiry::updated, this, &ResultsPanel::refresh);
    connect(m_tables, &QTabWidget::currentChanged, this, &ResultsPanel::showSelection);
    connect(m_why, &WhyPanel::reasonsWanted, this, [this] { selectRow(0); });
    connect(m_chart, &TimingChart::configClicked, this, &ResultsPanel::selectRow);
    refresh();
}

QTreeView* ResultsPanel::makeTable(RunModel& model, const QString& name)
{
    auto* table = new QTreeView;
    auto* sorter = new QSortFilterProxyModel(table);
    sorter->setSourceModel(&model);
    sorter->setSortRole(RunModel::sortRole);
    table->setModel(sorter);
    table->setItemDelegate(new RoomyDelegate(table));
    table->setObjectName(name);
    table->setFrameShape(QFrame::NoFrame);
    table->setRootIsDecorated(false);
    table->setUniformRowHeights(true);
    table->setAlternatingRowColors(true);
    table->setSortingEnabled(true);
    table->sortByColumn(0, Qt::AscendingOrder);
    table->header()->setMinimumSectionSize(24);
    connect(table->selectionModel(), &QItemSelectionModel::selectionChanged, this, &ResultsPanel::showSelection);
    return table;
}

const Config* ResultsPanel::chosenConfig() const
{
    const auto& run = m_inquiry.run();
    if (!run) {
        return nullptr;
    }
    if (const int row = selectedRow(*m_configTable); row >= 0 && row < std::ssize(run->configs)) {
        const Config& config = run->configs[row];
        return config.works() || config.status == Status::Listed ? &config : nullptr;
    }
    return run->fastest() ? run->fastest() : run->firstWorking();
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

void ResultsPanel::selectRow(int row)
{
    m_tables->setCurrentWidget(m_configTable);
    m_configTable->setCurrentIndex(sorterOf(*m_configTable).mapFromSource(m_configs.index(row, 0)));
}

void ResultsPanel::refresh()
{
    static const Run none;
    const Run& run = m_inquiry.run() ? *m_inquiry.run() : none;
    m_configs.setRun(run);
    m_engines.setRun(run);
    m_chart->setRun(run);
    const auto counted = [](const QString& title, std::size_t count) {
        return count == 0 ? title : QString("%1 (%2)").arg(title).arg(count);
    };
    m_tables->setTabText(0, counted(tr("Configs"), run.configs.size()));
    m_tables->setTabText(1, counted(tr("Engines"), run.engines.size()));

    const bool hasTimings = run.fastest() != nullptr;
    m_configTable->setColumnHidden(ConfigModel::Median, !hasTimings);
    m_configTable->setColumnHidden(ConfigModel::Spread, !hasTimings);
    m_configTable->setColumnHidden(ConfigModel::Workspace, std::ranges::none_of(run.configs, [](const Config& config) {
                                       return config.workspace.has_value();
                                   }));
    if (std::exchange(m_hadTimings, hasTimings) != hasTimings) {
        m_views->setCurrentWidget(hasTimings ? static_cast<QWidget*>(m_chart) : m_details);
    }
    // Follows the verdict when it changes, unless the user has gone to one of the other tabs.
    const bool hasWhy = run.verdict != Verdict::Supported || !nextSuspects(run).empty();
    const bool settled = m_inquiry.run() && run.verdict != Verdict::Invalid && (run.complete || !hasWhy);
    const QWidget* shown = m_tables->currentWidget();
    if (settled && std::exchange(m_hadWhy, hasWhy) != hasWhy && (shown == m_why || shown == m_configTable)) {
        m_tables->setCurrentWidget(hasWhy ? static_cast<QWidget*>(m_why) : m_configTable);
    }
    fitColumns(*m_configTable);
    fitColumns(*m_engineTable);
    if (m_wanted && !run.configs.empty()) {
        const auto found = std::ranges::find(run.configs, *std::exchange(m_wanted, std::nullopt), &Config::key);
        selectRow(static_cast<int>(found - run.configs.begin()));
    }
    showVerdict();
    showSelection();
}

void ResultsPanel::showVerdict()
{
    using Tone = Banner::Tone;
    const auto& run = m_inquiry.run();
    const bool busy = m_inquiry.activity() != Inquiry::Activity::Idle;
    if (!m_inquiry.error().empty()) {
        m_verdict->say(Tone::Doubt, tr("No answer"), qs(m_inquiry.error()));
        return;
    }
    if (!run || (busy && !run->complete && run->verdict != Verdict::Supported)) {
        m_verdict->say(Tone::Neutral, tr("Asking cuDNN…"),
                       run ? qs(run->describeCounts()) : tr("Listing the configs."));
        return;
    }
    if (run->problem.graph.nodes.empty()) {
        m_verdict->say(Tone::Neutral, tr("No graph yet"), tr("cuDNN is asked as soon as there is one."));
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
    if (m_inquiry.showsSavedRun()) {
        headline = tr("Saved run of %1: %2").arg(qs(run->date.substr(0, 10)), headline);
    }
    QStringList text;
    if (run->findings.empty()) {
        text << qs(run->describeCounts()) + (busy ? "…" : ".") << qs(run->describeWinner());
    } else {
        const Finding& first = (m_inquiry.explanation() ? m_inquiry.explanation()->findings : run->findings).front();
        text << qs(elided(first.message, 320)) << qs(first.remedy);
    }
    text << qs(versionNote(*run));
    text << (busy || run->complete ? QString() : tr("The run stopped early."));
    text.removeAll(QString());
    m_verdict->say(looks.at(run->verdict).first, headline, text.join(' '));
}

void ResultsPanel::showSelection()
{
    const bool engines = m_tables->currentWidget() == m_engineTable;
    const int row = selectedRow(engines ? *m_engineTable : *m_configTable);
    QStringList text;
    if (row >= 0) {
        text << (engines ? m_engines.details(row) : m_configs.details(row));
    } else if (m_inquiry.run() && !m_inquiry.run()->problem.graph.nodes.empty()) {
        if (!m_inquiry.run()->findings.empty() && m_inquiry.run()->verdict != Verdict::Invalid) {
            text << tr("What cuDNN itself says");
        }
        for (const auto& finding : m_inquiry.run()->findings) {
            text << qs(finding.message + " " + finding.remedy).trimmed();
        }
    }
    if (const QString all = text.join("\n\n"); all != m_details->toPlainText()) {
        m_details->setPlainText(all);
    }
    m_chart->setSelected(selectedRow(*m_configTable));
    emit choiceChanged();
}

} // namespace opscope::ui
