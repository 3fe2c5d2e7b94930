#pragma once

#include "core/measure/run.h"

#include <QWidget>

class QCustomPlot;
class QLabel;
class QScrollBar;

namespace opscope::ui {

/// The timed configs as bars, fastest first, with their quartiles. It shows as many as fit, and scrolls to the rest.
class TimingChart : public QWidget {
    Q_OBJECT
public:
    TimingChart();

    void setRun(const Run& run);
    /// Marks a config, by its place in the run, and scrolls to it. -1 marks none.
    void setSelected(int config);
    [[nodiscard]] int selected() const { return m_selected; }

    [[nodiscard]] int barCount() const { return static_cast<int>(m_bars.size()); }
    /// A point on the bar of that rank, in plot()'s coordinates.
    [[nodiscard]] QPoint barCentre(int rank) const;
    [[nodiscard]] QWidget* plot() const;

signals:
    void configClicked(int config);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    struct Bar {
        int config = 0;
        QString tag;
        QString tip;
        double lower = 0;
        double median = 0;
        double upper = 0;
        bool isDefault = false;
    };

    void redraw();
    void styleAxes();
    void drawBar(int rank);
    [[nodiscard]] const Bar* barAt(QPoint place) const;

    QCustomPlot* m_plot;
    QScrollBar* m_scroll;
    QLabel* m_placeholder;
    std::vector<Bar> m_bars;
    int m_selected = -1;
};

} // namespace opscope::ui
