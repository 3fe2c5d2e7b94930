#include "ui/panels/palette_panel.h"

#include "ui/editor/graph_view.h"
#include "ui/strings.h"
#include "ui/theme.h"

#include <QLineEdit>
#include <QMimeData>
#include <QPainter>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace opscope::ui {
namespace {

constexpr int idRole = Qt::UserRole;

class OperationTree : public QTreeWidget {
protected:
    [[nodiscard]] QMimeData* mimeData(const QList<QTreeWidgetItem*>& items) const override
    {
        auto* payload = new QMimeData;
        payload->setData(operationMimeType, items.front()->data(0, idRole).toString().toUtf8());
        return payload;
    }
};

QIcon swatch(const QColor& colour)
{
    QPixmap pixmap(32, 32);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawRoundedRect(7, 7, 18, 18, 5, 5);
    return pixmap;
}

} // namespace

PalettePanel::PalettePanel() : m_search(new QLineEdit), m_tree(new OperationTree)
{
    m_search->setObjectName("paletteSearch");
    m_search->setPlaceholderText(tr("Search"));
    m_search->setClearButtonEnabled(true);
    m_tree->setObjectName("paletteTree");
    m_tree->setHeaderHidden(true);
    m_tree->setRootIsDecorated(false);
    m_tree->setIndentation(4);
    m_tree->setFrameShape(QFrame::NoFrame);
    m_tree->setDragDropMode(QAbstractItemView::DragOnly);

    std::map<std::string, QTreeWidgetItem*> groups;
    const auto add = [&](const std::string& category, const QString& title, const std::string& id,
                         const QString& help) {
        QTreeWidgetItem*& group = groups[category];
        if (!group) {
            group = new QTreeWidgetItem(m_tree, {qs(category)});
            group->setFlags(Qt::ItemIsEnabled);
            QFont bold = font();
            bold.setBold(true);
            group->setFont(0, bold);
            group->setSizeHint(0, {0, fontMetrics().height() + 10});
        }
        auto* item = new QTreeWidgetItem(group, {title});
        item->setData(0, idRole, qs(id));
        item->setToolTip(0, plainTip(help));
        item->setIcon(0, swatch(id.empty() ? Theme::current().wire : Theme::ofCategory(category)));
    };
    add("Tensor", tr("Input tensor"), "", tr("A buffer, a scalar passed by value, or a constant."));
    for (const auto& operation : catalogue()) {
        add(operation.category, qs(operation.title), operation.id, qs(operation.help));
    }
    m_tree->expandAll();

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 4, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(m_search);
    layout->addWidget(m_tree);
    connect(m_search, &QLineEdit::textChanged, this, &PalettePanel::filter);
    connect(m_search, &QLineEdit::returnPressed, this, [this] { choose(m_tree->currentItem()); });
    connect(m_tree, &QTreeWidget::itemActivated, this, &PalettePanel::choose);
}

void PalettePanel::filter(const QString& text)
{
    const QString wanted = text.trimmed();
    QTreeWidgetItem* best = nullptr;
    int bestScore = 0;
    for (int i = 0; i < m_tree->topLevelItemCount(); ++i) {
        QTreeWidgetItem* group = m_tree->topLevelItem(i);
        group->setHidden(true);
        for (int j = 0; j < group->childCount(); ++j) {
            QTreeWidgetItem* item = group->child(j);
            const QString id = item->data(0, idRole).toString();
            const int score = id.compare(wanted, Qt::CaseInsensitive) == 0                       ? 4
                              : item->text(0).startsWith(wanted, Qt::CaseInsensitive)            ? 3
                              : (item->text(0) + " " + id).contains(wanted, Qt::CaseInsensitive) ? 2
                              : item->toolTip(0).contains(wanted, Qt::CaseInsensitive)           ? 1
                                                                                                 : 0;
            item->setHidden(score == 0);
            group->setHidden(group->isHidden() && score == 0);
            if (score > bestScore) {
                best = item;
                bestScore = score;
            }
        }
    }
    m_tree->setCurrentItem(wanted.isEmpty() ? nullptr : best);
}

void PalettePanel::choose(const QTreeWidgetItem* item)
{
    if (item && item->parent()) {
        const Operation* operation = findOperation(item->data(0, idRole).toString().toStdString());
        m_search->clear();
        emit chosen(operation);
    }
}

} // namespace opscope::ui
