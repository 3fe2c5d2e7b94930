#pragma once

#include "core/graph/catalogue.h"

#include <QWidget>

class QLineEdit;
class QTreeWidget;
class QTreeWidgetItem;

namespace opscope::ui {

/// The catalogue as a list to search, drag from and double-click.
class PalettePanel : public QWidget {
    Q_OBJECT
public:
    PalettePanel();

signals:
    /// Null stands for an input tensor.
    void chosen(const opscope::Operation* operation);

private:
    void filter(const QString& text);
    void choose(const QTreeWidgetItem* item);

    QLineEdit* m_search;
    QTreeWidget* m_tree;
};

} // namespace opscope::ui
