#include "ui/editor/box_item.h"

#include "core/base/text.h"
#include "core/graph/arrange.h"
#include "core/graph/catalogue.h"
#include "ui/strings.h"
#include "ui/theme.h"

#include <QApplication>
#include <QPainter>

namespace opscope::ui {
namespace {

constexpr double portRadius = 4.5;
constexpr double portReach = 11;
constexpr double cornerRadius = 6;
constexpr double padding = 10;

/// Shrinks the font a little before it gives up any of the text.
void drawFitted(QPainter& painter, const QRectF& rect, const QString& text, QFont font, Qt::Alignment alignment)
{
    const int smallest = font.pixelSize() - 2;
    while (font.pixelSize() > smallest && QFontMetricsF(font).horizontalAdvance(text) > rect.width()) {
        font.setPixelSize(font.pixelSize() - 1);
    }
    painter.setFont(font);
    painter.drawText(rect, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine,
                     QFontMetricsF(font).elidedText(text, Qt::ElideRight, rect.width()));
}

QString describeInput(const Tensor& tensor, const TensorFacts* facts)
{
    if (tensor.value) {
        return qs("= " + formatNumber(*tensor.value));
    }
    return facts                 ? qs(facts->describe())
           : tensor.dims.empty() ? QObject::tr("no dims yet")
                                 : qs(formatExtents(tensor.dims));
}

} // namespace

QFont canvasFont(int pixels, bool bold)
{
    QFont font = QApplication::font();
    font.setPixelSize(pixels);
    font.setBold(bold);
    font.setHintingPreference(QFont::PreferNoHinting); // Hinted text changes its width as the view zooms.
    return font;
}

BoxItem::BoxItem(Id id) : m_id(id)
{
    setFlags(ItemIsMovable | ItemIsSelectable);
}

void BoxItem::show(const Graph& graph, const Analysis& analysis, const QStringList& problems)
{
    prepareGeometryChange();
    m_problems = problems;
    m_ports.clear();
    m_isNode = graph.nodes.contains(m_id);
    const Point position =
        (m_isNode ? graph.nodes.at(m_id).position : graph.tensors.at(m_id).position).value_or(Point());
    setPos(position.x, position.y);
    if (m_isNode) {
        showNode(graph, graph.nodes.at(m_id));
    } else {
        const auto facts = analysis.tensors.find(m_id);
        m_body = {0, 0, box::width, box::inputHeight};
        m_title = qs(graph.label(m_id));
        m_subtitle = describeInput(graph.tensors.at(m_id), facts == analysis.tensors.end() ? nullptr : &facts->second);
        m_ports.push_back({.tensor = m_id, .place = {box::width, box::inputHeight / 2}});
    }
    QStringList tip{m_title + ": " + m_subtitle};
    for (const auto& port : m_ports) {
        if (port.isInput) {
            tip << qs(port.name) + ": " + port.help;
        }
    }
    m_help = (problems.isEmpty() ? tip : problems).join('\n');
    m_guessed = std::ranges::any_of(m_ports, [&](const Port& port) {
        return !port.isInput && port.tensor != 0 && graph.tensors.at(port.tensor).guessed;
    });
    setBlame(m_blame);
}

void BoxItem::setBlame(const QString& cause)
{
    m_blame = cause;
    setToolTip(plainTip(cause.isEmpty() ? m_help : cause));
    update();
}

void BoxItem::showNode(const Graph& graph, const Node& node)
{
    const Operation& operation = operationOf(node);
    m_body = {0, 0, box::width, box::height(node)};
    m_title = qs(operation.title);
    m_subtitle = qs(graph.label(m_id));
    m_colour = Theme::ofCategory(operation.category);
    for (const bool isInput : {true, false}) {
        const Ports& connected = isInput ? node.inputs : node.outputs;
        double y = box::headerHeight + 3 + box::portSpacing / 2;
        for (const PortSpec* spec : presentPorts(isInput ? operation.inputs : operation.outputs, node)) {
            m_ports.push_back({spec->name, isInput, spec->optional,
                               connected.contains(spec->name) ? connected.at(spec->name) : 0,
                               QPointF(isInput ? 0 : box::width, y), qs(spec->help)});
            y += box::portSpacing;
        }
    }
}

const BoxItem::Port* BoxItem::portNear(QPointF scenePoint) const
{
    for (const auto& port : m_ports) {
        if (QLineF(mapToScene(port.place), scenePoint).length() <= portReach) {
            return &port;
        }
    }
    return nullptr;
}

QPointF BoxItem::portPlace(const std::string& name, bool isInput) const
{
    for (const auto& port : m_ports) {
        if (port.isInput == isInput && port.name == name) {
            return mapToScene(port.place);
        }
    }
    // An invalid graph can use a port that the node's settings leave out.
    return mapToScene(isInput ? 0 : box::width, box::headerHeight / 2);
}

QRectF BoxItem::problemRect() const
{
    return m_problems.isEmpty() ? QRectF() : QRectF(0, m_body.bottom() + 3, box::width + 40, 42);
}

QRectF BoxItem::boundingRect() const
{
    return m_body.adjusted(-portReach, -portReach, portReach, 4).united(problemRect());
}

QPainterPath BoxItem::shape() const
{
    QPainterPath path;
    path.setFillRule(Qt::WindingFill);
    path.addRect(m_body);
    for (const auto& port : m_ports) {
        path.addEllipse(port.place, portReach, portReach);
    }
    return path;
}

void BoxItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/)
{
    const Theme& theme = Theme::current();
    const QColor fill = Theme::isDark() ? theme.window : theme.surface;
    QPainterPath outline;
    outline.addRoundedRect(m_body, cornerRadius, cornerRadius);
    painter->fillPath(outline, fill);
    if (m_isNode) {
        QPainterPath header;
        header.addRect(0, 0, box::width, box::headerHeight);
        painter->fillPath(outline.intersected(header), blend(fill, m_colour, Theme::isDark() ? 0.4F : 0.24F));
    }
    const bool faulty = !m_problems.isEmpty() || !m_blame.isEmpty();
    const QColor edge = isSelected() ? theme.accent : faulty ? theme.bad : theme.border;
    painter->strokePath(outline, QPen(edge, isSelected() || faulty ? 2 : 1));

    const QRectF line(padding, m_isNode ? 4 : 6, box::width - 2 * padding + 4, 17);
    painter->setPen(theme.text);
    drawFitted(*painter, line, m_title, canvasFont(12, true), Qt::AlignLeft);
    painter->setPen(m_isNode ? blend(theme.dimText, theme.text, 0.4F) : theme.dimText);
    drawFitted(*painter, line.translated(0, 15), m_subtitle, canvasFont(10), Qt::AlignLeft);
    paintPorts(*painter);
    if (m_guessed) {
        painter->setPen(theme.doubt);
        drawFitted(*painter, line.adjusted(0, 0, -8, 0), QObject::tr("guess"), canvasFont(10), Qt::AlignRight);
    }

    if (faulty) {
        painter->setPen(Qt::NoPen);
        painter->setBrush(theme.bad);
        painter->drawEllipse(m_body.topRight() - QPointF(2, -2), 8, 8);
        painter->setPen(theme.surface);
        painter->setFont(canvasFont(11, true));
        painter->drawText(QRectF(m_body.right() - 10, -6, 16, 16), Qt::AlignCenter, "!");
    }
    if (!m_problems.isEmpty()) {
        painter->setPen(theme.bad);
        painter->setFont(canvasFont(10));
        const double threeLines = 2.6 * problemRect().width();
        painter->drawText(problemRect(), Qt::TextWordWrap,
                          QFontMetricsF(painter->font()).elidedText(m_problems.front(), Qt::ElideRight, threeLines));
    }
}

void BoxItem::paintPorts(QPainter& painter) const
{
    const Theme& theme = Theme::current();
    for (const auto& port : m_ports) {
        const bool wanted = port.isInput && port.tensor == 0 && !port.optional;
        painter.setPen(QPen(wanted ? theme.bad : theme.wire, 1.5));
        painter.setBrush(port.tensor != 0 ? theme.wire : theme.canvas);
        painter.drawEllipse(port.place, portRadius, portRadius);

        const bool sharesRow =
            std::ranges::count(m_ports, port.place.y(), [](const Port& p) { return p.place.y(); }) > 1;
        const double width = sharesRow ? box::width / 2 - padding : box::width - 2 * padding;
        const QRectF label(port.isInput ? padding : box::width - padding - width, port.place.y() - 8, width, 16);
        painter.setPen(port.tensor == 0 && port.optional ? theme.dimText : theme.text);
        drawFitted(painter, label, qs(port.name), canvasFont(10), port.isInput ? Qt::AlignLeft : Qt::AlignRight);
    }
}

} // namespace opscope::ui
