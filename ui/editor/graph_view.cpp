#include "ui/editor/graph_view.h"

#include "core/graph/arrange.h"
#include "ui/strings.h"
#include "ui/theme.h"

#include <QMenu>
#include <QMimeData>
#include <QScrollBar>
#include <QWheelEvent>

#include <cmath>

namespace opscope::ui {
namespace {

constexpr double leastZoom = 0.1;
constexpr double mostZoom = 3;

} // namespace

GraphView::GraphView(EditorDocument& document) : m_scene(new GraphScene(document, this))
{
    setScene(m_scene);
    setObjectName("canvas");
    setAccessibleName(tr("Graph"));
    setFrameShape(NoFrame);
    setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    setViewportUpdateMode(FullViewportUpdate);
    setDragMode(RubberBandDrag);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setAcceptDrops(true);
    setMinimumSize(320, 180);
    growSceneRect();
    connect(&document, &EditorDocument::changed, this, &GraphView::growSceneRect);
    connect(m_scene, &GraphScene::boxAdded, this, &GraphView::reveal);
    // Queued, because the scene has not yet caught up when the signal comes.
    connect(&document, &EditorDocument::graphReplaced, this, &GraphView::fit, Qt::QueuedConnection);
}

void GraphView::growSceneRect()
{
    // A view can be panned only within its scene's rectangle.
    constexpr double margin = 20'000;
    setSceneRect(sceneRect().united(m_scene->itemsBoundingRect().adjusted(-margin, -margin, margin, margin)));
}

void GraphView::fit()
{
    const QRectF all = m_scene->itemsBoundingRect().adjusted(-16, -16, 16, 16);
    const double largest = m_scene->items().isEmpty() ? 1 : 1.2;
    const double zoom = std::clamp(std::min(viewport()->width() / all.width(), viewport()->height() / all.height()),
                                   leastZoom, largest);
    setTransform(QTransform::fromScale(zoom, zoom));
    centerOn(all.center());
    m_fitted = true;
}

void GraphView::addBox(const Operation* operation)
{
    const BoxItem* beside = operation ? m_scene->box(m_scene->selectedId()) : nullptr;
    const QPointF middle = mapToScene(viewport()->rect().center()) - QPointF(box::width / 2, box::headerHeight * 2);
    m_scene->addBox(operation, beside ? beside->pos() + QPointF(box::width + box::columnGap, 0) : middle);
}

void GraphView::reveal(Id id)
{
    constexpr double readableZoom = 0.5;
    const QRectF place = m_scene->box(id)->sceneBoundingRect().adjusted(0, 0, box::columnGap, 0);
    m_fitted = false;
    if (viewport()->rect().contains(mapFromScene(place).boundingRect())) {
        return;
    }
    const QTransform before = transform();
    fit();
    if (transform().m11() < readableZoom) {
        setTransform(before);
        centerOn(place.center());
        m_fitted = false;
    }
}

void GraphView::pan(QPoint pixels)
{
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() - pixels.x());
    verticalScrollBar()->setValue(verticalScrollBar()->value() - pixels.y());
}

void GraphView::drawBackground(QPainter* painter, const QRectF& rect)
{
    const Theme& theme = Theme::current();
    painter->fillRect(rect, theme.canvas);
    double step = 24;
    while (step * transform().m11() < 16) {
        step *= 2;
    }
    QPolygonF dots;
    for (auto column = std::llround(rect.left() / step); static_cast<double>(column) * step < rect.right(); ++column) {
        for (auto row = std::llround(rect.top() / step); static_cast<double>(row) * step < rect.bottom(); ++row) {
            dots << QPointF(static_cast<double>(column), static_cast<double>(row)) * step;
        }
    }
    QPen pen(theme.grid, 1.6);
    pen.setCosmetic(true);
    painter->setPen(pen);
    painter->drawPoints(dots);
}

void GraphView::drawForeground(QPainter* painter, const QRectF& /*rect*/)
{
    if (m_scene->items().isEmpty()) {
        painter->resetTransform();
        painter->setFont(font());
        painter->setPen(Theme::current().dimText);
        painter->drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap,
                          tr("Drag an operation here from the list, or right-click to add one.\n"
                             "Double-click a free port to give it an input.\n\n"
                             "Or press Ctrl+V to paste an error, a log or a graph, or open one of the Examples."));
    }
}

void GraphView::resizeEvent(QResizeEvent* event)
{
    QGraphicsView::resizeEvent(event);
    if (m_fitted) {
        fit();
    }
}

void GraphView::wheelEvent(QWheelEvent* event)
{
    const QPoint cursor = event->position().toPoint();
    const QPointF under = mapToScene(cursor);
    const double zoom = std::clamp(transform().m11() * std::pow(1.0012, event->angleDelta().y()), leastZoom, mostZoom);
    setTransform(QTransform::fromScale(zoom, zoom));
    pan(cursor - mapFromScene(under));
    m_fitted = false;
}

void GraphView::mousePressEvent(QMouseEvent* event)
{
    m_fitted = false;
    if (event->button() == Qt::MiddleButton || event->modifiers().testFlag(Qt::ShiftModifier)) {
        m_panFrom = event->pos();
        viewport()->setCursor(Qt::ClosedHandCursor);
    } else if (event->button() == Qt::LeftButton) {
        QGraphicsView::mousePressEvent(event);
    }
}

void GraphView::mouseMoveEvent(QMouseEvent* event)
{
    if (m_panFrom) {
        pan(event->pos() - std::exchange(*m_panFrom, event->pos()));
    } else {
        QGraphicsView::mouseMoveEvent(event);
    }
}

void GraphView::mouseReleaseEvent(QMouseEvent* event)
{
    if (std::exchange(m_panFrom, std::nullopt)) {
        viewport()->unsetCursor();
    } else {
        QGraphicsView::mouseReleaseEvent(event);
    }
}

void GraphView::contextMenuEvent(QContextMenuEvent* event)
{
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (QGraphicsItem* item = itemAt(event->pos()); item && item->flags().testFlag(QGraphicsItem::ItemIsSelectable)) {
        if (!item->isSelected()) {
            m_scene->clearSelection();
            item->setSelected(true);
        }
        menu->addAction(tr("Delete"), m_scene, &GraphScene::removeSelected);
        menu->popup(event->globalPos());
        return;
    }
    const QPointF place = mapToScene(event->pos());
    menu->addAction(tr("Input tensor"), this, [this, place] { m_scene->addBox(nullptr, place); });
    menu->addSeparator();
    std::map<std::string, QMenu*> categories;
    for (const auto& operation : catalogue()) {
        QMenu*& category = categories[operation.category];
        category = category ? category : menu->addMenu(qs(operation.category));
        category->addAction(qs(operation.title), this,
                            [this, &operation, place] { m_scene->addBox(&operation, place); });
    }
    menu->popup(event->globalPos());
}

void GraphView::dragEnterEvent(QDragEnterEvent* event)
{
    dragMoveEvent(event);
}

void GraphView::dragMoveEvent(QDragMoveEvent* event)
{
    // Files are left for the window to open.
    event->setAccepted(event->mimeData()->hasFormat(operationMimeType));
}

void GraphView::dropEvent(QDropEvent* event)
{
    const QPointF place = mapToScene(event->position().toPoint()) - QPointF(box::width, box::headerHeight) / 2;
    setFocus();
    m_scene->addBox(findOperation(event->mimeData()->data(operationMimeType).toStdString()), place);
    event->accept();
}

} // namespace opscope::ui
