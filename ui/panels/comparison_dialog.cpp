#include "ui/panels/comparison_dialog.h"

#include "core/base/text.h"
#include "core/results/summary.h"
#include "ui/charts/scatter_chart.h"
#include "ui/common/banner.h"
#include "ui/common/plain_table.h"
#include "ui/common/strings.h"
#include "ui/common/theme.h"

#include <QDialogButtonBox>
#include <QPushButton>
#include <QSplitter>
#include <QVBoxLayout>

namespace opscope::ui {

ComparisonDialog::ComparisonDialog(const Comparison& comparison, QWidget* parent) : QDialog(parent)
{
    setAttribute(Qt::WA_DeleteOnClose);
    setObjectName("comparison");
    setWindowTitle(tr("Comparison"));
    auto* summary = new Banner(false);
    summary->setObjectName("comparisonSummary");
    summary->say(comparison.passes() ? Banner::Tone::Good : Banner::Tone::Bad, qs(comparison.describeCounts()),
                 tr("Before, from the file: %1\nAfter, in the window: %2\n%3")
                     .arg(qs(comparison.before), qs(comparison.after), qs(comparison.totals))
                     .trimmed());

    auto* table =
        new PlainTable({tr("Graph"), tr("Trend"), ">" + tr("Default µs"), ">" + tr("Default after"), ">" + tr("Change"),
                        ">" + tr("Best µs"), ">" + tr("Best after"), ">" + tr("Change"), tr("Remarks")});
    table->setObjectName("differences");
    const Theme& theme = Theme::current();
    for (int id = 0; const Difference& graph : comparison.graphs) {
        table
            ->add(id++,
                  {qs(elided(graph.name, 40)), qs(trends.name(graph.trend)), qs(formatTime(graph.byDefault.before)),
                   qs(formatTime(graph.byDefault.after)), qs(graph.byDefault.describeChange()),
                   qs(formatTime(graph.best.before)), qs(formatTime(graph.best.after)), qs(graph.best.describeChange()),
                   qs(join(graph.remarks, " "))})
            .setForeground(1, std::array{theme.bad, theme.doubt, theme.good, theme.text, theme.dimText}.at(
                                  static_cast<std::size_t>(graph.trend)));
    }
    table->fitColumns();
    auto* chart = new ScatterChart;
    chart->setCaption(
        {qs(comparison.describeCounts()), tr("From %1 to %2").arg(qs(comparison.before), qs(comparison.after))});
    chart->setScatter(comparisonScatter(comparison));
    connect(chart, &Chart::clicked, table, &PlainTable::select);
    connect(table, &QTreeWidget::currentItemChanged, chart,
            [chart](const QTreeWidgetItem* row) { chart->setSelected(row ? PlainTable::idOf(*row) : -1); });

    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(table);
    splitter->addWidget(chart);
    splitter->setSizes({4500, 5500});
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons->addButton(tr("Export chart…"), QDialogButtonBox::ActionRole), &QPushButton::clicked, this,
            [this, chart] { emit exportWanted(*chart); });
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(summary);
    layout->addWidget(splitter, 1);
    layout->addWidget(buttons);
    resize(1000, 660);
}

} // namespace opscope::ui
