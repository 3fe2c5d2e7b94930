#pragma once

#include "core/graph/analysis.h"

#include <QGraphicsItem>

namespace opscope::ui {

/// A tensor on its way from the port that gives it to one that takes it.
class WireItem : public QGraphicsItem {
public:
    enum : int { Type = UserType + 2 };

    /// `node` is 0 for a wire that ends at no port: a result of the graph, or a wire that is being drawn.
    WireItem(Id node, std::string port);

    void setEnds(QPointF from, QPointF to);
    /// `labelled` writes the shape beside the wire's start.
    void setTensor(const QString& name, const TensorFacts& facts, bool labelled);

    [[nodiscard]] Id node() const { return m_node; }
    [[nodiscard]] const std::string& port() const { return m_port; }
    [[nodiscard]] const QString& label() const { return m_label; }

    [[nodiscard]] int type() const override { return Type; }
    [[nodiscard]] QRectF boundingRect() const override;
    [[nodiscard]] QPainterPath shape() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    [[nodiscard]] QRectF labelRect() const;

    Id m_node;
    std::string m_port;
    QPainterPath m_path;
    QString m_label;
    bool m_virtual = false;
};

} // namespace opscope::ui
