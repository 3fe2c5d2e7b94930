#pragma once

#include "core/graph/analysis.h"

#include <QGraphicsItem>

namespace opscope::ui {

/// A node, or one of the graph's inputs, on the canvas.
class BoxItem : public QGraphicsItem {
public:
    enum : int { Type = UserType + 1 };

    struct Port {
        std::string name; ///< Empty for an input box's one port.
        bool isInput = false;
        bool optional = false;
        Id tensor = 0; ///< 0 if nothing is connected.
        QPointF place; ///< In the box's coordinates.
        QString help;
    };

    explicit BoxItem(Id id);

    /// Takes its looks and position from the graph. `problems` are the messages that point at it.
    void show(const Graph& graph, const Analysis& analysis, const QStringList& problems);

    /// Marks it as what cuDNN refuses. Empty text takes the mark off.
    void setBlame(const QString& cause);
    [[nodiscard]] const QString& blame() const { return m_blame; }

    [[nodiscard]] Id id() const { return m_id; }
    [[nodiscard]] const std::vector<Port>& ports() const { return m_ports; }
    [[nodiscard]] const QStringList& problems() const { return m_problems; }
    [[nodiscard]] const Port* portNear(QPointF scenePoint) const;
    /// In the scene's coordinates.
    [[nodiscard]] QPointF portPlace(const std::string& name, bool isInput) const;

    [[nodiscard]] int type() const override { return Type; }
    [[nodiscard]] QRectF boundingRect() const override;
    [[nodiscard]] QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    void showNode(const Graph& graph, const Node& node);
    void paintPorts(QPainter& painter) const;
    [[nodiscard]] QRectF problemRect() const;

    Id m_id;
    bool m_isNode = false;
    QRectF m_body;
    QString m_title;
    QString m_subtitle;
    QColor m_colour;
    QStringList m_problems;
    QString m_blame;
    QString m_help;
    bool m_guessed = false;
    std::vector<Port> m_ports;
};

/// The canvas's font. Its size is in pixels, because the boxes' sizes are.
QFont canvasFont(int pixels, bool bold = false);

} // namespace opscope::ui
