#include "ui/editor/wire_item.h"

#include "ui/editor/box_item.h"
#include "ui/strings.h"
#include "ui/theme.h"

#include <QPainter>

#include <cmath>

namespace opscope::ui {

WireItem::WireItem(Id node, std::string port) : m_node(node), m_port(std::move(port))
{
    setZValue(-1);
    setFlag(ItemIsSelectable, node != 0);
}

void WireItem::setEnds(QPointF from, QPointF to)
{
    prepareGeometryChange();
    const double distance = to.x() - from.x();
    // A wire that runs backwards swings out far enough to be seen leaving its port.
    const QPointF pull(distance >= 0 ? distance * 0.55 : std::min(60 - distance / 2, 160.0), 0);
    m_path = QPainterPath(from);
    m_path.cubicTo(from + pull, to - pull, to);
}

void WireItem::setTensor(const QString& name, const TensorFacts& facts, bool labelled)
{
    prepareGeometryChange();
    m_virtual = facts.storage == Storage::Virtual;
    QString text = qs(facts.describe());
    setToolTip(plainTip(QObject::tr("%1: %2, %3, uid %4")
                            .arg(name, text, qs(storages.name(facts.storage)), QString::number(facts.uid))));
    m_label = labelled ? text.replace(text.indexOf(' '), 1, '\n') : QString();
}

QRectF WireItem::labelRect() const
{
    if (m_label.isEmpty()) {
        return {};
    }
    const QSizeF size = QFontMetricsF(canvasFont(9)).size(0, m_label) + QSizeF(4, 0);
    const QPointF start = m_path.pointAtPercent(0);
    // On the side that the wire bends away from.
    const bool rises = m_path.currentPosition().y() < start.y() - 8;
    return {start + QPointF(7, rises ? 4 : -size.height() - 4), size};
}

QRectF WireItem::boundingRect() const
{
    return m_path.boundingRect().adjusted(-8, -8, 8, 8).united(labelRect());
}

QPainterPath WireItem::shape() const
{
    return QPainterPathStroker(QPen(Qt::black, 10)).createStroke(m_path);
}

void WireItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/)
{
    const Theme& theme = Theme::current();
    const QColor colour = isSelected() ? theme.accent : theme.wire;
    painter->strokePath(m_path, QPen(colour, isSelected() ? 2.5 : 1.6, m_virtual ? Qt::DashLine : Qt::SolidLine));
    if (m_node == 0) {
        const QPointF end = m_path.currentPosition();
        painter->setPen(Qt::NoPen);
        painter->setBrush(colour);
        painter->drawPolygon(QPolygonF({end + QPointF(6, 0), end + QPointF(-2, -4.5), end + QPointF(-2, 4.5)}));
    }
    painter->setFont(canvasFont(9));
    painter->setPen(blend(theme.dimText, theme.text, 0.3F));
    painter->drawText(labelRect(), m_label);
}

} // namespace opscope::ui
