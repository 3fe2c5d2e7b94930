#include "ui/charts/timing_chart.h"

#include "core/measure/statistics.h"
#include "ui/strings.h"
#include "ui/theme.h"

#include <QHBoxLayout>
#include <QScrollBar>
#include <QToolTip>
#include <qcustomplot.h>

namespace opscope::ui {

TimingChart::TimingChart()
    : m_plot(new QCustomPlot),
      m_scroll(new QScrollBar),
      m_placeholder(plainLabel(tr("No timings yet. Benchmark needs a GPU;\nthe Examples menu has a saved H100 run.")))
{
    setObjectName("chart");
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    m_placeholder->setAlignment(Qt::AlignCenter);
    m_placeholder->setForegroundRole(QPalette::PlaceholderText);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(m_placeholder, 1);
    layout->addWidget(m_plot, 1);
    layout->addWidget(m_scroll);

    m_plot->yAxis->setRangeReversed(true);
    m_plot->xAxis->setLabel(tr("Median time in µs, with quartiles"));
    m_plot->axisRect()->setMinimumMargins({8, 6, 8, 4});
    m_plot->installEventFilter(this);
    connect(m_scroll, &QScrollBar::valueChanged, this, &TimingChart::redraw);
    redraw();
}

QWidget* TimingChart::plot() const
{
    return m_plot;
}

void TimingChart::setRun(const Run& run)
{
    m_bars.clear();
    for (int index = 0; index < std::ssize(run.configs); ++index) {
        const Config& config = run.configs[index];
        if (config.status == Status::Timed) {
            const Statistics times = summarise(config.samples);
            const QString tag = qs(config.key.tag());
            m_bars.push_back({index, tag, tag + "\n" + qs(config.key.describeKnobs()), times.lowerQuartile,
                              times.median, times.upperQuartile, &config == run.firstWorking()});
        }
    }
    std::ranges::stable_sort(m_bars, {}, &Bar::median);
    redraw();
}

void TimingChart::setSelected(int config)
{
    if (std::exchange(m_selected, config) == config) {
        return;
    }
    const auto rank = static_cast<int>(std::ranges::find(m_bars, config, &Bar::config) - m_bars.begin());
    if (rank < barCount()) {
        m_scroll->setValue(std::clamp(m_scroll->value(), rank - m_scroll->pageStep() + 1, rank));
    }
    redraw();
}

QPoint TimingChart::barCentre(int rank) const
{
    return QPointF(m_plot->xAxis->coordToPixel(m_bars.at(rank).median / 2), m_plot->yAxis->coordToPixel(rank))
        .toPoint();
}

const TimingChart::Bar* TimingChart::barAt(QPoint place) const
{
    const double rank = m_plot->yAxis->pixelToCoord(place.y());
    const bool onBar =
        m_plot->yAxis->range().contains(rank) && std::lround(rank) >= 0 && std::lround(rank) < barCount();
    return onBar ? &m_bars[std::lround(rank)] : nullptr;
}

void TimingChart::styleAxes()
{
    const Theme& theme = Theme::current();
    QFont small = font();
    small.setPointSizeF(font().pointSizeF() * 0.9);
    m_plot->setFont(small);
    m_plot->setBackground(theme.surface);
    for (QCPAxis* axis : {m_plot->xAxis, m_plot->yAxis}) {
        axis->setBasePen(QPen(theme.border));
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTickLabelColor(axis == m_plot->xAxis ? theme.dimText : theme.text);
        axis->setTickLabelFont(small);
        axis->setLabelColor(theme.dimText);
        axis->setLabelFont(small);
        axis->grid()->setPen(axis == m_plot->xAxis ? QPen(blend(theme.surface, theme.grid, 0.6F)) : QPen(Qt::NoPen));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

void TimingChart::drawBar(int rank)
{
    const Theme& theme = Theme::current();
    const Bar& bar = m_bars[rank];
    const double place = rank;
    if (bar.config == m_selected) {
        auto* band = new QCPItemRect(m_plot);
        band->setLayer("grid");
        band->setClipToAxisRect(false);
        band->setPen(Qt::NoPen);
        band->setBrush(palette().highlight());
        for (QCPItemPosition* corner : {band->topLeft, band->bottomRight}) {
            corner->setTypeX(QCPItemPosition::ptViewportRatio);
        }
        band->topLeft->setCoords(0, place - 0.5);
        band->bottomRight->setCoords(1, place + 0.5);
    }
    auto* bars = new QCPBars(m_plot->yAxis, m_plot->xAxis);
    bars->setData({place}, {bar.median});
    bars->setWidth(0.68);
    bars->setPen(Qt::NoPen);
    bars->setBrush(rank == 0 ? theme.good : bar.isDefault ? theme.accent : blend(theme.surface, theme.wire, 0.6F));

    auto* quartiles = new QCPErrorBars(m_plot->yAxis, m_plot->xAxis);
    quartiles->setDataPlottable(bars);
    quartiles->setData({bar.median - bar.lower}, {bar.upper - bar.median});
    quartiles->setSymbolGap(0);
    quartiles->setWhiskerWidth(6);
    quartiles->setPen(QPen(theme.text));

    QStringList words{qs(formatMicroseconds(bar.median))};
    if (rank == 0 || bar.isDefault) {
        words << (!bar.isDefault ? tr("fastest") : rank == 0 ? tr("fastest, default") : tr("default"));
    }
    auto* label = new QCPItemText(m_plot);
    label->position->setCoords(bar.upper, place);
    label->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    label->setPadding({6, 0, 0, 0});
    label->setFont(m_plot->font());
    label->setColor(theme.text);
    label->setClipToAxisRect(false);
    label->setText(words.join("  "));
}

void TimingChart::redraw()
{
    const int axisHeight = 3 * fontMetrics().height() + 8;
    const int shown = std::max(1, (m_plot->height() - axisHeight) / (fontMetrics().height() + 4));
    {
        const QSignalBlocker quiet(m_scroll);
        m_scroll->setRange(0, std::max(0, barCount() - shown));
        m_scroll->setPageStep(shown);
    }
    m_scroll->setVisible(barCount() > shown);
    m_plot->setVisible(!m_bars.empty());
    m_placeholder->setVisible(m_bars.empty());

    styleAxes();
    m_plot->clearPlottables();
    m_plot->clearItems();
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    const int first = m_scroll->value();
    double longest = 1e-3;
    for (int rank = first; rank < std::min(first + shown, barCount()); ++rank) {
        drawBar(rank);
        ticker->addTick(rank,
                        QFontMetrics(m_plot->font()).elidedText(m_bars[rank].tag, Qt::ElideMiddle, width() * 2 / 5));
        longest = std::max(longest, m_bars[rank].upper);
    }
    m_plot->yAxis->setTicker(ticker);
    m_plot->yAxis->setRange(first - 0.5, first + std::clamp(barCount(), shown * 2 / 3, shown) - 0.5);
    // Only the bars in view set the scale: a fallback engine can be a hundred times slower than the rest.
    m_plot->xAxis->setRange(0, longest * 1.45);
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

bool TimingChart::eventFilter(QObject* /*watched*/, QEvent* event)
{
    switch (event->type()) {
    case QEvent::Resize:
        QMetaObject::invokeMethod(this, &TimingChart::redraw, Qt::QueuedConnection);
        return false;
    case QEvent::Wheel:
        return QCoreApplication::sendEvent(m_scroll, event);
    case QEvent::MouseButtonPress:
        if (const Bar* bar = barAt(static_cast<QMouseEvent*>(event)->pos())) {
            emit configClicked(bar->config);
        }
        return true;
    case QEvent::ToolTip: {
        const auto* help = static_cast<QHelpEvent*>(event);
        const Bar* bar = barAt(help->pos());
        QToolTip::showText(help->globalPos(), bar ? plainTip(bar->tip) : QString(), m_plot);
        return true;
    }
    default:
        return false;
    }
}

void TimingChart::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange) {
        redraw();
    }
    QWidget::changeEvent(event);
}

} // namespace opscope::ui
