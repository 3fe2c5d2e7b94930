#pragma once

#include "ui/charts/chart.h"
#include "ui/charts/scatter.h"

namespace opscope::ui {

/// Points that can be hovered over and clicked. The wheel zooms, a drag pans, and a double click resets the view.
class ScatterChart : public Chart {
    Q_OBJECT
public:
    ScatterChart();

    /// The view stays where the user has put it, unless the axes are other ones.
    void setScatter(Scatter scatter);
    [[nodiscard]] const Scatter& scatter() const { return m_scatter; }
    void setSelected(int id);
    /// In plot()'s coordinates.
    [[nodiscard]] QPoint placeOf(const Scatter::Point& point) const;

protected:
    void redraw() override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void arrangeAxes();
    void drawTiles();
    void drawLines();
    void drawPoints();
    void drawMarks();
    [[nodiscard]] const Scatter::Point* pointAt(QPoint place) const;

    Scatter m_scatter;
    int m_selected = -1;
    bool m_moved = false;
    QPoint m_pressed;
};

} // namespace opscope::ui
