#include "ui/panels/gallery.h"

#include "core/diagram/arrange.h"
#include "core/diagram/palette.h"
#include "core/workflow/examples.h"
#include "ui/common/strings.h"
#include "ui/common/theme.h"
#include "ui/editor/sketch.h"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>

namespace opscope::ui {
namespace {

constexpr int leastCardWidth = 236;
constexpr int cardHeight = 164;

/// A saved run has timings to show, and these bars only say so.
void sketchBars(QPainter& painter, const QRectF& room)
{
    const Theme& theme = Theme::current();
    for (int bar = 0; bar < 5; ++bar) {
        painter.fillRect(QRectF(room.center() + QPointF(-64, -33 + 14 * bar), QSizeF(56 + 18 * bar, 10)),
                         bar == 0 ? theme.good : blend(theme.canvas, theme.wire, 0.5F));
    }
}

/// Likewise for a program's table of layers.
void sketchRows(QPainter& painter, const QRectF& room)
{
    const Theme& theme = Theme::current();
    for (int row = 0; row < 5; ++row) {
        const QPointF start = room.center() + QPointF(-64, -33 + 14 * row);
        painter.fillRect(QRectF(start, QSizeF(10, 10)), Theme::ofSeries(row % 3));
        painter.fillRect(QRectF(start + QPointF(16, 0), QSizeF(112, 10)), blend(theme.canvas, theme.wire, 0.35F));
    }
}

/// Likewise for a saved sweep.
void sketchLines(QPainter& painter, const QRectF& room)
{
    const Theme& theme = Theme::current();
    painter.translate(room.center());
    painter.setPen(QPen(blend(theme.canvas, theme.wire, 0.6F), 3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(QPolygonF({{-64, 32}, {-24, 22}, {16, -4}, {56, -34}}));
    painter.setPen(QPen(theme.good, 3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(QPolygonF({{-64, 12}, {-24, 10}, {16, 4}, {64, -8}}));
}

class CardDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override
    {
        return static_cast<const QListView*>(option.widget)->gridSize();
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Theme& theme = Theme::current();
        const GalleryItem& item = galleryItems().at(index.row());
        const QRectF card = QRectF(option.rect).adjusted(0.5, 0.5, -12.5, -12.5);
        const bool lit =
            option.state.testFlag(QStyle::State_MouseOver) || option.state.testFlag(QStyle::State_HasFocus);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(lit ? theme.accent : blend(theme.window, theme.border, 0.7F));
        painter->setBrush(theme.surface);
        painter->drawRoundedRect(card, 8, 8);
        const auto line = [&](const QString& text, int fromBottom, const QColor& colour, bool bold) {
            QFont font = option.font;
            font.setBold(bold);
            painter->setFont(font);
            painter->setPen(colour);
            const QRectF room(card.left() + 12, card.bottom() - fromBottom, card.width() - 20, 20);
            painter->drawText(room, Qt::AlignVCenter,
                              QFontMetricsF(font).elidedText(text, Qt::ElideRight, room.width()));
        };
        line(item.title, 46, theme.text, true);
        line(item.note, 27, theme.dimText, false);
        const QRectF picture = card.adjusted(14, 12, -14, -52);
        if (item.path.startsWith(":/programs")) {
            sketchRows(*painter, picture);
        } else if (item.path.startsWith(':')) {
            sketchBars(*painter, picture);
        } else if (item.isSweep) {
            sketchLines(*painter, picture);
        } else {
            sketch(*painter, picture, diagramOf(item.path));
        }
        painter->restore();
    }

private:
    const Diagram& diagramOf(const QString& path) const
    {
        if (!m_diagrams.contains(path)) {
            Document document = orThrow(loadExample(path.mid(examplePrefix.size()).toStdString()));
            arrange(document.graphs.front());
            m_diagrams.try_emplace(path, document.graphs.front(), Analysis());
        }
        return m_diagrams.at(path);
    }

    mutable std::map<QString, Diagram> m_diagrams;
};

} // namespace

const std::vector<GalleryItem>& galleryItems()
{
    static const std::vector<GalleryItem> all = [] {
        std::vector<GalleryItem> items;
        for (const Example& example : examples()) {
            if (!items.empty() && items.back().group == items.front().group &&
                qs(example.group) != items.front().group) {
                items.push_back({QObject::tr("A saved H100 run"), items.front().group, ":/examples/h100.results",
                                 QObject::tr("Timings, charts and advice")});
                items.push_back({QObject::tr("A whole program"), items.front().group, ":/programs/resnet50.results",
                                 QObject::tr("ResNet-50, tuned on an H100")});
                for (const SavedSweep& sweep : savedSweeps()) {
                    items.push_back({qs(sweep.title), items.front().group, qs(examplePrefix) + qs(sweep.name),
                                     QObject::tr("A sweep, timed on an H100"), true});
                }
            }
            items.push_back({qs(example.title), qs(example.group), qs(examplePrefix) + qs(example.name),
                             !example.refusal.empty()  ? QObject::tr("Refused: see why")
                             : !example.target.empty() ? QObject::tr("Needs %1").arg(qs(example.target))
                                                       : qs(example.name)});
        }
        return items;
    }();
    return all;
}

Gallery::Gallery()
{
    setObjectName("gallery");
    setAccessibleName(tr("Examples"));
    setViewMode(IconMode);
    setMovement(Static);
    setResizeMode(Adjust);
    setFrameShape(NoFrame);
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setGridSize({leastCardWidth, cardHeight});
    setItemDelegate(new CardDelegate(this));
    viewport()->setAutoFillBackground(false);
    viewport()->setAttribute(Qt::WA_Hover);
    for (const GalleryItem& item : galleryItems()) {
        addItem(item.title);
    }
    connect(this, &QListWidget::clicked, this,
            [this](const QModelIndex& index) { emit chosen(galleryItems().at(index.row()).path); });
}

void Gallery::showOnly(const QString& group, const QString& words)
{
    int first = -1;
    for (int row = 0; const GalleryItem& item : galleryItems()) {
        const bool shown = words.trimmed().isEmpty()
                               ? group.isEmpty() || item.group == group
                               : matchScore(words.toStdString(), item.title.toStdString(),
                                            item.path.section(':', 1).toStdString(), item.group.toStdString()) > 0;
        first = shown && first < 0 ? row : first;
        setRowHidden(row++, !shown);
    }
    setCurrentRow(first);
    scrollToTop();
}

void Gallery::chooseCurrent()
{
    if (currentRow() >= 0) {
        emit chosen(galleryItems().at(currentRow()).path);
    }
}

void Gallery::resizeEvent(QResizeEvent* event)
{
    // The scroll bar's room is always left, so that its coming and going moves no card.
    const int room = width() - verticalScrollBar()->sizeHint().width() - 6;
    setGridSize({room / std::max(1, room / leastCardWidth), cardHeight});
    QListWidget::resizeEvent(event);
}

void Gallery::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        chooseCurrent();
    } else {
        QListWidget::keyPressEvent(event);
    }
}

} // namespace opscope::ui
