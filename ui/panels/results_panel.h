#pragma once

#include "ui/inquiry.h"
#include "ui/panels/run_models.h"

#include <QWidget>

class QPlainTextEdit;
class QTabWidget;
class QTreeView;

namespace opscope::ui {

class Banner;
class TimingChart;

/// The verdict, the tables of configs and engines, the chart, and the details of the selected row.
class ResultsPanel : public QWidget {
    Q_OBJECT
public:
    explicit ResultsPanel(const Inquiry& inquiry);

    /// The selected config, or else the fastest, or else the default. Null if that one does not build.
    [[nodiscard]] const Config* chosenConfig() const;
    /// Selects the config now, or when it is next listed.
    void selectConfig(const ConfigKey& key);

signals:
    void choiceChanged();

private:
    QTreeView* makeTable(RunModel& model, const QString& name);
    void refresh();
    void showVerdict();
    void showSelection();
    void selectRow(int row);

    const Inquiry& m_inquiry;
    ConfigModel m_configs;
    EngineModel m_engines;
    std::optional<ConfigKey> m_wanted;
    bool m_hadTimings = false;
    Banner* m_verdict;
    QTabWidget* m_tables;
    QTabWidget* m_views;
    QTreeView* m_configTable;
    QTreeView* m_engineTable;
    TimingChart* m_chart;
    QPlainTextEdit* m_details;
};

} // namespace opscope::ui
