#include "ui/program/layer_bar.h"

#include "core/base/text.h"
#include "core/graph/catalogue.h"
#include "core/graph/description.h"
#include "core/workflow/pinning.h"
#include "ui/common/icons.h"
#include "ui/common/strings.h"
#include "ui/common/theme.h"
#include "ui/editor/sketch.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QPainter>
#include <QToolButton>

namespace opscope::ui {
namespace {

class PieceButton : public QAbstractButton {
public:
    PieceButton(const Graph& graph, const QString& title, bool isCurrent)
        : m_diagram(graph, Analysis()), m_isCurrent(isCurrent)
    {
        std::vector<std::string> steps;
        std::ranges::transform(graph.topologicalOrder(), std::back_inserter(steps),
                               [&](Id id) { return operationOf(graph.nodes.at(id)).title; });
        m_steps = qs(join(steps, ", "));
        setText(title);
        setToolTip(plainTip(m_steps));
        setFocusPolicy(Qt::NoFocus);
        setCursor(Qt::PointingHandCursor);
        setMinimumSize(120, 2 * fontMetrics().height() + 14);
        setMaximumWidth(340);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        const Theme& theme = Theme::current();
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(m_isCurrent ? theme.accent : theme.border);
        painter.setBrush(m_isCurrent ? blend(theme.surface, theme.accent, 0.08F) : theme.surface);
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
        const QRect picture(8, 6, width() / 3, height() - 12);
        sketch(painter, picture, m_diagram);
        const QRect words = rect().adjusted(picture.right() + 10, 6, -6, -6);
        painter.setPen(theme.text);
        painter.drawText(words, Qt::AlignTop, text());
        painter.setPen(theme.dimText);
        painter.drawText(words, Qt::AlignBottom, fontMetrics().elidedText(m_steps, Qt::ElideRight, words.width()));
    }

private:
    Diagram m_diagram;
    QString m_steps;
    bool m_isCurrent;
};

} // namespace

LayerBar::LayerBar(EditorDocument& document)
    : m_document(document), m_back(new QToolButton), m_chooser(new QComboBox), m_pieces(new QHBoxLayout)
{
    m_back->setObjectName("backToOverview");
    m_back->setIcon(icon("back"));
    m_back->setAutoRaise(true);
    m_back->setFocusPolicy(Qt::NoFocus);
    m_back->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    m_chooser->setObjectName("graphChooser");
    m_chooser->setAccessibleName(tr("Graph"));
    m_chooser->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_chooser->setMaximumWidth(760);
    m_chooser->setMaxVisibleItems(24);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(4, 3, 6, 3);
    row->addWidget(m_back);
    row->addWidget(m_chooser, 100);
    row->addLayout(m_pieces, 100);
    row->addStretch(1);
    connect(m_back, &QToolButton::clicked, this, &LayerBar::overviewWanted);
    connect(m_chooser, &QComboBox::activated, &document, &EditorDocument::setCurrentIndex);
    connect(&document, &EditorDocument::graphsChanged, this, [this] { m_isStale = true; });
    connect(&document, &EditorDocument::changed, this, &LayerBar::refresh);
    hide();
}

void LayerBar::showEvent(QShowEvent* /*event*/)
{
    refresh();
}

void LayerBar::refresh()
{
    const Document& open = m_document.document();
    setVisible(open.graphs.size() > 1);
    if (!isVisible()) {
        m_isStale = true;
        return;
    }
    const auto titleOf = [&](std::size_t index) {
        const Graph& graph = open.graphs[index];
        return qs(elided(graph.name, 32) + "   " + describeLayer(graph, analyse(graph, open.dimensions)));
    };
    // A log can give thousands of graphs, and an edit changes only the current one.
    if (std::exchange(m_isStale, false)) {
        QStringList titles;
        for (std::size_t index = 0; index < open.graphs.size(); ++index) {
            titles << titleOf(index);
        }
        m_chooser->clear();
        m_chooser->addItems(titles);
        m_back->setText(tr("All %1 graphs").arg(open.graphs.size()));
    }
    const auto current = m_document.currentIndex();
    m_chooser->setItemText(static_cast<int>(current), titleOf(current));
    m_chooser->setCurrentIndex(static_cast<int>(current));
    showPieces();
}

void LayerBar::showPieces()
{
    constexpr std::size_t mostPieces = 5;
    while (const std::unique_ptr<QLayoutItem> item{m_pieces->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater(); // A click on it may be what led here.
    }
    const auto pieces = piecesOf(m_document.document(), m_document.currentIndex());
    const bool areShown = pieces.size() > 1 && pieces.size() <= mostPieces;
    m_chooser->setVisible(!areShown);
    for (int number = 1; areShown && number <= std::ssize(pieces); ++number) {
        const std::size_t graph = pieces[number - 1];
        auto* button = new PieceButton(m_document.document().graphs[graph], tr("Piece %1").arg(number),
                                       graph == m_document.currentIndex());
        button->setObjectName(QString("piece%1").arg(number));
        connect(button, &QAbstractButton::clicked, this, [this, graph] { m_document.setCurrentIndex(graph); });
        m_pieces->addWidget(button, 1);
        button->show();
    }
}

} // namespace opscope::ui
