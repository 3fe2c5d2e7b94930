#include "ui/charts/timing_chart.h"

#include "core/base/text.h"
#include "core/results/statistics.h"
#include "core/results/summary.h"
#include "ui/common/strings.h"
#include "ui/common/theme.h"

#include <QLayout>
#include <QScrollBar>
#include <QToolTip>
#include <qcustomplot.h>

namespace opscope::ui {

TimingChart::TimingChart() : m_scroll(new QScrollBar)
{
    setObjectName("chart");
    layout()->addWidget(m_scroll);
    canvas().axisRect()->setMinimumMargins({8, fontMetrics().height() + 2, 12, 4});
    canvas().yAxis->setRangeReversed(true);

    connect(m_scroll, &QScrollBar::valueChanged, this, &TimingChart::redraw);
}

bool TimingChart::Bar::has(int config) const
{
    return config >= 0 && std::ranges::count(configs, static_cast<std::size_t>(config)) > 0;
}

void TimingChart::setRun(const Run& run)
{
    const Standings standings(run);
    m_bars.clear();
    const Headline headline(run);
    const auto gainOf = [&](double time) {
        return headline.byDefault ? qs(" (" + headline.gain(time) + ")") : QString();
    };
    for (ConfigFold& fold : foldedRanking(run)) {
        const Config& config = run.configs[fold.front()];
        const Statistics times = summarise(config.samples);
        Bar bar{.tag = qs(config.key.tag()),
                .tip = qs(config.key.tag() + "\n" + config.key.describeKnobs()),
                .lower = times.lowerQuartile,
                .median = times.median,
                .upper = times.upperQuartile,
                .isDefault = &config == standings.byDefault,
                .isBest = &config == standings.best,
                .isWrong = config.status == Status::Wrong,
                .isFinalist = config.finalist,
                .remark = qs(standings.describe(config)).remove("timed, ").remove("timed")};
        bar.remark.replace("default, the program's", "default");
        bar.remark += bar.isBest && !bar.isDefault ? gainOf(bar.median) : QString();
        if (fold.size() > 1) {
            std::vector<std::string> others;
            std::transform(fold.begin() + 1, fold.end(), std::back_inserter(others),
                           [&](std::size_t place) { return run.configs[place].key.tag(); });
            bar.remark += (bar.remark.isEmpty() ? tr("+%1 alike") : tr(", +%1 alike")).arg(others.size());
            bar.tip += tr("\nAs fast, or with the same kernels: %1").arg(qs(listed(others, 8)));
        }
        bar.configs = std::move(fold);
        m_bars.push_back(std::move(bar));
    }
    if (const Advice* advice = run.bestAdvice(); advice && !m_bars.empty()) {
        m_bars.insert(std::ranges::find_if(m_bars, [](const Bar& bar) { return !bar.isDefault && !bar.isBest; }),
                      {.tag = qs(advice->title),
                       .tip = qs(advice->title),
                       .lower = advice->after,
                       .median = advice->after,
                       .upper = advice->after,
                       .remark = tr("with a change") + gainOf(advice->after)});
    }
    redraw();
}

void TimingChart::setSelected(int config)
{
    if (std::exchange(m_selected, config) == config) {
        return;
    }
    const auto rank = static_cast<int>(std::ranges::find_if(m_bars, [&](const Bar& bar) { return bar.has(config); }) -
                                       m_bars.begin());
    if (rank < barCount()) {
        m_scroll->setValue(std::clamp(m_scroll->value(), rank - m_scroll->pageStep() + 1, rank));
    }
    redraw();
}

QPoint TimingChart::barCentre(int rank) const
{
    return QPointF(canvas().xAxis->coordToPixel((canvas().xAxis->range().lower + m_bars.at(rank).median) / 2),
                   canvas().yAxis->coordToPixel(rank))
        .toPoint();
}

const TimingChart::Bar* TimingChart::barAt(QPoint place) const
{
    const double rank = canvas().yAxis->pixelToCoord(place.y());
    const bool onBar =
        canvas().yAxis->range().contains(rank) && std::lround(rank) >= 0 && std::lround(rank) < barCount();
    return onBar ? &m_bars[std::lround(rank)] : nullptr;
}

void TimingChart::drawBar(int rank)
{
    const Theme& theme = Theme::current();
    const Bar& bar = m_bars[rank];
    const double place = rank;
    const bool isSelected = bar.has(m_selected) && !isExporting();
    if (isSelected) {
        auto* band = new QCPItemRect(&canvas());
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
    auto* bars = new QCPBars(canvas().yAxis, canvas().xAxis);
    bars->setData({place}, {bar.median});
    bars->setWidth(0.68);
    bars->setPen(Qt::NoPen);
    bars->setBrush(bar.configs.empty() ? theme.doubt
                   : bar.isWrong       ? theme.bad
                   : bar.isBest        ? theme.good
                   : bar.isDefault     ? theme.accent
                                       : blend(theme.surface, theme.wire, bar.isFinalist ? 0.85F : 0.45F));

    auto* quartiles = new QCPErrorBars(canvas().yAxis, canvas().xAxis);
    quartiles->setDataPlottable(bars);
    quartiles->setData({bar.median - bar.lower}, {bar.upper - bar.median});
    quartiles->setSymbolGap(0);
    quartiles->setWhiskerWidth(6);
    quartiles->setPen(QPen(theme.text));
    quartiles->setVisible(!bar.configs.empty());

    auto* label = new QCPItemText(&canvas());
    label->position->setCoords(bar.upper, place);
    label->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    label->setPadding({6, 0, 0, 0});
    label->setBrush(isSelected ? palette().highlight() : theme.surface); // Over the default's line.
    label->setFont(canvas().font());
    label->setColor(theme.text);
    label->setClipToAxisRect(false);
    label->setText(qs(formatMicroseconds(bar.median)) + "  " + bar.remark);
}

void TimingChart::markDefault(double time)
{
    const QColor colour = Theme::current().accent;
    auto* line = new QCPItemStraightLine(&canvas());
    line->setLayer("grid");
    line->point1->setCoords(time, 0);
    line->point2->setCoords(time, 1);
    line->setPen(QPen(colour, 1, Qt::DashLine));
    auto* label = new QCPItemText(&canvas());
    label->position->setTypeY(QCPItemPosition::ptAxisRectRatio);
    label->position->setCoords(time, 0);
    label->setPositionAlignment(Qt::AlignHCenter | Qt::AlignBottom);
    label->setClipToAxisRect(false);
    label->setFont(canvas().font());
    label->setColor(colour);
    label->setText(tr("default"));
}

void TimingChart::redraw()
{
    const int axisHeight = (isExporting() ? 5 : 4) * fontMetrics().height() + captionHeight();
    const int shown = std::max(1, (plotSize().height() - axisHeight) / (fontMetrics().height() + 4));
    if (!isExporting()) {
        const QSignalBlocker quiet(m_scroll);
        m_scroll->setRange(0, std::max(0, barCount() - shown));
        m_scroll->setPageStep(shown);
        m_scroll->setVisible(barCount() > shown);
    }
    begin(m_bars.empty() ? noTimings() : QString());
    canvas().xAxis->setLabel(tr("Median time in µs, with quartiles") +
                             (!isExporting() ? QString()
                                             : tr(". The first %1 of %2 rows; pale ones were timed roughly.\n\"Alike\" "
                                                  "counts configs that are as fast, or launch the same kernels.")
                                                   .arg(std::min(shown, barCount()))
                                                   .arg(barCount())));
    canvas().yAxis->setTickLabelColor(Theme::current().text);
    canvas().yAxis->grid()->setPen(Qt::NoPen);
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    const int first = isExporting() ? 0 : m_scroll->value();
    double longest = 1e-3;
    double shortest = HUGE_VAL;
    for (int rank = first; rank < std::min(first + shown, barCount()); ++rank) {
        drawBar(rank);
        ticker->addTick(rank, QFontMetrics(canvas().font())
                                  .elidedText(m_bars[rank].tag, Qt::ElideMiddle,
                                              plotSize().width() * (plotSize().width() > 700 ? 45 : 33) / 100));
        longest = std::max(longest, m_bars[rank].upper);
        shortest = std::min(shortest, m_bars[rank].lower);
    }
    canvas().yAxis->setTicker(ticker);
    canvas().yAxis->setRange(first - 0.5, first + std::clamp(barCount(), shown * 2 / 3, shown) - 0.5);
    // Only the bars in view set the scale: a fallback engine can be a hundred times slower than the rest.
    const double start = m_zoom * std::min(shortest, longest);
    canvas().xAxis->setRange(start, start + (longest - start) * (plotSize().width() > 700 ? 1.55 : 2.1));
    // Its own bar may be hundreds of rows down.
    const auto byDefault = std::ranges::find_if(m_bars, &Bar::isDefault);
    if (byDefault != m_bars.end() && canvas().xAxis->range().contains(byDefault->median)) {
        markDefault(byDefault->median);
    }
}

bool TimingChart::eventFilter(QObject* /*watched*/, QEvent* event)
{
    switch (event->type()) {
    case QEvent::Resize:
        QMetaObject::invokeMethod(this, &TimingChart::redraw, Qt::QueuedConnection);
        return false;
    case QEvent::MouseButtonDblClick:
        m_zoom = 0;
        redraw();
        return true;
    case QEvent::Wheel:
        if (const auto* wheel = static_cast<QWheelEvent*>(event); wheel->modifiers() == Qt::ControlModifier) {
            m_zoom = std::clamp(1 - (1 - m_zoom) * std::exp2(-wheel->angleDelta().y() / 120.0), 0.0, 0.995);
            redraw();
            return true;
        }
        return QCoreApplication::sendEvent(m_scroll, event);
    case QEvent::MouseButtonPress:
        if (const Bar* bar = barAt(static_cast<QMouseEvent*>(event)->pos()); bar && !bar->configs.empty()) {
            emit clicked(static_cast<int>(bar->configs.front()));
        }
        return true;
    case QEvent::ToolTip: {
        const auto* help = static_cast<QHelpEvent*>(event);
        const Bar* bar = barAt(help->pos());
        QToolTip::showText(help->globalPos(), bar ? plainTip(bar->tip) : QString(), plot());
        return true;
    }
    default:
        return false;
    }
}

} // namespace opscope::ui
