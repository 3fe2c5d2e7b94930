#pragma once

#include "ui/editor/graph_scene.h"

#include <QGraphicsView>

namespace opscope::ui {

/// What the palette puts on a drag: an operation's id, or nothing for an input.
inline constexpr const char* operationMimeType = "application/x-opscope-operation";

/// The canvas: zooming, panning, and adding by menu or by drop.
class GraphView : public QGraphicsView {
    Q_OBJECT
public:
    explicit GraphView(EditorDocument& document);

    [[nodiscard]] GraphScene& graphScene() const { return *m_scene; }

    /// Shows the whole graph, and goes on doing so as the view is resized, until the user zooms or clicks.
    void fit();
    /// Adds beside the selected box, or else in the middle of the view. Null adds an input.
    void addBox(const Operation* operation);

protected:
    void drawBackground(QPainter* painter, const QRectF& rect) override;
    void drawForeground(QPainter* painter, const QRectF& rect) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dragMoveEvent(QDragMoveEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    /// Brings a box into view: with the whole graph, where that stays readable.
    void reveal(Id id);
    void pan(QPoint pixels);
    void growSceneRect();

    GraphScene* m_scene;
    bool m_fitted = true;
    std::optional<QPoint> m_panFrom;
};

} // namespace opscope::ui
