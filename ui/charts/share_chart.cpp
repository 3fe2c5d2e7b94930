#include "ui/charts/share_chart.h"

#include "ui/common/strings.h"
#include "ui/common/theme.h"

#include <QToolTip>
#include <qcustomplot.h>

#include <numeric>

namespace opscope::ui {

ShareChart::ShareChart()
{
    setObjectName("shares");
    canvas().yAxis->setRangeReversed(true);
    canvas().setAutoAddPlottableToLegend(false);
    addLegend();
}

void ShareChart::setLayers(const std::vector<Layer>& layers)
{
    m_isTimed = std::ranges::any_of(layers, [](const Layer& layer) { return layer.time.has_value(); });
    const auto sizeOf = [this](const Layer& layer) { return m_isTimed ? layer.time.value_or(0) : layer.flops; };
    const double all = std::transform_reduce(layers.begin(), layers.end(), 0.0, std::plus(), sizeOf);
    m_bars.clear();
    for (const LayerGroup& group : all > 0 ? groupLayers(layers) : std::vector<LayerGroup>()) {
        Bar bar{static_cast<int>(group.members.front()), qs(group.sum.name), qs(group.sum.shapes)};
        for (const std::size_t place : group.members) {
            bar.passes.at(static_cast<std::size_t>(layers[place].pass)) += 100 * sizeOf(layers[place]) / all;
        }
        if (bar.total() > 0) {
            m_bars.push_back(std::move(bar));
        }
    }
    std::ranges::stable_sort(m_bars, std::greater(), &Bar::total);
    redraw();
}

QPoint ShareChart::barCentre(int rank) const
{
    return QPointF(canvas().xAxis->coordToPixel(m_bars.at(rank).total() / 2), canvas().yAxis->coordToPixel(rank))
        .toPoint();
}

const ShareChart::Bar* ShareChart::barAt(QPoint place) const
{
    const auto rank = std::lround(canvas().yAxis->pixelToCoord(place.y()));
    return rank >= 0 && rank < m_shown ? &m_bars[rank] : nullptr;
}

void ShareChart::redraw()
{
    const Theme& theme = Theme::current();
    const int line = fontMetrics().height();
    const int room = std::max(1, (plotSize().height() - captionHeight() - 4 * line) / (line + 2));
    m_shown = std::min(room, static_cast<int>(m_bars.size()));
    begin(m_bars.empty() ? tr("These graphs have no timings, and their arithmetic is not known.") : QString());
    const std::span shown(m_bars.begin(), m_shown);
    const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    const QFontMetrics metrics(canvas().font());
    const double widest = shown.empty() ? 1 : shown.front().total();
    // The shapes stand beside the bars, which is what tells the layers apart.
    constexpr double stretch = 3.4;
    constexpr int margins = 40;
    const double beside = plotSize().width() * 0.8 - margins;
    for (double rank = 0; const Bar& bar : shown) {
        ticker->addTick(rank, metrics.elidedText(bar.name, Qt::ElideMiddle, plotSize().width() / 5));
        auto* label = new QCPItemText(&canvas());
        label->position->setCoords(bar.total(), rank++);
        label->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
        label->setPadding({6, 0, 0, 0});
        label->setFont(canvas().font());
        label->setColor(theme.dimText);
        label->setText(metrics.elidedText(QString("%1 %  %2").arg(QString::number(bar.total(), 'f', 1), bar.shapes),
                                          Qt::ElideRight, qRound(beside * (1 - bar.total() / widest / stretch)) - 6));
    }
    const std::array names{tr("forward"), tr("data gradient"), tr("weight gradient")};
    QCPBars* under = nullptr;
    for (int pass = 0; pass < std::ssize(names); ++pass) {
        if (std::ranges::none_of(shown, [&](const Bar& bar) { return bar.passes.at(pass) > 0; })) {
            continue;
        }
        auto* bars = new QCPBars(canvas().yAxis, canvas().xAxis);
        for (double rank = 0; const Bar& bar : shown) {
            bars->addData(rank++, bar.passes.at(pass));
        }
        bars->setWidth(0.7);
        bars->setPen(Qt::NoPen);
        bars->setBrush(Theme::ofSeries(std::array{0, 4, 5}.at(pass)));
        bars->setName(names.at(pass));
        bars->addToLegend();
        bars->moveAbove(std::exchange(under, bars));
    }
    canvas().legend->setFillOrder(QCPLayoutGrid::foColumnsFirst); // Closes the gaps that old entries have left.
    const QString what = m_isTimed ? tr("Share of cuDNN's time") : tr("Share of the arithmetic");
    canvas().xAxis->setLabel(m_shown < std::ssize(m_bars)
                                 ? tr("%1, for the largest %2 of %3 layers").arg(what).arg(m_shown).arg(m_bars.size())
                                 : what);
    canvas().xAxis->setTickLabels(false);
    canvas().xAxis->setRange(0, widest * stretch);
    canvas().xAxis->grid()->setPen(Qt::NoPen);
    canvas().yAxis->setTicker(ticker);
    canvas().yAxis->setTickLabelColor(theme.text);
    canvas().yAxis->grid()->setPen(Qt::NoPen);
    canvas().yAxis->setRange(-0.5, std::max(m_shown, room * 2 / 3) - 0.5);
}

bool ShareChart::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() == QEvent::Resize) {
        QMetaObject::invokeMethod(this, [this] { redraw(); }, Qt::QueuedConnection);
    } else if (event->type() == QEvent::MouseButtonPress) {
        if (const Bar* bar = barAt(static_cast<QMouseEvent*>(event)->pos())) {
            emit clicked(bar->id);
        }
        return true;
    } else if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const Bar* bar = barAt(help->pos());
        QToolTip::showText(help->globalPos(), bar ? plainTip(bar->name + "\n" + bar->shapes) : QString(), plot());
        return true;
    }
    return false;
}

} // namespace opscope::ui
